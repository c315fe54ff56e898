//! Reads a `requirements.txt`, and the files that it includes.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use super::dependency::Dependency;
use crate::build::source::InputFinder;
use crate::hint::{Hinted, problem};

#[derive(Default)]
pub struct RequirementsFile {
    pub dependencies: Vec<Dependency>,
    /// Each file that was read, and what the installer is to read in its place, if that differs.
    files: Vec<(PathBuf, Option<String>)>,
    wheel_folders: Vec<PathBuf>,
}

impl RequirementsFile {
    pub fn read(finder: &InputFinder<'_>, path: &Path) -> Result<Self> {
        let mut all = Self::default();
        all.include(finder, path, true, &mut HashSet::new())?;
        Ok(all)
    }

    /// Makes its files inputs of the install.
    pub fn take(self, finder: &mut InputFinder<'_>) -> Result<Vec<Dependency>> {
        for (path, rewritten) in self.files {
            finder.take(&path)?;
            if let Some(text) = rewritten {
                finder.rewrite(&path, text);
            }
        }
        for folder in self.wheel_folders {
            finder.take_folder(&folder)?;
        }
        Ok(self.dependencies)
    }

    fn include(
        &mut self,
        finder: &InputFinder<'_>,
        path: &Path,
        installs: bool,
        seen: &mut HashSet<PathBuf>,
    ) -> Result<()> {
        if !seen.insert(path.to_owned()) {
            return Ok(());
        }
        let text = finder
            .text(path)?
            .with_context(|| format!("{} is missing, or is ignored", path.display()))
            .hint("a path after `-r` or `-c` starts at the file that names it")?;
        let folder = path.parent().unwrap_or(path);
        let joined = text.replace("\\\r\n", " ").replace("\\\n", " ");
        let is_local = |place: &&str| !place.contains("://") && !place.starts_with('$');
        for line in joined.lines().map(without_comment) {
            let option = |short, long| value_of(line, short, long);
            if let Some(other) = option("-r", "--requirement") {
                if is_local(&other) {
                    self.include(finder, &finder.follow(folder, other, path)?, installs, seen)?;
                } else {
                    self.dependencies.push(Dependency::parse(other));
                }
            } else if let Some(other) = option("-c", "--constraint").filter(is_local) {
                self.include(finder, &finder.follow(folder, other, path)?, false, seen)?;
            } else if let Some(wheels) = option("-f", "--find-links").filter(is_local) {
                // An absolute one is an index like any other.
                self.wheel_folders
                    .extend(finder.follow(folder, wheels, path).ok());
            } else if installs {
                let wanted = option("-e", "--editable").unwrap_or(line);
                if !wanted.is_empty() && !wanted.starts_with('-') {
                    self.dependencies.push(requirement(wanted, path)?);
                }
            }
        }
        self.files
            .push((path.to_owned(), without_editable_git(&text)));
        Ok(())
    }
}

/// Refuses the commonest slip, which the installer would find only during a deploy.
fn requirement(line: &str, file: &Path) -> Result<Dependency> {
    let dependency = Dependency::parse(line);
    let range = dependency.range.as_ref().map(ToString::to_string);
    if range.is_some_and(|range| range.starts_with('=') && !range.starts_with("==")) {
        let what = format!("{} has `{line}`, which is no requirement", file.display());
        return Err(problem(what, "write `==`, `>=` or `<=` before the version"));
    }
    Ok(dependency)
}

/// `pip freeze` writes `-e git+...`, which uv refuses. `None` if there is no such line.
pub fn without_editable_git(text: &str) -> Option<String> {
    fn plain(line: &str) -> Option<&str> {
        value_of(line.trim(), "-e", "--editable").filter(|wanted| wanted.contains("git+"))
    }
    text.lines().find_map(plain)?;
    Some(
        text.lines()
            .map(|line| plain(line).unwrap_or(line))
            .join("\n"),
    )
}

fn value_of<'a>(line: &'a str, short: &str, long: &str) -> Option<&'a str> {
    let value = line.strip_prefix(long).or(line.strip_prefix(short))?;
    Some(
        value
            .trim_start_matches(['=', ' ', '\t'])
            .trim_matches(['"', '\'']),
    )
}

fn without_comment(line: &str) -> &str {
    let starts_comment = |&at: &usize| at == 0 || line[..at].ends_with(char::is_whitespace);
    let comment = line
        .match_indices('#')
        .map(|(at, _)| at)
        .find(starts_comment);
    line[..comment.unwrap_or(line.len())].trim()
}
