//! Runs a project's build.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;

use super::manager::search_path;
use super::{BUN_LOCKS, MODULES, NodePackages};
use crate::build::BuildTarget;
use crate::build::digest::key;
use crate::build::environment::FetchEnvironment;
use crate::build::source::{self, Tree, secrets};
use crate::build::work::{BuildContext, run};
use crate::platform;

/// A command that turns sources into what gets shipped.
#[derive(Serialize)]
pub struct Compilation {
    pub command: String,
    pub packages: Option<NodePackages>,
    /// The folder to ship, or empty for the whole source.
    pub output: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
}

impl Compilation {
    /// Builds in a folder of the cache that keeps `node_modules` for as long as the lock stays the
    /// same. The files of the tree are safe until the returned lock is dropped.
    pub async fn run(&self, context: &BuildContext, code: &Tree) -> Result<(Tree, fs::File)> {
        let bun_locks = code.only(|name| BUN_LOCKS.contains(&name));
        let name = key(&(&self.packages, bun_locks, BuildTarget::Host))?;
        let top = context.cache.entry("npm", &name);
        let lock = context.cache.lock(&name).await?;
        if !top.exists() {
            let scratch = context.cache.scratch()?;
            let fresh = scratch.path().join("project");
            fs::create_dir(&fresh)?;
            if let Some(packages) = &self.packages {
                packages.inputs.files.write_to(&fresh)?;
                packages.install_to_build(context, &fresh).await?;
            }
            fs::rename(fresh, &top)?;
        }

        keep_only_packages(&top)?;
        let layout = self.packages.as_ref().map(|packages| &packages.layout);
        let copy = top.join(layout.map_or("", |layout| &layout.source));
        code.write_to(&copy)?;
        let mut command = platform::shell(&self.command);
        if let Some(packages) = &self.packages {
            packages.inputs.files.write_to(&top)?;
            packages.build_local_packages(context, &top).await?;
            packages
                .prepare(context, &mut command, &top, &packages.layout.project)
                .await?;
        } else {
            FetchEnvironment::new(&code.only(secrets::is_installer_settings))?.apply(&mut command);
            command
                .env("PATH", search_path(&top, &top, None)?)
                .current_dir(&top);
        }
        command
            .env("npm_config_update_notifier", "false")
            .envs(&self.environment);
        context.report(format!("running {}", self.command));
        let built = run(&format!("`{}`", self.command), &mut command).await;
        built.map_err(|error| source::with_path_replaced(&error, &copy, Path::new(".")))?;

        // Inside an output folder, a bundler may have written something under that name.
        let is_whole = self.output.is_empty();
        let is_installed = move |name: &str| {
            name == MODULES || (is_whole && (name.ends_with("/node_modules") || name == ".yarn"))
        };
        let output = copy.join(&self.output);
        let tree = context
            .on_thread(move |_, _| source::generated(&output, &top, &is_installed))
            .await?;
        Ok((tree, lock))
    }
}

/// Removes what the last build left, and says whether `folder` still holds anything.
fn keep_only_packages(folder: &Path) -> Result<bool> {
    let mut has_packages = false;
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        if entry.file_name() == MODULES {
            // Bundlers keep compiled modules here, with the last build's variables in them.
            let _ = fs::remove_dir_all(path.join(".cache"));
            has_packages = true;
        } else if !entry.file_type()?.is_dir() {
            fs::remove_file(path)?;
        } else if keep_only_packages(&path)? {
            has_packages = true;
        } else {
            fs::remove_dir(path)?;
        }
    }
    Ok(has_packages)
}
