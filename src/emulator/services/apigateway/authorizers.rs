//! Cognito authorizers: their settings, and the check that they make.

use http::HeaderMap;
use serde_json::{Value, json};

use super::apis::Api;
use super::gateway_responses::Failure;
use super::{bad_request, conflict, missing, page, patch};
use crate::emulator::core::ids::{self, Arn};
use crate::emulator::services::cognito::{self, Rejection};
use crate::emulator::{Call, Cloud, Error, Fields, Result};

const HEADER_SOURCE: &str = "method.request.header.";

fn pool_id(arn: &str) -> Option<&str> {
    Arn::parse(arn)
        .filter(|arn| arn.service == "cognito-idp")?
        .resource
        .strip_prefix("userpool/")
}

fn save(api: &mut Api, authorizer: Value) -> Result<Value> {
    if authorizer["type"] != "COGNITO_USER_POOLS" {
        return Err(Error::unsupported(
            "authorizers other than COGNITO_USER_POOLS",
        ));
    }
    let pools = authorizer.texts("providerARNs");
    if pools.is_empty() || !pools.iter().all(|arn| pool_id(arn).is_some()) {
        return Err(bad_request(
            "ProviderARNs need to be valid Cognito Userpools",
        ));
    }
    if !authorizer.text("identitySource").starts_with(HEADER_SOURCE) {
        return Err(bad_request(
            "Invalid token source expression. The source must be a method request header",
        ));
    }
    if api
        .draft
        .authorizers
        .values()
        .any(|other| other["name"] == authorizer["name"] && other["id"] != authorizer["id"])
    {
        return Err(bad_request(format!(
            "Authorizer name must be unique. Authorizer {} already exists in this RestApi.",
            authorizer.text("name")
        )));
    }
    api.draft
        .authorizers
        .insert(authorizer.text("id").to_owned(), authorizer.clone());
    Ok(authorizer)
}

fn named(call: &Call, api: &mut Api) -> Result<Value> {
    api.draft
        .authorizers
        .remove(call.text("authorizerId"))
        .ok_or_else(|| missing("Authorizer"))
}

pub fn create(call: &Call) -> Result<Value> {
    let identity = json!({"id": ids::random(ids::LOWER, 6), "authType": "cognito_user_pools"});
    Api::change(call, |api| save(api, identity.merged(call.input.clone())))
}

pub fn get(call: &Call) -> Result<Value> {
    named(call, &mut Api::of(call)?)
}

pub fn update(call: &Call) -> Result<Value> {
    Api::change(call, |api| {
        let mut authorizer = named(call, api)?;
        patch::apply(
            call,
            &mut authorizer,
            &[
                "name",
                "providerARNs",
                "identitySource",
                "authorizerResultTtlInSeconds",
            ],
        )?;
        save(api, authorizer)
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    Api::change(call, |api| {
        let authorizer = named(call, api)?;
        if api
            .draft
            .methods()
            .any(|method| method["authorizerId"] == authorizer["id"])
        {
            return Err(conflict(format!(
                "Cannot delete authorizer '{}', is referenced in a method",
                authorizer.text("name")
            )));
        }
        Ok(json!({}))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    page(call, Api::of(call)?.draft.authorizers)
}

/// The token's claims. With `scopes` it must be an access token that has one of them, and
/// without, an ID token.
pub fn admit(
    cloud: &Cloud,
    authorizer: &Value,
    scopes: &[&str],
    headers: &HeaderMap,
) -> Result<Value, Failure> {
    let header = headers.get(
        authorizer
            .text("identitySource")
            .trim_start_matches(HEADER_SOURCE),
    );
    let token = header
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    let token = token.strip_prefix("Bearer ").unwrap_or(token);
    let pools = authorizer
        .texts("providerARNs")
        .into_iter()
        .filter_map(pool_id);
    let mut verdicts = pools.map(|pool| cognito::verify_for_pool(cloud, pool, token));
    let is_enough = |claims: &Value| match scopes {
        [] => claims["token_use"] == "id",
        _ => {
            claims["token_use"] == "access"
                && claims
                    .text("scope")
                    .split(' ')
                    .any(|scope| scopes.contains(&scope))
        }
    };
    match verdicts.find(|verdict| *verdict != Err(Rejection::Issuer)) {
        Some(Ok(claims)) if is_enough(&claims) => Ok(claims),
        Some(Err(Rejection::Expired)) => Err(Failure::EXPIRED_TOKEN),
        _ => Err(Failure::UNAUTHORIZED),
    }
}
