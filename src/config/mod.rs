//! Text to a checked [`Config`], with errors that point at the line.

mod conform;
mod load;
mod model;
mod problem;
mod rules;
mod target;
pub mod tools;
mod yaml;

use std::path::{Path, PathBuf};

pub use load::{Loaded, Paths, load, schema};
pub use model::{
    Backend, Config, DeploymentType, NetworkMode, Pattern, PlatformVersion, Reference, RoleName,
    Statement, Variable,
};
pub use problem::Problems;
pub use target::Target;

pub const DEFAULT_FILE: &str = "config.yaml";

/// A path as the config gives it, on any system's slashes, from the config file's folder.
pub fn resolve(folder: &Path, path: &str) -> PathBuf {
    folder.join(path.replace('\\', "/")).components().collect()
}
