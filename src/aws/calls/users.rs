//! Adding, listing and removing a pool's users.

use anyhow::Result;
use aws_sdk_cognitoidentityprovider::operation::admin_create_user::builders::AdminCreateUserFluentBuilder;
use aws_sdk_cognitoidentityprovider::types::{
    AttributeType, DeliveryMediumType, MessageActionType, UserType,
};
use serde::Serialize;

use crate::aws::Aws;
use crate::aws::fault::{EXISTS, Tolerant, shows};
use crate::aws::retry::{list, send};
use crate::hint::with_hint;

#[derive(Clone, Debug, Serialize)]
pub struct UserSummary {
    pub email: String,
    pub sub: String,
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
        send!(
            request.password(password).permanent(true),
            &[("UserNotFound", "")]
        )
        .await?;
        Ok(created)
    };
    with_password.await.map_err(|error| if shows(&error, &[("InvalidPassword", "")])  { with_hint(error, "by default a password needs 8 characters, with upper and lower case, a digit and a symbol") } else { error })
}

/// In order of email address.
pub async fn list_users(cx: &Aws, pool_id: &str) -> Result<Vec<UserSummary>> {
    let request = cx.cognito().list_users().user_pool_id(pool_id);
    let users = list!(request, users, pagination_token => set_pagination_token).await?;
    let mut users: Vec<_> = users.iter().map(summary).collect();
    users.sort_by(|a, b| a.email.cmp(&b.email));
    Ok(users)
}

fn summary(user: &UserType) -> UserSummary {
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

/// Says whether there was such a user.
pub async fn remove_user(cx: &Aws, pool_id: &str, email: &str) -> Result<bool> {
    let request = cx
        .cognito()
        .admin_delete_user()
        .user_pool_id(pool_id)
        .username(email);
    Ok(send!(request)
        .await
        .unless(&[("UserNotFound", "")])?
        .is_some())
}
