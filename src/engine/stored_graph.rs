//! A release's graph, as an object beside the state, from which a rollback is planned.

use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Graph, KindOps, Node, Outputs, Store};
use crate::hint::problem;

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct StoredGraph {
    format_version: u64,
    pub nodes: Vec<StoredNode>,
    outputs: Outputs,
}

/// Its private values are concealed.
pub type StoredNode = Node<String>;

impl StoredGraph {
    pub fn of(graph: &Graph) -> Self {
        let stored = |node: &Node| StoredNode {
            id: node.id.clone(),
            kind: node.kind.to_owned(),
            spec: node.private.conceal(&node.spec),
            private: node.private.clone(),
            artifact: node.artifact.clone(),
            needs: node.needs.clone(),
            after: node.after.clone(),
            phase: node.phase,
            parents: node.parents.clone(),
            deletes_early: node.deletes_early,
        };
        Self {
            format_version: FORMAT_VERSION,
            nodes: graph.nodes().iter().map(stored).collect(),
            outputs: graph.outputs.clone(),
        }
    }

    /// Its nodes may be in any order.
    pub fn restore<C>(self, kinds: &[KindOps<C>]) -> Result<Graph> {
        let mut graph = Graph::default();
        graph.outputs = self.outputs;
        let mut waiting = self.nodes;
        while !waiting.is_empty() {
            let ids: BTreeSet<String> = waiting.iter().map(|it| it.id.clone()).collect();
            let is_due = |node: &StoredNode| {
                !node
                    .needs
                    .keys()
                    .chain(&node.after)
                    .any(|id| ids.contains(id))
            };
            let (due, rest): (Vec<_>, Vec<_>) = waiting.into_iter().partition(is_due);
            ensure!(
                !due.is_empty(),
                "the release's resources need each other in a circle"
            );
            for node in due {
                graph.insert(node, kinds)?;
            }
            waiting = rest;
        }
        Ok(graph)
    }

    pub async fn load(store: &dyn Store, release: u32) -> Result<Self> {
        let location = store.location(&key(release));
        let unusable = |why: String| {
            problem(
                format!("the record of release {release}, at {location}, {why}"),
                "roll back to another release, or deploy that release's commit",
            )
        };
        let stored = store.get(&key(release)).await?;
        let stored = stored.ok_or_else(|| unusable("is gone".into()))?;
        let corrupt = |error: serde_json::Error| unusable(format!("is corrupt ({error})"));
        let document: Value = serde_json::from_slice(&stored.bytes).map_err(corrupt)?;
        if document["format_version"].as_u64() > Some(FORMAT_VERSION) {
            return Err(problem(
                format!("release {release} was made by a newer corelift"),
                "upgrade corelift",
            ));
        }
        serde_json::from_value(document).map_err(corrupt)
    }

    /// Replaces what a run that was cut short has left under this number.
    pub async fn save(&self, store: &dyn Store, release: u32) -> Result<()> {
        let (key, bytes) = (key(release), serde_json::to_vec(self)?);
        let mut written = store.put(&key, &bytes, None).await?;
        if written.is_none() {
            let left = store.get(&key).await?.map(|it| it.revision);
            written = store.put(&key, &bytes, left.as_deref()).await?;
        }
        written
            .map(drop)
            .with_context(|| format!("somebody else changed {}", store.location(&key)))
    }

    pub async fn delete(store: &dyn Store, release: u32) -> Result<()> {
        store.delete(&key(release), None).await
    }
}

fn key(release: u32) -> String {
    format!("releases/{release}.json")
}
