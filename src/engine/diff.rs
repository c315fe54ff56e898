//! The one comparison of specs that serves every kind.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Rules;
use super::private::{CONCEALED, Private};
use super::reference::{has_unknown, readable};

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

/// The fields in which `live` differs from `desired`. `applied` tells drift from a config change.
pub(super) fn compare(
    rules: &Rules,
    private: &Private,
    live: &Value,
    desired: &Value,
    applied: Option<&Value>,
) -> Vec<FieldChange> {
    let mut paths = Vec::new();
    differing_paths(live, desired, &mut Vec::new(), &mut paths);
    if paths.is_empty() {
        return Vec::new();
    }
    let (shown, desired) = (
        private.conceal_live(live, applied),
        private.conceal(desired),
    );
    let change = |keys: Vec<&str>| {
        let (before, after) = (at(&shown, &keys), at(&desired, &keys));
        let path = keys.join(".");
        FieldChange {
            before: before.clone(),
            after: readable(after),
            known_after_apply: has_unknown(after),
            drift: applied.is_some_and(|applied| has_drifted(at(applied, &keys), at(live, &keys))),
            forces_replacement: !live.is_null() && replacement_reason(rules, &path).is_some(),
            path,
        }
    };
    paths.into_iter().map(change).collect()
}

/// Of a private value, only its removal can be told.
fn has_drifted(applied: &Value, live: &Value) -> bool {
    if applied == CONCEALED {
        live.is_null()
    } else {
        applied != live
    }
}

pub(super) fn replacement_reason(rules: &Rules, path: &str) -> Option<&'static str> {
    let mut fixed = rules.replace_on.iter();
    let rule = fixed.find(|(field, _)| is_within(path, field));
    rule.map(|(_, reason)| *reason)
}

pub(super) fn is_label(rules: &Rules, path: &str) -> bool {
    rules.labels.iter().any(|field| is_within(path, field))
}

/// Whether a dotted path leads to `field`, or into it.
pub(super) fn is_within(path: &str, field: &str) -> bool {
    path.strip_prefix(field)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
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
        private: &["environment"],
        ..Rules::named("thing")
    };

    #[test]
    fn only_values_that_corelift_set_itself_are_shown() {
        let spec = |url, model, region| json!({"environment": {"URL": url, "MODEL": model, "REGION": region}});
        let (applied, desired) = (spec("u1", "m1", "r1"), spec("u2", "m2", "r1"));
        let mut private = Private::of(&RULES);
        private.disclose(&desired, |name, _| name != "URL");
        let mut live = spec("u1", "m1", "typed in the console");
        live["environment"]["ADDED"] = "in the console".into();

        let applied = private.conceal(&applied);
        let changes = compare(&RULES, &private, &live, &desired, Some(&applied));
        let shown = changes
            .iter()
            .map(|it| json!([it.path, it.before, it.after, it.drift]));
        assert_eq!(
            shown.collect::<Value>(),
            json!([
                ["environment.ADDED", CONCEALED, null, true],
                ["environment.MODEL", "m1", "m2", false],
                ["environment.REGION", CONCEALED, "r1", true],
                ["environment.URL", CONCEALED, CONCEALED, false],
            ])
        );
    }

    #[test]
    fn only_the_named_field_forces_a_replacement() {
        let (live, desired) = (
            json!({"name": 1, "names": 1}),
            json!({"name": 2, "names": 2}),
        );
        let changes = compare(&RULES, &Private::default(), &live, &desired, Some(&desired));
        let flags: Vec<_> = changes
            .iter()
            .map(|change| (change.forces_replacement, change.drift))
            .collect();
        assert_eq!(flags, [(true, true), (false, true)]);
    }
}
