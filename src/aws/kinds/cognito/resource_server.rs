//! A Cognito resource server: the scopes that machine clients ask for.

use aws_sdk_cognitoidentityprovider::types::{ResourceServerScopeType, ResourceServerType};

use super::user_pool::in_pool;
use crate::aws::kinds::prelude::*;

/// Outputs: `identifier`. A scope's full name is `<identifier>/<name>`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ResourceServer {
    pub pool_id: String,
    pub identifier: String,
    /// Each scope's name and description.
    pub scopes: BTreeMap<String, String>,
}

#[async_trait(?Send)]
impl Kind for ResourceServer {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["pool_id", "identifier"],
        replace_on: &[
            OTHER_POOL,
            ("identifier", "AWS cannot change an identifier"),
        ],
        ..Rules::named("resource_server")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(server) = self.describe(cx).await? else {
            return Ok(None);
        };
        let scopes = server.scopes.into_iter().flatten();
        let scopes = scopes
            .map(|scope| (scope.scope_name, scope.scope_description))
            .collect();
        Ok(Some(Live::new(
            Self {
                scopes,
                ..self.clone()
            },
            self.outputs(),
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .cognito()
            .create_resource_server()
            .user_pool_id(&self.pool_id)
            .identifier(&self.identifier);
        create!(
            self,
            cx,
            request
                .name(&self.identifier)
                .set_scopes(self.scope_list()?)
        )
        .await?;
        Ok(self.outputs())
    }

    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        let name = present(self.describe(cx).await?, "resource server")?.name;
        let request = cx
            .cognito()
            .update_resource_server()
            .user_pool_id(&self.pool_id)
            .identifier(&self.identifier);
        send!(request.set_name(name).set_scopes(self.scope_list()?)).await?;
        Ok(self.outputs())
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let request = cx
            .cognito()
            .delete_resource_server()
            .user_pool_id(&self.pool_id);
        send!(request.identifier(&self.identifier)).await.or_gone()
    }
}

impl ResourceServer {
    async fn describe(&self, cx: &Aws) -> Result<Option<ResourceServerType>> {
        let request = cx
            .cognito()
            .describe_resource_server()
            .user_pool_id(&self.pool_id);
        let reply = send!(request.identifier(&self.identifier)).await.found()?;
        Ok(reply.and_then(|reply| reply.resource_server))
    }

    fn scope_list(&self) -> Result<Option<Vec<ResourceServerScopeType>>> {
        built_list(&self.scopes, |name, description| {
            ResourceServerScopeType::builder()
                .scope_name(name)
                .scope_description(description)
                .build()
        })
    }

    fn outputs(&self) -> Outputs {
        outputs([("identifier", &self.identifier)])
    }
}

impl Described for ResourceServer {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            in_pool()
                .read("DescribeResourceServer")
                .write("CreateResourceServer UpdateResourceServer DeleteResourceServer"),
        ]
    }
}
