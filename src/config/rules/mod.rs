//! The checks that a schema cannot make: keys that depend on each other, names, and paths.

mod agents;
mod auth;
mod data;
mod targets;

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use super::{Config, Statement};
use super::{conform::join, resolve};

/// AWS allows 50 tags, and corelift adds its own.
const MAX_TAGS: usize = 45;
const PLATFORM_VARIABLES: [&str; 5] = [
    "AWS_REGION",
    "AWS_DEFAULT_REGION",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
];

pub struct Finding {
    pub key: String,
    pub message: String,
    pub hint: String,
}

/// Without `folder`, paths are not looked at: a stack can be destroyed after its sources are gone.
pub fn check(config: &Config, folder: Option<&Path>) -> Vec<Finding> {
    let mut rules = Rules {
        folder,
        findings: Vec::new(),
    };
    rules.refuse(
        config.stack_name_base.is_empty(),
        "stack_name_base",
        "is missing",
        "name the stack, as in `stack_name_base: my-app`",
    );
    rules.tags(&config.tags);
    rules.auth(&config.auth);
    rules.agents(config);
    rules.own_data(config);
    rules.folder("bridge.source", &config.bridge.source);
    for (index, file) in config.release.checks.iter().enumerate() {
        rules.file(&format!("release.checks.{index}"), &Some(file.clone()));
    }
    rules.file("local.model_script", &config.local.model_script);
    rules.local_model(config);
    if config.frontend.is_enabled() {
        rules.folder("frontend.source", &config.frontend.source);
    }
    if let Some(targets) = &config.gateway.targets {
        rules.targets(targets, config);
    }
    rules.findings
}

pub fn only(text: &str, punctuation: &str) -> bool {
    text.chars()
        .all(|character| character.is_ascii_alphanumeric() || punctuation.contains(character))
}

struct Rules<'a> {
    folder: Option<&'a Path>,
    findings: Vec<Finding>,
}

impl Rules<'_> {
    fn refuse(&mut self, broken: bool, key: &str, message: &str, hint: &str) {
        self.findings.extend(broken.then(|| Finding {
            key: key.to_owned(),
            message: message.to_owned(),
            hint: hint.to_owned(),
        }));
    }

    fn folder(&mut self, key: &str, path: &Option<String>) {
        self.path(key, path, "folder", Path::is_dir);
    }

    fn file(&mut self, key: &str, path: &Option<String>) {
        self.path(key, path, "file", Path::is_file);
    }

    fn path(&mut self, key: &str, path: &Option<String>, what: &str, exists: fn(&Path) -> bool) {
        if let (Some(folder), Some(path)) = (self.folder, path) {
            let path = resolve(folder, path);
            let message = format!("there is no {what} {}", path.display());
            let hint = "correct the path, which starts at the config file's folder";
            self.refuse(!exists(&path), key, &message, hint);
        }
    }

    fn tags(&mut self, tags: &BTreeMap<String, String>) {
        let hint = format!("keep at most {MAX_TAGS}");
        self.refuse(tags.len() > MAX_TAGS, "tags", "too many tags", &hint);
        let mut seen = HashSet::new();
        for (name, value) in tags {
            let (key, lower) = (join("tags", name), name.to_lowercase());
            self.refuse(
                !only(name, "._:/=+-") || !(1..=128).contains(&name.len()),
                &key,
                "not a tag name that every service takes",
                "use up to 128 letters, digits and ._:/=+-",
            );
            self.refuse(
                !only(value, " ._:/=+@-") || value.len() > 256,
                &key,
                "not a tag value that every service takes",
                "use up to 256 letters, digits, spaces and ._:/=+@-",
            );
            self.refuse(
                lower.starts_with("aws:") || lower.starts_with("corelift:"),
                &key,
                "tags that start with `aws:` or `corelift:` are reserved",
                "choose another name",
            );
            let message = "differs from another tag only in letter case, which IAM refuses";
            self.refuse(!seen.insert(lower), &key, message, "keep one of the two");
        }
    }

    fn local_model(&mut self, config: &Config) {
        let Some(model) = &config.local.model else {
            return;
        };
        let hint = "as in `{url: http://localhost:11434/v1, name: qwen3}`";
        for (key, value) in [("url", &model.url), ("name", &model.name)] {
            self.refuse(
                value.is_empty(),
                &join("local.model", key),
                "is missing",
                hint,
            );
        }
        for (other, is_set) in [
            ("bedrock", config.local.bedrock),
            ("model_script", config.local.model_script.is_some()),
        ] {
            let message = format!("cannot be used with `local.{other}`");
            self.refuse(is_set, "local.model", &message, "keep one of the two");
        }
    }

    fn variable_name(&mut self, key: &str, name: &str) {
        let starts_well = name.starts_with(|first: char| first.is_ascii_alphabetic());
        self.refuse(
            !(starts_well && only(name, "_") && name.len() <= 100),
            key,
            "not a variable's name",
            "use up to 100 letters, digits and underscores, starting with a letter",
        );
        let is_reserved = PLATFORM_VARIABLES.contains(&name);
        self.refuse(is_reserved, key, "AWS sets this variable", "remove it");
    }

    fn statements(&mut self, key: &str, statements: &[Statement], has_own_role: bool) {
        self.refuse(
            has_own_role && !statements.is_empty(),
            key,
            "corelift never changes a role named under `roles`",
            "add the statements to that role yourself",
        );
        for (index, statement) in statements.iter().enumerate() {
            let key = join(key, &index.to_string());
            let hint = "a statement needs `Action` and `Resource`";
            self.refuse(
                statement.action.is_empty(),
                &join(&key, "Action"),
                "is missing",
                hint,
            );
            self.refuse(
                statement.resource.is_empty(),
                &join(&key, "Resource"),
                "is missing",
                hint,
            );
        }
    }
}
