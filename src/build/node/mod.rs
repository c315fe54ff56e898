//! Installs a Node.js project's packages with its own package manager, and runs its build.

mod compilation;
mod git;
mod install;
mod lock;
mod manager;
mod modules;
mod package_json;
mod project;

pub use compilation::Compilation;
pub use install::NodePackages;
pub use manager::{BUN_LOCKS, LOCKS};
pub use modules::{add_commands, check_compiled};
pub use package_json::{PACKAGE, PackageJson};
pub use project::NodeProject;

pub const MODULES: &str = "node_modules";
