//! Changes a stack: joins config, builds, the graph, the engine and AWS. Knows nothing of terminals.

mod agents;
mod apply;
mod checkout;
mod deployed;
mod drain;
mod facts;
mod first_user;
pub mod gate;
mod losses;
mod other_stacks;
mod project;
mod proposal;
mod provenance;
mod provider_secrets;
pub mod release;
mod role_refusal;
mod saved_plan;
mod secrets;
mod session;
mod source_files;
mod sources;
mod tools;

pub use crate::aws::{Place, SplitPolicy};
pub use agents::{DeployedAgent, in_words_of};
pub use deployed::{Deployed, Login};
pub use other_stacks::OtherStack;
pub use project::{Location, Project};
pub use proposal::{Intent, Proposal, Selection};
pub use saved_plan::SavedPlan;
pub use session::Session;
pub use source_files::ChangedFiles;
pub use sources::{Sources, agent_template};
