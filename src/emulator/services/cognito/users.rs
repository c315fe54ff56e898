//! A pool's users and their passwords.

use std::collections::{BTreeMap, BTreeSet};
use std::num::NonZeroU32;
use std::sync::{Arc, LazyLock};

use aws_lc_rs::pbkdf2;
use parking_lot::Mutex;
use regex::Regex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::pools::Pool;
use super::{invalid, mail, sessions};
use crate::emulator::core::ids;
use crate::emulator::core::table::Table;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Cloud, Error, Fields, Result};

const HASH_ROUNDS: NonZeroU32 = NonZeroU32::new(5_000).expect("not zero");
const SYMBOLS: &str = "^$*.[]{}()?\"!@#%&/\\,><':;|_~`=+- ";
const SEARCHABLE: &str = "username email phone_number name given_name family_name preferred_username cognito:user_status status sub";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct User {
    pub username: String,
    pub attributes: BTreeMap<String, String>,
    pub enabled: bool,
    /// When the password stops working, if it is a temporary one.
    pub temporary_until: Option<f64>,
    pub standing: Standing,
    pub groups: BTreeSet<String>,
    /// The code that was last mailed to them, and when it stops working.
    pub code: Option<(String, f64)>,
    password_hash: String,
    created: f64,
    modified: f64,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Standing {
    #[default]
    Regular,
    /// Signed up, and has not yet given the mailed code.
    Unconfirmed,
    ResetRequired,
    /// Signs in at an identity provider, and has no password here.
    External,
}

pub fn table_name(pool_id: &str) -> String {
    format!("cognito/{pool_id}/users")
}

pub fn table(cloud: &Cloud, pool: &Pool) -> Result<Arc<Mutex<Table<User>>>> {
    cloud.table(&table_name(pool.id()))
}

pub fn missing() -> Error {
    Error::new("UserNotFoundException", "User does not exist.")
}

impl User {
    pub fn new(username: &str) -> Self {
        Self {
            username: username.to_owned(),
            attributes: [("sub".to_owned(), ids::uuid())].into(),
            enabled: true,
            created: now(),
            modified: now(),
            ..Self::default()
        }
    }

    /// One of the pool's own users, not yet stored.
    pub fn native(pool: &Pool, name: &str, attributes: &[Value]) -> Result<Self> {
        let mut user = Self::new(name);
        user.set_attributes(pool, attributes)?;
        if pool.signs_in_by_email() {
            if !is_email(name) {
                return Err(invalid("Username should be an email."));
            }
            let email = user
                .attributes
                .entry("email".into())
                .or_insert_with(|| name.into());
            if !email.eq_ignore_ascii_case(name) {
                return Err(invalid(
                    "User email should be empty or same as username, since username attribute is email.",
                ));
            }
            user.username = user.attribute("sub").to_owned();
        } else if pool.ignores_case() {
            user.username = name.to_lowercase();
        }
        Ok(user)
    }

    /// `name` is what they sign in with.
    pub fn insert(&self, cloud: &Cloud, pool: &Pool, name: &str) -> Result<()> {
        let users = table(cloud, pool)?;
        let mut users = users.lock();
        if Self::named(&users, pool, name).is_some() {
            return Err(Error::new(
                "UsernameExistsException",
                "User account already exists.",
            ));
        }
        users.put(self.username.clone(), self.clone()).map(drop)
    }

    pub fn attribute(&self, name: &str) -> &str {
        self.attributes.get(name).map_or("", String::as_str)
    }

    fn status(&self) -> &'static str {
        match self.standing {
            Standing::Regular if self.temporary_until.is_some() => "FORCE_CHANGE_PASSWORD",
            Standing::Regular => "CONFIRMED",
            Standing::Unconfirmed => "UNCONFIRMED",
            Standing::ResetRequired => "RESET_REQUIRED",
            Standing::External => "EXTERNAL_PROVIDER",
        }
    }

    /// By user name, or by an attribute that the pool takes in its place.
    fn named<'a>(users: &'a Table<Self>, pool: &Pool, name: &str) -> Option<&'a Self> {
        let any_case = pool.ignores_case();
        let same = |known: &str| {
            known == name || (any_case && known.to_lowercase() == name.to_lowercase())
        };
        let stand_ins = [
            pool.settings.texts("UsernameAttributes"),
            pool.settings.texts("AliasAttributes"),
        ]
        .concat();
        let answers = |user: &&Self| {
            same(&user.username)
                || user.standing != Standing::External
                    && stand_ins
                        .iter()
                        .filter_map(|&name| user.attributes.get(name))
                        .any(|value| same(value))
        };
        users
            .rows()
            .get(name)
            .or_else(|| users.rows().values().find(answers))
    }

    pub fn find(cloud: &Cloud, pool: &Pool, name: &str) -> Result<Option<Self>> {
        Ok(Self::named(&table(cloud, pool)?.lock(), pool, name).cloned())
    }

    pub fn change(
        cloud: &Cloud,
        pool: &Pool,
        name: &str,
        change: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let users = table(cloud, pool)?;
        let mut users = users.lock();
        let mut user = Self::named(&users, pool, name).ok_or_else(missing)?.clone();
        change(&mut user)?;
        user.modified = now();
        users.put(user.username.clone(), user.clone())?;
        Ok(user)
    }

    fn hash(&self, password: &str) -> String {
        let mut hash = [0; 32];
        let salt = self.attribute("sub").as_bytes();
        pbkdf2::derive(
            pbkdf2::PBKDF2_HMAC_SHA256,
            HASH_ROUNDS,
            salt,
            password.as_bytes(),
            &mut hash,
        );
        hex::encode(hash)
    }

    pub fn has_password(&self, password: &str) -> bool {
        self.hash(password) == self.password_hash
    }

    pub fn set_password(&mut self, pool: &Pool, password: &str, permanent: bool) -> Result<()> {
        let policy = &pool.settings["Policies"]["PasswordPolicy"];
        check_password(policy, password)?;
        let days = policy["TemporaryPasswordValidityDays"]
            .as_f64()
            .unwrap_or_default();
        self.temporary_until = (!permanent).then(|| now() + days * 86_400.0);
        self.password_hash = self.hash(password);
        self.standing = Standing::Regular;
        Ok(())
    }

    fn set_attributes(&mut self, pool: &Pool, given: &[Value]) -> Result<()> {
        for attribute in given {
            let (name, value) = (attribute.text("Name"), attribute.text("Value"));
            if name == "sub"
                || !pool
                    .settings
                    .list("SchemaAttributes")
                    .iter()
                    .any(|known| known["Name"] == name)
            {
                return Err(invalid(format!(
                    "Attributes did not conform to the schema: {name}: Attribute does not exist in the schema or cannot be written."
                )));
            }
            if name == "email" && !is_email(value) {
                return Err(invalid("Invalid email address format."));
            }
            self.attributes.insert(name.to_owned(), value.to_owned());
        }
        Ok(())
    }

    /// Serves both `UserType` and the outputs of AdminGetUser and GetUser.
    pub fn description(&self) -> Value {
        let attributes: Vec<_> = self
            .attributes
            .iter()
            .map(|(name, value)| json!({"Name": name, "Value": value}))
            .collect();
        json!({
            "Username": self.username,
            "Attributes": attributes,
            "UserAttributes": attributes,
            "UserCreateDate": self.created,
            "UserLastModifiedDate": self.modified,
            "Enabled": self.enabled,
            "UserStatus": self.status(),
        })
    }

    fn searched(&self, field: &str) -> &str {
        match field {
            "username" => &self.username,
            "cognito:user_status" => self.status(),
            "status" if self.enabled => "Enabled",
            "status" => "Disabled",
            attribute => self.attribute(attribute),
        }
    }
}

fn is_email(text: &str) -> bool {
    let parts = text.rsplit_once('@');
    parts.is_some_and(|(name, host)| !name.is_empty() && !host.is_empty())
        && !text.contains(char::is_whitespace)
}

fn check_password(policy: &Value, password: &str) -> Result<()> {
    let lacks = |rule, class: fn(char) -> bool| policy.flag(rule) && !password.contains(class);
    let problem = if Some(password.chars().count() as u64) < policy["MinimumLength"].as_u64() {
        "not long enough"
    } else if lacks("RequireUppercase", |c| c.is_ascii_uppercase()) {
        "must have uppercase characters"
    } else if lacks("RequireLowercase", |c| c.is_ascii_lowercase()) {
        "must have lowercase characters"
    } else if lacks("RequireNumbers", |c| c.is_ascii_digit()) {
        "must have numeric characters"
    } else if lacks("RequireSymbols", |c| SYMBOLS.contains(c)) {
        "must have symbol characters"
    } else {
        return Ok(());
    };
    Err(Error::new(
        "InvalidPasswordException",
        format!("Password does not conform to policy: Password {problem}"),
    ))
}

fn new_user(call: &Call, pool: &Pool, password: &str) -> Result<User> {
    let name = call.text("Username");
    let mut user = User::native(pool, name, call.input.list("UserAttributes"))?;
    if call
        .input
        .texts("DesiredDeliveryMediums")
        .contains(&"EMAIL")
        && user.attribute("email").is_empty()
    {
        return Err(invalid(
            "No email provided but desired delivery medium was Email",
        ));
    }
    user.set_password(pool, password, false)?;
    user.insert(&call.cloud, pool, name)?;
    Ok(user)
}

pub fn create(call: &Call) -> Result<Value> {
    let pool = Pool::of(call)?;
    let length = pool.settings["Policies"]["PasswordPolicy"]["MinimumLength"]
        .as_u64()
        .unwrap_or_default();
    let generated = || {
        format!(
            "{}-Aa1",
            ids::random(ids::ALPHANUMERIC, length.max(8) as usize)
        )
    };
    let password = call
        .optional("TemporaryPassword")
        .map_or_else(generated, str::to_owned);
    let user = match call.text("MessageAction") {
        "RESEND" => User::change(&call.cloud, &pool, call.text("Username"), |user| match user
            .temporary_until
        {
            Some(_) => user.set_password(&pool, &password, false),
            None => Err(Error::new(
                "UnsupportedUserStateException",
                "Resend not possible. The user's status is not FORCE_CHANGE_PASSWORD",
            )),
        })?,
        _ => new_user(call, &pool, &password)?,
    };
    if call.text("MessageAction") != "SUPPRESS"
        && call
            .input
            .texts("DesiredDeliveryMediums")
            .contains(&"EMAIL")
    {
        mail::invite(&call.cloud, &pool, &user, &password)?;
    }
    Ok(json!({"User": user.description()}))
}

pub fn get(call: &Call) -> Result<Value> {
    Ok(
        User::find(&call.cloud, &Pool::of(call)?, call.text("Username"))?
            .ok_or_else(missing)?
            .description(),
    )
}

fn edit(call: &Call, change: impl FnOnce(&mut User, &Pool) -> Result<()>) -> Result<Value> {
    let pool = Pool::of(call)?;
    User::change(&call.cloud, &pool, call.text("Username"), |user| {
        change(user, &pool)
    })?;
    Ok(json!({}))
}

pub fn set_password(call: &Call) -> Result<Value> {
    edit(call, |user, pool| {
        user.set_password(pool, call.text("Password"), call.input.flag("Permanent"))
    })
}

pub fn update_attributes(call: &Call) -> Result<Value> {
    edit(call, |user, pool| {
        user.set_attributes(pool, call.input.list("UserAttributes"))
    })
}

pub fn enable(call: &Call) -> Result<Value> {
    edit(call, |user, _| {
        user.enabled = true;
        Ok(())
    })
}

pub fn disable(call: &Call) -> Result<Value> {
    edit(call, |user, pool| {
        user.enabled = false;
        sessions::revoke_all(&call.cloud, pool, user)
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    let pool = Pool::of(call)?;
    let user = User::find(&call.cloud, &pool, call.text("Username"))?.ok_or_else(missing)?;
    sessions::revoke_all(&call.cloud, &pool, &user)?;
    table(&call.cloud, &pool)?.lock().remove(&user.username)?;
    Ok(json!({}))
}

pub fn list(call: &Call) -> Result<Value> {
    static FILTER: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"^\s*"?([\w:]+)"?\s*(\^?=)\s*"((?:[^"\\]|\\.)*)"\s*$"#)
            .expect("a valid pattern")
    });
    let filter = Some(call.text("Filter"))
        .filter(|filter| !filter.is_empty())
        .unwrap_or(r#"sub ^= """#);
    let (_, [field, operator, wanted]) = FILTER
        .captures(filter)
        .ok_or_else(|| invalid("Error while parsing filter."))?
        .extract();
    if !SEARCHABLE.split(' ').any(|searchable| searchable == field) {
        return Err(invalid(format!("Invalid search attribute: {field}")));
    }
    let wanted = wanted.replace("\\\"", "\"").to_lowercase();
    let matches = |user: &User| {
        let value = user.searched(field).to_lowercase();
        value == wanted || (operator == "^=" && value.starts_with(&wanted))
    };
    let users = table(&call.cloud, &Pool::of(call)?)?;
    let users = users.lock();
    let found = users.rows().iter().filter(|(_, user)| matches(user));
    let mut page = call.page(
        found.map(|(name, user)| (name, user.description())),
        "PaginationToken",
        "Limit",
        60,
    )?;
    if call.input.has("AttributesToGet") {
        let names = call.input.texts("AttributesToGet");
        for attributes in page
            .items
            .iter_mut()
            .filter_map(|user| user["Attributes"].as_array_mut())
        {
            attributes.retain(|attribute| names.contains(&attribute.text("Name")));
        }
    }
    Ok(json!({"Users": page.items, "PaginationToken": page.next}))
}
