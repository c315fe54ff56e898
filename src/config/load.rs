//! From a file and an environment's name to one checked config.

mod fast;
mod ignored;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Map, Value};
use wildmatch::WildMatch;

use super::Config;
use super::conform::{conform, join, without_nulls};
use super::rules::{self, Finding};
use crate::document;
use crate::document::problem::{Position, Problem, Problems, excerpt};
use crate::hint::problem;

const MAX_ENVIRONMENTS: usize = 100;
const MAX_ENVIRONMENT_NAME: usize = 30;

#[derive(Clone, Debug, Default)]
pub struct Loaded {
    pub config: Config,
    pub file: PathBuf,
    /// The file's folder, as an absolute path.
    pub folder: PathBuf,
    /// The names under `environments`, which may hold `*`.
    pub environments: Vec<String>,
    pub warnings: Vec<String>,
}

impl Loaded {
    pub fn has_environment(&self, name: &str) -> bool {
        self.environments
            .iter()
            .any(|key| WildMatch::new(key).matches(name))
    }
}

/// Whether the files and folders that a config names have to exist.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paths {
    Needed,
    Ignored,
}

pub fn schema() -> Value {
    schemars::schema_for!(Config).to_value()
}

/// Every environment is checked, so that a mistake in `prod` shows before `prod` is deployed.
pub fn load(file: &Path, environment: Option<&str>, paths: Paths) -> Result<Loaded> {
    if !file.exists() {
        return Err(problem(
            format!("the config file {} was not found", file.display()),
            "run `corelift init` to write one, or name yours with `--config FILE`",
        ));
    }
    let text = document::read(file)?;
    let folder = std::path::absolute(file)?.with_file_name("");
    let document = Document::parse(&text).map_err(|it| Problems::new(file, &text, vec![it]))?;
    let chosen = environment
        .map(|name| document.find_environment(name))
        .transpose();
    let chosen_key = chosen.as_ref().ok().copied().flatten();

    let mut problems = document.problems.clone();
    let (mut config, mut warnings) = (Config::default(), Vec::new());
    let others = document.environments.keys().map(|key| Some(key.as_str()));
    for key in [None].into_iter().chain(others) {
        let written = document.merged(key);
        let mut candidate = typed(&written)?;
        fast::complete(&mut candidate, &written, &folder);
        let is_chosen = key == chosen_key;
        let folder = (is_chosen && paths == Paths::Needed).then_some(folder.as_path());
        // Environments may complete a base that could not be deployed by itself.
        if is_chosen || key.is_some() {
            let findings = rules::check(&candidate, folder).into_iter();
            let findings = findings.chain(ignored::vpc_without_mode(&candidate, &written));
            problems.extend(findings.filter_map(|finding| document.place(finding, key)));
        }
        if is_chosen {
            warnings = ignored::warnings(&candidate, &written);
            config = candidate;
        }
    }
    if !problems.is_empty() {
        return Err(Problems::new(file, &text, problems).into());
    }
    chosen?;
    Ok(Loaded {
        config,
        file: file.to_owned(),
        folder,
        environments: document.environments.keys().cloned().collect(),
        warnings,
    })
}

struct Document {
    base: Value,
    environments: Map<String, Value>,
    positions: HashMap<String, Position>,
    emptied: Vec<String>,
    problems: Vec<Problem>,
}

impl Document {
    fn parse(text: &str) -> Result<Self, Problem> {
        let (tree, mut problems) = document::parse(text)?;
        let mut conformed = conform(&tree, &schema());
        problems.append(&mut conformed.problems);
        let mut base = conformed.value.as_object().cloned().unwrap_or_default();
        let mut environments = match base.remove("environments") {
            Some(Value::Object(environments)) => environments,
            _ => Map::new(),
        };
        let mut refuse = |key: String, what: &str, hint: String| {
            let at = conformed.positions.get(&key).copied();
            problems.push(Problem::new(
                at.unwrap_or(Position::START),
                &key,
                what,
                hint,
            ));
        };
        if environments.len() > MAX_ENVIRONMENTS {
            let hint =
                format!("keep at most {MAX_ENVIRONMENTS}; a name such as `pr-*` covers many");
            refuse("environments".into(), "too many environments", hint);
            environments.clear();
        }
        for (name, overrides) in &mut environments {
            let key = join("environments", name);
            if !is_environment_name(&name.replace('*', "x")) {
                refuse(key.clone(), "not an environment's name", name_hint());
            }
            if overrides
                .as_object_mut()
                .is_some_and(|it| it.remove("environments").is_some())
            {
                let what = "environments cannot be nested";
                refuse(join(&key, "environments"), what, "remove it".into());
            }
        }
        Ok(Self {
            base: base.into(),
            environments,
            positions: conformed.positions,
            emptied: conformed.emptied,
            problems,
        })
    }

    /// The key that has this name, else the longest pattern that matches it.
    fn find_environment(&self, name: &str) -> Result<&str> {
        let shown = excerpt(name);
        if !is_environment_name(name) {
            return Err(problem(
                format!("`{shown}` is not an environment's name"),
                name_hint(),
            ));
        }
        let keys = || self.environments.keys();
        let matching = keys().filter(|key| WildMatch::new(key).matches(name));
        if let Some(key) = matching.max_by_key(|key| (*key == name, key.len())) {
            return Ok(key);
        }
        let known = match keys().join(", ") {
            none if none.is_empty() => "the config has no `environments`".to_owned(),
            known => format!("the known ones are {known}"),
        };
        Err(problem(
            format!("unknown environment `{shown}`: {known}"),
            "add it under `environments`; a name with `*`, such as `pr-*`, covers many",
        ))
    }

    /// The base with an environment laid over it, in which `null` removes and `{}` empties.
    fn merged(&self, environment: Option<&str>) -> Value {
        let mut merged = self.base.clone();
        if let Some(name) = environment.filter(|name| self.environments[*name].is_object()) {
            json_patch::merge(&mut merged, &self.environments[name]);
            let prefix = format!("environments.{name}.");
            for path in self
                .emptied
                .iter()
                .filter_map(|path| path.strip_prefix(&prefix))
            {
                if let Some(entries) = merged.pointer_mut(&format!("/{}", path.replace('.', "/"))) {
                    *entries = Map::new().into();
                }
            }
        }
        without_nulls(merged)
    }

    /// Points a finding at its key, or the nearest section. One that only follows from a value
    /// that was already refused is dropped.
    fn place(&self, finding: Finding, environment: Option<&str>) -> Option<Problem> {
        let Finding { key, message, hint } = finding;
        let prefix = environment.map(|name| join("environments", name));
        let spellings = |key: &str| {
            let overridden = prefix.as_ref().map(|prefix| join(prefix, key));
            overridden.into_iter().chain([key.to_owned()])
        };
        let is_about_key = |problem: &Problem| {
            spellings(&key).any(|key| {
                problem.key == key
                    || problem.key.starts_with(&format!("{key}."))
                    || problem.hint == format!("did you mean `{key}`?")
            })
        };
        if self.problems.iter().take(1000).any(is_about_key) {
            return None;
        }
        let parents =
            std::iter::successors(Some(key.as_str()), |key| Some(key.rsplit_once('.')?.0));
        let at = parents
            .flat_map(spellings)
            .find_map(|key| self.positions.get(&key));
        Some(Problem::new(
            at.copied().unwrap_or(Position::START),
            &key,
            message,
            hint,
        ))
    }
}

fn typed(written: &Value) -> Result<Config> {
    let mut config: Config = serde_json::from_value(written.clone())?;
    for text in [&mut config.region, &mut config.admin_user_email]
        .into_iter()
        .flatten()
    {
        *text = text.to_lowercase();
    }
    // The built-in page could talk to none of them.
    if !config.has_chat_agent() && config.frontend.source.is_none() {
        config.frontend.enabled.get_or_insert(false);
    }
    Ok(config)
}

fn is_environment_name(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_alphanumeric())
        && name.len() <= MAX_ENVIRONMENT_NAME
        && rules::only(name, "-_")
}

fn name_hint() -> String {
    format!("use up to {MAX_ENVIRONMENT_NAME} letters, digits, hyphens and underscores")
}
