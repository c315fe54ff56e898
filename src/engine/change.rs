//! A plan: the changes that people review, and what an apply needs to carry them out.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{FieldChange, Observed, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
}

impl Action {
    pub const ALL: [Self; 4] = [Self::Create, Self::Update, Self::Replace, Self::Delete];

    pub fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Replace => "replace",
            Self::Delete => "delete",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Change {
    pub id: String,
    pub kind: String,
    pub action: Action,
    pub reason: Option<String>,
    /// What would be lost for good.
    pub data_loss: Option<String>,
    /// It has to go before its replacement can be made, so for a while there is none.
    #[serde(default)]
    pub outage: bool,
    /// Something happened to the resource outside corelift.
    pub drift: bool,
    pub fields: Vec<FieldChange>,
}

impl Change {
    pub(super) fn new(id: &str, kind: &str, action: Action) -> Self {
        Self {
            id: id.to_owned(),
            kind: kind.to_owned(),
            action,
            reason: None,
            data_loss: None,
            outage: false,
            drift: false,
            fields: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub changes: Vec<Change>,
    /// Ours, and left as they are.
    pub unchanged: Vec<String>,
    /// They have our names but not our tag, and are left alone.
    pub foreign: BTreeSet<String>,
    /// Unchanged, but not yet seen ready.
    pub unsettled: BTreeSet<String>,
    /// No longer in the graph, but left as they are for the reason given.
    pub spared: BTreeMap<String, String>,
    /// Updated only in their labels, so that their outputs, a version among them, stay.
    pub relabelled: BTreeSet<String>,
    /// The state to start from: what was found, and nothing that is gone.
    pub state: State,
    pub observed: Observed,
    /// What was observed, by the ids that `state` has.
    pub(super) live: Observed,
    /// The id under which each resource waits for its delete, once its replacement is begun.
    pub(super) set_aside: BTreeMap<String, String>,
    /// Those to widen first, and to narrow once the old release has stopped.
    pub(super) narrowed: BTreeSet<String>,
    /// Those whose old versions may go.
    pub(super) pruned: BTreeSet<String>,
    /// The pending deletes that are tried now.
    pub(super) retried: BTreeSet<String>,
    /// Those to update although no field differs.
    pub(super) forced: BTreeSet<String>,
    pub(super) destroys: bool,
}

impl Plan {
    pub fn count(&self, action: Action) -> usize {
        let matching = self.changes.iter().filter(|change| change.action == action);
        matching.count()
    }

    /// Whether an apply would neither change, await nor record anything.
    pub fn is_idle(&self, saved: &State) -> bool {
        self.changes.is_empty()
            && self.unsettled.is_empty()
            && self.retried.is_empty()
            && self.state == *saved
    }
}
