//! The people who may sign in.

use anyhow::Result;

use crate::aws::calls::{self, UserSummary};
use crate::deploy::Deployed;

impl Deployed {
    /// Invites the user, or gives them `password` for good. Says whether the user is new.
    pub async fn add_user(&self, email: &str, password: Option<&str>) -> Result<bool> {
        calls::add_user(
            &self.session.aws,
            self.output("user_pool_id")?,
            email,
            password,
        )
        .await
    }

    pub async fn users(&self) -> Result<Vec<UserSummary>> {
        calls::list_users(&self.session.aws, self.output("user_pool_id")?).await
    }
}
