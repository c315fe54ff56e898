//! Policy documents, and the one that allows what either of two does.

use serde_json::{Value, json};

/// For all of a role's inline policies together.
pub const MAX_POLICY_CHARACTERS: usize = 10_240;

pub fn policy_document(statements: &[Value]) -> Value {
    json!({"Version": "2012-10-17", "Statement": statements})
}

/// `new` with all that `old` allows, or `None` if it allows that already. Statements are compared
/// as text, so one that is only spelled differently counts as taken away.
pub(super) fn widened(new: &Value, old: &Value) -> Option<Value> {
    let (new_statements, old_statements) = (
        one_or_many(&new["Statement"]),
        one_or_many(&old["Statement"]),
    );
    // A new denial takes something away too.
    let mut statements: Vec<Value> = new_statements
        .iter()
        .filter(|statement| allows(statement) || old_statements.contains(statement))
        .cloned()
        .collect();
    let granted = old_statements.iter().filter(|statement| allows(statement));
    statements.extend(granted.filter_map(|statement| left_out(statement, new_statements)));
    (statements != new_statements).then(|| policy_document(&statements))
}

/// The part of `statement` that none of `others` allows.
fn left_out(statement: &Value, others: &[Value]) -> Option<Value> {
    let without_id = |statement: &Value| {
        let mut fields = statement.as_object().cloned().unwrap_or_default();
        // IAM refuses two statements with one id.
        fields.remove("Sid");
        Value::Object(fields)
    };
    let mut rest = without_id(statement);
    if others.iter().any(|other| without_id(other) == rest) {
        return None;
    }
    let (actions, resources) = (
        one_or_many(&statement["Action"]),
        one_or_many(&statement["Resource"]),
    );
    if actions.is_empty() || resources.is_empty() {
        return Some(rest);
    }
    let is_covered = |resource: &Value| {
        others.iter().any(|other| {
            allows(other)
                && other["Condition"] == statement["Condition"]
                && actions
                    .iter()
                    .all(|action| one_or_many(&other["Action"]).contains(action))
                && one_or_many(&other["Resource"]).contains(resource)
        })
    };
    let uncovered: Vec<&Value> = resources.iter().filter(|it| !is_covered(it)).collect();
    rest["Resource"] = json!(uncovered);
    (!uncovered.is_empty()).then_some(rest)
}

fn allows(statement: &Value) -> bool {
    statement["Effect"] == "Allow"
}

/// IAM takes a single value wherever it takes a list.
pub fn one_or_many(value: &Value) -> &[Value] {
    match value {
        Value::Null => &[],
        Value::Array(items) => items,
        one => std::slice::from_ref(one),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn policy(statements: &[&Value]) -> Value {
        json!({"Version": "2012-10-17", "Statement": statements})
    }

    fn allow(resources: Value) -> Value {
        json!({"Effect": "Allow", "Action": "s3:GetObject", "Resource": resources})
    }

    #[test]
    fn a_policy_that_only_grows_needs_no_widening() {
        let (old, new) = (allow(json!("a")), allow(json!(["a", "b"])));
        assert_eq!(widened(&policy(&[&new]), &policy(&[&old])), None);
        assert_eq!(widened(&policy(&[&new]), &Value::Null), None);
    }

    #[test]
    fn only_what_is_taken_away_is_carried_over_and_without_its_id() {
        let (mut old, mut new) = (allow(json!(["a", "b"])), allow(json!(["b", "c"])));
        (old["Sid"], new["Sid"]) = (json!("Read"), json!("Read"));
        let both = policy(&[&new, &allow(json!(["a"]))]);
        assert_eq!(widened(&policy(&[&new]), &policy(&[&old])), Some(both));
    }

    #[test]
    fn a_new_condition_or_denial_waits_and_an_old_denial_goes_at_once() {
        let (open, mut guarded) = (allow(json!(["a"])), allow(json!(["a"])));
        guarded["Condition"] = json!({"Bool": {"aws:SecureTransport": "true"}});
        let deny = json!({"Effect": "Deny", "Action": "s3:*", "Resource": "a"});
        let (loose, strict) = (policy(&[&open]), policy(&[&guarded, &deny]));
        assert_eq!(widened(&strict, &loose), Some(policy(&[&guarded, &open])));
        assert_eq!(widened(&loose, &policy(&[&open, &deny])), None);
    }
}
