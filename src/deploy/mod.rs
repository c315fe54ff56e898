//! Changes a stack: joins config, builds, the graph, the engine and AWS. Knows nothing of terminals.

mod apply;
mod deployed;
mod drain;
pub mod gate;
mod project;
mod proposal;
mod references;
pub mod release;
mod saved_plan;
mod session;
mod sources;

pub use crate::aws::Place;
pub use deployed::{Deployed, Login};
pub use project::{Location, Project};
pub use proposal::{Intent, Proposal, Selection};
pub use references::References;
pub use saved_plan::SavedPlan;
pub use session::Session;
pub use sources::{Sources, agent_template};
