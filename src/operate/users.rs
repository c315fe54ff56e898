//! The people who may sign in.

use anyhow::Result;

use crate::aws::calls::{self, UserSummary};
use crate::deploy::Deployed;
use crate::hint::problem;

pub(super) const EXTERNAL: &str = "EXTERNAL_PROVIDER";
const UNCONFIRMED: &str = "UNCONFIRMED";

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

    /// Says whether it sent an invitation, as against a code with which to choose a new password.
    pub async fn reset_user(&self, email: &str) -> Result<bool> {
        let (aws, pool_id) = (&self.session.aws, self.output("user_pool_id")?);
        let accounts = self.accounts_of(email).await?;
        let Some(user) = accounts.iter().find(|account| account.status != EXTERNAL) else {
            return Err(problem(
                format!("{email} signs in through an identity provider, and has no password here"),
                "reset it at that provider",
            ));
        };
        match user.status.as_str() {
            "FORCE_CHANGE_PASSWORD" => calls::invite_again(aws, pool_id, email)
                .await
                .map(|()| true),
            UNCONFIRMED => self.add_user(email, None).await,
            _ => calls::reset_password(aws, pool_id, &user.username)
                .await
                .map(|()| false),
        }
    }

    /// An error if there is none. A company's sign-in can give an address a second account.
    pub(super) async fn accounts_of(&self, email: &str) -> Result<Vec<UserSummary>> {
        let accounts =
            calls::find_users(&self.session.aws, self.output("user_pool_id")?, email).await?;
        if accounts.is_empty() {
            return Err(problem(
                format!("there is no user {email}"),
                "`corelift users list` shows who there is",
            ));
        }
        Ok(accounts)
    }
}
