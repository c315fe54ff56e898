//! Plans and applies changes to a graph of resources. Knows nothing of AWS or terminals.

mod apply;
mod change;
mod diff;
mod erased;
mod event;
mod graph;
mod hooks;
mod identity;
mod inspect;
mod journal;
mod kind;
pub mod lock;
mod perform;
mod plan;
mod private;
pub mod reference;
mod refresh;
mod releases;
mod removal;
mod schedule;
mod state;
pub mod state_copies;
pub mod step;
mod store;
mod stored_graph;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use apply::{Apply, Builds, Listener};
pub use change::{Action, Change, Plan};
pub use diff::FieldChange;
pub use erased::KindOps;
pub use event::{Event, Outcome};
pub use graph::{Graph, Node, Phase};
pub use hooks::{Hook, Hooks};
pub use identity::Mentions;
pub use inspect::Inspection;
pub use journal::Journal;
pub use kind::{Health, Kind, Live, Outputs, Pending, Repair, Rules};
pub use plan::{Goal, plan};
pub use private::CONCEALED;
pub use refresh::{Observed, Refreshed};
pub use releases::{Check, History, Release, ReleasedPart, Version};
pub use schedule::{Step, Verb};
pub use state::{Record, Snapshot, State};
pub use store::{Store, Stored};
pub use stored_graph::{StoredGraph, StoredNode};

/// The kinds of resource, and what they need to reach their service.
pub struct Engine<Context> {
    pub kinds: Vec<KindOps<Context>>,
    pub context: Context,
    /// How long a service's reads may trail its writes.
    pub read_lag: Duration,
}
