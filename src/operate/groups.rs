//! Users' groups.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;

use super::users::EXTERNAL;
use crate::aws::calls;
use crate::deploy::Deployed;
use crate::hint::problem;

impl Deployed {
    /// Refuses a name that is not one of the pool's groups.
    pub async fn check_groups(&self, names: &[String]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        let known = calls::list_groups(&self.session.aws, self.output("user_pool_id")?).await?;
        let Some(unknown) = names.iter().find(|name| !known.contains(name)) else {
            return Ok(());
        };
        let others = if known.is_empty() {
            "the stack has none".to_owned()
        } else {
            format!("the groups are {}", known.join(", "))
        };
        Err(problem(
            format!("nothing was changed, because there is no group `{unknown}`: {others}"),
            "add it to `auth.groups` in the config, and deploy",
        ))
    }

    /// The email addresses in each group.
    pub async fn groups(&self) -> Result<BTreeMap<String, Vec<String>>> {
        let (aws, pool_id) = (&self.session.aws, self.output("user_pool_id")?);
        let mut groups = BTreeMap::new();
        for name in calls::list_groups(aws, pool_id).await? {
            let members = calls::group_members(aws, pool_id, &name).await?;
            groups.insert(
                name,
                members
                    .into_iter()
                    .map(|user| user.email)
                    .sorted()
                    .collect(),
            );
        }
        Ok(groups)
    }

    /// Gives the groups that the user is in afterwards.
    pub async fn change_groups(
        &self,
        email: &str,
        join: &[String],
        leave: &[String],
    ) -> Result<BTreeSet<String>> {
        let (aws, pool_id) = (&self.session.aws, self.output("user_pool_id")?);
        let accounts = self.accounts_of(email).await?;
        let mut groups = BTreeSet::new();
        for account in &accounts {
            // Anybody can claim an address at sign-up, or at some providers.
            let is_theirs =
                account.has_verified_email || (accounts.len() == 1 && account.status == EXTERNAL);
            for group in join.iter().filter(|_| is_theirs) {
                calls::join_group(aws, pool_id, &account.username, group).await?;
            }
            for group in leave {
                calls::leave_group(aws, pool_id, &account.username, group).await?;
            }
            groups.extend(calls::groups_of(aws, pool_id, &account.username).await?);
        }
        if !join.iter().all(|group| groups.contains(group)) {
            return Err(problem(
                format!("{email} has not confirmed that address"),
                format!("wait until they have, or invite them with `corelift users add {email}`"),
            ));
        }
        Ok(groups)
    }
}
