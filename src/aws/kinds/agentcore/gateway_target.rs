//! One source of tools behind a gateway.

use aws_sdk_bedrockagentcorecontrol::operation::get_gateway_target::GetGatewayTargetOutput;
use aws_sdk_bedrockagentcorecontrol::types::{MetadataConfiguration, TargetSummary};

use super::common::{self, SERVICE};
use super::{TargetBackend, TargetCredentials};
use crate::aws::fault::EXISTS;
use crate::aws::kinds::prelude::*;
use crate::aws::retry::scaled;

/// Five targets at a time stay within the quota of ten reads a second.
const WAIT: Wait = Wait::minutes(10, "gateway target").at_most_every(Duration::from_millis(500));
/// In seconds. With the time that each try takes, as long as IAM needs.
const ROLE_PAUSES: [u64; 4] = [2, 4, 8, 16];
const REFUSED: [&str; 3] = ["authoriz", "denied", "token"];
const POLICY_HEADER: &str = "x-amzn-bedrock-agentcore-policy-session-id";
/// The starter agents send the user's token in this.
pub const USER_HEADER: &str = "X-User-Token";
const SESSION_HEADER: &str = "Mcp-Session-Id";
const NOT_YET: &[Symptom] = &[
    ("Validation", "not authorized to perform assumerole"),
    ("Validation", "lacks permission"),
    ("Validation", "can't be performed"),
    ("Conflict", "operation"),
];

/// Outputs: `id`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct GatewayTarget {
    /// Of a gateway that is ready.
    pub gateway_id: String,
    pub name: String,
    pub backend: TargetBackend,
    pub credentials: TargetCredentials,
    /// Whether the gateway passes the user's token on.
    #[serde(default)]
    pub pass_user: bool,
    /// Whether a caller can keep its session with a runtime, and so avoid a cold start.
    #[serde(default)]
    pub pass_session: bool,
}

#[async_trait(?Send)]
impl Kind for GatewayTarget {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["gateway_id", "name"],
        replace_on: &[
            ("gateway_id", "it belongs to its gateway"),
            ("backend.kind", "AWS cannot change a target's type"),
        ],
        ..Rules::named("gateway_target")
    };

    fn normalize(&mut self) {
        if let TargetBackend::Lambda { tools, .. } = &mut self.backend {
            tools.sort_by(|a, b| a.name.cmp(&b.name));
        }
        if let TargetCredentials::Oauth { scopes, .. } = &mut self.credentials {
            as_set(scopes);
        }
    }

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(now) = self.find(cx, known).await? else {
            return Ok(None);
        };
        let passes = |name: &str| {
            now.metadata_configuration().is_some_and(|metadata| {
                let mut headers = metadata.allowed_request_headers().iter();
                headers.any(|header| header.eq_ignore_ascii_case(name))
            })
        };
        let spec = Self {
            gateway_id: self.gateway_id.clone(),
            name: now.name.clone(),
            backend: TargetBackend::of(now.target_configuration()),
            credentials: TargetCredentials::of(now.credential_provider_configurations.first()),
            pass_user: passes(USER_HEADER),
            // On a server elsewhere, it is for others to set.
            pass_session: self.pass_session && passes(SESSION_HEADER),
        };
        Ok(Some(Live {
            health: health(&now),
            ..Live::new(spec, outputs([("id", &now.target_id)]))
        }))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let mut pauses = ROLE_PAUSES.into_iter();
        loop {
            let outputs = self.add(cx).await?;
            if !self.waited_for_role(cx, &outputs, pauses.next()).await? {
                return Ok(outputs);
            }
            self.delete(cx, &outputs).await?;
        }
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let mut pauses = ROLE_PAUSES.into_iter();
        loop {
            self.rewrite(cx, output(&live.outputs, "id")?).await?;
            if !self
                .waited_for_role(cx, &live.outputs, pauses.next())
                .await?
            {
                return Ok(live.outputs.clone());
            }
        }
    }

    async fn wait_ready(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let id = output(outputs, "id")?;
        WAIT.ready(|| look(cx, &self.gateway_id, id)).await
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        delete_target(cx, &self.gateway_id, output(outputs, "id")?).await
    }
}

impl GatewayTarget {
    async fn add(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .agentcore()
            .create_gateway_target()
            .gateway_identifier(&self.gateway_id)
            .name(&self.name)
            .client_token(new_token())
            .target_configuration(self.backend.over(None)?)
            .set_metadata_configuration(self.metadata_over(None))
            .set_credential_provider_configurations(self.credentials.over(None)?);
        let turn = step::unless_stopped(cx.target_changes.acquire()).await??;
        match send!(request, NOT_YET).await.unless(EXISTS)? {
            Some(reply) => {
                WAIT.settled(|| look(cx, &self.gateway_id, &reply.target_id))
                    .await?;
                Ok(outputs([("id", &reply.target_id)]))
            }
            // A plan's read missed it. A lost reply never ends here, thanks to the token.
            None => {
                drop(turn);
                self.update(
                    cx,
                    &present(self.read(cx, &Outputs::new()).await?, "target of this name")?,
                )
                .await
            }
        }
    }

    /// UpdateGatewayTarget resets whatever it is not sent.
    async fn rewrite(&self, cx: &Aws, id: &str) -> Result<()> {
        let _turn = step::unless_stopped(cx.target_changes.acquire()).await??;
        WAIT.settled(|| look(cx, &self.gateway_id, id)).await?;
        let now = present(get(cx, &self.gateway_id, id).await?, "gateway target")?;
        let request = cx
            .agentcore()
            .update_gateway_target()
            .gateway_identifier(&self.gateway_id)
            .target_id(id)
            .name(&self.name)
            .set_credential_provider_configurations(
                self.credentials
                    .over(now.credential_provider_configurations.first())?,
            )
            .target_configuration(self.backend.over(now.target_configuration.as_ref())?)
            .set_certificate_configurations(
                now.certificate_configurations.filter(|all| !all.is_empty()),
            )
            .set_description(now.description)
            .set_metadata_configuration(self.metadata_over(now.metadata_configuration))
            .set_private_endpoint(now.private_endpoint);
        send!(request, NOT_YET).await?;
        WAIT.settled(|| look(cx, &self.gateway_id, id)).await?;
        Ok(())
    }

    /// Keeps the headers and parameters that others have allowed.
    fn metadata_over(&self, live: Option<MetadataConfiguration>) -> Option<MetadataConfiguration> {
        let mut metadata = live.unwrap_or_else(|| MetadataConfiguration::builder().build());
        let headers = metadata.allowed_request_headers.get_or_insert_default();
        // A gateway with a policy engine adds a header of its own, which a request may not name.
        headers.retain(|header| {
            !header.eq_ignore_ascii_case(POLICY_HEADER) && !header.eq_ignore_ascii_case(USER_HEADER)
        });
        headers.extend(self.pass_user.then(|| USER_HEADER.to_owned()));
        if self.pass_session {
            for list in [
                &mut metadata.allowed_request_headers,
                &mut metadata.allowed_response_headers,
            ] {
                let headers = list.get_or_insert_default();
                headers.retain(|header| !header.eq_ignore_ascii_case(SESSION_HEADER));
                headers.push(SESSION_HEADER.to_owned());
            }
        }
        let lists = [
            &mut metadata.allowed_request_headers,
            &mut metadata.allowed_response_headers,
            &mut metadata.allowed_query_parameters,
        ];
        let mut any_left = false;
        for list in lists {
            list.take_if(|names| names.is_empty());
            any_left |= list.is_some();
        }
        any_left.then_some(metadata)
    }

    /// A gateway signs in to an MCP server at once, perhaps before its role's new right to the
    /// credential has spread, and then the target fails. Pauses if that may be what happened.
    async fn waited_for_role(
        &self,
        cx: &Aws,
        outputs: &Outputs,
        seconds: Option<u64>,
    ) -> Result<bool> {
        let signs_in = matches!(self.backend, TargetBackend::McpServer { .. })
            && self.credentials != TargetCredentials::None;
        if let Some(seconds) = seconds.filter(|_| signs_in)
            && let Some(Health::Failed(reason, _)) =
                look(cx, &self.gateway_id, output(outputs, "id")?).await?
            && REFUSED
                .iter()
                .any(|word| reason.to_lowercase().contains(word))
        {
            step::report(format!("trying again: {reason}"));
            step::pause(scaled(Duration::from_secs(seconds))).await?;
            return Ok(true);
        }
        Ok(false)
    }

    async fn find(&self, cx: &Aws, known: &Outputs) -> Result<Option<GetGatewayTargetOutput>> {
        if let Some(id) = known.get("id")
            && let Some(target) = get(cx, &self.gateway_id, id).await?
        {
            return Ok(Some(target));
        }
        let Some(targets) = list_targets(cx, &self.gateway_id).await.found()? else {
            return Ok(None);
        };
        let Some(named) = targets.iter().find(|target| target.name == self.name) else {
            return Ok(None);
        };
        get(cx, &self.gateway_id, &named.target_id).await
    }
}

pub(super) async fn list_targets(cx: &Aws, gateway_id: &str) -> Result<Vec<TargetSummary>> {
    let request = cx
        .agentcore()
        .list_gateway_targets()
        .gateway_identifier(gateway_id);
    list!(request.max_results(common::LARGEST_PAGE), items).await
}

pub(super) async fn delete_target(cx: &Aws, gateway_id: &str, id: &str) -> Result<()> {
    let _turn = step::unless_stopped(cx.target_changes.acquire()).await??;
    let request = cx
        .agentcore()
        .delete_gateway_target()
        .gateway_identifier(gateway_id)
        .target_id(id);
    WAIT.delete(|| look(cx, gateway_id, id), send!(request, NOT_YET))
        .await
}

async fn get(cx: &Aws, gateway_id: &str, id: &str) -> Result<Option<GetGatewayTargetOutput>> {
    send!(
        cx.agentcore()
            .get_gateway_target()
            .gateway_identifier(gateway_id)
            .target_id(id)
    )
    .await
    .found()
}

async fn look(cx: &Aws, gateway_id: &str, id: &str) -> Polled {
    Ok(get(cx, gateway_id, id).await?.as_ref().map(health))
}

fn health(target: &GetGatewayTargetOutput) -> Health {
    common::health(target.status.as_str(), target.status_reasons())
}

impl Described for GatewayTarget {
    /// AWS synchronizes a target's tools with the caller's rights, signing in to an MCP server too.
    fn grants(&self, place: &Place) -> Vec<Grant> {
        let mut grants = vec![
            Grant::on_parent(SERVICE, "gateway")
                .write("CreateGatewayTarget UpdateGatewayTarget SynchronizeGatewayTargets"),
        ];
        // A plan asks where the provider's secret is.
        let named =
            |arn: &String| Grant::on(SERVICE, [arn.clone(), place.arn(SERVICE, common::VAULT)]);
        grants.extend(match &self.credentials {
            TargetCredentials::Oauth { provider_arn, .. } => {
                Some(named(provider_arn).read("GetOauth2CredentialProvider"))
            }
            TargetCredentials::ApiKey { provider_arn, .. } => {
                Some(named(provider_arn).read("GetApiKeyCredentialProvider"))
            }
            _ => None,
        });
        let (action, folder, provider) = match (&self.backend, &self.credentials) {
            (TargetBackend::McpServer { .. }, TargetCredentials::Oauth { provider_arn, .. }) => {
                ("GetResourceOauth2Token", "oauth2", provider_arn)
            }
            (TargetBackend::McpServer { .. }, TargetCredentials::ApiKey { provider_arn, .. }) => {
                ("GetResourceApiKey", "apikey", provider_arn)
            }
            _ => return grants,
        };
        let (vault, name) = (
            place.arn(SERVICE, common::VAULT),
            provider.rsplit('/').next().unwrap_or_default(),
        );

        grants.extend([
            Grant::on(SERVICE, common::identity_arns(place)).write("GetWorkloadAccessToken"),
            Grant::on(
                SERVICE,
                common::identity_arns(place)
                    .into_iter()
                    .chain([vault, provider.clone()]),
            )
            .write(action),
            Grant::on(
                "secretsmanager",
                [common::provider_secret_arn(place, folder, name)],
            )
            .write("GetSecretValue"),
        ]);
        grants
    }
}
