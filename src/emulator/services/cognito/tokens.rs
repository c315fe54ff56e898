//! Signing and checking JWTs. All pools share one RSA key, because making one takes a while.

use std::sync::Arc;

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::rsa::{KeyPair, KeySize, PublicKeyComponents};
use aws_lc_rs::signature::{self, KeyPair as _};
use axum::Json;
use axum::extract::State;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD as BASE64, Engine};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::invalid;
use crate::emulator::core::ids;
use crate::emulator::core::store::write_atomically;
use crate::emulator::core::timing::now;
use crate::emulator::{Cloud, Error, Fields, Remote, Result};

const DISCOVERY_PATH: &str = "/.well-known/openid-configuration";

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Rejection {
    #[error("The token is not a JWT")]
    Malformed,
    #[error("Claim 'iss' value mismatch with configuration")]
    Issuer,
    #[error("The token's signature is not valid")]
    Signature,
    #[error("The token has expired")]
    Expired,
}

#[derive(Default)]
struct LoadedKey(Mutex<Option<Arc<KeyPair>>>);

fn key(cloud: &Cloud) -> Result<Arc<KeyPair>> {
    let loaded = cloud.shared::<LoadedKey>();
    let mut loaded = loaded.0.lock();
    if let Some(key) = &*loaded {
        return Ok(key.clone());
    }
    let path = cloud.folder("cognito")?.join("signing-key.der");
    if !path.exists() {
        let der = KeyPair::generate(KeySize::Rsa2048).and_then(|key| key.as_der());
        write_atomically(&path, der.map_err(Error::internal)?.as_ref())?;
    }
    let key = KeyPair::from_pkcs8(&std::fs::read(&path)?);
    let key = key.map_err(|error| Error::internal(format_args!("{}: {error}", path.display())))?;
    Ok(loaded.insert(Arc::new(key)).clone())
}

fn public_key(cloud: &Cloud) -> Result<PublicKeyComponents<Vec<u8>>> {
    Ok(key(cloud)?.public_key().into())
}

/// As on AWS, a pool's ID tokens and access tokens name different keys.
fn key_id(pool_id: &str, token_use: &str) -> String {
    ids::sha256_hex(format!("{pool_id}/{token_use}"))[..32].to_owned()
}

pub fn key_set(cloud: &Cloud, pool_id: &str) -> Result<Value> {
    let key = public_key(cloud)?;
    let (n, e) = (BASE64.encode(key.n), BASE64.encode(key.e));
    let entry = |token_use| json!({"kid": key_id(pool_id, token_use), "alg": "RS256", "kty": "RSA", "use": "sig", "n": n, "e": e});
    Ok(json!({"keys": [entry("id"), entry("access")]}))
}

pub fn issuer(origin: &str, pool_id: &str) -> String {
    format!("{origin}/_cognito-idp/{pool_id}")
}

pub fn issuer_of(discovery_url: &str) -> &str {
    discovery_url
        .strip_suffix(DISCOVERY_PATH)
        .unwrap_or(discovery_url)
}

/// From an issuer or a discovery URL, in the emulator's form or in AWS's.
pub fn pool_id_in(url: &str) -> Option<&str> {
    let (base, id) = issuer_of(url).rsplit_once('/')?;
    (base.ends_with("/_cognito-idp") || base.starts_with("https://cognito-idp.")).then_some(id)
}

/// Adds the claims that every token has, and signs.
pub fn issue(cloud: &Cloud, issuer: &str, lifetime: u64, claims: Value) -> Result<String> {
    let issued = now() as u64;
    let common = json!({"iss": issuer, "iat": issued, "auth_time": issued, "exp": issued + lifetime, "jti": ids::uuid()});
    sign(cloud, common.merged(claims))
}

fn sign(cloud: &Cloud, mut claims: Value) -> Result<String> {
    if let Some(claims) = claims.as_object_mut() {
        claims.retain(|_, value| !value.is_null());
    }
    let pool_id = pool_id_in(claims.text("iss")).unwrap_or_default();
    let header = json!({"kid": key_id(pool_id, claims.text("token_use")), "alg": "RS256"});
    let message = format!(
        "{}.{}",
        BASE64.encode(header.to_string()),
        BASE64.encode(claims.to_string())
    );
    let key = key(cloud)?;
    let mut signature = vec![0; key.public_modulus_len()];
    key.sign(
        &signature::RSA_PKCS1_SHA256,
        &SystemRandom::new(),
        message.as_bytes(),
        &mut signature,
    )
    .map_err(Error::internal)?;
    Ok(format!("{message}.{}", BASE64.encode(signature)))
}

/// The claims of an unexpired token from any pool.
pub fn claims(cloud: &Cloud, token: &str) -> Result<Value, Rejection> {
    jsonwebtoken::decode_header(token).map_err(|_| Rejection::Malformed)?;
    let key = public_key(cloud).map_err(|_| Rejection::Signature)?;
    signed_by(&DecodingKey::from_rsa_raw_components(&key.n, &key.e), token)
}

fn remote_claims(remote: &Remote, token: &str) -> Result<Value, Rejection> {
    let header = jsonwebtoken::decode_header(token).map_err(|_| Rejection::Malformed)?;
    let key = header.kid.and_then(|id| remote.keys.find(&id));
    let key = key.and_then(|key| DecodingKey::from_jwk(key).ok());
    signed_by(&key.ok_or(Rejection::Signature)?, token)
}

fn signed_by(key: &DecodingKey, token: &str) -> Result<Value, Rejection> {
    let mut rules = Validation::new(Algorithm::RS256);
    rules.leeway = 0;
    rules.validate_aud = false;
    match jsonwebtoken::decode(token, key, &rules) {
        Ok(token) => Ok(token.claims),
        Err(error) if matches!(error.kind(), ErrorKind::ExpiredSignature) => {
            Err(Rejection::Expired)
        }
        Err(_) => Err(Rejection::Signature),
    }
}

/// Like any verifier outside Cognito, this does not notice that a token was revoked.
pub fn verify(cloud: &Cloud, discovery_url: &str, token: &str) -> Result<Value, Rejection> {
    verify_for_pool(
        cloud,
        pool_id_in(discovery_url).ok_or(Rejection::Issuer)?,
        token,
    )
}

pub fn verify_for_pool(cloud: &Cloud, pool_id: &str, token: &str) -> Result<Value, Rejection> {
    let claims = match &cloud.options.remote {
        Some(remote) if remote.pool_id == pool_id => remote_claims(remote, token),
        _ => claims(cloud, token),
    }?;
    if pool_id_in(claims.text("iss")) == Some(pool_id) {
        Ok(claims)
    } else {
        Err(Rejection::Issuer)
    }
}

/// Signs `token` again with `claims` changed, so that a test can have an expired one at once.
pub async fn with_changed_claims(
    State(cloud): State<Arc<Cloud>>,
    Json(request): Json<Value>,
) -> Result<Json<Value>> {
    let claims = claims(&cloud, request.text("token"))
        .map_err(|rejection| invalid(rejection.to_string()))?;
    Ok(Json(
        json!({"token": sign(&cloud, claims.merged(request["claims"].clone()))?}),
    ))
}
