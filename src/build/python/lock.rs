//! Notices a lock that is behind what the project declares, with no network and no other program.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use toml::Value;

use super::dependency::{Dependency, normalise};
use super::pyproject::{Pyproject, TomlFile};
use crate::build::source::InputFinder;
use crate::hint::problem;

fn name_of(entry: &Value) -> Option<String> {
    entry.get("name")?.as_str().map(normalise)
}

pub struct PythonLock {
    path: PathBuf,
    /// The command that brings it up to date.
    command: String,
    /// A package from a folder or from git may have no version.
    versions: HashMap<String, Vec<Option<String>>>,
    toml: Option<TomlFile>,
}

impl PythonLock {
    fn new(path: &Path, command: &str, packages: Vec<(String, Option<String>)>) -> Self {
        Self {
            path: path.to_owned(),
            command: command.to_owned(),
            versions: packages.into_iter().into_group_map(),
            toml: None,
        }
    }

    /// That of uv, Poetry or PDM, or `pylock.toml`.
    pub fn from_toml(finder: &InputFinder<'_>, path: &Path, command: &str) -> Result<Self> {
        let toml = TomlFile::read(finder, path)?;
        let locked = |package: &Value| {
            let version = package.get("version").and_then(Value::as_str);
            Some((
                normalise(package.get("name")?.as_str()?),
                version.map(str::to_owned),
            ))
        };
        let packages = toml.list("package").iter().chain(toml.list("packages"));
        let lock = Self::new(path, command, packages.filter_map(locked).collect());
        Ok(Self {
            toml: Some(toml),
            ..lock
        })
    }

    pub fn from_pipenv(finder: &InputFinder<'_>, path: &Path) -> Result<Self> {
        let lock: serde_json::Value = serde_json::from_str(&finder.text(path)?.unwrap_or_default())
            .with_context(|| format!("{} is not valid JSON", path.display()))?;
        let packages = lock["default"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, package)| {
                let version = package["version"]
                    .as_str()
                    .map(|exact| exact.trim_start_matches('='));
                (normalise(name), version.map(str::to_owned))
            });
        Ok(Self::new(path, "pipenv lock", packages.collect()))
    }

    /// A compiled `requirements.txt`.
    pub fn from_pins(path: &Path, command: &str, pins: &[Dependency]) -> Self {
        let packages = pins.iter().map(|pin| {
            let version = pin.range.as_ref().and_then(|range| range.exact());
            (pin.name.clone(), version.map(str::to_owned))
        });
        Self::new(path, command, packages.collect())
    }

    /// What the lock installs to run `project`, and not for its tests or its neighbours.
    pub fn names_for(&self, project: Option<String>) -> BTreeSet<String> {
        let packages = self
            .toml
            .as_ref()
            .map_or(&[][..], |toml| toml.list("package"));
        let named = |name: &str| {
            packages
                .iter()
                .filter(|it| name_of(it).as_deref() == Some(name))
                .collect_vec()
        };
        let Some(project) = project.filter(|name| !named(name).is_empty()) else {
            let is_to_run = |name: &&String| {
                let groups = named(name)
                    .into_iter()
                    .filter_map(|it| it.get("groups")?.as_array())
                    .flatten()
                    .collect_vec();
                groups.is_empty()
                    || groups
                        .iter()
                        .any(|group| matches!(group.as_str(), Some("main" | "default")))
            };
            return self.versions.keys().filter(is_to_run).cloned().collect();
        };
        let (mut names, mut waiting) = (BTreeSet::new(), vec![project]);
        while let Some(name) = waiting.pop() {
            let needs = named(&name)
                .into_iter()
                .filter_map(|it| it.get("dependencies")?.as_array());
            waiting.extend(
                needs
                    .flatten()
                    .filter_map(name_of)
                    .filter(|need| names.insert(need.clone())),
            );
        }
        names
    }

    /// Folders of wheels that uv took for an index.
    pub fn local_indexes(&self) -> Vec<&str> {
        let packages = self.toml.iter().flat_map(|toml| toml.list("package"));
        let indexes =
            packages.filter_map(|package| package.get("source")?.get("registry")?.as_str());
        indexes
            .filter(|index| !index.contains("://"))
            .unique()
            .collect()
    }

    /// What `pylock.toml` takes from this machine.
    pub fn local_packages(&self) -> Vec<Dependency> {
        let packages = self.toml.iter().flat_map(|toml| toml.list("packages"));
        let places = packages.flat_map(|package| {
            let wheels = package
                .get("wheels")
                .and_then(Value::as_array)
                .into_iter()
                .flatten();
            ["directory", "archive", "sdist"]
                .into_iter()
                .filter_map(|key| package.get(key))
                .chain(wheels)
        });
        let paths = places.filter_map(|place| place.get("path")?.as_str());
        let at = |path: &str| Dependency {
            path: Some(path.to_owned()),
            ..Dependency::default()
        };
        paths
            .filter(|path| !Path::new(path).is_absolute())
            .map(at)
            .collect()
    }

    /// The project has its own word on the packages in `overridden`.
    pub fn check(
        &self,
        manifest: &Path,
        declared: &[Dependency],
        overridden: &[String],
    ) -> Result<()> {
        let is_plain = |it: &&Dependency| {
            !it.is_conditional
                && it.path.is_none()
                && it.url.is_none()
                && !overridden.contains(&it.name)
        };
        for Dependency { name, range, .. } in declared.iter().filter(is_plain) {
            let Some(versions) = self.versions.get(name) else {
                return Err(self.behind(manifest, &format!("it lacks {name}")));
            };
            if let Some(range) = range
                && versions
                    .iter()
                    .all(|it| it.as_ref().is_some_and(|it| !range.allows(it)))
            {
                let locked = versions.iter().flatten().join(" and ");
                return Err(self.behind(manifest, &format!("it has {name} {locked}, not {range}")));
            }
        }
        Ok(())
    }

    /// uv records what each project in a folder had declared, and installs that.
    pub fn check_recorded(&self, project: &Pyproject) -> Result<()> {
        let (Some(toml), Some(name)) = (&self.toml, project.toml.text("project.name")) else {
            return Ok(());
        };

        let mut packages = toml.list("package").iter();
        let Some(package) = packages.find(|package| name_of(package) == Some(normalise(name)))
        else {
            return Err(self.behind(&project.path(), &format!("it lacks {name}")));
        };
        let dynamic = project.toml.texts("project.dynamic");
        if dynamic.iter().any(|field| field.ends_with("dependencies")) {
            return Ok(());
        }
        let recorded = package
            .get("metadata")
            .and_then(|it| it.get("requires-dist")?.as_array());
        let mut recorded: BTreeSet<_> =
            recorded.into_iter().flatten().filter_map(name_of).collect();
        let declared = [project.dependencies(), project.optional_dependencies()].concat();
        let mut declared: BTreeSet<_> = declared.into_iter().map(|it| it.name).collect();
        // An extra may name others of the project's, which uv spells out.
        recorded.remove(&normalise(name));
        declared.remove(&normalise(name));
        match declared.symmetric_difference(&recorded).next() {
            Some(changed) => {
                Err(self.behind(&project.path(), &format!("they differ about {changed}")))
            }
            None => Ok(()),
        }
    }

    fn behind(&self, manifest: &Path, how: &str) -> anyhow::Error {
        problem(
            format!(
                "{} is behind {}: {how}",
                self.path.display(),
                manifest.display()
            ),
            format!("run `{}` there", self.command),
        )
    }
}
