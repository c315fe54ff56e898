//! Signing in and out through the API.

use aws_lc_rs::hmac;
use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::clients::{self, ADMIN_SCOPE};
use super::pools::Pool;
use super::sessions::{self, Authority, Tokens};
use super::users::{self, User};
use super::{invalid, not_authorized};
use crate::emulator::{Call, Error, Fields, Result};

pub fn with_authority(call: &Call, act: impl FnOnce(&Authority) -> Result<Value>) -> Result<Value> {
    let id = call.text("ClientId");
    let pool = match call.optional("UserPoolId") {
        Some(_) => Pool::of(call)?,
        None => Pool::find(&call.cloud, |pool| pool.clients.contains_key(id))?
            .ok_or_else(|| clients::missing(id))?,
    };
    act(&Authority {
        cloud: &call.cloud,
        origin: &call.origin,
        pool: &pool,
        client: pool.client(id)?,
    })
}

fn required<'a>(parameters: &'a Value, name: &str) -> Result<&'a str> {
    parameters[name]
        .as_str()
        .ok_or_else(|| invalid(format!("Missing required parameter {name}")))
}

pub fn check_secret_hash(authority: &Authority, parameters: &Value, username: &str) -> Result<()> {
    let (id, secrets) = (authority.client.id(), authority.client.secrets());
    if secrets.is_empty() {
        return Ok(());
    }
    let hash = |secret: &&str| {
        let key = hmac::Key::new(hmac::HMAC_SHA256, secret.as_bytes());
        BASE64_STANDARD.encode(hmac::sign(&key, format!("{username}{id}").as_bytes()))
    };
    match parameters["SECRET_HASH"].as_str() {
        None => Err(not_authorized(format!(
            "Client {id} is configured with secret but SECRET_HASH was not received"
        ))),
        Some(given) if secrets.iter().all(|secret| hash(secret) != given) => Err(not_authorized(
            format!("Unable to verify secret hash for client {id}"),
        )),
        Some(_) => Ok(()),
    }
}

fn check_secret(call: &Call, authority: &Authority) -> Result<()> {
    if !authority.client.accepts(call.text("ClientSecret")) {
        return Err(not_authorized(format!(
            "Unable to verify secret for client {}",
            authority.client.id()
        )));
    }
    Ok(())
}

fn result(tokens: Tokens) -> Value {
    json!({"ChallengeParameters": {}, "AuthenticationResult": {
        "AccessToken": tokens.access,
        "IdToken": tokens.id,
        "RefreshToken": tokens.refresh,
        "ExpiresIn": tokens.expires_in,
        "TokenType": "Bearer",
    }})
}

/// The access token has this one scope, whatever the client allows.
fn signed_in(authority: &Authority, user: &User) -> Result<Value> {
    authority
        .start_session(user, ADMIN_SCOPE, &Value::Null)
        .map(result)
}

pub fn initiate(call: &Call) -> Result<Value> {
    let parameters = &call.input["AuthParameters"];
    let flow = match (call.text("AuthFlow"), call.input.has("UserPoolId")) {
        ("REFRESH_TOKEN", _) => "REFRESH_TOKEN_AUTH",
        ("ADMIN_NO_SRP_AUTH", true) => "ADMIN_USER_PASSWORD_AUTH",
        ("ADMIN_USER_PASSWORD_AUTH" | "ADMIN_NO_SRP_AUTH", false)
        | ("USER_PASSWORD_AUTH", true) => {
            return Err(invalid("Initiate Auth method not supported."));
        }
        (flow, _) => flow,
    };
    with_authority(call, |authority| match flow {
        _ if !authority.client.allows_sign_in(flow) => {
            Err(invalid(format!("{flow} flow not enabled for this client")))
        }
        "REFRESH_TOKEN_AUTH" => {
            let (user, tokens) = authority.refresh(required(parameters, "REFRESH_TOKEN")?)?;
            check_secret_hash(authority, parameters, &user.username).map(|()| result(tokens))
        }
        "USER_PASSWORD_AUTH" | "ADMIN_USER_PASSWORD_AUTH" => {
            let name = required(parameters, "USERNAME")?;
            check_secret_hash(authority, parameters, name)?;
            let user = authority.check_password(name, required(parameters, "PASSWORD")?)?;
            if user.temporary_until.is_none() {
                return signed_in(authority, &user);
            }
            Ok(json!({
                "ChallengeName": "NEW_PASSWORD_REQUIRED",
                "Session": authority.challenge(&user),
                "ChallengeParameters": {
                    "USER_ID_FOR_SRP": user.username,
                    "requiredAttributes": "[]",
                    "userAttributes": json!(user.attributes).to_string(),
                },
            }))
        }
        _ => Err(Error::unsupported(format_args!("the {flow} flow"))),
    })
}

pub fn respond(call: &Call) -> Result<Value> {
    if call.text("ChallengeName") != "NEW_PASSWORD_REQUIRED" {
        return Err(Error::unsupported(format_args!(
            "the {} challenge",
            call.text("ChallengeName")
        )));
    }
    let responses = &call.input["ChallengeResponses"];
    with_authority(call, |authority| {
        check_secret_hash(authority, responses, required(responses, "USERNAME")?)?;
        let user = authority
            .answer_challenge(call.text("Session"), required(responses, "NEW_PASSWORD")?)?;
        signed_in(authority, &user)
    })
}

pub fn refresh(call: &Call) -> Result<Value> {
    with_authority(call, |authority| {
        check_secret(call, authority)?;
        Ok(result(authority.refresh(call.text("RefreshToken"))?.1))
    })
}

pub fn revoke(call: &Call) -> Result<Value> {
    with_authority(call, |authority| {
        check_secret(call, authority)?;
        authority.revoke(call.text("Token")).map(|()| json!({}))
    })
}

pub fn get_user(call: &Call) -> Result<Value> {
    Ok(
        sessions::holder(&call.cloud, call.text("AccessToken"), ADMIN_SCOPE)?
            .1
            .description(),
    )
}

pub fn sign_out(call: &Call) -> Result<Value> {
    let (pool, user) = match call.optional("AccessToken") {
        Some(token) => sessions::holder(&call.cloud, token, ADMIN_SCOPE)?,
        None => {
            let pool = Pool::of(call)?;
            let user = User::find(&call.cloud, &pool, call.text("Username"))?
                .ok_or_else(users::missing)?;
            (pool, user)
        }
    };
    sessions::revoke_all(&call.cloud, &pool, &user).map(|()| json!({}))
}
