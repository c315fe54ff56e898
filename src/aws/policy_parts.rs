//! A policy that is too long for IAM, as several that are not.

use serde_json::Value;

use super::kinds::{MAX_POLICY_CHARACTERS, policy_document};

/// In characters other than white space.
const MANAGED_LIMIT: usize = 6_144;

/// A policy, and the same rights as managed policies.
pub struct SplitPolicy {
    pub whole: Value,
    pub parts: Vec<Value>,
}

impl SplitPolicy {
    pub fn of(whole: Value) -> Self {
        let statements = whole["Statement"].as_array().into_iter().flatten();
        let mut parts: Vec<Vec<Value>> = Vec::new();
        for statement in statements.cloned().flat_map(halved_to_fit) {
            let statement = [statement];
            match parts
                .iter_mut()
                .find(|part| fits(&[part.as_slice(), &statement].concat()))
            {
                Some(part) => part.extend(statement),
                None => parts.push(statement.into()),
            }
        }
        let parts = parts.iter().map(|part| policy_document(part)).collect();
        Self { whole, parts }
    }

    pub fn fits_inline(&self) -> bool {
        self.whole.to_string().len() <= MAX_POLICY_CHARACTERS
    }
}

fn fits(statements: &[Value]) -> bool {
    policy_document(statements).to_string().len() <= MANAGED_LIMIT
}

fn halved_to_fit(statement: Value) -> Vec<Value> {
    let resources = statement["Resource"]
        .as_array()
        .cloned()
        .unwrap_or_default();
    if resources.len() < 2 || fits(std::slice::from_ref(&statement)) {
        return vec![statement];
    }
    let halves = resources
        .chunks(resources.len().div_ceil(2))
        .map(|resources| {
            let mut half = statement.clone();
            half["Resource"] = resources.into();
            half
        });
    halves.flat_map(halved_to_fit).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_statement_with_too_many_resources_is_spread_over_parts() {
        let arns: Vec<Value> = (0..300)
            .map(|n| format!("arn:aws:s3:::{n:050}").into())
            .collect();
        let statement = json!({"Effect": "Allow", "Action": ["s3:GetObject"], "Resource": arns});
        let policy = SplitPolicy::of(policy_document(&[statement]));
        assert!(!policy.fits_inline());
        assert!(
            policy
                .parts
                .iter()
                .all(|part| part.to_string().len() <= MANAGED_LIMIT)
        );
        let items = |list: &Value| list.as_array().unwrap().clone();
        let statements = policy
            .parts
            .iter()
            .flat_map(|part| items(&part["Statement"]));
        let granted: Vec<Value> = statements.flat_map(|it| items(&it["Resource"])).collect();
        assert_eq!(granted, arns);
    }
}
