//! A role for each workload, or the existing one that the config names.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Address, Stack};
use crate::aws::{MAX_POLICY_CHARACTERS, Role, policy_document};
use crate::config::{RoleName, Statement};
use crate::engine::reference::Handle;
use crate::hint::problem;

pub(super) fn allow(actions: &[&str], resources: impl IntoIterator<Item = String>) -> Value {
    let resources: Vec<String> = resources.into_iter().collect();
    json!({"Effect": "Allow", "Action": actions, "Resource": resources})
}

pub(super) fn extra(statements: &[Statement]) -> impl Iterator<Item = Value> {
    statements.iter().map(|statement| json!(statement))
}

pub(super) struct RoleRequest<'a> {
    /// What the role is for.
    pub owner: &'a Address,
    pub existing: Option<&'a RoleName>,
    /// The service that assumes the role, such as `lambda`.
    pub service: &'a str,
    pub trust_condition: Option<Value>,
    pub statements: Vec<Value>,
}

pub(super) struct AssumedRole {
    pub arn: String,
    /// `None` for an existing role.
    pub handle: Option<Handle>,
}

impl Stack<'_> {
    pub(super) fn role(&mut self, request: RoleRequest) -> Result<AssumedRole> {
        if let Some(RoleName(name)) = request.existing {
            let arn = self.arn_unless_given(name, "iam", "role/");
            return Ok(AssumedRole { arn, handle: None });
        }
        let address = request.owner.child("role");
        let mut trusted = json!({
            "Effect": "Allow",
            "Principal": {"Service": format!("{}.amazonaws.com", request.service)},
            "Action": "sts:AssumeRole",
        });
        if let Some(condition) = request.trust_condition {
            trusted["Condition"] = condition;
        }
        let mut statements = request.statements;
        statements.retain(|statement| statement["Resource"] != json!([]));
        let policy = policy_document(&statements);
        let size = policy.to_string().chars().count();
        if size > MAX_POLICY_CHARACTERS {
            return Err(problem(
                format!(
                    "the policy of `{}` has {size} characters, and IAM allows {MAX_POLICY_CHARACTERS}",
                    address.id()
                ),
                "shorten its `iam_statements`, or name a role of your own under `roles`",
            ));
        }
        let role = Role {
            name: self
                .names
                .role(&self.place.region, &request.owner.hyphenated()),
            trust: policy_document(&[trusted]),
            policy,
            permissions_boundary: self.config.permissions_boundary.clone(),
            tags: self.tags(),
        };
        let handle = self.add(address, role)?;
        Ok(AssumedRole {
            arn: handle.when_ready("arn"),
            handle: Some(handle),
        })
    }

    /// Keeps a service from assuming the role for another account.
    pub(super) fn only_for_this_account(&self) -> Value {
        json!({"StringEquals": {"aws:SourceAccount": self.place.account}})
    }

    pub(super) fn arn_unless_given(&self, name: &str, service: &str, prefix: &str) -> String {
        if name.starts_with("arn:") {
            name.to_owned()
        } else {
            self.place.arn(service, &format!("{prefix}{name}"))
        }
    }

    /// Lets the workloads whose identities start with one of `names` get their own access tokens.
    pub(super) fn identity_arns(&self, names: &[String]) -> Vec<String> {
        let directory = self.agentcore_arn("workload-identity-directory/default");
        let identities = |name| format!("{directory}/workload-identity/{name}-*");
        let identities = names.iter().map(identities);
        [directory.clone()].into_iter().chain(identities).collect()
    }
}

/// Not `...ForUserId`, which gives a token for any user that the caller cares to name.
pub(super) const WORKLOAD_TOKEN_ACTIONS: [&str; 2] = [
    "bedrock-agentcore:GetWorkloadAccessToken",
    "bedrock-agentcore:GetWorkloadAccessTokenForJWT",
];
