//! Installs npm packages, and runs a project's build.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::process::Command;

use super::BuildTarget;
use super::digest::key;
use super::environment::FetchEnvironment;
use super::prerequisite::{Prerequisite, npm};
use super::source::{self, Tree, secrets};
use super::work::{BuildContext, run};
use crate::platform;

pub const PACKAGE: &str = "package.json";
pub const NPM_LOCKS: [&str; 2] = ["package-lock.json", "npm-shrinkwrap.json"];
pub const OTHER_LOCKS: [&str; 3] = ["yarn.lock", "pnpm-lock.yaml", "bun.lock"];
pub const MODULES: &str = "node_modules";

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PackageJson {
    pub main: Option<String>,
    pub scripts: BTreeMap<String, Value>,
    pub dependencies: BTreeMap<String, String>,
    optional_dependencies: BTreeMap<String, String>,
    dev_dependencies: BTreeMap<String, String>,
    workspaces: Option<Value>,
    corelift: Settings,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct Settings {
    /// `false` when the build needs none of them.
    dev_dependencies: Option<bool>,
}

impl PackageJson {
    pub fn of(code: &Tree) -> Result<Option<Self>> {
        let parsed = code
            .text(PACKAGE)?
            .map(|text| serde_json::from_str(&text))
            .transpose();
        parsed.with_context(|| format!("{PACKAGE} is not valid"))
    }

    /// What the project needs when it runs on `target`.
    pub fn to_run(
        &self,
        code: &Tree,
        target: BuildTarget,
        libc: &'static str,
    ) -> Option<NodePackages> {
        self.packages(
            code,
            false,
            (target == BuildTarget::LinuxArm64).then_some(libc),
        )
    }

    pub fn to_build(&self, code: &Tree) -> Option<NodePackages> {
        self.packages(code, self.corelift.dev_dependencies != Some(false), None)
    }

    fn packages(
        &self,
        code: &Tree,
        dev: bool,
        arm64_libc: Option<&'static str>,
    ) -> Option<NodePackages> {
        let wanted = self
            .dependencies
            .values()
            .chain(self.optional_dependencies.values());
        let wanted: Vec<_> = wanted
            .chain(self.dev_dependencies.values().filter(|_| dev))
            .collect();
        let from_the_folder = self.workspaces.is_some()
            || wanted
                .iter()
                .any(|version| version.starts_with("file:") || version.starts_with('.'));
        let is_manifest =
            |name: &str| [PACKAGE, ".npmrc"].contains(&name) || NPM_LOCKS.contains(&name);
        let inputs = code.only(|name| from_the_folder || is_manifest(name));
        (from_the_folder || !wanted.is_empty()).then_some(NodePackages {
            inputs,
            dev,
            arm64_libc,
        })
    }
}

#[derive(Serialize)]
pub struct NodePackages {
    inputs: Tree,
    dev: bool,
    /// `None` installs for the host.
    arm64_libc: Option<&'static str>,
}

impl NodePackages {
    pub fn is_locked(&self) -> bool {
        NPM_LOCKS.iter().any(|lock| self.inputs.has(lock))
    }

    /// The contents of `node_modules`, which lies in `scratch`.
    pub async fn install(&self, context: &BuildContext, scratch: &Path) -> Result<Tree> {
        self.install_in(context, scratch).await?;
        let project = scratch.to_owned();
        let skip = [".bin", ".package-lock.json"];
        context
            .on_thread(move |_, _| source::generated(&project.join(MODULES), &project, &skip))
            .await
    }

    async fn install_in(&self, context: &BuildContext, project: &Path) -> Result<()> {
        Prerequisite::Node.check().await?;
        context.report("installing npm packages");
        self.inputs.write_to(project)?;
        let verb = if self.is_locked() { "ci" } else { "install" };
        let mut npm = Command::new(npm()?);
        fetch_environment(&self.inputs)?.apply(&mut npm);
        npm.current_dir(project)
            .args([verb, "--ignore-scripts", "--no-audit", "--no-fund"]);
        // No `--prefer-offline`: it would miss any version newer than npm's cached list of them.
        npm.args(["--no-update-notifier", "--loglevel=error"]);
        npm.arg(if self.dev {
            "--include=dev"
        } else {
            "--omit=dev"
        });
        if let Some(libc) = self.arm64_libc {
            npm.args(["--os=linux", "--cpu=arm64", "--libc", libc]);
        }
        run(&format!("npm {verb}"), &mut npm)
            .await
            .context("could not install the npm dependencies")?;
        Ok(())
    }
}

fn fetch_environment(files: &Tree) -> Result<FetchEnvironment> {
    FetchEnvironment::new(&files.only(secrets::is_installer_settings))
}

/// A command that turns sources into what gets shipped.
#[derive(Serialize)]
pub struct Compilation {
    pub command: String,
    pub packages: Option<NodePackages>,
    /// The folder to ship, or empty for the whole project.
    pub output: String,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub environment: BTreeMap<String, String>,
}

impl Compilation {
    /// Builds in a folder of the cache that keeps `node_modules` for as long as the lock stays the
    /// same. The files of the tree are safe until the returned lock is dropped.
    pub async fn run(&self, context: &BuildContext, code: &Tree) -> Result<(Tree, fs::File)> {
        let other_locks = code.only(|name| OTHER_LOCKS.contains(&name));
        let name = key(&(&self.packages, other_locks, BuildTarget::Host))?;
        let project = context.cache.entry("npm", &name);
        let lock = context.cache.lock(&name).await?;
        if !project.exists() {
            let scratch = context.cache.scratch()?;
            let fresh = scratch.path().join("project");
            fs::create_dir(&fresh)?;
            if let Some(packages) = &self.packages {
                packages.install_in(context, &fresh).await?;
            }
            fs::rename(fresh, &project)?;
        }

        context.report(format!("running {}", self.command));
        let previous = context.cache.scratch()?;
        for entry in fs::read_dir(&project)? {
            let name = entry?.file_name();
            if name != MODULES {
                fs::rename(project.join(&name), previous.path().join(&name))?;
            }
        }
        // Bundlers keep compiled modules here, with the last build's variables in them.
        let _ = fs::rename(
            project.join(MODULES).join(".cache"),
            previous.path().join(MODULES),
        );
        code.write_to(&project)?;
        let mut command = platform::shell(&self.command);
        fetch_environment(code)?.apply(&mut command);
        let path = std::env::var_os("PATH").unwrap_or_default();
        let path = [project.join(MODULES).join(".bin")]
            .into_iter()
            .chain(std::env::split_paths(&path));
        command
            .current_dir(&project)
            .env("PATH", std::env::join_paths(path)?);
        command
            .env("npm_config_update_notifier", "false")
            .envs(&self.environment);
        run(&format!("`{}`", self.command), &mut command).await?;

        let output = project.join(&self.output);
        let tree = context
            .on_thread(move |_, _| source::generated(&output, &project, &[MODULES]))
            .await?;
        Ok((tree, lock))
    }
}
