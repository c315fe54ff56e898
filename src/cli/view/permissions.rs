//! A change to an IAM policy, as the actions that it adds and removes.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use itertools::Itertools;
use serde_json::Value;

use crate::engine::FieldChange;

/// Actions that are added or removed for the same resources, on the same terms.
pub struct Grant {
    pub is_added: bool,
    pub actions: Vec<String>,
    resources: Vec<String>,
    terms: String,
}

/// One action on one resource.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Right {
    /// The rest of its statement, such as a condition.
    terms: String,
    action: String,
    resource: Option<String>,
}

/// `None` if the field is not a policy's statements.
pub fn difference(field: &FieldChange) -> Option<Vec<Grant>> {
    let (before, after) = (rights(&field.before)?, rights(&field.after)?);
    let mut grants = grouped(after.difference(&before), true);
    grants.extend(grouped(before.difference(&after), false));
    (!grants.is_empty()).then_some(grants)
}

fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

fn rights(statements: &Value) -> Option<BTreeSet<Right>> {
    let mut rights = BTreeSet::new();
    for statement in one_or_many(statements) {
        statement.get("Effect")?;
        let is_term = |(name, value): &(&String, &Value)| {
            !["Sid", "Action", "Resource"].contains(&name.as_str()) && **value != "Allow"
        };
        let terms = statement.as_object()?.iter().filter(is_term);
        let terms = terms
            .map(|(name, value)| format!("{name} {value}"))
            .join(", ");
        let texts = |name: &str| {
            let texts = one_or_many(&statement[name]).iter().map(Value::as_str);
            texts.pad_using(1, |_| None).collect_vec()
        };
        for (action, resource) in texts("Action")
            .into_iter()
            .cartesian_product(texts("Resource"))
        {
            rights.insert(Right {
                terms: terms.clone(),
                action: action.unwrap_or("every other action").to_owned(),
                resource: resource.map(str::to_owned),
            });
        }
    }
    Some(rights)
}

fn grouped<'a>(rights: impl Iterator<Item = &'a Right>, is_added: bool) -> Vec<Grant> {
    let mut by_action = BTreeMap::<_, Vec<String>>::new();
    for right in rights {
        let resources = by_action.entry((&right.terms, &right.action)).or_default();
        resources.extend(right.resource.clone());
    }
    let mut by_resources = BTreeMap::<_, Vec<String>>::new();
    for ((terms, action), resources) in by_action {
        let actions = by_resources.entry((terms, resources)).or_default();
        actions.push(action.clone());
    }
    let grant = |((terms, resources), actions): ((&String, _), _)| Grant {
        is_added,
        actions,
        resources,
        terms: terms.clone(),
    };
    by_resources.into_iter().map(grant).collect()
}

impl fmt::Display for Grant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.is_added { '+' } else { '-' };
        let mut line = format!("{sign} {}", self.actions.join(", "));
        if !self.resources.is_empty() {
            line += &format!(" on {}", self.resources.join(", "));
        }
        if !self.terms.is_empty() {
            line += &format!(" ({})", self.terms);
        }
        f.write_str(&line.replace('\n', "\\n"))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn lines(before: Value, after: Value) -> Option<Vec<String>> {
        let field = FieldChange {
            path: "policy.Statement".into(),
            before,
            after,
            known_after_apply: false,
            drift: false,
            forces_replacement: false,
        };
        difference(&field).map(|grants| grants.iter().map(Grant::to_string).collect())
    }

    #[test]
    fn only_the_actions_that_differ_are_shown() {
        let before = json!([{"Effect": "Allow", "Action": ["s3:A", "s3:B"], "Resource": "x"}]);
        let after = json!([
            {"Effect": "Allow", "Action": ["s3:B", "s3:C", "s3:D"], "Resource": "x"},
            {"Effect": "Deny", "Action": "s3:B", "Resource": ["y", "z"]},
        ]);
        let expected = [
            "+ s3:C, s3:D on x",
            r#"+ s3:B on y, z (Effect "Deny")"#,
            "- s3:A on x",
        ];
        assert_eq!(lines(before, after).unwrap(), expected);
        assert_eq!(lines(json!(["a"]), json!(["b"])), None);
    }
}
