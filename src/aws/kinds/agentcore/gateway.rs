//! An AgentCore gateway that speaks MCP to callers with a JWT.

use aws_sdk_bedrockagentcorecontrol::operation::get_gateway::GetGatewayOutput;
use aws_sdk_bedrockagentcorecontrol::types::{
    AuthorizerType, GatewayProtocolConfiguration, GatewayProtocolType, McpGatewayConfiguration,
};
use futures::future::try_join_all;

use super::JwtAuthorizer;
use super::common::{self, SERVICE};
use super::gateway_target::{delete_target, list_targets};
use crate::aws::kinds::prelude::*;

const WAIT: Wait = Wait::minutes(10, "gateway").at_most_every(Duration::from_millis(200));
/// The version that AWS's own templates ask for; newer clients negotiate down to it.
const MCP_VERSION: &str = "2025-03-26";
const NOT_YET: &[Symptom] = &[
    ("Validation", "can't be performed"),
    ("Validation", "has targets associated"),
    common::ROLE_NOT_YET,
    common::DISCOVERY_NOT_YET,
];

/// Outputs: `id`, `arn`, `url`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Gateway {
    pub name: String,
    pub role_arn: String,
    pub authorizer: JwtAuthorizer,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for Gateway {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        replace_on: &[RENAME],
        ..Rules::named("gateway")
    };

    fn normalize(&mut self) {
        as_set(&mut self.authorizer.allowed_clients);
    }

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(now) = self.find(cx, known).await? else {
            return Ok(None);
        };
        let Some(ownership) = common::ownership(cx, &now.gateway_arn, &self.tags).await? else {
            return Ok(None);
        };
        let outputs = gateway_outputs(&now.gateway_id, &now.gateway_arn, now.gateway_url());
        Ok(Some(ownership.or_recorded(known, &now.gateway_id).live(
            health(&now),
            outputs,
            |tags| Self {
                name: now.name.clone(),
                role_arn: text(now.role_arn()),
                authorizer: JwtAuthorizer::of(now.authorizer_configuration()),
                tags,
            },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let mcp = McpGatewayConfiguration::builder()
            .supported_versions(MCP_VERSION)
            .build();
        let request = cx
            .agentcore()
            .create_gateway()
            .name(&self.name)
            .client_token(new_token())
            .role_arn(&self.role_arn)
            .protocol_type(GatewayProtocolType::Mcp)
            .protocol_configuration(GatewayProtocolConfiguration::Mcp(mcp))
            .authorizer_type(AuthorizerType::CustomJwt)
            .authorizer_configuration(self.authorizer.over(None)?)
            .set_tags(map(&self.tags));
        let made = create!(self, cx, request, NOT_YET).await?;
        made.outputs(|reply| {
            Ok(gateway_outputs(
                &reply.gateway_id,
                &reply.gateway_arn,
                reply.gateway_url(),
            ))
        })
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        if needs_write(live, self) {
            let id = output(&live.outputs, "id")?;
            WAIT.settled(|| look(cx, id)).await?;
            self.rewrite(cx, present(get(cx, id).await?, "gateway")?)
                .await?;
        }
        common::retag(cx, &live.outputs, &live.spec.tags, &self.tags).await?;
        Ok(live.outputs.clone())
    }

    async fn wait_ready(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let id = output(outputs, "id")?;
        WAIT.ready(|| look(cx, id)).await
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let id = output(outputs, "id")?;
        let delete = async {
            // Targets that the state does not know of would block the delete.
            let targets = list_targets(cx, id).await?;
            try_join_all(
                targets
                    .iter()
                    .map(|target| delete_target(cx, id, &target.target_id)),
            )
            .await?;
            send!(
                cx.agentcore().delete_gateway().gateway_identifier(id),
                NOT_YET
            )
            .await
        };
        WAIT.delete(|| look(cx, id), delete).await
    }
}

impl Gateway {
    async fn find(&self, cx: &Aws, known: &Outputs) -> Result<Option<GetGatewayOutput>> {
        if let Some(id) = known.get("id")
            && let Some(gateway) = get(cx, id).await?
        {
            return Ok(Some(gateway));
        }
        let gateways = list!(
            cx.agentcore()
                .list_gateways()
                .max_results(common::LARGEST_PAGE),
            items
        )
        .await?;
        let Some(named) = gateways.iter().find(|gateway| gateway.name == self.name) else {
            return Ok(None);
        };
        get(cx, &named.gateway_id).await
    }

    /// UpdateGateway resets whatever it is not sent.
    async fn rewrite(&self, cx: &Aws, now: GetGatewayOutput) -> Result<()> {
        let request = cx
            .agentcore()
            .update_gateway()
            .gateway_identifier(now.gateway_id)
            .name(now.name)
            .role_arn(&self.role_arn)
            .authorizer_type(AuthorizerType::CustomJwt)
            .authorizer_configuration(self.authorizer.over(now.authorizer_configuration)?)
            .protocol_type(now.protocol_type)
            .set_custom_transform_configuration(now.custom_transform_configuration)
            .set_description(now.description)
            .set_exception_level(now.exception_level)
            .set_interceptor_configurations(
                now.interceptor_configurations.filter(|all| !all.is_empty()),
            )
            .set_kms_key_arn(now.kms_key_arn)
            .set_policy_engine_configuration(now.policy_engine_configuration)
            .set_protocol_configuration(now.protocol_configuration)
            .set_waf_configuration(now.waf_configuration);
        send!(request, NOT_YET).await.map(drop)
    }
}

async fn get(cx: &Aws, id: &str) -> Result<Option<GetGatewayOutput>> {
    send!(cx.agentcore().get_gateway().gateway_identifier(id))
        .await
        .found()
}

async fn look(cx: &Aws, id: &str) -> Polled {
    Ok(get(cx, id).await?.as_ref().map(health))
}

fn health(gateway: &GetGatewayOutput) -> Health {
    common::health(gateway.status.as_str(), gateway.status_reasons())
}

fn gateway_outputs(id: &str, arn: &str, url: Option<&str>) -> Outputs {
    outputs([("id", id), ("arn", arn), ("url", &text(url))])
}

impl Described for Gateway {
    const CONSOLE_PAGE: Option<&'static str> = Some("bedrock-agentcore/toolsAndGateways/{id}");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        let id = format!("{}-??????????", self.name.to_lowercase());
        vec![
            Grant::on(SERVICE, [place.arn(SERVICE, &format!("gateway/{id}"))])
                .read("GetGateway ListGatewayTargets GetGatewayTarget")
                .write("UpdateGateway DeleteGateway DeleteGatewayTarget"),
            common::tag_grant(place),
            Grant::anywhere(SERVICE)
                .read("ListGateways")
                .write("CreateGateway"),
            common::identity_grant(place),
            Grant::pass_role(&self.role_arn),
        ]
    }
}
