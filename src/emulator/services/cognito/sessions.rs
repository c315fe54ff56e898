//! What a sign-in leads to: one-time tickets, a session, and that session's tokens.

use std::collections::HashMap;
use std::sync::Arc;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::clients::Client;
use super::not_authorized;
use super::pools::Pool;
use super::tokens::{self, Rejection};
use super::users::{self, Standing, User};
use crate::emulator::core::ids;
use crate::emulator::core::table::Table;
use crate::emulator::core::timing::now;
use crate::emulator::{Cloud, Error, Fields, Result};

pub const NOT_CONFIRMED: &str = "UserNotConfirmedException";
pub const RESET_REQUIRED: &str = "PasswordResetRequiredException";

/// Stands behind a refresh token. Its key is the `origin_jti` of the tokens that it issues.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Session {
    client_id: String,
    username: String,
    scope: String,
    auth_time: u64,
    expires: f64,
    token_hash: String,
    /// The hash of the token before the last rotation, and when its grace period ends.
    rotated_out: Option<(String, f64)>,
    revoked: bool,
}

pub fn table_name(pool_id: &str) -> String {
    format!("cognito/{pool_id}/sessions")
}

fn table(cloud: &Cloud, pool: &Pool) -> Result<Arc<Mutex<Table<Session>>>> {
    cloud.table(&table_name(pool.id()))
}

pub struct Tokens {
    pub access: String,
    pub id: Option<String>,
    pub refresh: Option<String>,
    pub expires_in: u64,
}

/// One client of one pool, as reached at `origin`.
pub struct Authority<'a> {
    pub cloud: &'a Cloud,
    pub origin: &'a str,
    pub pool: &'a Pool,
    pub client: Client<'a>,
}

impl Authority<'_> {
    pub fn check_password(&self, name: &str, password: &str) -> Result<User> {
        match User::find(self.cloud, self.pool, name)? {
            None if self.client.0["PreventUserExistenceErrors"] != "ENABLED" => {
                Err(users::missing())
            }
            Some(user) if user.has_password(password) => match user.temporary_until {
                _ if !user.enabled => Err(not_authorized("User is disabled.")),
                _ if user.standing == Standing::Unconfirmed => {
                    Err(Error::new(NOT_CONFIRMED, "User is not confirmed."))
                }
                _ if user.standing == Standing::ResetRequired => Err(Error::new(
                    RESET_REQUIRED,
                    "Password reset required for the user",
                )),
                Some(until) if until < now() => Err(not_authorized(
                    "Temporary password has expired and must be reset by an administrator.",
                )),
                _ => Ok(user),
            },
            _ => Err(not_authorized("Incorrect username or password.")),
        }
    }

    /// The session of a NEW_PASSWORD_REQUIRED challenge.
    pub fn challenge(&self, user: &User) -> String {
        let minutes = self.client.0["AuthSessionValidity"]
            .as_f64()
            .unwrap_or_default();
        Tickets::issue(
            self.cloud,
            &["challenge", self.client.id()],
            minutes * 60.0,
            user.username.as_str().into(),
        )
    }

    pub fn answer_challenge(&self, session: &str, new_password: &str) -> Result<User> {
        let purpose = ["challenge", self.client.id()];
        let username = Tickets::read(self.cloud, &purpose, session)
            .ok_or_else(|| not_authorized("Invalid session for the user, session is expired."))?;
        let username = username.as_str().unwrap_or_default();
        let user = User::change(self.cloud, self.pool, username, |user| {
            user.set_password(self.pool, new_password, true)
        })?;
        Tickets::take(self.cloud, &purpose, session);
        Ok(user)
    }

    pub fn start_session(&self, user: &User, scope: &str, nonce: &Value) -> Result<Tokens> {
        let id = ids::uuid();
        let refresh = refresh_token(&id);
        let session = Session {
            client_id: self.client.id().to_owned(),
            username: user.username.clone(),
            scope: scope.to_owned(),
            auth_time: now() as u64,
            expires: now() + self.client.lifetime("RefreshToken") as f64,
            token_hash: ids::sha256_hex(&refresh),
            ..Session::default()
        };
        let tokens = self.tokens(&id, &session, user, nonce)?;
        table(self.cloud, self.pool)?.lock().put(id, session)?;
        Ok(Tokens {
            refresh: Some(refresh),
            ..tokens
        })
    }

    fn session_of(&self, refresh_token: &str) -> Result<(String, Session)> {
        let (id, _) = refresh_token.split_once('.').unwrap_or_default();
        let hash = ids::sha256_hex(refresh_token);
        let session = table(self.cloud, self.pool)?
            .lock()
            .rows()
            .get(id)
            .cloned()
            .filter(|session| {
                let in_grace = session
                    .rotated_out
                    .as_ref()
                    .is_some_and(|(old, until)| *old == hash && now() < *until);
                session.client_id == self.client.id() && (session.token_hash == hash || in_grace)
            });
        Ok((
            id.to_owned(),
            session.ok_or_else(|| not_authorized("Invalid Refresh Token"))?,
        ))
    }

    pub fn refresh(&self, token: &str) -> Result<(User, Tokens)> {
        let (id, mut session) = self.session_of(token)?;
        if session.revoked {
            return Err(not_authorized("Refresh Token has been revoked"));
        }
        if session.expires < now() {
            return Err(not_authorized("Refresh Token has expired"));
        }
        let user =
            User::find(self.cloud, self.pool, &session.username)?.ok_or_else(users::missing)?;
        let mut tokens = self.tokens(&id, &session, &user, &Value::Null)?;
        if self.client.rotates_refresh_tokens() {
            let grace = self.client.0["RefreshTokenRotation"]["RetryGracePeriodSeconds"].as_f64();
            let hash = ids::sha256_hex(tokens.refresh.insert(refresh_token(&id)));
            let old = std::mem::replace(&mut session.token_hash, hash);
            session.rotated_out = Some((old, now() + grace.unwrap_or_default()));
            table(self.cloud, self.pool)?.lock().put(id, session)?;
        }
        Ok((user, tokens))
    }

    /// An unknown token is no error, as RFC 7009 asks.
    pub fn revoke(&self, refresh_token: &str) -> Result<()> {
        if !self.client.0.flag("EnableTokenRevocation") {
            return Err(Error::new(
                "UnsupportedOperationException",
                "Token revocation is not enabled for this client",
            ));
        }
        if jsonwebtoken::decode_header(refresh_token).is_ok() {
            return Err(Error::new(
                "UnsupportedTokenTypeException",
                "Only a refresh token can be revoked",
            ));
        }
        if let Ok((id, session)) = self.session_of(refresh_token) {
            table(self.cloud, self.pool)?.lock().put(
                id,
                Session {
                    revoked: true,
                    ..session
                },
            )?;
        }
        Ok(())
    }

    fn tokens(&self, id: &str, session: &Session, user: &User, nonce: &Value) -> Result<Tokens> {
        let issuer = tokens::issuer(self.origin, self.pool.id());
        let groups = Some(&user.groups).filter(|groups| !groups.is_empty());
        let common = json!({"sub": user.attribute("sub"), "cognito:groups": groups, "origin_jti": id, "event_id": ids::uuid(), "auth_time": session.auth_time});
        let issue = |token, claims| {
            tokens::issue(
                self.cloud,
                &issuer,
                self.client.lifetime(token),
                common.merged(claims),
            )
        };
        let through_api = session.scope == super::clients::ADMIN_SCOPE;
        let access = json!({
            "token_use": "access",
            "client_id": self.client.id(),
            "scope": session.scope,
            "username": user.username,
            "version": (!through_api).then_some(2),
        });
        let access = issue("AccessToken", access)?;
        let mut identity = json!({"token_use": "id", "aud": self.client.id(), "cognito:username": user.username, "nonce": nonce});
        for (name, value) in &user.attributes {
            identity[name] = if name.ends_with("_verified") {
                json!(value == "true")
            } else {
                json!(value)
            };
        }
        if !through_api {
            identity["at_hash"] = BASE64_URL_SAFE_NO_PAD
                .encode(&Sha256::digest(&access)[..16])
                .into();
        }
        let has_identity = through_api || has_scope(&session.scope, "openid");
        Ok(Tokens {
            access,
            id: has_identity
                .then(|| issue("IdToken", identity))
                .transpose()?,
            refresh: None,
            expires_in: self.client.lifetime("AccessToken"),
        })
    }
}

fn refresh_token(session_id: &str) -> String {
    format!("{session_id}.{}", ids::random(ids::ALPHANUMERIC, 64))
}

fn has_scope(granted: &str, scope: &str) -> bool {
    granted.split(' ').any(|granted| granted == scope)
}

pub fn revoke_all(cloud: &Cloud, pool: &Pool, user: &User) -> Result<()> {
    let sessions = table(cloud, pool)?;
    let mut sessions = sessions.lock();
    let live = sessions
        .rows()
        .iter()
        .filter(|(_, session)| session.username == user.username && !session.revoked);
    for (id, session) in live
        .map(|(id, session)| (id.clone(), session.clone()))
        .collect::<Vec<_>>()
    {
        sessions.put(
            id,
            Session {
                revoked: true,
                ..session
            },
        )?;
    }
    Ok(())
}

/// Whose access token this is. Cognito's own endpoints do notice a revoked one.
pub fn holder(cloud: &Cloud, access_token: &str, scope: &str) -> Result<(Pool, User)> {
    let unknown = || not_authorized("Invalid Access Token");
    let claims = tokens::claims(cloud, access_token).map_err(|rejection| match rejection {
        Rejection::Expired => not_authorized("Access Token has expired"),
        _ => unknown(),
    })?;
    if !has_scope(claims.text("scope"), scope) {
        return Err(not_authorized("Access Token does not have required scopes"));
    }
    let pool_id = tokens::pool_id_in(claims.text("iss"));
    let pool = Pool::find(cloud, |pool| Some(pool.id()) == pool_id)?.ok_or_else(unknown)?;
    if table(cloud, &pool)?
        .lock()
        .rows()
        .get(claims.text("origin_jti"))
        .is_none_or(|session| session.revoked)
    {
        return Err(not_authorized("Access Token has been revoked"));
    }
    let user = User::find(cloud, &pool, claims.text("username"))?.ok_or_else(users::missing)?;
    Ok((pool, user))
}

/// Short-lived secrets: authorization codes, challenge sessions and sign-in cookies. A ticket
/// is good only for the purpose that it was issued for.
#[derive(Default)]
pub struct Tickets(Mutex<HashMap<String, (f64, Value)>>);

impl Tickets {
    fn key(purpose: &[&str], ticket: &str) -> String {
        format!("{} {ticket}", purpose.join(" "))
    }

    pub fn issue(cloud: &Cloud, purpose: &[&str], seconds: f64, content: Value) -> String {
        let (ticket, tickets, now) = (ids::uuid(), cloud.shared::<Self>(), now());
        let mut tickets = tickets.0.lock();
        tickets.retain(|_, (until, _)| *until > now);
        tickets.insert(Self::key(purpose, &ticket), (now + seconds, content));
        ticket
    }

    pub fn read(cloud: &Cloud, purpose: &[&str], ticket: &str) -> Option<Value> {
        unexpired(
            cloud
                .shared::<Self>()
                .0
                .lock()
                .get(&Self::key(purpose, ticket))
                .cloned(),
        )
    }

    pub fn take(cloud: &Cloud, purpose: &[&str], ticket: &str) -> Option<Value> {
        unexpired(
            cloud
                .shared::<Self>()
                .0
                .lock()
                .remove(&Self::key(purpose, ticket)),
        )
    }
}

fn unexpired(entry: Option<(f64, Value)>) -> Option<Value> {
    entry
        .filter(|(until, _)| *until > now())
        .map(|(_, content)| content)
}
