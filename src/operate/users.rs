//! The people who may sign in.

use anyhow::Result;

use super::groups::{EXTERNAL, UNCONFIRMED};
use crate::aws::calls::{self, UserSummary};
use crate::deploy::Deployed;

impl Deployed {
    /// Invites the user, or gives them `password` for good. Says whether the user is new.
    pub async fn add_user(&self, email: &str, password: Option<&str>) -> Result<bool> {
        let (aws, pool_id) = (&self.session.aws, self.output("user_pool_id")?);
        for account in calls::find_users(aws, pool_id, email).await? {
            match account.status.as_str() {
                // Whoever signed up chose its password, and may not own the address.
                UNCONFIRMED => calls::remove_user(aws, pool_id, &account.username).await?,
                EXTERNAL if password.is_none() && account.has_verified_email => return Ok(false),
                _ => {}
            }
        }
        calls::add_user(aws, pool_id, email, password).await
    }

    pub async fn users(&self) -> Result<Vec<UserSummary>> {
        calls::list_users(&self.session.aws, self.output("user_pool_id")?).await
    }
}
