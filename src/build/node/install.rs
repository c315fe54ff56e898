//! Installs a project's packages in a copy of it, and builds those that lie beside it.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use tokio::process::Command;

use super::manager::{InstallFor, Installation, PackageManager, search_path};
use super::{MODULES, git, modules};
use crate::build::environment::FetchEnvironment;
use crate::build::prerequisite::{Prerequisite, npm};
use crate::build::source::{self, InstallerInputs, Tree, secrets};
use crate::build::work::{BuildContext, run};

#[derive(Serialize)]
pub struct NodePackages {
    pub inputs: InstallerInputs,
    pub(super) dev: bool,
    /// `None` installs for the host.
    pub(super) arm64_libc: Option<&'static str>,
    #[serde(skip_serializing_if = "NodeLayout::is_plain")]
    pub(super) layout: NodeLayout,
}

/// Where things are, by their names among the inputs.
#[derive(Clone, Serialize)]
pub struct NodeLayout {
    pub source: String,
    pub project: String,
    /// The project's own comes first.
    pub installations: Vec<Installation>,
    /// The local packages whose builds must run, in order.
    pub to_build: Vec<String>,
    /// For a project at the root of a workspace, each member's name and folder.
    pub members: BTreeMap<String, String>,
    pub has_local_packages: bool,
}

impl NodeLayout {
    /// A project by itself, with npm: its `node_modules` is whole as it stands.
    pub fn is_plain(&self) -> bool {
        let is_npm = |it: &Installation| it.manager == PackageManager::Npm;
        self.project.is_empty() && !self.has_local_packages && self.installations.iter().all(is_npm)
    }
}

impl NodePackages {
    /// The package managers that have no lock to go by.
    pub fn unlocked(&self) -> impl Iterator<Item = &'static str> {
        let unlocked = self
            .layout
            .installations
            .iter()
            .filter(|it| it.lock.is_none());
        unlocked.map(|it| it.manager.name())
    }

    /// The contents of `node_modules`, which lie in `scratch`.
    pub async fn install(&self, context: &BuildContext, scratch: &Path) -> Result<Tree> {
        self.inputs.files.write_to(scratch)?;
        if !self.layout.to_build.is_empty() {
            self.install_to_build(context, scratch).await?;
            self.build_local_packages(context, scratch).await?;
            // What the builds used is for this machine.
            for Installation {
                folder, members, ..
            } in &self.layout.installations
            {
                for project in members.iter().map(String::as_str).chain([""]) {
                    let _ = fs::remove_dir_all(scratch.join(folder).join(project).join(MODULES));
                }
            }
        }
        let (dev, arm64_libc) = (self.dev, self.arm64_libc);
        self.run_managers(context, scratch, InstallFor { dev, arm64_libc })
            .await?;
        let (top, layout) = (scratch.to_owned(), self.layout.clone());
        let read = move || {
            if !layout.is_plain() {
                return modules::collect(&top, &layout, arm64_libc);
            }
            let is_npms = |name: &str| {
                name == ".package-lock.json" || name.rsplit('/').next() == Some(".bin")
            };
            source::generated(&top.join(MODULES), &top, &is_npms)
        };
        let modules = context.on_thread(move |_, _| read()).await;
        modules.map_err(|error| self.inputs.in_users_paths(&error, scratch))
    }

    /// `top` holds a copy of the inputs.
    pub(super) async fn install_to_build(&self, context: &BuildContext, top: &Path) -> Result<()> {
        let dev = self.dev || !self.layout.to_build.is_empty();
        self.run_managers(
            context,
            top,
            InstallFor {
                dev,
                arm64_libc: None,
            },
        )
        .await
    }

    async fn run_managers(
        &self,
        context: &BuildContext,
        top: &Path,
        purpose: InstallFor,
    ) -> Result<()> {
        Prerequisite::Node.check().await?;
        let environment = self.environment()?;
        for installation in &self.layout.installations {
            let install = async {
                installation
                    .run(context, top, &environment, purpose)
                    .await?;
                git::prepare_packages(context, installation, top, &environment).await
            };
            install
                .await
                .map_err(|error| self.inputs.in_users_paths(&error, top))
                .context("could not install the npm dependencies")?;
        }
        Ok(())
    }

    pub(super) async fn build_local_packages(
        &self,
        context: &BuildContext,
        top: &Path,
    ) -> Result<()> {
        for name in &self.layout.to_build {
            context.report(format!("building {name}"));
            let mut build = Command::new(npm()?);
            self.prepare(context, build.args(["run", "build"]), top, name)
                .await?;
            run("`npm run build`", &mut build)
                .await
                .map_err(|error| self.inputs.in_users_paths(&error, top))
                .with_context(|| format!("could not build the package in {name}"))?;
        }
        Ok(())
    }

    /// Has `command` run in `folder`, with the commands of its packages and of their manager.
    pub(super) async fn prepare(
        &self,
        context: &BuildContext,
        command: &mut Command,
        top: &Path,
        folder: &str,
    ) -> Result<()> {
        let environment = self.environment()?;
        let manager = match self.layout.installations.first() {
            Some(own) => own.manager.programs(context, &environment).await?,
            None => None,
        };
        environment.apply(command);
        let folder = top.join(folder);
        command
            .env("PATH", search_path(&folder, top, manager)?)
            .current_dir(folder);
        command.envs([
            ("YARN_IGNORE_PATH", "1"),
            ("YARN_NODE_LINKER", "node-modules"),
        ]);
        Ok(())
    }

    fn environment(&self) -> Result<FetchEnvironment> {
        FetchEnvironment::new(&self.inputs.files.only(secrets::is_installer_settings))
    }
}
