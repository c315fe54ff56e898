//! Reads how a Python project declares its dependencies.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use itertools::Itertools;
use regex::Regex;
use serde::Serialize;
use toml::{Table, Value};

use crate::build::plan::relative_name;
use crate::build::source::Tree;
use crate::hint::Hinted;

pub const REQUIREMENTS: &str = "requirements.txt";
pub const PROJECT: &str = "pyproject.toml";
pub const STANDARD_LOCK: &str = "pylock.toml";
pub const UV_LOCK: &str = "uv.lock";
/// Both list `[[package]]` tables with a name and a version.
pub const OTHER_LOCKS: [&str; 2] = ["poetry.lock", "pdm.lock"];

#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Manifest {
    UvLock,
    StandardLock,
    Requirements,
    Project,
    None,
}

#[derive(Serialize)]
pub struct Requirements {
    pub manifest: Manifest,
    /// The files that decide what gets installed.
    pub inputs: Tree,
    /// The versions in a lock that uv cannot read.
    pub pins: Vec<String>,
    /// One line a requirement, without options. Empty for a lock that uv reads.
    #[serde(skip)]
    lines: Vec<String>,
}

impl Requirements {
    pub fn of(code: &Tree) -> Result<Self> {
        let mut files = vec![PROJECT.to_owned(), "uv.toml".to_owned()];
        let (mut lines, mut pins) = (Vec::new(), Vec::new());
        let manifest = if code.has(UV_LOCK) && code.has(PROJECT) {
            files.push(UV_LOCK.to_owned());
            Manifest::UvLock
        } else if code.has(STANDARD_LOCK) {
            files.push(STANDARD_LOCK.to_owned());
            Manifest::StandardLock
        } else if code.has(REQUIREMENTS) {
            read_requirements(code, REQUIREMENTS, &mut files, &mut lines)?;
            Manifest::Requirements
        } else if let Some(project) = table(code, PROJECT)? {
            let listed = project
                .get("project")
                .and_then(|project| project.get("dependencies"));
            let listed = listed.and_then(Value::as_array).into_iter().flatten();
            lines.extend(listed.filter_map(Value::as_str).map(str::to_owned));
            let poetry = project
                .get("tool")
                .and_then(|tool| tool.get("poetry")?.get("dependencies"));
            if lines.is_empty() && poetry.is_some() {
                return Err(crate::hint::problem(
                    format!("{PROJECT} lists its dependencies in Poetry's old form"),
                    format!("move them to [project], or run `poetry export -o {REQUIREMENTS}`"),
                ));
            }
            pins = locked_versions(code)?;
            Manifest::Project
        } else {
            Manifest::None
        };
        let mut inputs = code.only(|name| files.iter().any(|file| file == name));
        if installs_from_the_folder(&inputs)? {
            inputs = code.clone();
        }
        Ok(Self {
            manifest,
            inputs,
            pins,
            lines,
        })
    }

    pub fn is_lock(&self) -> bool {
        matches!(self.manifest, Manifest::UvLock | Manifest::StandardLock)
    }

    pub fn is_empty(&self) -> bool {
        !self.is_lock() && self.lines.is_empty()
    }

    pub fn names(&self, package: &str) -> Result<bool> {
        let lock = match self.manifest {
            Manifest::UvLock => self.inputs.text(UV_LOCK)?,
            Manifest::StandardLock => self.inputs.text(STANDARD_LOCK)?,
            _ => None,
        };
        Ok(
            lock.is_some_and(|lock| lock.contains(&format!("name = \"{package}\"")))
                || self.lines.iter().any(|line| name_in(line) == package),
        )
    }

    /// The packages whose sources are in the folder.
    pub fn own_packages(&self) -> Vec<String> {
        let projects = self
            .inputs
            .keys()
            .filter(|name| name.rsplit('/').next() == Some(PROJECT));
        let name_of = |file: &String| {
            let project = table(&self.inputs, file).ok()??;
            Some(name_in(project.get("project")?.get("name")?.as_str()?))
        };
        projects
            .filter_map(name_of)
            .filter(|name| !name.is_empty())
            .collect()
    }

    /// Where a user allows one package to be built from its source.
    pub fn how_to_allow_a_build(&self) -> String {
        match self.manifest {
            Manifest::Requirements => format!("add the line `--no-binary NAME` to {REQUIREMENTS}"),
            _ => format!("add `no-binary = [\"NAME\"]` under [tool.uv.pip] in {PROJECT}"),
        }
    }

    /// The packages whose version may differ from one build to the next.
    pub fn unpinned(&self) -> Vec<String> {
        let is_exact = |line: &str| {
            let wanted = line.split(';').next().unwrap_or(line);
            (wanted.contains("==") && !wanted.contains('*')) || wanted.contains(['@', '/'])
        };
        let loose = self
            .lines
            .iter()
            .filter(|line| self.pins.is_empty() && !is_exact(line));
        loose
            .map(|line| name_in(line))
            .filter(|name| !name.is_empty())
            .unique()
            .collect()
    }
}

fn name_in(line: &str) -> String {
    let name = line
        .split(|c: char| !c.is_alphanumeric() && !"-_.".contains(c))
        .next();
    name.unwrap_or(line)
        .to_lowercase()
        .replace(['_', '.'], "-")
        .trim_matches('-')
        .to_owned()
}

/// Follows `-r` and `-c`, adding each file read to `files`.
fn read_requirements(
    code: &Tree,
    name: &str,
    files: &mut Vec<String>,
    lines: &mut Vec<String>,
) -> Result<()> {
    if files.iter().any(|file| file == name) {
        return Ok(());
    }
    files.push(name.to_owned());
    let text = code
        .text(name)?
        .with_context(|| format!("{name} is not among the source's files"));
    for line in text
        .hint("keep every requirements file inside the source folder")?
        .lines()
    {
        let line = without_comment(line);
        let options = ["--requirement", "--constraint", "-r", "-c"];
        if let Some(other) = options.iter().find_map(|option| line.strip_prefix(option)) {
            let other = other.trim_start_matches(['=', ' ', '\t']);
            if !other.contains("://") {
                let beside = format!("{name}/../{other}");
                let other = relative_name(&beside).unwrap_or_else(|| other.to_owned());
                let only_narrows = line.trim_start_matches('-').starts_with('c');
                let mut narrowing = Vec::new();
                read_requirements(
                    code,
                    &other,
                    files,
                    if only_narrows { &mut narrowing } else { lines },
                )?;
                continue;
            }
        }
        let installs = !line.starts_with('-')
            || ["-e", "--editable", "-r"]
                .iter()
                .any(|option| line.starts_with(option));
        if !line.is_empty() && installs {
            lines.push(line.to_owned());
        }
    }
    Ok(())
}

/// Whether a manifest names a path, as in `./vendor/lib.whl` or `{ editable = "lib" }`.
fn installs_from_the_folder(manifests: &Tree) -> Result<bool> {
    static IN_TOML: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
        Regex::new(
            r#"(?-u)[{,] *(path|directory|editable|registry) *= *"(\./|\.\.|[\w./-]*\w")|find-links|\bfile:"#,
        )
    });
    for (name, file) in manifests.iter() {
        let text = file.text()?;
        let found = if name.ends_with(".toml") || name.ends_with(".lock") {
            IN_TOML.as_ref().map_err(Clone::clone)?.is_match(&text)
        } else {
            text.lines().map(without_comment).any(names_a_path)
        };
        if found {
            return Ok(true);
        }
    }
    Ok(false)
}

fn names_a_path(line: &str) -> bool {
    let options = ["-e", "--editable", "-f", "--find-links"];
    let is_local = if line.starts_with('-') {
        options.iter().any(|option| line.starts_with(option))
    } else {
        line.starts_with('.') || line.contains('/') || line.contains(".whl")
    };
    line.contains("file:") || (is_local && !line.contains("://"))
}

fn without_comment(line: &str) -> &str {
    let starts_comment = |&at: &usize| at == 0 || line[..at].ends_with(char::is_whitespace);
    let comment = line
        .match_indices('#')
        .map(|(at, _)| at)
        .find(starts_comment);
    line[..comment.unwrap_or(line.len())].trim()
}

fn table(code: &Tree, name: &str) -> Result<Option<Table>> {
    let parsed = code
        .text(name)?
        .map(|text| text.parse::<Table>())
        .transpose();
    parsed.with_context(|| format!("{name} is not valid TOML"))
}

fn locked_versions(code: &Tree) -> Result<Vec<String>> {
    let Some(name) = OTHER_LOCKS.into_iter().find(|name| code.has(name)) else {
        return Ok(Vec::new());
    };
    let lock = table(code, name)?.unwrap_or_default();
    let packages = lock
        .get("package")
        .and_then(Value::as_array)
        .into_iter()
        .flatten();
    let versions = packages
        .filter_map(|package| {
            Some((
                package.get("name")?.as_str()?,
                package.get("version")?.as_str()?,
            ))
        })
        .into_group_map();
    // A package locked twice has a version for each of several Pythons; the resolver picks.
    let pin = |(name, versions): (&str, Vec<&str>)| {
        Some(format!(
            "{name}=={}",
            versions.into_iter().all_equal_value().ok()?
        ))
    };
    Ok(versions.into_iter().filter_map(pin).sorted().collect())
}
