//! From a recipe and its files to an exact job. Nothing here builds, writes or uses the network.

mod agent;
mod function;
mod node;
mod python;
mod siblings;
mod site;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use itertools::Itertools;
use parking_lot::Mutex;
use serde::Serialize;

use super::image::{Dockerfile, RegistryImage};
use super::node::Compilation;
use super::package::{Dependencies, EntryFile, Installer, OwnCode, Package};
use super::source::{self, IGNORE_FILE, InstallerInputs, Scanned, Tree, secrets};
use super::{BuildTarget, CodeSource, Planned, Prerequisite, Recipe, digest};
use crate::hint::problem;

/// Serialises to everything that decides the artifact, and to nothing else.
#[derive(Serialize)]
pub enum BuildJob {
    Package(Arc<Package>),
    Dockerfile(Dockerfile),
    Copy(RegistryImage, BuildTarget),
    Document(String),
}

impl BuildJob {
    pub fn remote(&self) -> Option<(&RegistryImage, BuildTarget)> {
        match self {
            Self::Package(package) => Some((&package.image.as_ref()?.base, package.target)),
            Self::Dockerfile(_) | Self::Document(_) => None,
            Self::Copy(remote, target) => Some((remote, *target)),
        }
    }

    fn prerequisites(&self) -> Vec<Prerequisite> {
        let package = match self {
            Self::Package(package) => package,
            Self::Dockerfile(_) => return vec![Prerequisite::ContainerEngine],
            Self::Copy(..) | Self::Document(_) => return Vec::new(),
        };
        let runs_npm =
            |build: &Compilation| build.packages.is_some() || build.command == node::NPM_BUILD;
        match package.dependencies.as_ref().map(|part| &part.installer) {
            Some(Installer::SitePackages(_)) => vec![Prerequisite::Python],
            Some(Installer::NodeModules(_)) => vec![Prerequisite::Node],
            None if package.code.package.is_some() => vec![Prerequisite::Python],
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
        Recipe::Document(text) => BuildJob::Document(text.clone()),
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
        self.warn_of_secrets(source, &secrets);
        Ok(files)
    }

    fn warn_of_secrets(&mut self, source: &CodeSource, secrets: &[String]) {
        if !secrets.is_empty() {
            self.planned.warnings.push(format!(
                "left out of {source}, as secrets: {}; in {IGNORE_FILE}, `!NAME` ships one and `NAME` ends this warning",
                some_of(secrets, 30)
            ));
        }
    }

    /// Adds what an installer reads outside the source to what is watched and compared.
    fn note_inputs(&mut self, source: &CodeSource, inputs: &InstallerInputs) -> Result<()> {
        self.warn_of_secrets(source, &inputs.secrets);
        self.planned.folders.extend(inputs.outside.iter().cloned());
        let mut outside = inputs.files_outside();
        secrets::remove_logins(&mut outside, &Tree::default())?;
        self.planned.files.extend(outside.digests());
        Ok(())
    }

    /// Linux takes a carriage return for part of the interpreter's name. `entry` is not run that way.
    fn warn_of_crlf(&mut self, source: &CodeSource, files: &Tree, entry: &[String]) -> Result<()> {
        let mut scripts = Vec::new();
        for (name, file) in files.iter().filter(|(name, _)| !entry.contains(name)) {
            if file.is_script_with_crlf()? {
                scripts.push(name.clone());
            }
        }
        if !scripts.is_empty() {
            self.planned.warnings.push(format!(
                "Linux cannot run {} in {source}, as its lines end in CRLF; save it with LF, and put `* text=auto eol=lf` in .gitattributes",
                some_of(&scripts, 10)
            ));
        }
        Ok(())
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
            package: None,
            launcher: Tree::default(),
            entry,
        })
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
        provided: None,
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
