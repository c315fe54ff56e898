//! The AgentCore Identity provider that gets tokens for one of the pool's machine clients.

use aws_sdk_bedrockagentcorecontrol::operation::get_oauth2_credential_provider::GetOauth2CredentialProviderOutput as Reply;
use aws_sdk_bedrockagentcorecontrol::types::{
    CredentialProviderVendorType::CustomOauth2, CustomOauth2ProviderConfigInput,
    CustomOauth2ProviderConfigOutput, Oauth2Discovery, Oauth2ProviderConfigInput,
};

use super::common::{self, SERVICE};
use crate::aws::client_secret;
use crate::aws::kinds::prelude::*;

const WAIT: Wait = Wait::minutes(5, "OAuth provider");
/// The provider's secret outlives a provider of the same name by some seconds.
const NOT_YET: &[Symptom] = &[
    ("", "for deletion"),
    ("", "was deleted"),
    common::DISCOVERY_NOT_YET,
];

/// Outputs: `name`, `arn`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OauthProvider {
    pub name: String,
    pub pool_id: String,
    pub client_id: String,
    pub discovery_url: String,
    /// After a rotation, where the client's secret is: a secret's ARN, a space and a version.
    #[serde(default)]
    pub rotated_secret: String,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for OauthProvider {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        replace_on: &[RENAME],
        ..Rules::named("oauth_provider")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(now) = self.get(cx).await? else {
            return Ok(None);
        };
        let Some(ownership) =
            common::ownership(cx, &now.credential_provider_arn, &self.tags).await?
        else {
            return Ok(None);
        };
        let discovery =
            custom(&now).and_then(|custom| custom.oauth_discovery()?.as_discovery_url().ok());
        Ok(Some(ownership.live(
            health(&now),
            self.outputs(&now.credential_provider_arn),
            |tags| Self {
                client_id: text(custom(&now).and_then(|custom| custom.client_id())),
                discovery_url: text(discovery),
                tags,
                ..self.clone()
            },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .agentcore()
            .create_oauth2_credential_provider()
            .name(&self.name)
            .set_tags(map(&self.tags));
        let request = request
            .credential_provider_vendor(CustomOauth2)
            .oauth2_provider_config_input(self.settings(cx, None).await?);
        create!(self, cx, request, NOT_YET)
            .await?
            .outputs(|reply| Ok(self.outputs(&reply.credential_provider_arn)))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        if needs_write(live, self) {
            WAIT.settled(|| self.look(cx)).await?;
            let now = present(self.get(cx).await?, "OAuth provider")?;
            let request = cx
                .agentcore()
                .update_oauth2_credential_provider()
                .name(&self.name);
            let request = request
                .oauth2_provider_config_input(self.settings(cx, custom(&now).cloned()).await?);
            send!(request.credential_provider_vendor(CustomOauth2), NOT_YET).await?;
        }
        common::retag(cx, &live.outputs, &live.spec.tags, &self.tags).await?;
        Ok(live.outputs.clone())
    }

    async fn wait_ready(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        WAIT.ready(|| self.look(cx)).await
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        WAIT.delete(
            || self.look(cx),
            send!(
                cx.agentcore()
                    .delete_oauth2_credential_provider()
                    .name(&self.name)
            ),
        )
        .await
    }
}

impl OauthProvider {
    async fn get(&self, cx: &Aws) -> Result<Option<Reply>> {
        send!(
            cx.agentcore()
                .get_oauth2_credential_provider()
                .name(&self.name)
        )
        .await
        .found()
    }

    async fn look(&self, cx: &Aws) -> Polled {
        Ok(self.get(cx).await?.as_ref().map(health))
    }

    async fn secret(&self, cx: &Aws) -> Result<String> {
        if let Some(secret) = client_secret::original(cx, &self.pool_id, &self.client_id).await? {
            return Ok(secret);
        }
        let (arn, version) = self
            .rotated_secret
            .split_once(' ')
            .context("the client's secret was rotated after the plan was made")?;
        let request = cx.secrets().get_secret_value().secret_id(arn);
        let reply = send!(request.version_id(version), MISSING).await?;
        present(reply.secret_string, "secret's value")
    }

    async fn settings(
        &self,
        cx: &Aws,
        now: Option<CustomOauth2ProviderConfigOutput>,
    ) -> Result<Oauth2ProviderConfigInput> {
        let mut custom = CustomOauth2ProviderConfigInput::builder()
            .oauth_discovery(Oauth2Discovery::DiscoveryUrl(self.discovery_url.clone()))
            .client_id(&self.client_id)
            .client_secret(self.secret(cx).await?);
        if let Some(now) = now {
            custom = custom
                .set_client_authentication_method(now.client_authentication_method)
                .set_on_behalf_of_token_exchange_config(now.on_behalf_of_token_exchange_config)
                .set_private_endpoint(now.private_endpoint)
                .set_private_endpoint_overrides(now.private_endpoint_overrides);
        }
        Ok(Oauth2ProviderConfigInput::CustomOauth2ProviderConfig(
            custom.build(),
        ))
    }

    fn outputs(&self, arn: &str) -> Outputs {
        outputs([("name", &self.name), ("arn", arn)])
    }
}

fn custom(provider: &Reply) -> Option<&CustomOauth2ProviderConfigOutput> {
    provider
        .oauth2_provider_config_output()?
        .as_custom_oauth2_provider_config()
        .ok()
}

fn health(provider: &Reply) -> Health {
    provider.status().map_or(Health::Ready, |status| {
        common::health(status.as_str(), provider.failure_reason())
    })
}

impl Described for OauthProvider {
    fn grants(&self, place: &Place) -> Vec<Grant> {
        let vault = place.arn(SERVICE, common::VAULT);
        let secret = common::provider_secret_arn(place, "oauth2", &self.name);
        vec![
            common::tag_grant(place),
            common::unnamed_grant(place)
                .write("CreateOauth2CredentialProvider CreateTokenVault GetTokenVault"),
            Grant::on(
                SERVICE,
                [
                    format!("{vault}/oauth2credentialprovider/{}", self.name),
                    vault,
                ],
            )
            .read("GetOauth2CredentialProvider")
            .write("UpdateOauth2CredentialProvider DeleteOauth2CredentialProvider"),
            // AgentCore keeps the client's secret with the caller's own rights.
            Grant::on("secretsmanager", [secret])
                .write("CreateSecret PutSecretValue DescribeSecret DeleteSecret"),
        ]
    }
}
