//! Access tokens for users and for machine clients.

use anyhow::{Context, Result};
use aws_sdk_cognitoidentityprovider::types::AuthFlowType;
use jsonwebtoken::jwk::JwkSet;
use serde::Deserialize;

use crate::aws::Aws;
use crate::aws::client_secret;
use crate::aws::context::REQUEST_TIMEOUT;
use crate::aws::fault::{Tolerant, present};
use crate::aws::http::fetch;
use crate::aws::retry::{Backoff, send};
use crate::hint::problem;

pub async fn user_token(cx: &Aws, client_id: &str, email: &str, password: &str) -> Result<String> {
    let request = cx
        .cognito()
        .initiate_auth()
        .client_id(client_id)
        .auth_flow(AuthFlowType::UserPasswordAuth);
    let request = request
        .auth_parameters("USERNAME", email)
        .auth_parameters("PASSWORD", password);
    let set_password =
        format!("`corelift users add {email}` gives that user the password in CORELIFT_PASSWORD");
    let wrong = [
        ("NotAuthorized", "incorrect username or password"),
        ("UserNotFound", ""),
    ];
    let Some(reply) = send!(request).await.unless(&wrong)? else {
        return Err(problem(
            format!("could not sign in as {email}: incorrect username or password"),
            set_password,
        ));
    };
    if let Some(challenge) = reply.challenge_name {
        let what = format!("could not sign in as {email}: Cognito asks for {challenge}");
        return Err(problem(
            what,
            format!("sign in through the app first; or {set_password}"),
        ));
    }
    present(
        reply
            .authentication_result
            .and_then(|tokens| tokens.access_token),
        "access token",
    )
}

/// A token with all of the client's scopes.
pub async fn machine_token(
    cx: &Aws,
    pool_id: &str,
    client_id: &str,
    login_url: &str,
) -> Result<String> {
    if let Some(secret) = client_secret::original(cx, pool_id, client_id).await? {
        return client_token(cx, client_id, &secret, login_url).await;
    }
    // Only the team knows a rotated secret, so a second one serves for this request.
    let added = client_secret::add(cx, pool_id, client_id).await?;
    let token = client_token(cx, client_id, &added.value, login_url).await;
    client_secret::delete(cx, pool_id, client_id, &added.id).await?;
    token
}

async fn client_token(cx: &Aws, client_id: &str, secret: &str, login_url: &str) -> Result<String> {
    #[derive(Deserialize)]
    struct Tokens {
        access_token: String,
    }

    let client = cx.http()?;
    let request = || {
        let request = client
            .post(format!("{login_url}/oauth2/token"))
            .timeout(REQUEST_TIMEOUT);
        let request = request.basic_auth(client_id, Some(secret));
        fetch(
            "Cognito's token endpoint",
            request.form(&[("grant_type", "client_credentials")]),
        )
    };
    let reply = Backoff::new(&[]).run(request).await?;
    let tokens: Tokens =
        serde_json::from_str(&reply).context("Cognito's token endpoint gave no token")?;
    Ok(tokens.access_token)
}

/// The public keys of a user pool.
pub async fn signing_keys(cx: &Aws, issuer: &str) -> Result<JwkSet> {
    let (client, url) = (cx.http()?, format!("{issuer}/.well-known/jwks.json"));
    let request = || fetch("Cognito's keys", client.get(&url).timeout(REQUEST_TIMEOUT));
    let reply = Backoff::brief(&[]).run(request).await?;
    serde_json::from_str(&reply).context("Cognito's keys are not a key set")
}
