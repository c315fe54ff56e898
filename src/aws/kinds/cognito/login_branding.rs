//! The style without which managed login shows a client no page.

use aws_sdk_cognitoidentityprovider::types::ManagedLoginBrandingType;

use super::user_pool::in_pool;
use crate::aws::kinds::prelude::*;

/// Outputs: `id`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LoginBranding {
    pub pool_id: String,
    pub client_id: String,
}

#[async_trait(?Send)]
impl Kind for LoginBranding {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["pool_id", "client_id"],
        replace_on: &[OTHER_POOL, ("client_id", "a style belongs to one client")],
        ..Rules::named("login_branding")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let request = cx
            .cognito()
            .describe_managed_login_branding_by_client()
            .user_pool_id(&self.pool_id);
        let Some(reply) = send!(request.client_id(&self.client_id)).await.found()? else {
            return Ok(None);
        };
        Ok(Some(Live::new(
            self.clone(),
            style_outputs(reply.managed_login_branding)?,
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .cognito()
            .create_managed_login_branding()
            .user_pool_id(&self.pool_id)
            .client_id(&self.client_id);
        let made = create!(self, cx, request.use_cognito_provided_values(true)).await?;
        made.outputs(|reply| style_outputs(reply.managed_login_branding))
    }

    /// How the page looks is the team's to edit in the console.
    async fn update(&self, _cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        Ok(live.outputs.clone())
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let request = cx
            .cognito()
            .delete_managed_login_branding()
            .user_pool_id(&self.pool_id);
        send!(request.managed_login_branding_id(output(outputs, "id")?))
            .await
            .or_gone()
    }
}

fn style_outputs(style: Option<ManagedLoginBrandingType>) -> Result<Outputs> {
    let id = style.and_then(|style| style.managed_login_branding_id);
    Ok(outputs([("id", &present(id, "branding id")?)]))
}

impl Described for LoginBranding {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            in_pool()
                .read("DescribeManagedLoginBrandingByClient")
                .write("CreateManagedLoginBranding DeleteManagedLoginBranding"),
        ]
    }
}
