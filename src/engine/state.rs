//! What corelift remembers about a stack between runs.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::graph::Node;
use super::private::Private;
use super::{History, Outputs, Pending, Store, state_copies};
use crate::hint::{problem, with_hint};

pub(super) const KEY: &str = "state.json";
const FORMAT_VERSION: u64 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct State {
    format_version: u64,
    pub resources: BTreeMap<String, Record>,
    pub outputs: Outputs,
    #[serde(default)]
    pub releases: History,
    /// Who deployed the stack, and from where. The engine only carries it along.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub provenance: Value,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Record {
    pub kind: String,
    /// As last applied, with private values concealed.
    pub spec: Value,
    /// Empty between the intent to create and the service's answer.
    pub outputs: Outputs,
    pub needs: BTreeSet<String>,
    pub parents: BTreeSet<String>,
    pub deletes_early: bool,
    /// Until it has been ready once, it cannot hold anybody's data.
    pub was_ready: bool,
    /// The id that it had until another resource took its place.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub replaced_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pending: Option<Pending>,
}

impl Record {
    pub(super) fn new(node: &Node, spec: &Value, outputs: Outputs, was_ready: bool) -> Self {
        Self {
            kind: node.kind.to_owned(),
            spec: node.private.conceal(spec),
            outputs,
            needs: node.needs.keys().cloned().collect(),
            parents: node.parents.clone(),
            deletes_early: node.deletes_early,
            was_ready,
            replaced_by: None,
            pending: None,
        }
    }
}

impl Default for State {
    fn default() -> Self {
        Self {
            format_version: FORMAT_VERSION,
            resources: BTreeMap::new(),
            outputs: Outputs::new(),
            releases: History::default(),
            provenance: Value::Null,
        }
    }
}

impl State {
    pub fn output(&self, resource: &str, name: &str) -> Option<&str> {
        let value = self.resources.get(resource)?.outputs.get(name)?;
        Some(value)
    }

    /// The resources whose delete has to wait.
    pub fn pending(&self) -> impl Iterator<Item = (&String, &Pending)> {
        let records = self.resources.iter();
        records.filter_map(|(id, record)| Some((id, record.pending.as_ref()?)))
    }

    /// The old resources that had this id, by the ids that they have now.
    pub(super) fn replaced<'a>(&'a self, id: &str) -> Vec<(&'a String, &'a Record)> {
        let records = self.resources.iter();
        records
            .filter(|(_, record)| record.replaced_by.as_deref() == Some(id))
            .collect()
    }

    /// The resource that users have until a switch: the one being replaced, if there is one.
    pub(super) fn before_switch(&self, id: &str) -> Option<&Record> {
        let mut old = self.replaced(id).into_iter().map(|(_, record)| record);
        old.find(|record| record.was_ready && record.pending.is_none())
            .or_else(|| self.resources.get(id))
    }

    pub(super) fn free_old_id(&self, id: &str) -> String {
        let mut ids = (1..=usize::MAX).map(|number| format!("{id}.old-{number}"));
        ids.find(|id| !self.resources.contains_key(id))
            .unwrap_or_default()
    }

    /// Moves the record at `id` to `old_id`. One that is at `old_id` takes its place.
    pub(super) fn set_aside(&mut self, id: &str, old_id: &str) {
        let (current, old) = (self.resources.remove(id), self.resources.remove(old_id));
        if let Some(mut record) = current {
            record.replaced_by = Some(id.to_owned());
            self.resources.insert(old_id.to_owned(), record);
        }
        if let Some(mut record) = old {
            (record.replaced_by, record.pending) = (None, None);
            self.resources.insert(id.to_owned(), record);
        }
        self.redirect(&[(id, old_id), (old_id, id)].into());
    }

    /// Makes the records that refer to each key refer to its value.
    pub(super) fn redirect(&mut self, moves: &BTreeMap<&str, &str>) {
        let moved = |id: &String| {
            moves
                .get(id.as_str())
                .map_or(id.clone(), |to| to.to_string())
        };
        for record in self.resources.values_mut() {
            record.needs = record.needs.iter().map(moved).collect();
            record.parents = record.parents.iter().map(moved).collect();
        }
    }
}

/// The state as it was read, and the revision that the next write must quote.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    pub state: State,
    pub revision: Option<String>,
}

impl Snapshot {
    pub async fn load(store: &dyn Store) -> Result<Self> {
        let Some(stored) = store.get(KEY).await? else {
            return Ok(Self::default());
        };
        let state = match parse(&stored.bytes, &store.location(KEY)) {
            Err(error) if error.is::<Corrupt>() => {
                return Err(with_hint(error, remedy(store).await?));
            }
            state => state?,
        };
        Ok(Self {
            state,
            revision: Some(stored.revision),
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("the state at {location} is corrupt ({reason}); nothing was changed")]
struct Corrupt {
    location: String,
    reason: serde_json::Error,
}

async fn remedy(store: &dyn Store) -> Result<String> {
    Ok(match state_copies::newest_key(store).await? {
        Some(key) => format!(
            "restore the copy from the last deploy: aws s3 cp {} {}",
            store.location(&key),
            store.location(KEY)
        ),
        None => {
            "restore that object, or delete it: corelift then finds its resources by name and tag"
                .into()
        }
    })
}

pub(super) fn parse(bytes: &[u8], location: &str) -> Result<State> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u64,
    }
    let corrupt = |reason| Corrupt {
        location: location.to_owned(),
        reason,
    };
    let Versioned { format_version } = serde_json::from_slice(bytes).map_err(corrupt)?;
    if format_version > FORMAT_VERSION {
        return Err(problem(
            format!(
                "the state at {location} has format version {format_version}, from a newer \
                 corelift (this one reads {FORMAT_VERSION}); nothing was changed"
            ),
            "upgrade corelift",
        ));
    }
    let mut state: State = serde_json::from_slice(bytes).map_err(corrupt)?;
    // Version 1 otherwise differs only in lacking fields, which have defaults.
    if format_version == 1 {
        // Its bridge had no variable of a user's.
        let records = state.resources.iter_mut();
        for (_, record) in records.filter(|(id, _)| *id != "bridge.function") {
            record.spec = Private::of_format_1().conceal(&record.spec);
        }
    }
    state.format_version = FORMAT_VERSION;
    Ok(state)
}
