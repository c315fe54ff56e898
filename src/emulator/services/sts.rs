//! STS.

use serde_json::{Value, json};

use super::iam::{self, Purpose, Session};
use crate::emulator::core::timing;
use crate::emulator::{Call, Caller, Error, Permission, Reply, Result};

const ADMINISTRATOR_ID: &str = "AIDAEMULATORADMIN0000";
/// Also the longest that one role may assume another for.
const DEFAULT_SECONDS: u64 = 3600;

pub fn permissions(call: &Call) -> Vec<Permission> {
    call.optional("RoleArn")
        .map(|role| call.on(role))
        .into_iter()
        .collect()
}

pub fn handle(call: &Call) -> Result<Reply> {
    let (arn, user_id) = match &call.caller {
        Caller::Role(session) => (session.arn(), session.user_id()),
        _ => (
            iam::administrator_arn(&call.scope.account),
            ADMINISTRATOR_ID.to_owned(),
        ),
    };
    match call.operation {
        "GetCallerIdentity" => {
            Ok(json!({"Account": call.scope.account, "Arn": arn, "UserId": user_id}).into())
        }
        "AssumeRole" => assume_role(call, &arn).map(Reply::from),
        _ => Err(call.unsupported()),
    }
}

fn assume_role(call: &Call, caller_arn: &str) -> Result<Value> {
    let (account, role_arn) = (&call.scope.account, call.text("RoleArn"));
    let (principal, longest) = match &call.caller {
        Caller::Role(session) => (session.role_arn.as_str(), Some(DEFAULT_SECONDS)),
        _ => (caller_arn, iam::longest_session(&call.cloud, role_arn)),
    };
    let mut request = call
        .on(role_arn)
        .when("aws:PrincipalArn", principal)
        .when("aws:PrincipalAccount", account);
    if let Some(id) = call.optional("ExternalId") {
        request = request.when("sts:ExternalId", id);
    }
    let root = format!("arn:aws:iam::{account}:root");
    if !iam::trusts(
        &call.cloud,
        &request,
        ("AWS", &[account, &root, principal, caller_arn]),
    ) {
        let message = format!(
            "User: {caller_arn} is not authorized to perform: sts:AssumeRole on resource: {role_arn}"
        );
        return Err(Error::new("AccessDenied", message).status(403));
    }
    let seconds = call.input["DurationSeconds"]
        .as_u64()
        .unwrap_or(DEFAULT_SECONDS);
    if Some(seconds) > longest {
        return Err(Error::new(
            "ValidationError",
            "The requested DurationSeconds exceeds the MaxSessionDuration set for this role.",
        ));
    }
    if !call.input["PolicyArns"].is_null() {
        return Err(Error::unsupported("managed session policies"));
    }
    let session = Session {
        expires: Some(timing::now().floor() + seconds as f64),
        policy: call
            .optional("Policy")
            .map(|text| iam::parse_policy(text, Purpose::Identity))
            .transpose()?,
        ..Session::start(&call.cloud, role_arn, call.text("RoleSessionName"))?
    };
    let credentials = session.credentials()?;
    Ok(json!({
        "Credentials": {
            "AccessKeyId": credentials.access_key_id,
            "SecretAccessKey": credentials.secret_access_key,
            "SessionToken": credentials.session_token,
            "Expiration": session.expires,
        },
        "AssumedRoleUser": {"AssumedRoleId": session.user_id(), "Arn": session.arn()},
    }))
}
