//! The one comparison of specs that serves every kind.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Rules;
use super::reference::{has_unknown, readable};

pub const CONCEALED: &str = "(sensitive)";
const SENSITIVE_WORDS: [&str; 5] = ["SECRET", "PASSWORD", "PASSWD", "TOKEN", "KEY"];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FieldChange {
    pub path: String,
    pub before: Value,
    /// A value that is not known yet reads `${resource.output}`.
    pub after: Value,
    pub known_after_apply: bool,
    /// The live value is not the one that corelift last applied.
    pub drift: bool,
    pub forces_replacement: bool,
}

/// Whether an environment variable's name suggests that its value is a secret.
pub fn looks_sensitive(name: &str) -> bool {
    let name = name.to_uppercase();
    let is_sensitive = |word: &str| SENSITIVE_WORDS.iter().any(|end| word.ends_with(end));
    name.split('_').any(is_sensitive)
}

/// A spec as it may be stored or shown.
pub(super) fn concealed(spec: &Value) -> Value {
    let mut spec = spec.clone();
    let variables = spec.get_mut("environment").and_then(Value::as_object_mut);
    for (name, value) in variables.into_iter().flatten() {
        if looks_sensitive(name) {
            *value = CONCEALED.into();
        }
    }
    spec
}

/// The fields in which `live` differs from `desired`. `applied` tells drift from a config change.
pub(super) fn compare(
    rules: &Rules,
    live: &Value,
    desired: &Value,
    applied: Option<&Value>,
) -> Vec<FieldChange> {
    let mut paths = Vec::new();
    differing_paths(live, desired, &mut Vec::new(), &mut paths);
    if paths.is_empty() {
        return Vec::new();
    }
    let (live, desired) = (concealed(live), concealed(desired));
    let change = |keys: Vec<&str>| {
        let (before, after) = (at(&live, &keys), at(&desired, &keys));
        let path = keys.join(".");
        FieldChange {
            before: before.clone(),
            after: readable(after),
            known_after_apply: has_unknown(after),
            drift: applied.is_some_and(|applied| at(applied, &keys) != before),
            forces_replacement: !live.is_null() && replacement_reason(rules, &path).is_some(),
            path,
        }
    };
    paths.into_iter().map(change).collect()
}

pub(super) fn replacement_reason(rules: &Rules, path: &str) -> Option<&'static str> {
    let is_within = |fixed: &str| {
        path.strip_prefix(fixed)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    let rule = rules.replace_on.iter().find(|(fixed, _)| is_within(fixed));
    rule.map(|(_, reason)| *reason)
}

fn at<'a>(spec: &'a Value, keys: &[&str]) -> &'a Value {
    keys.iter().fold(spec, |value, key| &value[key])
}

fn differing_paths<'a>(
    before: &'a Value,
    after: &'a Value,
    path: &mut Vec<&'a str>,
    found: &mut Vec<Vec<&'a str>>,
) {
    if before == after {
        return;
    }
    let is_section = |value: &Value| value.is_object() || value.is_null();
    let keys: BTreeSet<&str> = [before, after]
        .into_iter()
        .filter_map(Value::as_object)
        .flat_map(|fields| fields.keys().map(String::as_str))
        .collect();
    if keys.is_empty() || !is_section(before) || !is_section(after) {
        return found.push(path.clone());
    }
    for key in keys {
        path.push(key);
        differing_paths(&before[key], &after[key], path, found);
        path.pop();
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    const RULES: Rules = Rules {
        replace_on: &[("name", "cannot be renamed")],
        ..Rules::named("thing")
    };

    #[test]
    fn a_changed_secret_is_reported_without_its_values() {
        let spec = |key| json!({"environment": {"API_KEY": key, "MONKEYS": "2"}});
        let changes = compare(&RULES, &spec("old"), &spec("new"), None);
        assert_eq!(changes.len(), 1);
        assert_eq!(changes[0].path, "environment.API_KEY");
        assert_eq!([&changes[0].before, &changes[0].after], [CONCEALED; 2]);
    }

    #[test]
    fn only_the_named_field_forces_a_replacement() {
        let (live, desired) = (
            json!({"name": 1, "names": 1}),
            json!({"name": 2, "names": 2}),
        );
        let changes = compare(&RULES, &live, &desired, Some(&desired));
        let flags: Vec<_> = changes
            .iter()
            .map(|change| (change.forces_replacement, change.drift))
            .collect();
        assert_eq!(flags, [(true, true), (false, true)]);
    }
}
