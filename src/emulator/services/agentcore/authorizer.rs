//! The JWT authorizer that runtimes and gateways share.

use http::HeaderMap;
use serde_json::Value;

use crate::emulator::core::timing::now;
use crate::emulator::services::cognito;
use crate::emulator::{Cloud, Error, Fields, Result};

/// AgentCore refuses a token this close to its expiry.
const LAST_SECONDS: f64 = 60.0;

pub enum Refusal {
    /// No token, or one that is not the issuer's or no longer good.
    Token(String),
    /// A good token that the configuration does not admit.
    Claim(String),
}

pub fn of(resource: &Value) -> Option<&Value> {
    resource["authorizerConfiguration"].get("customJWTAuthorizer")
}

/// A discovery URL outside the emulator is taken on trust, and no token will pass it.
pub fn check_configuration(cloud: &Cloud, resource: &Value) -> Result<()> {
    let Some(authorizer) = of(resource) else {
        return Ok(());
    };
    if ![
        "allowedAudience",
        "allowedClients",
        "allowedScopes",
        "customClaims",
    ]
    .iter()
    .any(|filter| authorizer.has(filter))
    {
        return Err(Error::validation(
            "At least one of allowedAudience, allowedClients, allowedScopes or customClaims must be present",
        ));
    }
    check_discovery(cloud, authorizer.text("discoveryUrl"))
}

pub fn check_discovery(cloud: &Cloud, url: &str) -> Result<()> {
    match cognito::discovery_answers(cloud, url) {
        Some(false) => Err(Error::validation(format!(
            "Failed to fetch discovery document from: {url}"
        ))),
        _ => Ok(()),
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers
        .get(http::header::AUTHORIZATION)?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

pub fn admit(cloud: &Cloud, authorizer: &Value, headers: &HeaderMap) -> Result<(), Refusal> {
    let token = bearer(headers).ok_or_else(|| Refusal::Token("Missing Bearer token".into()))?;
    let claims =
        cognito::verify(cloud, authorizer.text("discoveryUrl"), token).map_err(|rejection| {
            Refusal::Token(match rejection {
                cognito::Rejection::Issuer => mismatch("iss"),
                other => format!("Invalid Bearer token: {other}"),
            })
        })?;
    if claims["exp"].as_f64() < Some(now() + LAST_SECONDS) {
        return Err(Refusal::Token(
            "Ineffectual token, will expire within the next minute".into(),
        ));
    }
    let filters = [
        ("allowedClients", "client_id", values(&claims["client_id"])),
        ("allowedAudience", "aud", values(&claims["aud"])),
        (
            "allowedScopes",
            "scope",
            claims.text("scope").split(' ').collect(),
        ),
    ];
    for (filter, claim, held) in filters {
        if authorizer.has(filter)
            && !authorizer
                .texts(filter)
                .iter()
                .any(|allowed| held.contains(allowed))
        {
            return Err(Refusal::Claim(mismatch(claim)));
        }
    }
    for rule in authorizer.list("customClaims") {
        let name = rule.text("inboundTokenClaimName");
        let wanted = values(
            super::resources::variant(&rule["authorizingClaimMatchValue"]["claimMatchValue"]).1,
        );
        if !values(&claims[name])
            .iter()
            .any(|held| wanted.contains(held))
        {
            return Err(Refusal::Claim(mismatch(name)));
        }
    }
    Ok(())
}

fn mismatch(claim: &str) -> String {
    format!("Claim '{claim}' value mismatch with configuration.")
}

/// A claim that is one string or a list of them.
fn values(claim: &Value) -> Vec<&str> {
    claim
        .as_array()
        .map_or(std::slice::from_ref(claim), Vec::as_slice)
        .iter()
        .filter_map(Value::as_str)
        .collect()
}
