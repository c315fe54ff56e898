//! IAM: roles, their policies, and the delay before a change takes effect.

mod access;
mod grammar;
mod managed;
mod policy;
mod roles;
mod simulate;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use access::{
    Session, authorize, is_issued_key, issue_credentials, longest_session, policy_allows_service,
    role_allows, service_can_assume, trusts,
};
pub use grammar::{Purpose, parse as parse_policy};
pub use policy::{Decision, evaluate, one_or_many};

use crate::emulator::core::paging::Page;
use crate::emulator::core::store::Reach;
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing;
use crate::emulator::{Call, Error, Fields, Permission, Reply, Result, State};

/// The user that a key the emulator did not issue belongs to.
pub fn administrator_arn(account: &str) -> String {
    format!("arn:aws:iam::{account}:user/administrator")
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Iam {
    /// By name in lower case.
    roles: BTreeMap<String, Role>,
    /// By ARN.
    policies: BTreeMap<String, managed::Policy>,
}

impl State for Iam {
    const NAME: &'static str = "iam";
    const REACH: Reach = Reach::Account;
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Role {
    name: String,
    path: String,
    arn: String,
    id: String,
    created: f64,
    description: Option<String>,
    max_session_duration: u64,
    tags: Tags,
    /// As IAM itself reports them.
    grants: Grants,
    /// As other services see them, each from its time on.
    propagated: Vec<(f64, Grants)>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct Grants {
    trust: Value,
    inline: BTreeMap<String, Value>,
    attached: BTreeSet<String>,
    boundary: Option<String>,
}

impl Iam {
    fn role(&self, name: &str) -> Result<&Role> {
        self.roles
            .get(&name.to_lowercase())
            .ok_or_else(|| no_such_role(name))
    }
}

impl Role {
    /// None while a new role is unknown outside IAM.
    fn in_effect(&self) -> Option<&Grants> {
        let now = timing::now();
        self.propagated
            .iter()
            .rev()
            .find(|(from, _)| *from <= now)
            .map(|(_, grants)| grants)
    }

    fn propagate(&mut self, call: &Call) {
        if self
            .propagated
            .last()
            .is_some_and(|(_, grants)| *grants == self.grants)
        {
            return;
        }
        let now = timing::now();
        let delay = call
            .cloud
            .duration(timing::Wait::IamPropagation)
            .max(call.injected.role_delay);
        self.propagated
            .push((now + delay.as_secs_f64(), self.grants.clone()));
        let superseded = self.propagated.iter().rposition(|(from, _)| *from <= now);
        self.propagated.drain(..superseded.unwrap_or(0));
    }
}

fn no_such_role(name: &str) -> Error {
    Error::new(
        "NoSuchEntity",
        format!("The role with name {name} cannot be found."),
    )
}

fn new_arn(call: &Call, kind: &str, name: &str) -> String {
    let path = call.optional("Path").unwrap_or("/");
    format!("arn:aws:iam::{}:{kind}{path}{name}", call.scope.account)
}

fn paged(
    call: &Call,
    member: &str,
    items: impl IntoIterator<Item = (impl AsRef<str>, Value)>,
) -> Result<Value> {
    let Page { items, next } = call.page(items, "Marker", "MaxItems", 100)?;
    Ok(serde_json::json!({member: items, "IsTruncated": next.is_some(), "Marker": next}))
}

pub fn permissions(call: &Call) -> Vec<Permission> {
    let iam = call.cloud.state::<Iam>(&call.scope).unwrap_or_default();
    let role = iam.role(call.text("RoleName")).ok();
    let resource = match (role, call.optional("RoleName"), call.optional("PolicyName")) {
        (Some(role), ..) => role.arn.clone(),
        (_, Some(name), _) => new_arn(call, "role", name),
        (_, _, Some(name)) => new_arn(call, "policy", name),
        _ => call
            .optional("PolicyArn")
            .or(call.optional("PolicySourceArn"))
            .unwrap_or("*")
            .to_owned(),
    };
    let mut own = call.on(&resource);
    if let Some(role) = role {
        own = own.tagged(&role.tags);
    }
    if let Some(boundary) = call
        .optional("PermissionsBoundary")
        .or(role.and_then(|role| role.grants.boundary.as_deref()))
    {
        own = own.when("iam:PermissionsBoundary", boundary);
    }
    if let Some(policy) = call.optional("PolicyArn") {
        own = own.when("iam:PolicyARN", policy);
    }
    let tagging = call
        .operation
        .strip_prefix("Create")
        .filter(|_| !call.input.list("Tags").is_empty());
    let tagging = tagging.map(|kind| Permission::new(format!("iam:Tag{kind}"), resource));
    std::iter::once(own).chain(tagging).collect()
}

pub fn handle(call: &Call) -> Result<Reply> {
    let output = match call.operation {
        "SimulatePrincipalPolicy" => simulate::principal_policy(call),
        operation if operation.contains("Role") => roles::handle(call),
        _ => managed::handle(call),
    };
    output.map(Reply::from)
}
