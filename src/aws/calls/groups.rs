//! Who is in which of a pool's groups.

use anyhow::Result;

use super::UserSummary;
use super::users::summary;
use crate::aws::Aws;
use crate::aws::fault::Tolerant;
use crate::aws::retry::{list, send};

pub async fn list_groups(cx: &Aws, pool_id: &str) -> Result<Vec<String>> {
    let groups = list!(cx.cognito().list_groups().user_pool_id(pool_id), groups).await?;
    Ok(groups
        .into_iter()
        .filter_map(|group| group.group_name)
        .collect())
}

pub async fn group_members(cx: &Aws, pool_id: &str, group: &str) -> Result<Vec<UserSummary>> {
    let request = cx.cognito().list_users_in_group().user_pool_id(pool_id);
    let users = list!(request.group_name(group), users).await?;
    Ok(users.iter().map(summary).collect())
}

/// A group that is gone has none.
pub async fn has_members(cx: &Aws, pool_id: &str, group: &str) -> Result<bool> {
    let request = cx.cognito().list_users_in_group().user_pool_id(pool_id);
    let page = send!(request.group_name(group).limit(1)).await.found()?;
    Ok(page.is_some_and(|page| !page.users().is_empty() || page.next_token.is_some()))
}

pub async fn groups_of(cx: &Aws, pool_id: &str, username: &str) -> Result<Vec<String>> {
    let request = cx
        .cognito()
        .admin_list_groups_for_user()
        .user_pool_id(pool_id);
    let groups = list!(request.username(username), groups).await?;
    Ok(groups
        .into_iter()
        .filter_map(|group| group.group_name)
        .collect())
}

pub async fn join_group(cx: &Aws, pool_id: &str, username: &str, group: &str) -> Result<()> {
    let request = cx.cognito().admin_add_user_to_group().user_pool_id(pool_id);
    // The user may have been made a moment ago.
    send!(
        request.username(username).group_name(group),
        &[("UserNotFound", "")]
    )
    .await
    .map(drop)
}

pub async fn leave_group(cx: &Aws, pool_id: &str, username: &str, group: &str) -> Result<()> {
    let request = cx
        .cognito()
        .admin_remove_user_from_group()
        .user_pool_id(pool_id);
    send!(request.username(username).group_name(group))
        .await
        .map(drop)
}
