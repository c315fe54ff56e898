//! Notices a lock that is behind a `package.json`, with no network and no other program.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::manager::PackageManager;
use super::package_json::local_path;
use super::{PACKAGE, PackageJson};
use crate::build::source::{InputFinder, relative};
use crate::hint::problem;

const SECTIONS: [&str; 3] = ["dependencies", "optionalDependencies", "devDependencies"];

pub struct NodeLock {
    path: PathBuf,
    manager: PackageManager,
    text: String,
    /// Null for Yarn's, which is searched as text.
    parsed: Value,
}

impl NodeLock {
    pub fn read(finder: &InputFinder<'_>, path: PathBuf, manager: PackageManager) -> Result<Self> {
        let text = finder.text(&path)?.unwrap_or_default();
        let invalid = || format!("{} is not valid", path.display());
        let parsed = match manager {
            PackageManager::Npm => serde_json::from_str(&text).with_context(invalid)?,
            // A first document, where there are two, locks pnpm itself.
            PackageManager::Pnpm(_) => {
                let last = text.rsplit("\n---").next().unwrap_or_default();
                crate::document::deserialize(last).with_context(invalid)?
            }
            PackageManager::YarnClassic | PackageManager::Yarn(_) => Value::Null,
        };
        Ok(Self {
            path,
            manager,
            text,
            parsed,
        })
    }

    /// `package` lies in `folder`. `is_exempt` says which names Yarn's lock need not list as declared.
    pub fn check(
        &self,
        folder: &Path,
        package: &PackageJson,
        is_exempt: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let place = relative(folder, self.path.parent().unwrap_or(folder));
        let differing = match &self.manager {
            PackageManager::Npm => {
                let packages = self.parsed.get("packages");
                packages.and_then(|packages| differing(&packages[&place], package, true))
            }
            PackageManager::Pnpm(_) => {
                let place = if place.is_empty() { "." } else { &place };
                let importer = self
                    .parsed
                    .get("importers")
                    .map_or(&self.parsed, |all| &all[place]);
                let has_ranges =
                    self.parsed.get("overrides").is_none() && importer.get("specifiers").is_none();
                differing(importer, package, has_ranges)
            }
            PackageManager::YarnClassic | PackageManager::Yarn(_) => {
                let is_listed = |name: &str, range: &str| {
                    let keys = [format!("{name}@{range}"), format!("{name}@npm:{range}")];
                    keys.iter().any(|key| {
                        ['"', ',', ':']
                            .iter()
                            .any(|end| self.text.contains(&format!("{key}{end}")))
                    })
                };
                let mut ranges = package.wanted(true).filter(|(name, range)| {
                    !is_exempt(name) && !range.contains(':') && local_path(range).is_none()
                });
                ranges
                    .find(|(name, range)| !is_listed(name, range))
                    .map(|(name, _)| name.clone())
            }
        };
        differing.map_or(Ok(()), |name| {
            Err(problem(
                format!(
                    "{} is behind {}: they differ about {name}",
                    self.path.display(),
                    folder.join(PACKAGE).display()
                ),
                format!("run `{} install` there", self.manager.name()),
            ))
        })
    }
}

/// A dependency that the lock's `record` of a package has otherwise than the package itself.
fn differing(record: &Value, package: &PackageJson, has_ranges: bool) -> Option<String> {
    let sections = SECTIONS
        .iter()
        .filter_map(|section| record[section].as_object());
    let recorded: Vec<_> = sections.flatten().collect();
    let is_recorded = |name: &String| {
        recorded
            .iter()
            .filter(|(other, _)| *other == name)
            .any(|(_, entry)| {
                let range = entry.get("specifier").unwrap_or(entry).as_str();
                // A path may be recorded in another spelling.
                let is_it = |wanted: &str| range == Some(wanted) || local_path(wanted).is_some();
                !has_ranges
                    || package
                        .wanted(true)
                        .any(|(other, wanted)| other == name && is_it(wanted))
            })
    };
    let is_declared = |name: &String| {
        package.peer_dependencies.contains_key(name)
            || package.wanted(true).any(|(other, _)| other == name)
    };
    let added = package
        .wanted(true)
        .map(|(name, _)| name)
        .find(|name| !is_recorded(name));
    let removed = recorded
        .iter()
        .map(|(name, _)| *name)
        .find(|name| !is_declared(name));
    added.or(removed).cloned()
}
