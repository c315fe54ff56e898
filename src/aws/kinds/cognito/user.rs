//! A user whom Cognito invites by email, once.

use super::user_pool::in_pool;
use crate::aws::calls::new_user;
use crate::aws::kinds::prelude::*;

/// Outputs: `username`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct User {
    pub pool_id: String,
    pub email: String,
}

#[async_trait(?Send)]
impl Kind for User {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["pool_id", "email"],
        replace_on: &[OTHER_POOL, ("email", "another address is another user")],
        data: Some("that user's account"),
        ..Rules::named("user")
    };

    /// The pool ignores letter case, so a change of case is the same user.
    fn normalize(&mut self) {
        self.email = self.email.to_lowercase();
    }

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let request = cx
            .cognito()
            .admin_get_user()
            .user_pool_id(&self.pool_id)
            .username(&self.email);
        let username = match send!(request)
            .await
            .unless(&[("UserNotFound", "")])
            .found()?
        {
            Some(Some(user)) => Some(user.username),
            // One who was invited and then removed is not to be invited again.
            Some(None) => known.get("username").cloned(),
            None => None,
        };
        Ok(username.map(|name| Live::new(self.clone(), outputs([("username", &name)]))))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        create!(self, cx, new_user(cx, &self.pool_id, &self.email)?)
            .await?
            .outputs(|reply| {
                let username = present(reply.user.and_then(|user| user.username), "username")?;
                Ok(outputs([("username", &username)]))
            })
    }

    /// Everything but the address is the user's own.
    async fn update(&self, _cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        Ok(live.outputs.clone())
    }

    /// The account goes with its pool. Deleted before it, by a destroy that then stopped, it would
    /// count as removed on purpose, and the next deploy would invite nobody.
    async fn delete(&self, _cx: &Aws, _outputs: &Outputs) -> Result<()> {
        Ok(())
    }
}

impl Described for User {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![in_pool().read("AdminGetUser").write("AdminCreateUser")]
    }
}
