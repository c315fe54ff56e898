//! The prefix domain that serves a pool's login pages and OAuth endpoints.

use aws_sdk_cognitoidentityprovider::types::DomainDescriptionType;

use super::user_pool::{NO_SUCH_DOMAIN, in_pool};
use crate::aws::kinds::prelude::*;

const WAIT: Wait = Wait::minutes(3, "login domain");
/// Version 1 is the classic hosted UI.
const MANAGED_LOGIN: i32 = 2;

/// Outputs: `prefix`, `url` (no trailing slash).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UserPoolDomain {
    pub pool_id: String,
    pub prefix: String,
}

#[async_trait(?Send)]
impl Kind for UserPoolDomain {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["pool_id", "prefix"],
        // A pool has one prefix domain, and a prefix one pool.
        exclusive: true,
        replace_on: &[OTHER_POOL, ("prefix", "AWS cannot rename a domain")],
        ..Rules::named("user_pool_domain")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(domain) = self.describe(cx).await? else {
            return Ok(None);
        };
        let foreign = domain.user_pool_id() != Some(&self.pool_id);
        Ok(Some(Live {
            spec: self.clone(),
            outputs: self.outputs(cx),
            health: health(&domain),
            foreign,
        }))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .cognito()
            .create_user_pool_domain()
            .user_pool_id(&self.pool_id)
            .domain(&self.prefix);
        create!(self, cx, request.managed_login_version(MANAGED_LOGIN)).await?;
        Ok(self.outputs(cx))
    }

    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        let request = cx
            .cognito()
            .update_user_pool_domain()
            .user_pool_id(&self.pool_id)
            .domain(&self.prefix);
        send!(request.managed_login_version(MANAGED_LOGIN)).await?;
        Ok(self.outputs(cx))
    }

    async fn wait_ready(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        WAIT.ready(|| self.look(cx)).await
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let request = cx
            .cognito()
            .delete_user_pool_domain()
            .user_pool_id(&self.pool_id)
            .domain(&self.prefix);
        let delete = async { send!(request).await.unless(NO_SUCH_DOMAIN) };
        WAIT.delete(|| self.look(cx), delete).await
    }
}

impl UserPoolDomain {
    /// Describing an unknown domain succeeds, with an empty description.
    async fn describe(&self, cx: &Aws) -> Result<Option<DomainDescriptionType>> {
        let reply = send!(
            cx.cognito()
                .describe_user_pool_domain()
                .domain(&self.prefix)
        )
        .await
        .found()?;
        Ok(reply
            .and_then(|reply| reply.domain_description)
            .filter(|domain| domain.user_pool_id.is_some()))
    }

    async fn look(&self, cx: &Aws) -> Polled {
        Ok(self.describe(cx).await?.as_ref().map(health))
    }

    fn outputs(&self, cx: &Aws) -> Outputs {
        outputs([
            ("prefix", &self.prefix),
            ("url", &cx.place.endpoints.login(&self.prefix)),
        ])
    }
}

fn health(domain: &DomainDescriptionType) -> Health {
    match text(domain.status()).as_str() {
        "DELETING" => Health::Deleting,
        "FAILED" => Health::Failed("Cognito reports FAILED".into(), Repair::Replace),
        status @ ("CREATING" | "UPDATING") => Health::Busy(status.into()),
        _ if domain
            .managed_login_version
            .is_some_and(|version| version < MANAGED_LOGIN) =>
        {
            Health::Failed(
                "it serves the classic hosted UI, not managed login".into(),
                Repair::Update,
            )
        }
        _ => Health::Ready,
    }
}

impl Described for UserPoolDomain {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            in_pool().write("CreateUserPoolDomain UpdateUserPoolDomain DeleteUserPoolDomain"),
            Grant::anywhere("cognito-idp").read("DescribeUserPoolDomain"),
        ]
    }
}
