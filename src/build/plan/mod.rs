//! From a recipe and its files to an exact job. Nothing here builds, writes or uses the network.

mod agent;
mod function;
mod siblings;
mod site;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use parking_lot::Mutex;
use serde::Serialize;

use super::image::{Dockerfile, RegistryImage};
use super::node::{self, Compilation, PackageJson};
use super::package::{Dependencies, EntryFile, Installer, OwnCode, Package};
use super::source::{self, IGNORE_FILE, Scanned, Tree, secrets};
use super::{BuildTarget, CodeSource, Planned, Prerequisite, Recipe, digest, prerequisite, python};
use crate::hint::problem;

const DEFAULT_PYTHON: &str = "3.13";
/// The versions that both AgentCore's zips and Lambda run.
const PYTHONS: [&str; 5] = ["3.10", "3.11", "3.12", "3.13", "3.14"];
const NPM_BUILD: &str = "npm run build";

/// Serialises to everything that decides the artifact, and to nothing else.
#[derive(Serialize)]
pub enum BuildJob {
    Package(Arc<Package>),
    Dockerfile(Dockerfile),
    Copy(RegistryImage, BuildTarget),
}

impl BuildJob {
    pub fn remote(&self) -> Option<(&RegistryImage, BuildTarget)> {
        match self {
            Self::Package(package) => Some((&package.image.as_ref()?.base, package.target)),
            Self::Dockerfile(_) => None,
            Self::Copy(remote, target) => Some((remote, *target)),
        }
    }

    fn prerequisites(&self) -> Vec<Prerequisite> {
        let package = match self {
            Self::Package(package) => package,
            Self::Dockerfile(_) => return vec![Prerequisite::ContainerEngine],
            Self::Copy(..) => return Vec::new(),
        };
        let runs_npm = |build: &Compilation| build.packages.is_some() || build.command == NPM_BUILD;
        match package.dependencies.as_ref().map(|part| &part.installer) {
            Some(Installer::Python(_)) => vec![Prerequisite::Python],
            Some(Installer::Node(_)) => vec![Prerequisite::Node],
            None if package.code.compilation.as_ref().is_some_and(runs_npm) => {
                vec![Prerequisite::Node]
            }
            None => Vec::new(),
        }
    }
}

/// The host's Python for each version asked for; finding one starts a process.
#[derive(Default)]
pub struct HostPythons(Mutex<HashMap<Option<String>, String>>);

pub fn plan(recipe: &Recipe, pythons: &HostPythons) -> Result<(BuildJob, Planned)> {
    let mut draft = Draft {
        pythons,
        planned: Planned::default(),
    };
    let job = match recipe {
        Recipe::Agent(agent) => draft.agent(agent)?,
        Recipe::ReadyImage { name, target, pin } => {
            BuildJob::Copy(RegistryImage::named(name, pin.as_ref())?, *target)
        }
        Recipe::Tool(tool) => BuildJob::Package(draft.tool(tool)?.into()),
        Recipe::Bridge(source) => BuildJob::Package(draft.bridge(source)?.into()),
        Recipe::Site(site) => BuildJob::Package(draft.site(site)?.into()),
    };
    let planned = Planned {
        hash: digest::key(&job)?,
        prerequisites: job.prerequisites(),
        warnings: draft.planned.warnings.into_iter().unique().collect(),
        ..draft.planned
    };
    Ok((job, planned))
}

/// The steps that the kinds of recipe share.
struct Draft<'a> {
    pythons: &'a HostPythons,
    planned: Planned,
}

impl Draft<'_> {
    fn read(&mut self, source: &CodeSource) -> Result<Tree> {
        if let CodeSource::Folder(folder) = source {
            self.planned.folders.push(folder.clone());
        }
        let Scanned { files, secrets } = source::read(source)?;
        if !secrets.is_empty() {
            self.planned.warnings.push(format!(
                "left out of {source}, as secrets: {}; in {IGNORE_FILE}, `!NAME` ships one and `NAME` ends this warning",
                some_of(&secrets, 30)
            ));
        }
        Ok(files)
    }

    /// `files` as they may leave this machine, and the names of those that had a login.
    fn without_logins(&mut self, source: &CodeSource, files: &Tree) -> Result<(Tree, Vec<String>)> {
        let mut clean = files.clone();
        let had_logins = secrets::remove_logins(&mut clean, files)?;
        if !had_logins.is_empty() {
            self.planned.warnings.push(format!(
                "left out of {source}: the login in {}; write it as `${{VARIABLE}}`, or keep it in ~/.netrc or ~/.npmrc",
                some_of(&had_logins, 30)
            ));
        }
        self.planned.files.extend(clean.digests());
        Ok((clean, had_logins))
    }

    fn own_code(
        &mut self,
        source: &CodeSource,
        files: Tree,
        compilation: Option<Compilation>,
        entry: EntryFile,
    ) -> Result<OwnCode> {
        let (_, with_logins) = self.without_logins(source, &files)?;
        Ok(OwnCode {
            files,
            with_logins,
            compilation,
            launcher: Tree::default(),
            entry,
        })
    }

    fn python_version(&self, asked: Option<&str>, target: BuildTarget) -> Result<String> {
        if let Some(version) = asked.filter(|version| !PYTHONS.contains(version)) {
            let next_step = format!("use one of {}, in quotes", PYTHONS.join(", "));
            return Err(problem(
                format!("AWS does not run Python {version}"),
                next_step,
            ));
        }
        if target == BuildTarget::LinuxArm64 {
            return Ok(asked.unwrap_or(DEFAULT_PYTHON).to_owned());
        }
        let (mut known, key) = (self.pythons.0.lock(), asked.map(str::to_owned));
        if let Some(version) = known.get(&key) {
            return Ok(version.clone());
        }
        Ok(known
            .entry(key)
            .or_insert(prerequisite::python(asked)?.version)
            .clone())
    }

    fn python_dependencies(
        &mut self,
        source: &CodeSource,
        code: &Tree,
        packages: python::PythonPackages,
    ) -> Result<Option<Dependencies>> {
        let loose = [packages.requirements.unpinned(), packages.extra.clone()].concat();
        let is_constrained = |name: &String| {
            packages
                .constraints
                .iter()
                .any(|line| line.starts_with(&format!("{name}==")))
        };
        let loose: Vec<_> = loose
            .into_iter()
            .filter(|name| !is_constrained(name))
            .collect();
        if !loose.is_empty() {
            self.planned.warnings.push(format!(
                "the dependencies of {source} are not locked ({}), so two builds may differ; \
                 `uv pip compile` or `uv lock` writes a lock",
                some_of(&loose, 3)
            ));
        }
        if packages.requirements.is_empty() && packages.extra.is_empty() {
            return Ok(None);
        }
        dependencies(code, Installer::Python(packages)).map(Some)
    }

    fn node_dependencies(
        &mut self,
        source: &CodeSource,
        code: &Tree,
        packages: Option<node::NodePackages>,
    ) -> Result<Option<Dependencies>> {
        self.warn_unless_locked(source, packages.as_ref());
        packages
            .map(|packages| dependencies(code, Installer::Node(packages)))
            .transpose()
    }

    /// `npm run build`, if the project has such a script.
    fn npm_build(
        &mut self,
        source: &CodeSource,
        code: &Tree,
        package: &PackageJson,
        output: &str,
    ) -> Option<Compilation> {
        package.scripts.get("build")?;
        let packages = package.to_build(code);
        self.warn_unless_locked(source, packages.as_ref());
        Some(Compilation {
            command: NPM_BUILD.to_owned(),
            packages,
            output: output.to_owned(),
            environment: BTreeMap::new(),
        })
    }

    fn warn_unless_locked(&mut self, source: &CodeSource, packages: Option<&node::NodePackages>) {
        if packages.is_some_and(|packages| !packages.is_locked()) {
            self.planned.warnings.push(format!(
                "the dependencies of {source} are not locked, so two builds may differ; \
                 `npm install` writes package-lock.json"
            ));
        }
    }
}

fn some_of(names: &[String], most: usize) -> String {
    let more = (names.len() > most).then_some("...");
    names
        .iter()
        .take(most)
        .map(String::as_str)
        .chain(more)
        .join(", ")
}

fn dependencies(code: &Tree, installer: Installer) -> Result<Dependencies> {
    let below = format!("{}/", installer.folder());
    let rules = code.text(IGNORE_FILE)?.unwrap_or_default();
    // A line that names just the folder is a habit from `.gitignore`, not a wish for no packages.
    let prunes = |line: &&str| {
        let inner = line.trim_start_matches(['!', '/']).strip_prefix(&below);
        inner.is_some_and(|inner| !inner.trim_matches(['*', ' ']).is_empty())
    };
    Ok(Dependencies {
        installer,
        pruned: rules.lines().filter(prunes).map(str::to_owned).collect(),
    })
}

/// `path` as a name in a tree, or `None` if it leads outside. The folder itself is empty.
pub fn relative_name(path: &str) -> Option<String> {
    if path.starts_with(['/', '\\']) || path.contains(':') {
        return None;
    }
    let mut parts = Vec::new();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()?),
            _ => parts.push(part),
        }
    }
    Some(parts.join("/"))
}

fn inside(source: &CodeSource, role: &str, path: &str) -> Result<String> {
    relative_name(path).ok_or_else(|| {
        problem(
            format!("{role} {path} is outside {source}"),
            "give a path relative to the source folder",
        )
    })
}
