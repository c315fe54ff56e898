//! Reads what exists now. Writes nothing.

#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result};
use futures::stream::{self, StreamExt, TryStreamExt};
use itertools::Itertools;
use serde_json::Value;

use super::erased::find;
use super::graph::{Graph, field};
use super::reference::{fill, has_unknown};
use super::step::Interrupted;
use super::{Engine, Live, Outputs, State};

/// Enough for the usual stack to be read in one wave, and few enough to leave sockets to spare.
const READS_AT_ONCE: usize = 64;

/// Each resource that was found, by id.
pub type Observed = BTreeMap<String, Live<Value>>;

#[derive(Default)]
pub struct Refreshed {
    pub observed: Observed,
    /// Recorded resources that could not be read. `observed` has them as they were recorded.
    pub unreadable: BTreeMap<String, anyhow::Error>,
}

struct Lookup<'a> {
    id: &'a str,
    kind: &'a str,
    spec: Value,
    known: Outputs,
}

impl<C: Send + Sync> Engine<C> {
    /// Reads every recorded resource at once, then looks by name for those that are not recorded,
    /// each as soon as its parents have been found.
    pub async fn refresh(&self, graph: &Graph, state: &State) -> Result<Refreshed> {
        let Refreshed {
            mut observed,
            unreadable,
        } = self.read_recorded(state).await?;
        let mut asked: BTreeSet<&str> = state.resources.keys().map(String::as_str).collect();
        let mut read_with_unknowns = Vec::new();
        loop {
            let mut lookups = Vec::new();
            for node in graph.nodes() {
                if asked.contains(node.id.as_str()) {
                    continue;
                }
                let spec = filled(&node.spec, &observed);
                let found_by = find(&self.kinds, node.kind)?.rules.found_by;
                let is_unknown = |path: &&str| field(&spec, path).is_some_and(has_unknown);
                if !found_by.iter().any(is_unknown) {
                    asked.insert(&node.id);
                    read_with_unknowns.extend(has_unknown(&spec).then(|| (node, spec.clone())));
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
        // A read copies from its spec the fields that its service does not report. Where those were
        // still placeholders it is repeated, and its new outputs may fill in another's spec.
        read_with_unknowns.retain(|(node, _)| observed.contains_key(&node.id));
        loop {
            let mut again = Vec::new();
            for (node, last_spec) in &mut read_with_unknowns {
                let (node, spec) = (*node, filled(&node.spec, &observed));
                if spec != *last_spec {
                    last_spec.clone_from(&spec);
                    again.push(Lookup {
                        id: &node.id,
                        kind: node.kind,
                        spec,
                        known: Outputs::new(),
                    });
                }
            }
            if again.is_empty() {
                break;
            }
            observed.extend(self.read_all(again).await?);
        }
        Ok(Refreshed {
            observed,
            unreadable,
        })
    }

    /// What is missing gets a second look, as a read can miss what was made a moment ago. To
    /// believe it would orphan that resource in a destroy, or make a second one in a deploy.
    async fn read_recorded(&self, state: &State) -> Result<Refreshed> {
        let mut refreshed = Refreshed::default();
        self.read_unseen(state, &mut refreshed).await?;
        // Then the fault lies with the credentials or the network, and not with a resource.
        if refreshed.unreadable.len() == state.resources.len()
            && let Some((_, error)) = refreshed.unreadable.pop_first()
        {
            return Err(error);
        }
        if refreshed.observed.len() < state.resources.len() {
            tokio::time::sleep(self.read_lag).await;
            self.read_unseen(state, &mut refreshed).await?;
        }
        Ok(refreshed)
    }

    async fn read_unseen(&self, state: &State, refreshed: &mut Refreshed) -> Result<()> {
        let lookups = unseen(state, &refreshed.observed).into_iter();
        let reads: Vec<_> = lookups
            .map(|one| async move { (one.id, self.read_one(one).await) })
            .collect();
        let mut reads = stream::iter(reads).buffer_unordered(READS_AT_ONCE);
        while let Some((id, read)) = reads.next().await {
            let record = &state.resources[id];
            find(&self.kinds, &record.kind)?;
            match read {
                Ok(found) => refreshed.observed.extend(found),
                // With no outputs, the record does not show that it exists or is ours.
                Err(error) if record.outputs.is_empty() || Interrupted::caused(&error) => {
                    return Err(error);
                }
                Err(error) => {
                    let recorded = Live::new(record.spec.clone(), record.outputs.clone());
                    refreshed.observed.insert(id.to_owned(), recorded);
                    refreshed.unreadable.insert(id.to_owned(), error);
                }
            }
        }
        Ok(())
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
        let live = operations
            .read(&self.context, &lookup.spec, &lookup.known)
            .await
            .with_context(|| format!("could not read {kind} `{id}`"))?;
        Ok(live.map(|mut live| {
            live.outputs = lookup.known.into_iter().chain(live.outputs).collect();
            (id.to_owned(), live)
        }))
    }
}

/// The rarest kinds come first. Theirs are the reads of several round trips, which would otherwise
/// begin only after the many short ones of a large stack.
fn unseen<'a>(state: &'a State, observed: &Observed) -> Vec<Lookup<'a>> {
    let of_kind = state.resources.values().counts_by(|record| &record.kind);
    state
        .resources
        .iter()
        .filter(|(id, _)| !observed.contains_key(*id))
        .sorted_by_key(|(_, record)| of_kind[&record.kind])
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
