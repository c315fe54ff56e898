//! Text to a checked [`Config`], with errors that point at the line.

mod agent;
mod auth;
mod backend;
mod bridge;
pub mod checks;
mod conform;

mod frontend;
mod gateway;
mod limits;
mod load;
mod local;
mod memory;
mod release;
mod roles;
mod root;
mod rules;
mod statement;
mod store;
mod target;
pub mod tools;
mod variable;

use std::path::{Path, PathBuf};

pub use agent::{Agent, DEFAULT_AGENT, agent_section};
pub use backend::{Backend, DeploymentType, NetworkMode, Pattern, PlatformVersion, Protocol};
pub use load::{Loaded, Paths, load, schema};
pub use roles::RoleName;
pub use root::Config;
pub use statement::Statement;
pub use store::{Store, StoreType};
pub use target::Target;
pub use variable::{Reference, Variable, without_arn};

pub use crate::document::problem::Problems;

pub const DEFAULT_FILE: &str = "config.yaml";

/// A path as the config gives it, on any system's slashes, from the config file's folder.
pub fn resolve(folder: &Path, path: &str) -> PathBuf {
    folder.join(path.replace('\\', "/")).components().collect()
}
