//! Who may do what: sessions, and the checks that every service makes.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::policy::{Decision, Principal, evaluate};
use super::{Grants, Iam, Role};
use crate::emulator::core::ids::{self, Arn};
use crate::emulator::core::model::SERVICES;
use crate::emulator::core::tags;
use crate::emulator::{Call, Caller, Cloud, Error, Permission, Result};

const ISSUED_KEY_PREFIX: &str = "ASIAEMU";
/// Where an input holds the tags that it sets.
const REQUEST_TAGS: [&str; 5] = [
    "/Tags",
    "/tags",
    "/UserPoolTags",
    "/TagSpecifications/0/Tags",
    "/CreateBucketConfiguration/Tags",
];

/// The session token is this, encoded: credentials need no storage and survive a restart.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Session {
    pub account: String,
    pub role_arn: String,
    pub role_id: String,
    pub name: String,
    pub expires: Option<f64>,
    /// Narrows what the role allows.
    pub policy: Option<Value>,
}

pub struct Credentials {
    pub access_key_id: String,
    pub secret_access_key: String,
    pub session_token: String,
}

pub fn is_issued_key(access_key_id: &str) -> bool {
    access_key_id.starts_with(ISSUED_KEY_PREFIX)
}

impl Session {
    pub fn start(cloud: &Cloud, role_arn: &str, name: &str) -> Result<Self> {
        let role_id = with_role(cloud, role_arn, |_, role| Some(role.id.clone()));
        let (role_id, arn) = role_id
            .zip(Arn::parse(role_arn))
            .ok_or_else(|| super::no_such_role(role_arn))?;
        Ok(Self {
            account: arn.scope.account,
            role_arn: role_arn.to_owned(),
            role_id,
            name: name.to_owned(),
            expires: None,
            policy: None,
        })
    }

    /// A role that was deleted and made again does not honour the old one's sessions.
    pub fn resume(cloud: &Cloud, token: &str) -> Option<Self> {
        let session: Self = serde_json::from_slice(&BASE64_STANDARD.decode(token).ok()?).ok()?;
        with_role(cloud, &session.role_arn, |_, role| {
            (role.id == session.role_id).then_some(())
        })?;
        Some(session)
    }

    pub fn arn(&self) -> String {
        format!(
            "arn:aws:sts::{}:assumed-role/{}/{}",
            self.account,
            role_name(&self.role_arn),
            self.name
        )
    }

    pub fn user_id(&self) -> String {
        format!("{}:{}", self.role_id, self.name)
    }

    pub fn credentials(&self) -> Result<Credentials> {
        Ok(Credentials {
            access_key_id: format!("{ISSUED_KEY_PREFIX}{}", ids::random(ids::UPPER, 13)),
            secret_access_key: ids::random(ids::ALPHANUMERIC, 40),
            session_token: BASE64_STANDARD.encode(serde_json::to_vec(self)?),
        })
    }
}

/// Credentials for a workload, good until the role is deleted.
pub fn issue_credentials(cloud: &Cloud, role_arn: &str, session_name: &str) -> Result<Credentials> {
    Session::start(cloud, role_arn, session_name)?.credentials()
}

pub fn authorize(call: &Call, permission: &Permission) -> Result<()> {
    call.checked.lock().push(permission.clone());
    let Caller::Role(session) = &call.caller else {
        return Ok(());
    };
    let is_global = call.service == "iam";
    let mut request = permission.clone().when(
        "aws:RequestedRegion",
        if is_global {
            "us-east-1"
        } else {
            &call.scope.region
        },
    );
    for given in REQUEST_TAGS
        .iter()
        .filter_map(|path| call.input.pointer(path))
    {
        for (key, value) in tags::pairs(given) {
            request = request
                .when(format!("aws:RequestTag/{key}"), value)
                .when("aws:TagKeys", key);
        }
    }
    let Some(reason) = refusal(
        &call.cloud,
        &session.role_arn,
        session.policy.as_ref(),
        request,
    ) else {
        return Ok(());
    };
    let Permission {
        action, resource, ..
    } = permission;
    let message = format!(
        "User: {} is not authorized to perform: {action} on resource: {resource} {reason}",
        session.arn()
    );
    let service = SERVICES.iter().find(|service| service.name == call.service);
    Err(service.map_or_else(
        || Error::internal(&message),
        |service| service.denied(message.clone()),
    ))
}

/// Whether the role's policies, as far as they have propagated, allow this.
pub fn role_allows(cloud: &Cloud, role_arn: &str, action: &str, resource: &str) -> bool {
    let mut request = Permission::new(action, resource);
    if let Some(arn) = Arn::parse(resource) {
        request = request.when("aws:RequestedRegion", arn.scope.region);
    }
    refusal(cloud, role_arn, None, request).is_none()
}

/// Why the role may not do this, as the end of AWS's sentence.
fn refusal(
    cloud: &Cloud,
    role_arn: &str,
    session_policy: Option<&Value>,
    request: Permission,
) -> Option<String> {
    let request = with_principal(request, role_arn);
    let decisions = with_role(cloud, role_arn, |iam, role| {
        Some(iam.decide(role.in_effect()?, &request))
    });
    let (identity, boundary) = decisions.unwrap_or((Decision::ImplicitDeny, None));
    let session = session_policy.map(|policy| evaluate(policy, &request, None));
    let layers = [
        ("identity-based policy", Some(identity)),
        ("permissions boundary", boundary),
        ("session policy", session),
    ];
    layers
        .into_iter()
        .find_map(|(layer, decision)| match decision? {
            Decision::Allow => None,
            Decision::ImplicitDeny => Some(format!(
                "because no {layer} allows the {} action",
                request.action
            )),
            Decision::ExplicitDeny => Some(format!("with an explicit deny in its {layer}")),
        })
}

/// Adds the condition keys that every request has.
pub(super) fn with_principal(request: Permission, principal_arn: &str) -> Permission {
    let account_of = |arn| {
        Arn::parse(arn)
            .map(|arn| arn.scope.account)
            .filter(|account| !account.is_empty())
    };
    let account = account_of(principal_arn).unwrap_or_default();
    let owner = account_of(&request.resource).unwrap_or_else(|| account.clone());
    request
        .when("aws:PrincipalArn", principal_arn)
        .when("aws:PrincipalAccount", account)
        .when("aws:ResourceAccount", owner)
        .when("aws:SecureTransport", "true")
}

/// Whether the role exists, has propagated, and trusts `service` (`lambda.amazonaws.com`) when
/// it acts for the resource `source_arn`.
pub fn service_can_assume(cloud: &Cloud, role_arn: &str, service: &str, source_arn: &str) -> bool {
    let request = on_behalf_of(source_arn, "sts:AssumeRole", role_arn);
    trusts(cloud, &request, ("Service", &[service]))
}

/// Whether the role that is the request's resource lets the principal assume it.
pub fn trusts(cloud: &Cloud, request: &Permission, principal: Principal) -> bool {
    let decision = with_role(cloud, &request.resource, |_, role| {
        Some(evaluate(&role.in_effect()?.trust, request, Some(principal)))
    });
    decision == Some(Decision::Allow)
}

/// Whether a resource policy, such as a function's, lets `service` do this for `source_arn`.
pub fn policy_allows_service(
    policy: &Value,
    service: &str,
    action: &str,
    resource: &str,
    source_arn: &str,
) -> bool {
    evaluate(
        policy,
        &on_behalf_of(source_arn, action, resource),
        Some(("Service", &[service])),
    ) == Decision::Allow
}

fn on_behalf_of(source_arn: &str, action: &str, resource: &str) -> Permission {
    let account = Arn::parse(source_arn)
        .map(|arn| arn.scope.account)
        .unwrap_or_default();
    Permission::new(action, resource)
        .when("aws:SourceArn", source_arn)
        .when("aws:SourceAccount", account)
}

pub fn longest_session(cloud: &Cloud, role_arn: &str) -> Option<u64> {
    with_role(cloud, role_arn, |_, role| Some(role.max_session_duration))
}

pub(super) fn with_role<T>(
    cloud: &Cloud,
    role_arn: &str,
    read: impl FnOnce(&Iam, &Role) -> Option<T>,
) -> Option<T> {
    let iam = cloud.state::<Iam>(&Arn::parse(role_arn)?.scope).ok()?;
    let role = iam
        .role(role_name(role_arn))
        .ok()
        .filter(|role| role.arn == role_arn)?;
    read(&iam, role)
}

fn role_name(role_arn: &str) -> &str {
    role_arn.rsplit('/').next().unwrap_or_default()
}

impl Iam {
    /// What the role's own policies say, and what its boundary says if it has one.
    pub(super) fn decide(
        &self,
        grants: &Grants,
        request: &Permission,
    ) -> (Decision, Option<Decision>) {
        let managed = |arn: &String| {
            self.policy(arn).map_or(Decision::ImplicitDeny, |policy| {
                evaluate(&policy.document, request, None)
            })
        };
        let inline = grants
            .inline
            .values()
            .map(|policy| evaluate(policy, request, None));
        let identity = inline.chain(grants.attached.iter().map(managed)).max();
        (
            identity.unwrap_or(Decision::ImplicitDeny),
            grants.boundary.as_ref().map(managed),
        )
    }
}
