//! What a release consists of, worked out from a graph and a state.

use std::collections::{BTreeMap, BTreeSet};

use sha2::{Digest, Sha256};

use crate::aws::{self, AmplifyDomain, Function, LogGroup, Parameter, Role, Runtime};
use crate::deploy::Selection;
use crate::engine::{
    Graph, History, Kind, Outputs, Plan, Release, ReleasedPart, State, StoredGraph, StoredNode,
    Version,
};
use crate::stack::{Address, Part, Slot, WorkloadId};

pub type Parts = BTreeMap<String, ReleasedPart>;

/// What a proposal does about releases.
#[derive(Clone, Default)]
pub enum Planned {
    /// Under `dev`, in a destroy, and for a page alone on a stack that has no release.
    #[default]
    Nothing,
    /// The live release stays, and is repaired or finished if it needs that.
    Same,
    New(Candidate),
    Restored {
        release: Release,
        /// The runtimes and functions whose version is gone, and is made again.
        remade: BTreeSet<String>,
    },
}

#[derive(Clone)]
pub struct Candidate {
    pub graph: StoredGraph,
    /// What it skips, it has from the live release.
    pub selection: Selection,
    /// Whether it is made from the sources that are here.
    pub is_checkout: bool,
}

impl Planned {
    pub(super) fn of(
        graph: &Graph,
        plan: &Plan,
        slots: &BTreeSet<Slot>,
        selection: Selection,
    ) -> Self {
        let live = plan.state.releases.live_release();
        if selection.in_place || (selection.skip_backend && live.is_none()) {
            return Self::Nothing;
        }
        let mut graph = StoredGraph::of(graph);
        graph
            .nodes
            .retain(|node| Slot::owning(&node.id).is_none_or(|it| slots.contains(&it)));
        let candidate = Candidate {
            graph,
            selection,
            is_checkout: true,
        };
        let makes_version = plan.changes.iter().any(|change| {
            is_versioned(&change.kind)
                && !plan.relabelled.contains(&change.id)
                && candidate.graph.nodes.iter().any(|it| it.id == change.id)
        });
        match live {
            Some(live) if !makes_version && candidate.parts(&plan.state) == live.parts => {
                Self::Same
            }
            _ => Self::New(candidate),
        }
    }
}

impl Candidate {
    pub fn skips(&self, id: &str) -> bool {
        self.selection.skips(WorkloadId::owning(id).as_ref())
    }

    pub fn parts(&self, state: &State) -> Parts {
        let mut nodes_by_part = BTreeMap::<_, Vec<_>>::new();
        for node in &self.graph.nodes {
            if is_restored(&node.id, &node.kind) && !self.skips(&node.id) {
                nodes_by_part
                    .entry(part_name(&node.id))
                    .or_default()
                    .push(node);
            }
        }
        let site = WorkloadId::Site.to_string();
        let mut parts = state
            .releases
            .live_release()
            .map(|it| it.parts.clone())
            .unwrap_or_default();
        parts.retain(|name, _| {
            self.selection
                .skips((*name == site).then_some(&WorkloadId::Site))
        });
        parts.extend(
            nodes_by_part
                .into_iter()
                .map(|(name, nodes)| (name, part(&nodes, state))),
        );
        parts
    }
}

fn part(nodes: &[&StoredNode], state: &State) -> ReleasedPart {
    let mut fingerprint = Sha256::new();
    let unnoticed = [LogGroup::RULES.name, Parameter::RULES.name];
    for node in nodes
        .iter()
        .filter(|it| !unnoticed.contains(&it.kind.as_str()))
    {
        let mut spec = node.spec.clone();
        spec["tags"].take();
        spec.sort_all_objects();
        // Which slot an agent is in is no difference that people would know of.
        let text = format!("{} {spec}\n", node.id);
        let slots = Slot::all(WorkloadId::default_agent());
        fingerprint.update(slots.fold(text, |text, slot| text.replace(&slot.name(), "slot")));
    }
    let versioned = nodes.iter().find(|node| is_versioned(&node.kind));
    let artifacts = nodes
        .iter()
        .filter_map(|it| Some((it.id.clone(), it.artifact.clone()?)));
    ReleasedPart {
        fingerprint: hex::encode(fingerprint.finalize()),
        version: versioned.and_then(|node| version(&node.id, state)),
        endpoint: nodes
            .iter()
            .find(|it| Slot::owning(&it.id).is_some())
            .map(|it| it.id.clone()),
        protocol: versioned.and_then(|node| Some(node.spec["protocol"].as_str()?.to_owned())),
        artifacts: artifacts.collect(),
    }
}

/// The version that a runtime or function has now.
pub(super) fn version(resource: &str, state: &State) -> Option<Version> {
    let record = state.resources.get(resource)?;
    let needed = record.needs.iter().filter_map(|id| state.resources.get(id));
    Some(Version {
        resource: resource.to_owned(),
        arn: record.outputs.get("arn")?.clone(),
        number: record.outputs.get("version")?.clone(),
        uses: needed
            .filter_map(|it| identity(&it.outputs))
            .cloned()
            .collect(),
    })
}

/// A secret goes by its version, as an agent's snapshot keeps the value that it started with.
pub(super) fn identity(outputs: &Outputs) -> Option<&String> {
    ["id", "arn", "version"]
        .into_iter()
        .find_map(|name| outputs.get(name))
}

fn is_versioned(kind: &str) -> bool {
    [Runtime::RULES.name, Function::RULES.name].contains(&kind)
}

/// Whether a rollback puts a resource back as it was. It never touches one that holds data, or
/// the site's domain, which could take days to come back.
pub(super) fn is_restored(id: &str, kind: &str) -> bool {
    let is_in_release = WorkloadId::owning(id).is_some() || kind == Role::RULES.name;
    is_in_release && !aws::holds_data(kind) && kind != AmplifyDomain::RULES.name
}

fn part_name(id: &str) -> String {
    match Address::of(id).map(|address| address.part) {
        Some(Part::Workload(workload)) => workload.to_string(),
        Some(part) => part.prefix(),
        None => id.to_owned(),
    }
}

/// The names of the parts that differ.
pub(super) fn changed(before: &Parts, after: &Parts) -> Vec<String> {
    let has_new_version = |name: &String| {
        before.get(name).map(|it| &it.version) != after.get(name).map(|it| &it.version)
    };
    // A bridge is published again for each agent, although nothing of its own has changed.
    let bridge_follows = after
        .iter()
        .any(|(name, it)| it.endpoint.is_some() && has_new_version(name));
    let differs = |name: &&String| {
        let fingerprint = |parts: &Parts| parts.get(*name).map(|it| it.fingerprint.clone());
        let only_follows = bridge_follows && **name == WorkloadId::Bridge.to_string();
        fingerprint(before) != fingerprint(after) || (has_new_version(name) && !only_follows)
    };
    let names: BTreeSet<_> = before.keys().chain(after.keys()).collect();
    names.into_iter().filter(differs).cloned().collect()
}

/// What pruning must leave, by the resource that holds the artifacts: their hashes, and the ARNs
/// of the versions that were made from them.
pub(super) fn kept_artifacts(
    history: &History,
    dropped: &[u32],
) -> BTreeMap<String, BTreeSet<String>> {
    let mut kept = BTreeMap::<_, BTreeSet<_>>::new();
    let releases = history
        .kept
        .iter()
        .filter(|it| !dropped.contains(&it.number));
    for part in releases.flat_map(|release| release.parts.values()) {
        for (resource, hash) in &part.artifacts {
            let version = part
                .version
                .iter()
                .map(|it| format!("{}:{}", it.arn, it.number));
            kept.entry(resource.clone())
                .or_default()
                .extend(version.chain([hash.clone()]));
        }
    }
    kept
}
