//! What a `package.json` says.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::Value;

use crate::build::source::{InputFinder, Tree};

pub const PACKAGE: &str = "package.json";

type Versions = BTreeMap<String, String>;

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct PackageJson {
    pub name: Option<String>,
    pub main: Option<String>,
    pub scripts: BTreeMap<String, Value>,
    pub dependencies: Versions,
    pub optional_dependencies: Versions,
    pub dev_dependencies: Versions,
    pub peer_dependencies: Versions,
    pub package_manager: Option<String>,
    pub resolutions: Option<Value>,
    exports: Value,
    workspaces: Value,
    corelift: CoreliftField,
}

#[derive(Clone, Default, Deserialize)]
#[serde(default, rename_all = "camelCase", deny_unknown_fields)]
struct CoreliftField {
    /// `false` when the build needs none of them.
    dev_dependencies: Option<bool>,
}

impl PackageJson {
    pub fn of(code: &Tree) -> Result<Option<Self>> {
        Self::parse(code.text(PACKAGE)?, Path::new(PACKAGE))
    }

    pub fn read(finder: &InputFinder<'_>, folder: &Path) -> Result<Option<Self>> {
        let path = folder.join(PACKAGE);
        Self::parse(finder.text(&path)?, &path)
    }

    fn parse(text: Option<String>, path: &Path) -> Result<Option<Self>> {
        let parsed = text.map(|text| serde_json::from_str(&text)).transpose();
        parsed.with_context(|| format!("{} is not valid", path.display()))
    }

    pub fn has_build(&self) -> bool {
        self.scripts.contains_key("build")
    }

    pub fn builds_with_dev_dependencies(&self) -> bool {
        self.corelift.dev_dependencies != Some(false)
    }

    /// Each dependency's name, and its range or place.
    pub fn wanted(&self, with_dev: bool) -> impl Iterator<Item = (&String, &String)> {
        let dev = self.dev_dependencies.iter().filter(move |_| with_dev);
        self.dependencies
            .iter()
            .chain(&self.optional_dependencies)
            .chain(dev)
    }

    /// The patterns of its workspace's members. Yarn also takes them under `packages`.
    pub fn workspaces(&self) -> Vec<String> {
        let globs = self.workspaces.get("packages").unwrap_or(&self.workspaces);
        texts_in(globs).into_iter().map(str::to_owned).collect()
    }

    /// Whether it offers a file that only its build writes. `files` are those of its folder.
    pub fn must_be_built(&self, files: &Tree) -> bool {
        let is_missing = |offered: &str| {
            let start = offered
                .trim_start_matches("./")
                .split('*')
                .next()
                .unwrap_or_default();
            !files.keys().any(|name| name.starts_with(start))
        };
        let mut offered = texts_in(&self.exports)
            .into_iter()
            .chain(self.main.as_deref());
        self.has_build() && offered.any(is_missing)
    }
}

/// Every string in `value`, however deep.
pub fn texts_in(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text.as_str()],
        Value::Array(values) => values.iter().flat_map(texts_in).collect(),
        Value::Object(values) => values.values().flat_map(texts_in).collect(),
        _ => Vec::new(),
    }
}

/// The path in a dependency that comes from this machine.
pub fn local_path(wanted: &str) -> Option<&str> {
    let protocols = ["file://", "file:", "link:", "portal:"];
    let path = protocols
        .iter()
        .find_map(|protocol| wanted.strip_prefix(protocol));
    let bare = wanted.trim_start_matches("workspace:");
    path.or(bare.starts_with(['.', '/']).then_some(bare))
}
