//! The steps that every Python project shares.

use anyhow::Result;
use itertools::Itertools;

use super::{Draft, dependencies, some_of};
use crate::build::package::{Dependencies, Installer};
use crate::build::python::{NO_WHEEL_HINT, OwnPackage, PythonPackages, Requirements};
use crate::build::source::Tree;
use crate::build::{BuildTarget, CodeSource, prerequisite};
use crate::hint::problem;

pub const DEFAULT_PYTHON: &str = "3.13";
/// The versions that both AgentCore's zips and Lambda run, in the order in which they are tried.
const PYTHONS: [&str; 5] = [DEFAULT_PYTHON, "3.12", "3.14", "3.11", "3.10"];

impl Draft<'_> {
    /// The version that was asked for, or else the usual one of those that the project allows.
    pub(super) fn python_version(
        &self,
        asked: Option<&str>,
        target: BuildTarget,
        requirements: &Requirements,
    ) -> Result<String> {
        if let Some(version) = asked.filter(|version| !PYTHONS.contains(version)) {
            return Err(problem(
                format!("AWS does not run Python {version}"),
                format!(
                    "use one of {}, in quotes",
                    PYTHONS.iter().sorted().join(", ")
                ),
            ));
        }
        let ranges = &requirements.facts.pythons;
        let excluding = |version: &str| {
            ranges
                .iter()
                .find(|(range, _)| !range.allows_python(version))
        };
        let allowed: Vec<_> = PYTHONS
            .into_iter()
            .filter(|version| excluding(version).is_none())
            .collect();
        let chosen = asked.or(allowed.first().copied()).unwrap_or(DEFAULT_PYTHON);
        if let Some((range, file)) = excluding(chosen) {
            return Err(problem(
                format!(
                    "{} requires Python {range}, and it would run on {chosen}",
                    file.display()
                ),
                match allowed.first() {
                    Some(version) => {
                        format!("set `backend.python_version: \"{version}\"`, or change that range")
                    }
                    None => "allow one of the versions that AWS runs, 3.10 to 3.14".to_owned(),
                },
            ));
        }
        if target == BuildTarget::LinuxArm64 {
            return Ok(chosen.to_owned());
        }
        let usual = self.host_python(asked)?;
        if excluding(&usual).is_none() {
            return Ok(usual);
        }
        let installed = allowed
            .iter()
            .find_map(|version| self.host_python(Some(version)).ok());
        installed.map_or_else(|| self.host_python(Some(chosen)), Ok)
    }

    fn host_python(&self, asked: Option<&str>) -> Result<String> {
        let (mut known, key) = (self.pythons.0.lock(), asked.map(str::to_owned));
        if let Some(version) = known.get(&key) {
            return Ok(version.clone());
        }
        let found = prerequisite::python(asked)?.version;
        Ok(known.entry(key).or_insert(found).clone())
    }

    pub(super) fn python_dependencies(
        &mut self,
        source: &CodeSource,
        code: &Tree,
        packages: PythonPackages,
    ) -> Result<Option<Dependencies>> {
        let Requirements {
            manifest,
            inputs,
            facts,
            ..
        } = &packages.requirements;
        self.note_inputs(source, inputs)?;
        self.check_wheels(source, &packages)?;
        let is_constrained = |name: &String| {
            packages
                .constraints
                .iter()
                .any(|line| line.starts_with(&format!("{name}==")))
        };
        let mut loose = [facts.unpinned.clone(), packages.extra.clone()].concat();
        loose.retain(|name| !is_constrained(name));
        if !loose.is_empty() {
            self.planned.warnings.push(format!(
                "the dependencies of {source} are not locked ({}), so two builds may differ; \
                 `uv pip compile` or `uv lock` writes a lock",
                some_of(&loose, 3)
            ));
        }
        if let (Some(manifest), Some(unread)) = (manifest, facts.unread_locks.first()) {
            self.planned.warnings.push(format!(
                "{source} is installed from {}, and its {unread} is not read",
                manifest.file()
            ));
        }
        if !facts.has_dependencies && packages.extra.is_empty() {
            return Ok(None);
        }
        dependencies(code, Installer::SitePackages(packages)).map(Some)
    }

    fn check_wheels(&mut self, source: &CodeSource, packages: &PythonPackages) -> Result<()> {
        let target = &packages.target;
        for package in &packages.requirements.facts.locked {
            if target.platform.is_none() || !package.lacks_wheel_for(target) {
                continue;
            }
            let what = format!(
                "{}, which {source} has locked, has no wheel for Linux ARM64 and Python {}",
                package.name, target.version
            );
            if !package.has_source() {
                return Err(problem(what, NO_WHEEL_HINT));
            }
            self.planned.warnings.push(format!(
                "{what}; the build fails unless it works without its compiled code"
            ));
        }
        Ok(())
    }
}

pub fn own_package(
    source: &CodeSource,
    packages: &PythonPackages,
    runs_from_src: bool,
) -> Option<OwnPackage> {
    Some(OwnPackage {
        folder: packages.requirements.facts.package.clone()?,
        target: packages.target.clone(),
        runs_from_src,
        source: source.to_string().into(),
    })
}
