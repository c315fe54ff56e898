//! The least IAM policy that can plan, or deploy and destroy, a set of resources.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde_json::{Value, json};

use super::Place;
use super::kinds::{described, policy_document};
use crate::engine::reference;

/// Actions of one service on some resources. Lists of actions are separated by spaces.
#[derive(Clone, Default)]
pub struct Grant {
    service: &'static str,
    resources: Vec<String>,
    /// The kind whose resources this is about, if not its own.
    parent: Option<&'static str>,
    /// What a plan, and the commands that only look, need.
    read: &'static str,
    write: &'static str,
    /// A condition key, and the value that it must have.
    condition: Option<(&'static str, String)>,
}

impl Grant {
    pub fn on(service: &'static str, resources: impl IntoIterator<Item = String>) -> Self {
        Self {
            service,
            resources: resources.into_iter().collect(),
            ..Self::default()
        }
    }

    /// For actions that IAM cannot limit to a resource.
    pub fn anywhere(service: &'static str) -> Self {
        Self::on(service, ["*".into()])
    }

    /// On what the first grant of each resource of that kind is on.
    pub fn on_parent(service: &'static str, kind: &'static str) -> Self {
        Self {
            service,
            parent: Some(kind),
            ..Self::default()
        }
    }

    /// Handing a role to a service. A role of the stack's own grants this itself.
    pub fn pass_role(role_arn: &str) -> Self {
        let existing = (!role_arn.contains(reference::OPEN)).then(|| role_arn.to_owned());
        Self::on("iam", existing).write("PassRole")
    }

    pub fn read(self, read: &'static str) -> Self {
        Self { read, ..self }
    }

    pub fn write(self, write: &'static str) -> Self {
        Self { write, ..self }
    }

    pub fn when(self, key: &'static str, value: &str) -> Self {
        Self {
            condition: Some((key, value.into())),
            ..self
        }
    }
}

/// `resources` are kind names with specs, which may hold placeholders. All names that start with
/// one of `families` (the first that fits) share a pattern, as IAM limits a policy's length.
pub fn deployer_policy(
    place: &Place,
    resources: &[(&str, &Value)],
    families: &[String],
    external_secrets: impl IntoIterator<Item = String>,
    read_only: bool,
) -> Result<Value> {
    // AWS signs in to a target's server with the caller's rights.
    let mut grants = vec![Grant::on("secretsmanager", external_secrets).write("GetSecretValue")];
    let mut arns_by_kind = BTreeMap::<_, Vec<_>>::new();
    for (kind, spec) in resources {
        let own = (described(kind)?.grants)(spec, place)?;
        let arns = own.first().map(|grant| grant.resources.clone());
        arns_by_kind
            .entry(*kind)
            .or_default()
            .extend(arns.unwrap_or_default());
        grants.extend(own);
    }

    let mut arns_by_action = BTreeMap::<_, BTreeSet<_>>::new();
    for grant in &grants {
        let of_parent = grant.parent.and_then(|kind| arns_by_kind.get(kind));
        let arns = of_parent.unwrap_or(&grant.resources);
        let write = if read_only { "" } else { grant.write };
        for action in grant
            .read
            .split_whitespace()
            .chain(write.split_whitespace())
        {
            let key = (format!("{}:{action}", grant.service), &grant.condition);
            arns_by_action
                .entry(key)
                .or_default()
                .extend(arns.iter().map(|arn| family_pattern(arn, families)));
        }
    }

    // Actions on the same resources share a statement, as IAM limits a policy's length.
    let mut statements = BTreeMap::<_, Vec<_>>::new();
    for ((action, condition), arns) in arns_by_action {
        if !arns.is_empty() {
            statements
                .entry((arns, condition))
                .or_default()
                .push(action);
        }
    }
    let statements = statements.into_iter().map(|((arns, condition), actions)| {
        let mut statement = json!({"Effect": "Allow", "Action": actions, "Resource": arns});
        if let &Some((key, ref value)) = condition {
            statement["Condition"] = json!({"StringEquals": {key: value}});
        }
        statement
    });
    let policy = policy_document(&statements.collect::<Vec<_>>());
    Ok(reference::fill(&policy, &mut |_| Some("*".into())))
}

fn family_pattern(arn: &str, families: &[String]) -> String {
    let pattern = |family: &str| {
        let (before, _) = arn.split_once(family)?;
        before
            .ends_with(['/', ':'])
            .then(|| format!("{before}{family}*"))
    };
    let mut patterns = families.iter().map(String::as_str).filter_map(pattern);
    patterns.next().unwrap_or_else(|| arn.to_owned())
}
