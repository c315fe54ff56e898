//! What a `pyproject.toml` says, in the standard's tables and in those of uv, Poetry and PDM.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::{Table, Value};

use super::dependency::{Dependency, normalise};
use super::versions::VersionRange;
use crate::build::source::{InputFinder, Members, Tree};

pub const PYPROJECT: &str = "pyproject.toml";

/// A TOML file. One that is not there is empty.
#[derive(Clone)]
pub struct TomlFile(Value);

impl TomlFile {
    pub fn read(finder: &InputFinder<'_>, path: &Path) -> Result<Self> {
        let text = finder.text(path)?.unwrap_or_default();
        let table = text.parse::<Table>();
        let table = table.with_context(|| format!("{} is not valid TOML", path.display()))?;
        Ok(Self(Value::Table(table)))
    }

    /// `keys` has dots between its parts.
    pub fn get(&self, keys: &str) -> Option<&Value> {
        keys.split('.')
            .try_fold(&self.0, |value, key| value.get(key))
    }

    pub fn text(&self, keys: &str) -> Option<&str> {
        self.get(keys)?.as_str()
    }

    pub fn list(&self, keys: &str) -> &[Value] {
        self.get(keys)
            .and_then(Value::as_array)
            .map_or(&[], Vec::as_slice)
    }

    pub fn texts(&self, keys: &str) -> Vec<&str> {
        self.list(keys).iter().filter_map(Value::as_str).collect()
    }

    pub fn entries(&self, keys: &str) -> Vec<(&String, &Value)> {
        self.get(keys)
            .and_then(Value::as_table)
            .into_iter()
            .flatten()
            .collect()
    }

    /// A table of them, as Poetry and Pipenv have.
    pub fn dependencies(&self, keys: &str) -> Vec<Dependency> {
        let entries = self
            .entries(keys)
            .into_iter()
            .filter(|(name, _)| *name != "python");
        entries
            .flat_map(|(name, entry)| Dependency::from_entry(name, entry))
            .collect()
    }
}

#[derive(Clone)]
pub struct Pyproject {
    pub folder: PathBuf,
    pub toml: TomlFile,
}

impl Pyproject {
    pub fn read(finder: &InputFinder<'_>, folder: &Path) -> Result<Self> {
        let toml = TomlFile::read(finder, &folder.join(PYPROJECT))?;
        let folder = folder.to_owned();
        Ok(Self { folder, toml })
    }

    pub fn path(&self) -> PathBuf {
        self.folder.join(PYPROJECT)
    }

    pub fn name(&self) -> Option<String> {
        let name = self.toml.text("project.name");
        name.or(self.toml.text("tool.poetry.name")).map(normalise)
    }

    /// Whether it is more than a place for linters' settings.
    pub fn is_project(&self) -> bool {
        let tables = ["project", "tool.poetry", "tool.uv.workspace"];
        tables.iter().any(|table| self.toml.get(table).is_some())
    }

    pub fn dependencies(&self) -> Vec<Dependency> {
        let standard = self
            .toml
            .texts("project.dependencies")
            .into_iter()
            .map(Dependency::parse);
        standard
            .chain(self.toml.dependencies("tool.poetry.dependencies"))
            .collect()
    }

    pub fn optional_dependencies(&self) -> Vec<Dependency> {
        let extras = self
            .toml
            .entries("project.optional-dependencies")
            .into_iter();
        let lines = extras.filter_map(|(_, lines)| lines.as_array()).flatten();
        lines
            .filter_map(Value::as_str)
            .map(Dependency::parse)
            .collect()
    }

    /// Whether only its build backend can tell its dependencies.
    pub fn is_dynamic(&self) -> bool {
        self.toml.texts("project.dynamic").contains(&"dependencies") && !self.has_poetry_table()
    }

    pub fn has_poetry_table(&self) -> bool {
        !self
            .toml
            .dependencies("tool.poetry.dependencies")
            .is_empty()
    }

    pub fn pythons(&self) -> Vec<VersionRange> {
        let keys = ["project.requires-python", "tool.poetry.dependencies.python"];
        let ranges = keys.into_iter().filter_map(|key| self.toml.text(key));
        ranges.filter_map(VersionRange::parse).collect()
    }

    /// Each command's name, and its `module:function`.
    pub fn scripts(&self) -> Vec<(&str, &str)> {
        let tables = ["project.scripts", "tool.poetry.scripts"];
        let entries = tables
            .into_iter()
            .flat_map(|table| self.toml.entries(table));
        entries
            .filter_map(|(name, function)| Some((name.as_str(), function.as_str()?)))
            .collect()
    }

    /// Whether it builds into a package. Many an application has a `[build-system]` only because
    /// its tool wrote one. `files` are those of its folder.
    pub fn is_package(&self, files: &Tree) -> bool {
        let switches = [
            "tool.uv.package",
            "tool.poetry.package-mode",
            "tool.pdm.distribution",
        ];
        let switch = switches
            .into_iter()
            .find_map(|key| self.toml.get(key)?.as_bool());
        let Some(module) = self.name().map(|name| name.replace('-', "_")) else {
            return false;
        };
        let lists = [
            "tool.flit.module",
            "tool.hatch.build",
            "tool.poetry.packages",
            "tool.setuptools.packages",
            "tool.setuptools.py-modules",
            "tool.uv.build-backend",
        ];
        let is_module = |name: &String| {
            let top = name.trim_start_matches("src/").split('/').next();
            top.is_some_and(|top| top.trim_end_matches(".py").eq_ignore_ascii_case(&module))
        };
        let has_code =
            files.keys().any(is_module) || lists.iter().any(|key| self.toml.get(key).is_some());
        let is_meant = self.toml.get("build-system").is_some() && switch != Some(false);
        has_code && (is_meant || self.toml.get("tool.uv.package") == Some(&Value::Boolean(true)))
    }

    /// Where `[tool.uv.sources]` says that a dependency comes from.
    pub fn sources_of(&self, name: &str) -> Vec<&Value> {
        let mut sources = self.toml.entries("tool.uv.sources").into_iter();
        match sources.find(|(key, _)| normalise(key) == name) {
            Some((_, Value::Array(choices))) => choices.iter().collect(),
            Some((_, source)) => vec![source],
            None => Vec::new(),
        }
    }

    pub fn members(&self) -> Option<Members> {
        self.toml.get("tool.uv.workspace")?;
        let members = self.toml.texts("tool.uv.workspace.members").into_iter();
        let excluded = self.toml.texts("tool.uv.workspace.exclude").into_iter();
        let globs = members
            .map(str::to_owned)
            .chain(excluded.map(|glob| format!("!{glob}")));
        Some(Members::new(&globs.collect::<Vec<_>>()))
    }

    /// The root of the uv workspace that it belongs to. As for uv, the nearest project decides.
    pub fn workspace(&self, finder: &InputFinder<'_>) -> Result<Option<Self>> {
        for folder in finder.upwards(&self.folder) {
            let above = Self::read(finder, &folder)?;
            if let Some(members) = above.members() {
                return Ok(members.include(&folder, &self.folder).then_some(above));
            }
            if folder != self.folder && above.is_project() {
                break;
            }
        }
        Ok(None)
    }
}
