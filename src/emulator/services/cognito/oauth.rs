//! The OAuth and OpenID Connect endpoints that programs call.

use std::sync::Arc;

use axum::extract::{FromRequestParts, Path, Request, State};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};
use axum::{Form, Json};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::clients::Client;
use super::pools::Pool;
use super::sessions::{self, Authority, Tickets, Tokens};
use super::tokens;
use super::users::User;
use crate::emulator::core::timing::Wait;
use crate::emulator::{Cloud, Error, Fields, Result};

/// A request to a pool's domain.
pub struct Visit {
    pub cloud: Arc<Cloud>,
    pub origin: String,
    pub pool: Pool,
    /// Where the domain's pages stand under the origin.
    pub path: String,
    pub headers: HeaderMap,
}

impl FromRequestParts<Arc<Cloud>> for Visit {
    type Rejection = Error;

    async fn from_request_parts(
        parts: &mut http::request::Parts,
        cloud: &Arc<Cloud>,
    ) -> Result<Self> {
        let path = Path::<(String, String)>::from_request_parts(parts, cloud).await;
        let Path((region, prefix)) = path.map_err(|error| Error::validation(error.body_text()))?;
        Ok(Self {
            cloud: cloud.clone(),
            origin: cloud.origin(&parts.headers),
            pool: Pool::serving(cloud, &region, &prefix)?,
            path: domain_path(&region, &prefix),
            headers: parts.headers.clone(),
        })
    }
}

fn domain_path(region: &str, prefix: &str) -> String {
    format!("/_login/{region}/{prefix}")
}

impl Visit {
    pub fn authority(&self, client_id: &str) -> Result<Authority<'_>> {
        Ok(Authority {
            cloud: &self.cloud,
            origin: &self.origin,
            pool: &self.pool,
            client: self.pool.client(client_id)?,
        })
    }

    fn credentials(&self, scheme: &str) -> Option<&str> {
        self.headers
            .get(header::AUTHORIZATION)?
            .to_str()
            .ok()?
            .strip_prefix(scheme)
    }

    /// The client that the Basic header or the form names, if its secret is right.
    fn authenticated(&self, form: &Value) -> Result<Authority<'_>> {
        let basic = self
            .credentials("Basic ")
            .and_then(|text| String::from_utf8(BASE64_STANDARD.decode(text).ok()?).ok());
        let basic = basic.as_deref().and_then(|pair| pair.split_once(':'));
        let (id, secret) = basic.unwrap_or((form.text("client_id"), form.text("client_secret")));
        let authority = self
            .authority(id)
            .ok()
            .filter(|authority| authority.client.accepts(secret));
        authority.ok_or_else(|| refusal("invalid_client"))
    }
}

const OAUTH_ERROR: &str = "OAuthError";

fn refusal(error: &str) -> Error {
    Error::new(OAUTH_ERROR, error)
}

fn reply(outcome: Result<Value>) -> Response {
    match outcome {
        Ok(body) => ([(header::CACHE_CONTROL, "no-store")], Json(body)).into_response(),
        Err(error) if error.code == OAUTH_ERROR => (
            StatusCode::BAD_REQUEST,
            Json(json!({"error": error.message})),
        )
            .into_response(),
        Err(error) => error.into_response(),
    }
}

pub async fn allow_any_origin(request: Request, next: Next) -> Response {
    let mut response = match *request.method() {
        Method::OPTIONS => StatusCode::NO_CONTENT.into_response(),
        _ => next.run(request).await,
    };
    let headers = response.headers_mut();
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_ORIGIN,
        HeaderValue::from_static("*"),
    );
    headers.insert(
        header::ACCESS_CONTROL_ALLOW_HEADERS,
        HeaderValue::from_static("authorization, content-type"),
    );
    response
}

/// A new pool's documents are not there at once.
fn published(cloud: &Cloud, id: &str) -> Result<Pool> {
    let created = |pool: &Pool| pool.settings["CreationDate"].as_f64().unwrap_or_default();
    let pool = Pool::find(cloud, |pool| {
        pool.id() == id && cloud.has_passed(Wait::CognitoDiscovery, created(pool))
    })?;
    pool.ok_or_else(|| Error::not_found(format!("User pool {id} does not exist.")).status(404))
}

/// `None` for a URL that is not Cognito's.
pub fn discovery_answers(cloud: &Cloud, discovery_url: &str) -> Option<bool> {
    let remote_pool = cloud.options.remote.as_ref().map(|remote| &*remote.pool_id);
    let answers = |id| remote_pool == Some(id) || published(cloud, id).is_ok();
    tokens::pool_id_in(discovery_url).map(answers)
}

pub async fn discovery(
    State(cloud): State<Arc<Cloud>>,
    Path(id): Path<String>,
    headers: HeaderMap,
) -> Result<Json<Value>> {
    let (pool, origin) = (published(&cloud, &id)?, cloud.origin(&headers));
    let issuer = tokens::issuer(&origin, &id);
    let document = json!({
        "issuer": issuer,
        "jwks_uri": format!("{issuer}/.well-known/jwks.json"),
        "id_token_signing_alg_values_supported": ["RS256"],
        "response_types_supported": ["code", "token"],
        "scopes_supported": ["openid", "email", "phone", "profile"],
        "subject_types_supported": ["public"],
        "token_endpoint_auth_methods_supported": ["client_secret_basic", "client_secret_post"],
    });
    let endpoints = pool.live_domain(&cloud).map(|domain| {
        let at = |path: &str| {
            format!(
                "{origin}{}/{path}",
                domain_path(pool.region(), &domain.prefix)
            )
        };
        json!({
            "authorization_endpoint": at("oauth2/authorize"),
            "token_endpoint": at("oauth2/token"),
            "userinfo_endpoint": at("oauth2/userInfo"),
            "revocation_endpoint": at("oauth2/revoke"),
            "end_session_endpoint": at("logout"),
        })
    });
    Ok(Json(document.merged(endpoints.unwrap_or_default())))
}

pub async fn keys(State(cloud): State<Arc<Cloud>>, Path(id): Path<String>) -> Result<Json<Value>> {
    tokens::key_set(&cloud, published(&cloud, &id)?.id()).map(Json)
}

pub async fn token(visit: Visit, Form(form): Form<Value>) -> Response {
    reply(grant(&visit, &form).map(|tokens| {
        let body = json!({
            "access_token": tokens.access,
            "id_token": tokens.id,
            "refresh_token": tokens.refresh,
            "expires_in": tokens.expires_in,
            "token_type": "Bearer",
        });
        body.pick(&[
            "access_token",
            "id_token",
            "refresh_token",
            "expires_in",
            "token_type",
        ])
    }))
}

fn grant(visit: &Visit, form: &Value) -> Result<Tokens> {
    let authority = visit.authenticated(form)?;
    let required = |name: &str| {
        form[name]
            .as_str()
            .ok_or_else(|| refusal("invalid_request"))
    };
    match required("grant_type")? {
        "authorization_code" if !authority.client.allows_oauth("code") => {
            Err(refusal("unauthorized_client"))
        }
        "authorization_code" => redeem(
            &authority,
            required("code")?,
            required("redirect_uri")?,
            form["code_verifier"].as_str(),
        ),
        "refresh_token" => {
            let token = required("refresh_token")?;
            let allowed = authority.client.allows_sign_in("REFRESH_TOKEN_AUTH")
                || authority.client.rotates_refresh_tokens();
            let refreshed = allowed.then(|| authority.refresh(token).ok()).flatten();
            Ok(refreshed.ok_or_else(|| refusal("invalid_grant"))?.1)
        }
        "client_credentials" => {
            let scopes: Vec<_> = form.text("scope").split_whitespace().collect();
            let issuer = tokens::issuer(&visit.origin, visit.pool.id());
            client_tokens(
                &visit.cloud,
                &issuer,
                &visit.pool,
                authority.client,
                &scopes,
            )
        }
        _ => Err(refusal("unsupported_grant_type")),
    }
}

fn redeem(
    authority: &Authority,
    code: &str,
    redirect_uri: &str,
    verifier: Option<&str>,
) -> Result<Tokens> {
    let invalid_grant = || refusal("invalid_grant");
    let grant = Tickets::take(authority.cloud, &["code", authority.client.id()], code)
        .ok_or_else(invalid_grant)?;
    if let Some(challenge) = grant["code_challenge"].as_str() {
        let verifier = verifier.ok_or_else(|| refusal("invalid_request"))?;
        if BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(verifier)) != challenge {
            return Err(invalid_grant());
        }
    }
    let user = User::find(authority.cloud, authority.pool, grant.text("username"))?;
    let user = user
        .filter(|user| user.enabled && grant["redirect_uri"] == redirect_uri)
        .ok_or_else(invalid_grant)?;
    authority.start_session(&user, grant.text("scope"), &grant["nonce"])
}

fn client_tokens(
    cloud: &Cloud,
    issuer: &str,
    pool: &Pool,
    client: Client,
    requested: &[&str],
) -> Result<Tokens> {
    if !client.allows_oauth("client_credentials") {
        return Err(refusal("unauthorized_client"));
    }
    let mut scopes = client.scopes();
    scopes.retain(|scope| {
        pool.defines_scope(scope) && (requested.is_empty() || requested.contains(scope))
    });
    if scopes.is_empty() || !requested.iter().all(|scope| pool.defines_scope(scope)) {
        return Err(refusal("invalid_scope"));
    }
    let claims = json!({"sub": client.id(), "client_id": client.id(), "token_use": "access", "scope": scopes.join(" "), "version": 2});
    let expires_in = client.lifetime("AccessToken");
    Ok(Tokens {
        access: tokens::issue(cloud, issuer, expires_in, claims)?,
        id: None,
        refresh: None,
        expires_in,
    })
}

/// The client credentials grant, for services of the emulator. No scopes means all of the client's.
pub fn machine_token(
    cloud: &Cloud,
    discovery_url: &str,
    client_id: &str,
    secret: &str,
    scopes: &[&str],
) -> Result<String> {
    let id = tokens::pool_id_in(discovery_url)
        .ok_or_else(|| Error::unsupported("identity providers other than its own Cognito"))?;
    let pool = published(cloud, id)?;
    let domain = pool
        .live_domain(cloud)
        .ok_or_else(|| refusal("the user pool has no domain, and so no token endpoint"))?;
    Pool::serving(cloud, pool.region(), &domain.prefix)?;
    let client = pool
        .client(client_id)
        .ok()
        .filter(|client| client.secrets().contains(&secret));
    let client = client.ok_or_else(|| refusal("invalid_client"))?;
    Ok(client_tokens(
        cloud,
        tokens::issuer_of(discovery_url),
        &pool,
        client,
        scopes,
    )?
    .access)
}

pub async fn revoke(visit: Visit, Form(form): Form<Value>) -> Response {
    let revoked = visit.authenticated(&form).and_then(|authority| {
        let token = form["token"]
            .as_str()
            .ok_or_else(|| refusal("invalid_request"))?;
        authority
            .revoke(token)
            .map_err(|_| refusal("unsupported_token_type"))
    });
    revoked.map_or_else(|error| reply(Err(error)), IntoResponse::into_response)
}

pub async fn user_info(visit: Visit) -> Response {
    let holder = sessions::holder(
        &visit.cloud,
        visit.credentials("Bearer ").unwrap_or_default(),
        "openid",
    );
    match holder {
        // Here every attribute is a string, `email_verified` too.
        Ok((pool, user)) if pool.id() == visit.pool.id() => reply(Ok(
            json!(user.attributes).merged(json!({"username": user.username}))
        )),
        _ => {
            let description = "Access token is expired, disabled, or deleted, or the user has globally signed out.";
            (
                StatusCode::UNAUTHORIZED,
                Json(json!({"error": "invalid_token", "error_description": description})),
            )
                .into_response()
        }
    }
}
