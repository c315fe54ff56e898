//! The resources that should exist. A resource can only refer to earlier ones, so there is no cycle.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::Value;

use super::reference::{Handle, Need, OPEN, Reference, fill, fill_text};
use super::{Kind, Outputs, State};

#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    positions: BTreeMap<String, usize>,
    /// The stack's outputs, which may hold placeholders.
    pub outputs: Outputs,
}

#[derive(Clone, Debug)]
pub struct Node {
    pub id: String,
    pub kind: &'static str,
    pub spec: Value,
    /// The hash of what it builds.
    pub artifact: Option<String>,
    pub needs: BTreeMap<String, Need>,
    /// The resources that it lives inside, and so shares an owner with.
    pub parents: BTreeSet<String>,
    /// Its deletion need not wait for the deletion of what refers to it.
    pub deletes_early: bool,
}

impl Graph {
    pub fn add<K: Kind>(&mut self, id: impl Into<String>, spec: K) -> Result<Handle> {
        let id = id.into();
        let artifact = spec.artifact().map(str::to_owned);
        let spec = serde_json::to_value(spec)?;
        let parents = (K::RULES.found_by.iter())
            .filter_map(|path| field(&spec, path))
            .flat_map(|value| needs_of(value).into_keys())
            .collect();
        let earlier = self.positions.insert(id.clone(), self.nodes.len());
        anyhow::ensure!(earlier.is_none(), "two resources have the id `{id}`");
        self.nodes.push(Node {
            id: id.clone(),
            kind: K::RULES.name,
            needs: needs_of(&spec),
            spec,
            artifact,
            parents,
            deletes_early: false,
        });
        Ok(Handle { id })
    }

    /// Makes `later` wait for a resource that its spec does not mention.
    pub fn order(&mut self, later: &Handle, earlier: &Handle) {
        let node = self.node_mut(later);
        node.needs.insert(earlier.id.clone(), Need::Ready);
    }

    pub fn delete_early(&mut self, resource: &Handle) {
        self.node_mut(resource).deletes_early = true;
    }

    /// Every node, each after the ones that it needs.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn get(&self, id: &str) -> Option<&Node> {
        self.positions.get(id).map(|&index| &self.nodes[index])
    }

    /// The stack's outputs, as far as the resources behind them exist.
    pub(super) fn resolved_outputs(&self, state: &State) -> Outputs {
        let mut lookup = |to: Reference| state.output(to.resource, to.output).map(str::to_owned);
        self.outputs
            .iter()
            .map(|(name, text)| (name.clone(), fill_text(text, &mut lookup)))
            .filter(|(_, text)| !text.contains(OPEN))
            .collect()
    }

    fn node_mut(&mut self, resource: &Handle) -> &mut Node {
        &mut self.nodes[self.positions[&resource.id]]
    }
}

/// The value at a dotted path.
pub(super) fn field<'a>(spec: &'a Value, path: &str) -> Option<&'a Value> {
    path.split('.').try_fold(spec, |value, key| value.get(key))
}

fn needs_of(value: &Value) -> BTreeMap<String, Need> {
    let mut needs = BTreeMap::new();
    fill(value, &mut |reference| {
        let need = needs.entry(reference.resource.to_owned());
        let need = need.or_insert(reference.need);
        *need = reference.need.max(*need);
        None
    });
    needs
}
