//! The `node_modules` that is shipped: plain folders with no links, and only what is needed.

use std::collections::{HashMap, HashSet, VecDeque};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use serde_json::Value;

use super::install::NodeLayout;
use super::package_json::texts_in;
use super::{LOCKS, MODULES, PACKAGE};
use crate::build::native::package_of;
use crate::build::source::{self, File, IGNORE_FILE, Tree, patterns, secrets};
use crate::hint::problem;

/// Only a cycle of packages that need different versions of each other nests deeper.
const MAX_NESTING: usize = 16;

/// Follows the project's dependencies as Node.js would find them below `top`, whatever links lie
/// between, and gives each a place where it is found just the same.
pub fn collect(top: &Path, layout: &NodeLayout, arm64_libc: Option<&str>) -> Result<Tree> {
    let top = fs::canonicalize(top)?;
    let project = fs::canonicalize(top.join(&layout.project))?;
    let mut placed = HashMap::new();
    let mut waiting = VecDeque::from([(project.clone(), Vec::new())]);
    for (name, folder) in &layout.members {
        let (folder, place) = (fs::canonicalize(top.join(folder))?, vec![name.clone()]);
        placed.insert(place.clone(), folder.clone());
        waiting.push_back((folder, place));
    }
    while let Some((folder, place)) = waiting.pop_front() {
        ensure!(
            place.len() <= MAX_NESTING,
            "{} is nested too deeply",
            place.join(" > ")
        );
        let package = manifest(&folder);
        let sections = ["dependencies", "optionalDependencies", "peerDependencies"];
        for name in sections
            .iter()
            .flat_map(|section| names_in(&package[section]))
        {
            let Some(found) = resolve(&folder, name, &top) else {
                continue;
            };
            if found == project
                || arm64_libc.is_some_and(|libc| !runs_on_arm64(&manifest(&found), libc))
            {
                continue;
            }
            let below = |depth: usize| [&place[..depth], std::slice::from_ref(name)].concat();
            let seen = (0..=place.len())
                .rev()
                .find_map(|depth| placed.get(&below(depth)));
            let new_place = match seen {
                Some(same) if *same == found => continue,
                Some(_) => below(place.len()),
                None => below(0),
            };
            placed.insert(new_place.clone(), found.clone());
            waiting.push_back((found, new_place));
        }
    }
    let mut modules = Tree::default();
    for (place, folder) in placed {
        let is_installed = |name: &str| name == MODULES;
        let mut files = source::generated(&folder, &top, &is_installed)?;
        if !folder
            .strip_prefix(&top)?
            .iter()
            .any(|part| part == MODULES)
        {
            keep_published(&mut files, &manifest(&folder))?;
        }
        modules.append(&mut files.under(&place.join("/node_modules/")));
    }
    Ok(modules)
}

/// Published packages have every kind of oddity in theirs, so this is not held to a type.
pub(super) fn manifest(folder: &Path) -> Value {
    parse(&fs::read_to_string(folder.join(PACKAGE)).unwrap_or_default())
}

fn parse(text: &str) -> Value {
    serde_json::from_str(text.trim_start_matches('\u{feff}')).unwrap_or_default()
}

fn names_in(section: &Value) -> impl Iterator<Item = &String> {
    section.as_object().into_iter().flat_map(|all| all.keys())
}

fn resolve(from: &Path, name: &str, top: &Path) -> Option<PathBuf> {
    let mut folders = from.ancestors().take_while(|up| up.starts_with(top));
    let found = folders.find_map(|up| fs::canonicalize(up.join(MODULES).join(name)).ok());
    found.filter(|found| found.starts_with(top))
}

fn runs_on_arm64(package: &Value, libc: &str) -> bool {
    [("os", "linux"), ("cpu", "arm64"), ("libc", libc)]
        .into_iter()
        .all(|(field, ours)| {
            let listed = texts_in(&package[field]);
            let is_open = listed
                .iter()
                .all(|it| it.starts_with('!') && it[1..] != *ours);
            is_open || listed.contains(&ours) || listed.contains(&"any")
        })
}

/// Of a local package, what its `files` would publish.
fn keep_published(files: &mut Tree, package: &Value) -> Result<()> {
    files.retain(|name, _| {
        !secrets::is_installer_settings(name)
            && !LOCKS.iter().any(|(lock, _)| *lock == name.as_str())
    });
    secrets::remove_logins(files, &Tree::default())?;
    if package["files"].is_array() {
        let listed = ["files", "main", "bin"]
            .into_iter()
            .flat_map(|field| texts_in(&package[field]));
        let listed = listed
            .chain([PACKAGE])
            .map(|line| line.trim_start_matches("./"));
        let published = patterns(Path::new(""), listed);
        files.retain(|name, _| {
            published
                .matched_path_or_any_parents(name, false)
                .is_ignore()
        });
    }
    Ok(())
}

/// Each package's folder and its manifest. `modules` has names that start with `node_modules/`.
fn manifests(modules: &Tree) -> Result<Vec<(String, Value)>> {
    let files = modules.iter().filter_map(|(name, file)| {
        let folder = name.strip_suffix("/package.json")?;
        (package_of(name) == folder).then_some((folder, file))
    });
    files
        .map(|(folder, file)| Ok((folder.to_owned(), parse(&file.text()?))))
        .collect()
}

/// Fills `.bin` with scripts. npm puts links there, which an artifact cannot hold.
pub fn add_commands(modules: &mut Tree) -> Result<()> {
    for (folder, package) in manifests(modules)? {
        let name = folder.trim_start_matches("node_modules/");
        let commands = match &package["bin"] {
            Value::Object(all) => all
                .iter()
                .map(|(command, file)| (command.as_str(), file))
                .collect(),
            file => vec![(name.rsplit('/').next().unwrap_or(name), file)],
        };
        for (command, file) in commands {
            if let Some(file) = file.as_str()
                && !name.contains(MODULES)
                && !command.contains(['/', '\\'])
            {
                let path = format!("../{name}/{file}");
                let script = format!(
                    "#!/bin/sh\nexec \"${{0%/*}}\"/{} \"$@\"\n",
                    shell_words::quote(&path)
                );
                modules.insert(format!("{MODULES}/.bin/{command}"), File::holding(script));
            }
        }
    }
    Ok(())
}

/// Refuses a package that an install script would have compiled, as none is run.
pub fn check_compiled(modules: &Tree) -> Result<()> {
    let packages = manifests(modules)?;
    let optional = packages
        .iter()
        .flat_map(|(_, package)| names_in(&package["optionalDependencies"]));
    let optional: HashSet<_> = optional.map(String::as_str).collect();
    for (folder, package) in &packages {
        let name = package["name"].as_str().unwrap_or(folder);
        let gyp = format!("{folder}/binding.gyp");
        // One with optional dependencies brings its binaries in those.
        if modules.has(&gyp)
            && !optional.contains(name)
            && names_in(&package["optionalDependencies"]).next().is_none()
            && !modules
                .below(folder)
                .keys()
                .any(|file| file.ends_with(".node"))
        {
            return Err(problem(
                format!(
                    "the dependency {name} gets its native module from an install script, and corelift runs none"
                ),
                format!(
                    "use a release that brings its binaries, or a Dockerfile; if it works without them, list {gyp} in {IGNORE_FILE}"
                ),
            ));
        }
    }
    Ok(())
}
