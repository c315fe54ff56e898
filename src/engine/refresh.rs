//! Reads what exists now. Writes nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use futures::stream::{self, StreamExt, TryStreamExt};
use serde_json::Value;

use super::erased::find;
use super::graph::{Graph, field};
use super::reference::{fill, has_unknown};
use super::{Engine, Live, Outputs, State};

/// Enough for the usual stack to be read in one wave, and few enough to leave sockets to spare.
const READS_AT_ONCE: usize = 64;

/// Each resource that was found, by id.
pub type Observed = BTreeMap<String, Live<Value>>;

struct Lookup<'a> {
    id: &'a str,
    kind: &'a str,
    spec: Value,
    known: Outputs,
}

impl<C: Send + Sync> Engine<C> {
    /// Reads every recorded resource at once, then looks by name for those that are not recorded,
    /// each as soon as its parents have been found.
    pub async fn refresh(&self, graph: &Graph, state: &State) -> Result<Observed> {
        let mut observed = self.read_recorded(state).await?;
        let mut asked: BTreeSet<&str> = state.resources.keys().map(String::as_str).collect();
        let mut early = Vec::new();
        loop {
            let mut lookups = Vec::new();
            for node in graph.nodes() {
                if asked.contains(node.id.as_str()) {
                    continue;
                }
                let spec = filled(&node.spec, &observed);
                let found_by = find(&self.kinds, node.kind)?.rules.found_by;
                if !(found_by.iter()).any(|path| field(&spec, path).is_some_and(has_unknown)) {
                    asked.insert(&node.id);
                    early.extend(has_unknown(&spec).then_some(node));
                    lookups.push(Lookup {
                        id: &node.id,
                        kind: node.kind,
                        spec,
                        known: Outputs::new(),
                    });
                }
            }
            if lookups.is_empty() {
                break;
            }
            observed.extend(self.read_all(lookups).await?);
        }
        // A read repeats what its service cannot tell, which may have been unknown at the time.
        early.retain(|node| observed.contains_key(&node.id));
        let again = early.into_iter().map(|node| Lookup {
            id: &node.id,
            kind: node.kind,
            spec: filled(&node.spec, &observed),
            known: Outputs::new(),
        });
        let again = self.read_all(again.collect()).await?;
        observed.extend(again);
        Ok(observed)
    }

    /// What is missing gets a second look, as a read can miss what was made a moment ago. To
    /// believe it would orphan that resource in a destroy, or make a second one in a deploy.
    async fn read_recorded(&self, state: &State) -> Result<Observed> {
        let mut observed = self.read_all(unseen(state, &Observed::new())).await?;
        let missing = unseen(state, &observed);
        if !missing.is_empty() {
            tokio::time::sleep(self.read_lag).await;
            observed.extend(self.read_all(missing).await?);
        }
        Ok(observed)
    }

    async fn read_all(&self, lookups: Vec<Lookup<'_>>) -> Result<Observed> {
        let reads: Vec<_> = lookups.into_iter().map(|one| self.read_one(one)).collect();
        let found = stream::iter(reads).buffer_unordered(READS_AT_ONCE);
        let found: Vec<_> = found.try_collect().await?;
        Ok(found.into_iter().flatten().collect())
    }

    async fn read_one(&self, lookup: Lookup<'_>) -> Result<Option<(String, Live<Value>)>> {
        let Lookup { id, kind, .. } = lookup;
        let operations = &find(&self.kinds, kind)?.run;
        let live = (operations
            .read(&self.context, &lookup.spec, &lookup.known)
            .await)
            .with_context(|| format!("could not read {kind} `{id}`"))?;
        Ok(live.map(|mut live| {
            live.outputs = lookup.known.into_iter().chain(live.outputs).collect();
            (id.to_owned(), live)
        }))
    }
}

fn unseen<'a>(state: &'a State, observed: &Observed) -> Vec<Lookup<'a>> {
    state
        .resources
        .iter()
        .filter(|(id, _)| !observed.contains_key(*id))
        .map(|(id, record)| Lookup {
            id,
            kind: &record.kind,
            spec: record.spec.clone(),
            known: record.outputs.clone(),
        })
        .collect()
}

fn filled(spec: &Value, observed: &Observed) -> Value {
    fill(spec, &mut |reference| {
        let live = observed
            .get(reference.resource)
            .filter(|live| !live.foreign);
        live?.outputs.get(reference.output).cloned()
    })
}
