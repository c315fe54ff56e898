//! Adding, finding, disabling and removing a pool's users.

use anyhow::Result;
use aws_sdk_cognitoidentityprovider::operation::admin_create_user::builders::AdminCreateUserFluentBuilder;
use aws_sdk_cognitoidentityprovider::types::{
    AttributeType, DeliveryMediumType, MessageActionType, UserType,
};
use serde::Serialize;

use crate::aws::Aws;
use crate::aws::fault::{EXISTS, Symptom, Tolerant, shows};
use crate::aws::retry::{list, send};
use crate::hint::with_hint;

const NO_USER: &[Symptom] = &[("UserNotFound", "")];

#[derive(Clone, Debug, Serialize)]
pub struct UserSummary {
    pub email: String,
    pub sub: String,
    /// What Cognito's calls name the user by.
    #[serde(skip)]
    pub username: String,
    #[serde(skip)]
    pub has_verified_email: bool,
    pub status: String,
    pub enabled: bool,
    /// In RFC 3339 form.
    pub created: String,
}

/// A request that invites by email; Cognito's default is SMS.
pub fn new_user(cx: &Aws, pool_id: &str, email: &str) -> Result<AdminCreateUserFluentBuilder> {
    let attribute = |name, value| AttributeType::builder().name(name).value(value).build();
    let request = cx
        .cognito()
        .admin_create_user()
        .user_pool_id(pool_id)
        .username(email);
    Ok(request
        .user_attributes(attribute("email", email)?)
        // Without this, the user could not reset a forgotten password.
        .user_attributes(attribute("email_verified", "true")?)
        .desired_delivery_mediums(DeliveryMediumType::Email))
}

/// Invites the user, or gives them `password` for good. Says whether the user is new.
pub async fn add_user(
    cx: &Aws,
    pool_id: &str,
    email: &str,
    password: Option<&str>,
) -> Result<bool> {
    let request = new_user(cx, pool_id, email)?;
    let Some(password) = password else {
        return Ok(send!(request).await.unless(EXISTS)?.is_some());
    };
    let with_password = async {
        // Cognito checks a temporary password first, so a weak one leaves no user behind.
        let request = request
            .message_action(MessageActionType::Suppress)
            .temporary_password(password);
        let created = send!(request).await.unless(EXISTS)?.is_some();
        let request = cx
            .cognito()
            .admin_set_user_password()
            .user_pool_id(pool_id)
            .username(email);
        send!(request.password(password).permanent(true), NO_USER).await?;
        Ok(created)
    };
    let rules =
        "by default a password needs 8 characters, with upper and lower case, a digit and a symbol";
    match with_password.await {
        Err(error) if shows(&error, &[("InvalidPassword", "")]) => Err(with_hint(error, rules)),
        created => created,
    }
}

/// With a new temporary password, for a user who has not yet chosen their own.
pub async fn invite_again(cx: &Aws, pool_id: &str, email: &str) -> Result<()> {
    let request = new_user(cx, pool_id, email)?.message_action(MessageActionType::Resend);
    send!(request).await.map(drop)
}

/// Ends the user's password, and mails them a code with which to choose another.
pub async fn reset_password(cx: &Aws, pool_id: &str, username: &str) -> Result<()> {
    let request = cx
        .cognito()
        .admin_reset_user_password()
        .user_pool_id(pool_id);
    send!(request.username(username)).await.map(drop)
}

/// In order of email address.
pub async fn list_users(cx: &Aws, pool_id: &str) -> Result<Vec<UserSummary>> {
    let request = cx.cognito().list_users().user_pool_id(pool_id);
    let users = list!(request, users, pagination_token => set_pagination_token).await?;
    let mut users: Vec<_> = users.iter().map(summary).collect();
    users.sort_by(|a, b| a.email.cmp(&b.email));
    Ok(users)
}

/// Every account with this address.
pub async fn find_users(cx: &Aws, pool_id: &str, email: &str) -> Result<Vec<UserSummary>> {
    let quoted = email.replace('\\', r"\\").replace('"', r#"\""#);
    let request = cx.cognito().list_users().user_pool_id(pool_id);
    let request = request.filter(format!("email = \"{quoted}\""));
    let mut users = list!(request, users, pagination_token => set_pagination_token).await?;
    if users.is_empty() {
        // The list lags behind a user who was just added.
        let request = cx.cognito().admin_get_user().user_pool_id(pool_id);
        let found = send!(request.username(email)).await.unless(NO_USER)?;
        users.extend(found.map(|user| {
            UserType::builder()
                .username(user.username)
                .set_attributes(user.user_attributes)
                .set_user_status(user.user_status)
                .set_user_create_date(user.user_create_date)
                .enabled(user.enabled)
                .build()
        }));
    }
    Ok(users.iter().map(summary).collect())
}

pub async fn set_user_enabled(
    cx: &Aws,
    pool_id: &str,
    username: &str,
    enabled: bool,
) -> Result<()> {
    if enabled {
        let request = cx.cognito().admin_enable_user().user_pool_id(pool_id);
        send!(request.username(username)).await.map(drop)
    } else {
        let request = cx.cognito().admin_disable_user().user_pool_id(pool_id);
        send!(request.username(username)).await.map(drop)
    }
}

pub(super) fn summary(user: &UserType) -> UserSummary {
    let attribute = |name| {
        let found = user
            .attributes()
            .iter()
            .find(|attribute| attribute.name == name);
        found
            .and_then(|attribute| attribute.value.clone())
            .unwrap_or_default()
    };
    UserSummary {
        email: attribute("email"),
        sub: attribute("sub"),
        has_verified_email: attribute("email_verified") == "true",
        username: user.username.clone().unwrap_or_default(),
        status: user
            .user_status()
            .map(ToString::to_string)
            .unwrap_or_default(),
        enabled: user.enabled,
        created: user
            .user_create_date()
            .map(ToString::to_string)
            .unwrap_or_default(),
    }
}

pub async fn remove_user(cx: &Aws, pool_id: &str, username: &str) -> Result<()> {
    let request = cx.cognito().admin_delete_user().user_pool_id(pool_id);
    let deleted = send!(request.username(username)).await;
    deleted.unless(NO_USER).map(drop)
}
