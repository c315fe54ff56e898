//! A group of a pool's users. Who is in it is not the config's to say.

use super::user_pool::in_pool;
use crate::aws::kinds::prelude::*;

/// Outputs: `group`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UserGroup {
    pub pool_id: String,
    pub name: String,
}

#[async_trait(?Send)]
impl Kind for UserGroup {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["pool_id", "name"],
        replace_on: &[OTHER_POOL, RENAME],
        data: Some("the list of the group's members"),
        ..Rules::named("user_group")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let request = cx.cognito().get_group().user_pool_id(&self.pool_id);
        let reply = send!(request.group_name(&self.name)).await.found()?;
        Ok(reply.map(|_| Live::new(self.clone(), self.outputs())))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx.cognito().create_group().user_pool_id(&self.pool_id);
        create!(self, cx, request.group_name(&self.name)).await?;
        Ok(self.outputs())
    }

    /// Its description, precedence and role are the team's.
    async fn update(&self, _cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        Ok(self.outputs())
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let request = cx.cognito().delete_group().user_pool_id(&self.pool_id);
        send!(request.group_name(&self.name)).await.or_gone()
    }
}

impl UserGroup {
    fn outputs(&self) -> Outputs {
        outputs([("group", &self.name)])
    }
}

impl Described for UserGroup {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            in_pool()
                .read("GetGroup ListUsersInGroup")
                .write("CreateGroup DeleteGroup"),
        ]
    }
}
