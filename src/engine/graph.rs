//! The resources that should exist. A resource can only refer to earlier ones, so there is no cycle.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::erased::find;
use super::private::Private;
use super::reference::{Handle, Need, OPEN, Reference, fill, fill_text};
use super::{Kind, KindOps, Outputs, Record};

#[derive(Clone, Debug, Default)]
pub struct Graph {
    nodes: Vec<Node>,
    positions: BTreeMap<String, usize>,
    /// The stack's outputs, which may hold placeholders.
    pub outputs: Outputs,
    /// The hashes or digests that earlier releases still need, by the resource that holds them.
    pub kept_artifacts: BTreeMap<String, BTreeSet<String>>,
}

/// When a resource is written. A phase starts once all of the one before it is ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Phase {
    #[default]
    Stage,
    /// Moves users to what was staged.
    Switch,
    /// What works only with the new release.
    Publish,
}

/// One that was stored is read back as a `Node<String>`, for [`Graph::insert`].
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Node<KindName = &'static str> {
    pub id: String,
    pub kind: KindName,
    pub spec: Value,
    pub private: Private,
    /// The hash of what it builds.
    pub artifact: Option<String>,
    /// The resources that its spec refers to.
    pub needs: BTreeMap<String, Need>,
    /// Others that have to be ready before it is written.
    pub after: BTreeSet<String>,
    pub phase: Phase,
    /// The resources that it lives inside, and so shares an owner with.
    pub parents: BTreeSet<String>,
    /// Its deletion need not wait for the deletion of what refers to it.
    pub deletes_early: bool,
}

impl Node {
    pub(super) fn waits_for(&self) -> impl Iterator<Item = (&str, Need)> {
        let needs = self.needs.iter().map(|(id, need)| (id.as_str(), *need));
        needs.chain(self.after.iter().map(|id| (id.as_str(), Need::Ready)))
    }
}

impl Graph {
    pub fn add<K: Kind>(&mut self, id: impl Into<String>, spec: K) -> Result<Handle> {
        let id = id.into();
        let artifact = spec.artifact().map(str::to_owned);
        let spec = serde_json::to_value(spec)?;
        let parents = K::RULES
            .found_by
            .iter()
            .filter_map(|path| field(&spec, path))
            .flat_map(|value| needs_of(value).into_keys())
            .collect();
        self.push(Node {
            id,
            kind: K::RULES.name,
            private: Private::of(&K::RULES),
            needs: needs_of(&spec),
            after: BTreeSet::new(),
            phase: Phase::default(),
            spec,
            artifact,
            parents,
            deletes_early: false,
        })
    }

    /// Adds a node that was stored, after those that it needs.
    pub fn insert<C>(&mut self, stored: Node<String>, kinds: &[KindOps<C>]) -> Result<Handle> {
        self.push(Node {
            kind: find(kinds, &stored.kind)?.rules.name,
            id: stored.id,
            spec: stored.spec,
            private: stored.private,
            artifact: stored.artifact,
            needs: stored.needs,
            after: stored.after,
            phase: stored.phase,
            parents: stored.parents,
            deletes_early: stored.deletes_early,
        })
    }

    /// Adds a node of another graph, after those that it needs.
    pub fn push(&mut self, node: Node) -> Result<Handle> {
        let id = node.id.clone();
        let earlier = self.positions.insert(id.clone(), self.nodes.len());
        anyhow::ensure!(earlier.is_none(), "two resources have the id `{id}`");
        self.nodes.push(node);
        Ok(Handle { id })
    }

    /// Makes `later` wait for a resource that its spec does not mention.
    pub fn order(&mut self, later: &Handle, earlier: &Handle) {
        self.node_mut(later).after.insert(earlier.id.clone());
    }

    pub fn set_phase(&mut self, resource: &Handle, phase: Phase) {
        self.node_mut(resource).phase = phase;
    }

    /// Lifts the privacy of each entry for whose resource and name `is_own` holds.
    pub fn disclose(&mut self, is_own: impl Fn(&str, &str) -> bool) {
        for Node {
            id, spec, private, ..
        } in &mut self.nodes
        {
            private.disclose(spec, |name, _| is_own(id, name));
        }
    }

    pub fn delete_early(&mut self, resource: &Handle) {
        self.node_mut(resource).deletes_early = true;
    }

    /// Every node, each after the ones that it needs.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    pub fn nodes_mut(&mut self) -> impl Iterator<Item = &mut Node> {
        self.nodes.iter_mut()
    }

    pub fn get(&self, id: &str) -> Option<&Node> {
        self.positions.get(id).map(|&index| &self.nodes[index])
    }

    pub fn get_mut(&mut self, id: &str) -> Option<&mut Node> {
        self.nodes.get_mut(*self.positions.get(id)?)
    }

    /// Each node's own phase, or the latest among those that it waits for.
    pub(super) fn phases(&self) -> BTreeMap<&str, Phase> {
        let mut phases = BTreeMap::new();
        for node in &self.nodes {
            let earlier = node.waits_for().filter_map(|(id, _)| phases.get(id));
            let phase = earlier.copied().fold(node.phase, Phase::max);
            phases.insert(node.id.as_str(), phase);
        }
        phases
    }

    /// The stack's outputs, as far as `record_of` has the resources behind them.
    pub fn resolved_outputs<'a>(&self, record_of: impl Fn(&str) -> Option<&'a Record>) -> Outputs {
        let mut lookup = |to: Reference| record_of(to.resource)?.outputs.get(to.output).cloned();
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
