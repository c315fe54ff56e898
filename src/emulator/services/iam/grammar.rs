//! What IAM accepts as a policy document, and how it gives one back.

use std::collections::HashSet;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::Value;

use super::policy::{Operator, one_or_many};
use crate::emulator::core::ids::Arn;
use crate::emulator::{Error, Fields, Result};

const ELEMENTS: [&str; 9] = [
    "Sid",
    "Effect",
    "Action",
    "NotAction",
    "Resource",
    "NotResource",
    "Principal",
    "NotPrincipal",
    "Condition",
];
const UNSUPPORTED_OPERATORS: [&str; 4] = ["Numeric", "Date", "IpAddress", "Binary"];
const SYNTAX: &str = "Syntax errors in policy.";
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~');

#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Identity,
    Trust,
}

pub fn encode(policy: &Value) -> String {
    utf8_percent_encode(&policy.to_string(), RESERVED).to_string()
}

/// As the quotas count it, without white space.
pub fn size(policy: &Value) -> usize {
    policy
        .to_string()
        .chars()
        .filter(|letter| !letter.is_whitespace())
        .count()
}

pub fn parse(text: &str, purpose: Purpose) -> Result<Value> {
    let mut policy: Value = serde_json::from_str(text).map_err(|_| malformed(SYNTAX))?;
    let has_version =
        !policy.has("Version") || ["2012-10-17", "2008-10-17"].contains(&policy.text("Version"));
    let statements = one_or_many(&policy["Statement"]);
    require(
        has_only(&policy, &["Version", "Id", "Statement"]) && has_version && !statements.is_empty(),
        SYNTAX,
    )?;
    let mut ids = HashSet::new();
    for statement in statements {
        check_statement(statement, purpose)?;
        let id = statement.text("Sid");
        require(
            id.chars().all(|letter| letter.is_ascii_alphanumeric()),
            "Statement IDs (SID) must be alpha-numeric.",
        )?;
        require(
            id.is_empty() || ids.insert(id),
            "Statement IDs (SID) in a single policy must be unique.",
        )?;
    }
    if purpose == Purpose::Trust {
        let mut statements = statements.to_vec();
        statements.iter_mut().for_each(unwrap_single_items);
        policy["Statement"] = statements.into();
    }
    Ok(policy)
}

fn check_statement(statement: &Value, purpose: Purpose) -> Result<()> {
    let either = |name: &str| {
        let (plain, negated) = (
            one_or_many(&statement[name]),
            one_or_many(&statement[format!("Not{name}")]),
        );
        require(plain.is_empty() || negated.is_empty(), SYNTAX).map(|()| [plain, negated].concat())
    };
    require(
        has_only(statement, &ELEMENTS) && ["Allow", "Deny"].contains(&statement.text("Effect")),
        SYNTAX,
    )?;
    let (actions, resources, principals) =
        (either("Action")?, either("Resource")?, either("Principal")?);
    require(
        !actions.is_empty(),
        "Policy statement must contain actions.",
    )?;
    for action in actions
        .iter()
        .map(|action| action.as_str().unwrap_or_default())
    {
        let has_vendor = action
            .split_once(':')
            .is_some_and(|(vendor, name)| !vendor.contains('*') && !name.contains(':'));
        require(
            action == "*" || has_vendor,
            "Actions/Conditions must be prefaced by a vendor, e.g., iam, sdb, ec2, etc.",
        )?;
    }
    for resource in resources
        .iter()
        .map(|resource| resource.as_str().unwrap_or_default())
    {
        let is_arn = Arn::parse(resource).is_some()
            || (resource.starts_with("arn:") && resource.ends_with('*'));
        require(
            resource == "*" || is_arn,
            &format!("Resource {resource} must be in ARN format or \"*\"."),
        )?;
    }
    if purpose == Purpose::Trust {
        require(resources.is_empty(), "Has prohibited field Resource")?;
        require(
            has_only(&statement["Principal"], &["AWS", "Service", "Federated"]),
            "Missing required field Principal",
        )?;
        for service in one_or_many(&statement["Principal"]["Service"]) {
            let is_known = service
                .as_str()
                .is_some_and(|name| name.contains(".amazonaws.com"));
            require(
                is_known,
                &format!("Invalid principal in policy: \"SERVICE\":{service}"),
            )?;
        }
    } else {
        require(
            principals.is_empty(),
            "Policy document should not specify a principal.",
        )?;
        require(
            !resources.is_empty(),
            "Policy statement must contain resources.",
        )?;
    }
    require(
        !statement.has("Condition") || statement["Condition"].is_object(),
        SYNTAX,
    )?;
    for (operator, keys) in statement["Condition"].as_object().into_iter().flatten() {
        if UNSUPPORTED_OPERATORS
            .iter()
            .any(|family| operator.contains(family))
        {
            return Err(Error::unsupported(format_args!(
                "the condition operator {operator}"
            )));
        }
        require(
            Operator::parse(operator).is_some() && keys.is_object(),
            SYNTAX,
        )?;
    }
    Ok(())
}

/// IAM rewrites a trust policy, so a client that compares text sees a change that is none.
fn unwrap_single_items(value: &mut Value) {
    match value {
        Value::Array(items) if items.len() == 1 => *value = items.remove(0),
        Value::Object(members) => members.values_mut().for_each(unwrap_single_items),
        _ => {}
    }
}

fn has_only(value: &Value, keys: &[&str]) -> bool {
    value
        .as_object()
        .is_some_and(|members| members.keys().all(|key| keys.contains(&key.as_str())))
}

fn require(holds: bool, message: &str) -> Result<()> {
    if holds {
        Ok(())
    } else {
        Err(malformed(message))
    }
}

fn malformed(message: &str) -> Error {
    Error::new("MalformedPolicyDocument", message)
}
