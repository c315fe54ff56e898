//! Which source files a plan changes. The digests of what is deployed are kept beside the state,
//! one object for each workload, so that a fresh checkout can tell.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;
use futures::future::join_all;
use serde::{Deserialize, Serialize};

use super::Proposal;
use crate::aws;
use crate::engine::{Hook, Journal, State, Store};
use crate::stack::WorkloadId;

const FORMAT_VERSION: u64 = 1;

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct ChangedFiles {
    pub added: Vec<String>,
    pub changed: Vec<String>,
    pub removed: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Listing {
    format_version: u64,
    /// Of the artifact that these files make.
    hash: String,
    files: BTreeMap<String, String>,
}

/// A workload's sources as they are in this checkout.
pub(super) struct ListedSources {
    workload: WorkloadId,
    /// The resource that holds its artifact.
    resource: String,
    listing: Listing,
}

impl Proposal {
    /// Those that are not the ones in the state.
    pub(super) fn new_sources(&self) -> Vec<ListedSources> {
        let mut sources = self.listed_sources();
        sources.retain(|it| !it.is_in(&self.snapshot.state));
        sources
    }

    pub(super) fn listed_sources(&self) -> Vec<ListedSources> {
        let nodes = self.graph.nodes();
        let listed = self.sources.parts.iter().filter_map(|(workload, part)| {
            let holder = nodes.iter().find(|node| {
                node.artifact.as_ref() == Some(&part.hash)
                    && WorkloadId::owning(&node.id).as_ref() == Some(workload)
            })?;
            Some(ListedSources {
                workload: workload.clone(),
                resource: holder.id.clone(),
                listing: Listing {
                    format_version: FORMAT_VERSION,
                    hash: part.hash.clone(),
                    files: part.files.clone(),
                },
            })
        });
        listed.collect()
    }

    /// For each workload whose sources change, and whose deployed files are on record.
    pub(super) async fn compare_files(
        &self,
        store: &dyn Store,
    ) -> BTreeMap<WorkloadId, ChangedFiles> {
        let compare = async |new: ListedSources| {
            let deployed = deployed_hash(&self.snapshot.state, &new.resource)?;
            let stored = store.get(&new.key()).await.ok()??;
            let old: Listing = serde_json::from_slice(&stored.bytes).ok()?;
            (old.format_version == FORMAT_VERSION && old.hash == deployed)
                .then(|| (new.workload, difference(&old.files, &new.listing.files)))
        };
        let compared = join_all(self.new_sources().into_iter().map(compare)).await;
        compared.into_iter().flatten().collect()
    }
}

/// Records those that `state` now holds. Without a record, the next plan only names no files.
pub(super) async fn record(sources: &[ListedSources], state: &State, store: &dyn Store) {
    let uploaded = sources.iter().filter(|it| it.is_in(state));
    for result in join_all(uploaded.map(|it| it.save(store))).await {
        if let Err(error) = result {
            tracing::debug!("could not record the source files: {error:#}");
        }
    }
}

/// Records them before `hook`. A run that is killed earlier leaves its release unfinished, so the
/// next one comes here too, although it uploads nothing.
pub(super) fn record_before(
    hook: Hook,
    sources: Vec<ListedSources>,
    store: Arc<dyn Store>,
) -> Hook {
    Box::new(move |journal: Arc<Journal>| {
        Box::pin(async move {
            let state = journal.with(|state| state.clone());
            record(&sources, &state, store.as_ref()).await;
            hook(journal).await
        })
    })
}

impl ListedSources {
    fn is_in(&self, state: &State) -> bool {
        deployed_hash(state, &self.resource).as_ref() == Some(&self.listing.hash)
    }

    fn key(&self) -> String {
        format!("sources/{}.json", self.workload.address().id())
    }

    async fn save(&self, store: &dyn Store) -> Result<()> {
        let (key, bytes) = (self.key(), serde_json::to_vec(&self.listing)?);
        let stored = store.get(&key).await?;
        if stored.as_ref().is_some_and(|stored| stored.bytes == bytes) {
            return Ok(());
        }
        let revision = stored.map(|stored| stored.revision);
        store.put(&key, &bytes, revision.as_deref()).await.map(drop)
    }
}

fn deployed_hash(state: &State, resource: &str) -> Option<String> {
    state.resources.get(resource)?.artifact(&aws::kinds())
}

fn difference(old: &BTreeMap<String, String>, new: &BTreeMap<String, String>) -> ChangedFiles {
    let mut files = ChangedFiles::default();
    for (name, digest) in new {
        match old.get(name) {
            None => files.added.push(name.clone()),
            Some(before) if before != digest => files.changed.push(name.clone()),
            Some(_) => {}
        }
    }
    let removed = old.keys().filter(|name| !new.contains_key(*name));
    files.removed = removed.cloned().collect();
    files
}
