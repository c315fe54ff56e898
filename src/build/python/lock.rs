//! Notices a lock that is behind what the project declares, with no network and no other program.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use toml::Value;

use super::dependency::{Dependency, normalise};
use super::pyproject::{Pyproject, TomlFile};
use super::requirements::Manifest;
use super::wheels::LockedPackage;
use crate::build::source::InputFinder;
use crate::hint::problem;

fn name_of(entry: &Value) -> Option<String> {
    entry.get("name")?.as_str().map(normalise)
}

/// `None` if the lock has no groups.
fn is_in_main_group(entry: &Value) -> Option<bool> {
    let mut groups = entry.get("groups")?.as_array()?.iter();
    Some(groups.any(|group| matches!(group.as_str(), Some("main" | "default"))))
}

/// The packages that uv's lock leads to from `project`, by the dependencies that it `follows`.
fn needed_by(
    project: String,
    entries: &HashMap<String, Vec<&Value>>,
    follows: impl Fn(&Value) -> bool,
) -> BTreeSet<String> {
    let (mut names, mut waiting) = (BTreeSet::new(), vec![project]);
    while let Some(name) = waiting.pop() {
        let entries = entries.get(&name).into_iter().flatten();
        let needs = entries.filter_map(|it| it.get("dependencies")?.as_array());
        let needs = needs
            .flatten()
            .filter(|need| follows(need))
            .filter_map(name_of);
        waiting.extend(needs.filter(|need| names.insert(need.clone())));
    }
    names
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

    fn entries(&self) -> impl Iterator<Item = &Value> {
        let lists = self
            .toml
            .iter()
            .flat_map(|toml| [toml.list("package"), toml.list("packages")]);
        lists.flatten()
    }

    fn entries_by_name(&self) -> HashMap<String, Vec<&Value>> {
        let named = self
            .entries()
            .filter_map(|entry| Some((name_of(entry)?, entry)));
        named.into_group_map()
    }

    /// What the lock installs to run `project`, and not for its tests or its neighbours.
    pub fn names_for(&self, project: Option<String>) -> BTreeSet<String> {
        let entries = self.entries_by_name();
        let is_graph = self.path.ends_with(Manifest::UvLock.file());
        if let Some(project) = project.filter(|name| is_graph && entries.contains_key(name)) {
            return needed_by(project, &entries, |_| true);
        }
        let is_to_run = |name: &&String| {
            let entries = entries.get(*name);
            entries.is_none_or(|all| all.iter().any(|it| is_in_main_group(it) != Some(false)))
        };
        self.versions.keys().filter(is_to_run).cloned().collect()
    }

    /// Those of them that it installs whatever the machine and the Python.
    pub fn unconditional(&self, project: Option<String>) -> Vec<LockedPackage> {
        let is_unconditional = |entry: &Value| {
            ["marker", "markers"]
                .iter()
                .all(|key| entry.get(key).is_none())
                && entry.get("optional").and_then(Value::as_bool) != Some(true)
        };
        let entries = self.entries_by_name();
        // uv has its conditions on the dependencies. Older locks with no groups have theirs there too.
        let needed = project.map(|project| needed_by(project, &entries, is_unconditional));
        let is_flat = self.path.ends_with(Manifest::StandardLock.file());
        let is_installed = |name: &String, entry: &Value| {
            is_flat
                || is_in_main_group(entry) == Some(true)
                || needed.as_ref().is_some_and(|needed| needed.contains(name))
        };
        let installed = entries.iter().filter_map(|(name, all)| match all[..] {
            [entry] if is_unconditional(entry) && is_installed(name, entry) => Some(entry),
            _ => None,
        });
        let packages = installed.map(LockedPackage::new);
        packages.sorted_by(|a, b| a.name.cmp(&b.name)).collect()
    }

    /// Folders of wheels that uv took for an index.
    pub fn local_indexes(&self) -> Vec<&str> {
        let indexes = self
            .entries()
            .filter_map(|package| package.get("source")?.get("registry")?.as_str());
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
