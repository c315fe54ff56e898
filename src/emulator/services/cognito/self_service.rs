//! What users do with a mailed code: sign up, and reset a password.

use serde_json::{Value, json};

use super::pools::Pool;
use super::sessions::Authority;
use super::sign_in::{check_secret_hash, with_authority};
use super::users::{self, Standing, User};
use super::{invalid, mail, not_authorized};
use crate::emulator::core::ids;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Cloud, Error, Fields, Result};

const SIGN_UP_CODE_SECONDS: f64 = 86_400.0;
const RESET_CODE_SECONDS: f64 = 3600.0;

fn send_code(cloud: &Cloud, pool: &Pool, name: &str, seconds: f64) -> Result<()> {
    let code = ids::random("0123456789", 6);
    let user = User::change(cloud, pool, name, |user| {
        user.code = Some((code.clone(), now() + seconds));
        Ok(())
    })?;
    mail::send_code(cloud, pool, &user, &code)
}

fn mismatch() -> Error {
    Error::new(
        "CodeMismatchException",
        "Invalid verification code provided, please try again.",
    )
}

fn use_code(user: &mut User, given: &str) -> Result<()> {
    match user.code.take() {
        Some((code, until)) if code == given && now() < until => Ok(()),
        Some((code, _)) if code != given => Err(mismatch()),
        _ => Err(Error::new(
            "ExpiredCodeException",
            "Invalid code provided, please request a code again.",
        )),
    }
}

fn check_resettable(user: &User) -> Result<()> {
    if !user.enabled {
        Err(not_authorized("User is disabled."))
    } else if user.temporary_until.is_some() || user.standing == Standing::External {
        Err(not_authorized(
            "User password cannot be reset in the current state.",
        ))
    } else if user.attribute("email_verified") != "true" {
        Err(invalid(
            "Cannot reset password for the user as there is no registered/verified email or phone_number",
        ))
    } else {
        Ok(())
    }
}

impl Authority<'_> {
    fn hides_users(&self) -> bool {
        self.client.0["PreventUserExistenceErrors"] == "ENABLED"
    }

    /// `None` for a name that a client which hides its users treats as anybody's.
    fn user_or_nobody(&self, name: &str) -> Result<Option<User>> {
        match User::find(self.cloud, self.pool, name)? {
            None if !self.hides_users() => Err(users::missing()),
            found => Ok(found),
        }
    }

    pub fn sign_up(&self, name: &str, password: &str, attributes: &[Value]) -> Result<User> {
        if !self.pool.allows_sign_up() {
            return Err(not_authorized("SignUp is not permitted for this user pool"));
        }
        if attributes
            .iter()
            .any(|attribute| attribute.text("Name").ends_with("_verified"))
        {
            return Err(not_authorized(
                "A client attempted to write unauthorized attribute",
            ));
        }
        let mut user = User::native(self.pool, name, attributes)?;
        user.set_password(self.pool, password, true)?;
        user.standing = Standing::Unconfirmed;
        user.attributes
            .insert("email_verified".into(), "false".into());
        user.insert(self.cloud, self.pool, name)?;
        if self
            .pool
            .settings
            .texts("AutoVerifiedAttributes")
            .contains(&"email")
        {
            send_code(self.cloud, self.pool, name, SIGN_UP_CODE_SECONDS)?;
        }
        Ok(user)
    }

    pub fn resend_code(&self, name: &str) -> Result<()> {
        match self.user_or_nobody(name)? {
            None => Ok(()),
            Some(user) if user.standing != Standing::Unconfirmed => {
                Err(invalid("User is already confirmed."))
            }
            Some(_) => send_code(self.cloud, self.pool, name, SIGN_UP_CODE_SECONDS),
        }
    }

    pub fn confirm_sign_up(&self, name: &str, code: &str) -> Result<User> {
        self.user_or_nobody(name)?.ok_or_else(mismatch)?;
        User::change(self.cloud, self.pool, name, |user| {
            if user.standing != Standing::Unconfirmed {
                return Err(not_authorized(
                    "User cannot be confirmed. Current status is CONFIRMED",
                ));
            }
            use_code(user, code)?;
            user.standing = Standing::Regular;
            user.attributes
                .insert("email_verified".into(), "true".into());
            Ok(())
        })
    }

    pub fn forgot_password(&self, name: &str) -> Result<()> {
        let Some(user) = self.user_or_nobody(name)? else {
            return Ok(());
        };
        match check_resettable(&user) {
            Ok(()) => send_code(self.cloud, self.pool, name, RESET_CODE_SECONDS),
            Err(_) if self.hides_users() => Ok(()),
            refusal => refusal,
        }
    }

    pub fn reset_password(&self, name: &str, code: &str, password: &str) -> Result<User> {
        self.user_or_nobody(name)?.ok_or_else(mismatch)?;
        User::change(self.cloud, self.pool, name, |user| {
            use_code(user, code)?;
            check_resettable(user)?;
            user.set_password(self.pool, password, true)
        })
    }
}

fn as_client(call: &Call, act: impl FnOnce(&Authority, &str) -> Result<Value>) -> Result<Value> {
    with_authority(call, |authority| {
        let name = call.text("Username");
        check_secret_hash(
            authority,
            &json!({"SECRET_HASH": call.optional("SecretHash")}),
            name,
        )?;
        act(authority, name)
    })
}

fn delivery(name: &str) -> Value {
    let (person, host) = name.split_once('@').unwrap_or((name, ""));
    let destination = format!("{person:.1}***@{host:.1}***");
    json!({"CodeDeliveryDetails": {"Destination": destination, "DeliveryMedium": "EMAIL", "AttributeName": "email"}})
}

pub fn sign_up(call: &Call) -> Result<Value> {
    as_client(call, |authority, name| {
        let user = authority.sign_up(
            name,
            call.text("Password"),
            call.input.list("UserAttributes"),
        )?;
        Ok(
            delivery(name)
                .merged(json!({"UserConfirmed": false, "UserSub": user.attribute("sub")})),
        )
    })
}

pub fn resend_code(call: &Call) -> Result<Value> {
    as_client(call, |authority, name| {
        authority.resend_code(name).map(|()| delivery(name))
    })
}

pub fn confirm_sign_up(call: &Call) -> Result<Value> {
    as_client(call, |authority, name| {
        authority.confirm_sign_up(name, call.text("ConfirmationCode"))?;
        Ok(json!({}))
    })
}

pub fn forgot_password(call: &Call) -> Result<Value> {
    as_client(call, |authority, name| {
        authority.forgot_password(name).map(|()| delivery(name))
    })
}

pub fn confirm_forgot_password(call: &Call) -> Result<Value> {
    as_client(call, |authority, name| {
        authority.reset_password(name, call.text("ConfirmationCode"), call.text("Password"))?;
        Ok(json!({}))
    })
}

pub fn require_reset(call: &Call) -> Result<Value> {
    let (pool, name) = (Pool::of(call)?, call.text("Username"));
    User::change(&call.cloud, &pool, name, |user| {
        check_resettable(user)?;
        user.standing = Standing::ResetRequired;
        Ok(())
    })?;
    send_code(&call.cloud, &pool, name, RESET_CODE_SECONDS)?;
    Ok(json!({}))
}
