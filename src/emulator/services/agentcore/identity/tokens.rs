//! Workload access tokens, and the credentials that they are traded for.

use aws_lc_rs::hmac;
use itertools::Itertools;
use serde_json::{Value, json};

use super::{DIRECTORY, Provider, VAULT, workloads};
use crate::emulator::core::ids;
use crate::emulator::core::timing::now;
use crate::emulator::services::agentcore::SERVICE;
use crate::emulator::services::agentcore::resources::variant;
use crate::emulator::services::{cognito, iam};
use crate::emulator::workload::outbound_client;
use crate::emulator::{Call, Cloud, Error, Fields, Result, Scope};

const LIFETIME_SECONDS: f64 = 3600.0;

struct SigningKey(hmac::Key);

impl Default for SigningKey {
    fn default() -> Self {
        Self(hmac::Key::new(
            hmac::HMAC_SHA256,
            ids::random(ids::HEX, 64).as_bytes(),
        ))
    }
}

fn sealed(cloud: &Cloud, scope: &Scope, claims: &str) -> String {
    let tag = hmac::sign(
        &cloud.shared::<SigningKey>().0,
        scope.arn(SERVICE, claims).as_bytes(),
    );
    format!("{claims}:{}", hex::encode(tag))
}

pub fn issue(cloud: &Cloud, scope: &Scope, workload: &str) -> String {
    sealed(
        cloud,
        scope,
        &format!("{workload}:{}", now() + LIFETIME_SECONDS),
    )
}

/// The workload that the call's token was issued to.
fn holder(call: &Call) -> Result<&str> {
    let token = call.text("workloadIdentityToken");
    let genuine = token
        .split(':')
        .collect_tuple()
        .filter(|(workload, expiry, _)| {
            sealed(&call.cloud, &call.scope, &format!("{workload}:{expiry}")) == token
                && expiry.parse().is_ok_and(|expiry: f64| now() < expiry)
        });
    genuine.map(|(workload, _, _)| workload).ok_or_else(|| {
        Error::new(
            "UnauthorizedException",
            "The workload access token is invalid or has expired",
        )
    })
}

pub fn for_workload(call: &Call) -> Result<Value> {
    let name = call.text("workloadName");
    workloads::require_unlinked(
        workloads::find(call, &*call.state()?, name)?,
        "retrieve an access token",
    )?;
    Ok(json!({"workloadAccessToken": issue(&call.cloud, &call.scope, name)}))
}

/// The provider that the call names, and its secret, which AWS reads as the caller.
fn unlocked(call: &Call, kind: Provider) -> Result<(Value, String)> {
    for path in [DIRECTORY.to_owned(), workloads::path(holder(call)?)] {
        call.authorize(&call.action, &call.arn(SERVICE, path))?;
    }
    let provider = kind.find(
        &call.cloud,
        &*call.state()?,
        call.text("resourceCredentialProviderName"),
    )?;
    call.authorize("secretsmanager:GetSecretValue", kind.secret_arn(&provider))?;
    let secret = kind.secret(&call.cloud, &call.scope, &provider)?;
    Ok((provider, secret))
}

/// The same for a gateway, which acts as its role and its own workload identity.
pub fn unlocked_for_gateway(
    cloud: &Cloud,
    scope: &Scope,
    gateway: &Value,
    kind: Provider,
    provider_arn: &str,
) -> Result<(Value, String)> {
    let name = provider_arn
        .strip_prefix(&scope.arn(SERVICE, kind.path("")))
        .unwrap_or(provider_arn);
    let provider = kind.find(cloud, &*cloud.state(scope)?, name)?;
    let fetch = if kind == Provider::Oauth2 {
        "GetResourceOauth2Token"
    } else {
        "GetResourceApiKey"
    };
    let paths = [
        DIRECTORY.to_owned(),
        workloads::path(gateway.text("gatewayId")),
        VAULT.to_owned(),
        kind.path(name),
    ];
    let own = paths[..2]
        .iter()
        .map(|path| ("GetWorkloadAccessToken", path))
        .chain(paths.iter().map(|path| (fetch, path)));
    let secret = (
        "secretsmanager:GetSecretValue".to_owned(),
        kind.secret_arn(&provider).to_owned(),
    );
    let role = gateway.text("roleArn");
    for (action, resource) in own
        .map(|(action, path)| (format!("{SERVICE}:{action}"), scope.arn(SERVICE, path)))
        .chain([secret])
    {
        if !iam::role_allows(cloud, role, &action, &resource) {
            return Err(Error::new(
                "AccessDeniedException",
                format!("{role} is not authorized to perform: {action} on resource: {resource}"),
            ));
        }
    }
    let secret = kind.secret(cloud, scope, &provider)?;
    Ok((provider, secret))
}

pub fn api_key(call: &Call) -> Result<Value> {
    Ok(json!({"apiKey": unlocked(call, Provider::ApiKey)?.1}))
}

pub async fn oauth2(call: &Call) -> Result<Value> {
    if call.text("oauth2Flow") != "M2M" {
        return Err(Error::unsupported("OAuth2 flows other than M2M"));
    }
    let (provider, secret) = unlocked(call, Provider::Oauth2)?;
    Ok(
        json!({"accessToken": machine_token(&call.cloud, &provider, &secret, &call.input.texts("scopes")).await?}),
    )
}

/// The client credentials grant.
pub async fn machine_token(
    cloud: &Cloud,
    provider: &Value,
    secret: &str,
    scopes: &[&str],
) -> Result<String> {
    let client = variant(&provider["oauth2ProviderConfigOutput"]).1;
    let discovery_url = client["oauthDiscovery"].text("discoveryUrl");
    let token = match cognito::discovery_answers(cloud, discovery_url) {
        Some(_) => cognito::machine_token(
            cloud,
            discovery_url,
            client.text("clientId"),
            secret,
            scopes,
        )
        .map_err(anyhow::Error::from),
        None => remote_token(client, secret, scopes).await,
    };
    token.map_err(|error| {
        Error::validation(format!(
            "Error parsing ClientCredentials response: {error:#}"
        ))
    })
}

async fn remote_token(client: &Value, secret: &str, scopes: &[&str]) -> anyhow::Result<String> {
    let (http, discovery, id) = (
        outbound_client()?,
        &client["oauthDiscovery"],
        client.text("clientId"),
    );
    let endpoint = match discovery["discoveryUrl"].as_str() {
        Some(url) => http
            .get(url)
            .send()
            .await?
            .error_for_status()?
            .json::<Value>()
            .await?
            .text("token_endpoint")
            .to_owned(),
        None => discovery["authorizationServerMetadata"]
            .text("tokenEndpoint")
            .to_owned(),
    };
    let scope = scopes.join(" ");
    let mut form = vec![("grant_type", "client_credentials")];
    form.extend((!scope.is_empty()).then_some(("scope", scope.as_str())));
    let mut request = http.post(endpoint);
    if client["clientAuthenticationMethod"] == "CLIENT_SECRET_POST" {
        form.extend([("client_id", id), ("client_secret", secret)]);
    } else {
        request = request.basic_auth(id, Some(secret));
    }
    let reply: Value = request
        .form(&form)
        .send()
        .await?
        .error_for_status()?
        .json()
        .await?;
    anyhow::ensure!(reply.has("access_token"), "the reply has no access_token");
    Ok(reply.text("access_token").to_owned())
}
