//! An AgentCore runtime that serves callers with a JWT, and passes that JWT on.

use std::mem::discriminant;

use aws_sdk_bedrockagentcorecontrol::operation::get_agent_runtime::GetAgentRuntimeOutput;
use aws_sdk_bedrockagentcorecontrol::types::{
    ProtocolConfiguration, RequestHeaderConfiguration, RuntimeMetadataConfiguration,
};

use super::common::{self, SERVICE};
use super::{JwtAuthorizer, RuntimeArtifact, Vpc, runtime_endpoint};
use crate::aws::LogGroup;
use crate::aws::calls::ExistingImage;
use crate::aws::fault::{DENIED, shows};
use crate::aws::kinds::prelude::*;
use crate::engine::{Pending, reference};

/// As long as CloudFormation allows.
const WAIT: Wait = Wait::minutes(35, "agent runtime").with_hint(
    "`corelift logs agent` shows what the agent printed; remove the cause, then run the same command again",
);
/// AWS makes this endpoint, and moves it to each new version.
const DEFAULT_ENDPOINT: &str = "DEFAULT";
const LONGEST_NAME: usize = 48;
const NOT_YET: &[Symptom] = &[
    common::ROLE_NOT_YET,
    common::DISCOVERY_NOT_YET,
    // The role's right to read the image or the zip.
    ("Validation", "access denied"),
    ("Conflict", "try again"),
    ("Conflict", "endpoints"),
];

/// Outputs: `id`, `arn`, `invocations_url` (less its qualifier), `log_group`, and `version`, which updates change.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Runtime {
    /// On AWS it has one of its two [`Runtime::names`].
    pub name: String,
    pub role_arn: String,
    pub artifact: RuntimeArtifact,
    /// `V1` or `V2`.
    pub platform_version: String,
    /// `AGUI`, `HTTP`, `MCP` or `A2A`.
    pub protocol: String,
    /// The request headers that reach the agent, `Authorization` among them.
    pub headers: Vec<String>,
    pub environment: BTreeMap<String, String>,
    pub authorizer: JwtAuthorizer,
    /// `None` is the public network.
    pub vpc: Option<Vpc>,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for Runtime {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name", "artifact.kind"],
        replace_on: &[
            RENAME,
            (
                "artifact.kind",
                "AWS cannot switch a runtime between an image and a zip",
            ),
        ],
        changing_outputs: &["version"],
        labels: &["tags"],
        usual_wait: Some(Duration::from_secs(210)),
        private: &["environment"],
        ..Rules::named("runtime")
    };

    fn normalize(&mut self) {
        as_set(&mut self.headers);
        as_set(&mut self.authorizer.allowed_clients);
        if let Some(vpc) = &mut self.vpc {
            as_set(&mut vpc.subnet_ids);
            as_set(&mut vpc.security_group_ids);
        }
    }

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(now) = self.find(cx, known).await? else {
            return Ok(None);
        };
        let (id, arn) = (&now.agent_runtime_id, &now.agent_runtime_arn);
        let (ownership, health) = try_join!(
            common::ownership(cx, arn, &self.tags),
            health(cx, &now, None)
        )?;
        let artifact = RuntimeArtifact::of(now.agent_runtime_artifact());
        let name = if Self::names(&self.name, &artifact).contains(&now.agent_runtime_name) {
            &self.name
        } else {
            &now.agent_runtime_name
        };
        let headers = now
            .request_header_configuration()
            .and_then(|headers| headers.as_request_header_allowlist().ok());
        let outputs = runtime_outputs(cx, id, arn, &now.agent_runtime_version);
        let Some(ownership) = ownership else {
            return Ok(None);
        };
        Ok(Some(ownership.or_recorded(known, id).live(
            health,
            outputs,
            |tags| {
                Self {
                    name: name.clone(),
                    role_arn: now.role_arn.clone(),
                    artifact,
                    platform_version: now.platform_version().unwrap_or("V1").into(),
                    protocol: now
                        .protocol_configuration()
                        .map_or("HTTP", |it| it.server_protocol.as_str())
                        .into(),
                    headers: headers.cloned().unwrap_or_default(),
                    environment: now
                        .environment_variables
                        .clone()
                        .into_iter()
                        .flatten()
                        .collect(),
                    authorizer: JwtAuthorizer::of(now.authorizer_configuration()),
                    vpc: Vpc::of(now.network_configuration()),
                    tags,
                }
            },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let named = Self {
            name: self.free_name(cx).await?,
            ..self.clone()
        };
        let request = cx
            .agentcore()
            .create_agent_runtime()
            .agent_runtime_name(&named.name)
            .client_token(new_token())
            .agent_runtime_artifact(self.artifact.request()?)
            .authorizer_configuration(self.authorizer.over(None)?)
            .network_configuration(Vpc::request(self.vpc.as_ref())?)
            .platform_version(&self.platform_version)
            .protocol_configuration(self.protocol()?)
            .role_arn(&self.role_arn)
            .set_environment_variables(map(&self.environment))
            .set_request_header_configuration(self.allowlist())
            .set_tags(map(&self.tags));
        create!(&named, cx, request, NOT_YET)
            .await?
            .outputs(|reply| {
                Ok(runtime_outputs(
                    cx,
                    &reply.agent_runtime_id,
                    &reply.agent_runtime_arn,
                    &reply.agent_runtime_version,
                ))
            })
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let mut outputs = live.outputs.clone();
        // Every update is a new version, which takes minutes, and a runtime may have 1,000.
        if needs_write(live, self) {
            let id = output(&live.outputs, "id")?;
            WAIT.settled(|| look(cx, id, None)).await?;
            let version = self
                .rewrite(cx, present(get(cx, id).await?, "agent runtime")?)
                .await?;
            outputs.insert("version".into(), version);
        }
        common::retag(cx, &outputs, &live.spec.tags, &self.tags).await?;
        Ok(outputs)
    }

    async fn wait_ready(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let (id, version) = (output(outputs, "id")?, output(outputs, "version")?.parse()?);
        WAIT.ready(|| look(cx, id, Some(version))).await
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let id = output(outputs, "id")?;
        WAIT.delete(|| look(cx, id, None), delete(cx, id)).await?;
        // Sessions write logs to the end, which brings back a group that was deleted before them.
        send!(cx.logs().delete_log_group().log_group_name(log_group(id)))
            .await
            .or_gone()
    }

    /// Leaves its logs.
    async fn retire(&self, cx: &Aws, outputs: &Outputs) -> Result<Option<Pending>> {
        let id = output(outputs, "id")?;
        WAIT.delete(|| look(cx, id, None), delete(cx, id)).await?;
        LogGroup::delete_unless_managed(cx, log_group(id)).await?;
        Ok(None)
    }
}

impl Runtime {
    /// The plain name, and the one to take while a runtime with the other kind of artifact has it.
    pub fn names(plain: &str, artifact: &RuntimeArtifact) -> [String; 2] {
        let kind = match artifact {
            RuntimeArtifact::Image { .. } => "image",
            RuntimeArtifact::Zip { .. } => "zip",
        };
        // The hash keeps it apart from the plain names of other agents.
        let suffix = format!("_{kind}{}", &sha256_hex(plain)[..4]);
        let start: String = plain.chars().take(LONGEST_NAME - suffix.len()).collect();
        [plain.to_owned(), start + &suffix]
    }

    async fn free_name(&self, cx: &Aws) -> Result<String> {
        let [plain, second] = Self::names(&self.name, &self.artifact);
        let Some(other) = self.find(cx, &Outputs::new()).await? else {
            return Ok(plain);
        };
        let theirs = RuntimeArtifact::of(other.agent_runtime_artifact());
        if discriminant(&theirs) == discriminant(&self.artifact) {
            Ok(other.agent_runtime_name)
        } else {
            Ok(second)
        }
    }

    async fn find(&self, cx: &Aws, known: &Outputs) -> Result<Option<GetAgentRuntimeOutput>> {
        if let Some(id) = known.get("id")
            && let Some(runtime) = get(cx, id).await?
        {
            return Ok(Some(runtime));
        }
        let request = cx
            .agentcore()
            .list_agent_runtimes()
            .max_results(common::LARGEST_PAGE);
        let runtimes = list!(request, agent_runtimes).await?;
        let names = Self::names(&self.name, &self.artifact);
        let named = runtimes
            .iter()
            .filter(|runtime| names.contains(&runtime.agent_runtime_name));
        let found = named.min_by_key(|runtime| {
            let is_plain = runtime.agent_runtime_name == self.name;
            (runtime.status.as_str() == "DELETING", is_plain)
        });
        let Some(found) = found else {
            return Ok(None);
        };
        get(cx, &found.agent_runtime_id).await
    }

    /// UpdateAgentRuntime resets whatever it is not sent. Gives the new version.
    async fn rewrite(&self, cx: &Aws, now: GetAgentRuntimeOutput) -> Result<String> {
        let request = cx
            .agentcore()
            .update_agent_runtime()
            .agent_runtime_id(now.agent_runtime_id)
            .client_token(new_token())
            .role_arn(&self.role_arn)
            .agent_runtime_artifact(self.artifact.request()?)
            .platform_version(&self.platform_version)
            .protocol_configuration(self.protocol()?)
            .set_request_header_configuration(self.allowlist())
            .set_environment_variables(map(&self.environment))
            .authorizer_configuration(self.authorizer.over(now.authorizer_configuration)?)
            .network_configuration(Vpc::request(self.vpc.as_ref())?)
            // Invocations need this, and a create turns it on unasked.
            .metadata_configuration(
                RuntimeMetadataConfiguration::builder()
                    .require_mmdsv2(true)
                    .build()?,
            )
            .set_allowed_ports(now.allowed_ports.filter(|all| !all.is_empty()))
            .set_capacity_provider_configuration(now.capacity_provider_configuration)
            .set_description(now.description.filter(|text| !text.is_empty()))
            .set_filesystem_configurations(
                now.filesystem_configurations.filter(|all| !all.is_empty()),
            )
            .set_lifecycle_configuration(now.lifecycle_configuration);
        Ok(send!(request, NOT_YET).await?.agent_runtime_version)
    }

    fn protocol(&self) -> Result<ProtocolConfiguration> {
        Ok(ProtocolConfiguration::builder()
            .server_protocol(self.protocol.as_str().into())
            .build()?)
    }

    fn allowlist(&self) -> Option<RequestHeaderConfiguration> {
        (!self.headers.is_empty())
            .then(|| RequestHeaderConfiguration::RequestHeaderAllowlist(self.headers.clone()))
    }
}

async fn get(cx: &Aws, id: &str) -> Result<Option<GetAgentRuntimeOutput>> {
    send!(cx.agentcore().get_agent_runtime().agent_runtime_id(id))
        .await
        .found()
}

async fn look(cx: &Aws, id: &str, version: Option<u32>) -> Polled {
    let Some(runtime) = get(cx, id).await? else {
        return Ok(None);
    };
    health(cx, &runtime, version).await.map(Some)
}

/// A runtime is ready once its endpoint is, and serves at least the `wanted` version.
async fn health(cx: &Aws, runtime: &GetAgentRuntimeOutput, wanted: Option<u32>) -> Result<Health> {
    let behind = |version: &str| version.parse().ok() < wanted;
    let updating = Health::Busy("UPDATING".into());
    match common::health(runtime.status.as_str(), runtime.failure_reason()) {
        Health::Ready if behind(&runtime.agent_runtime_version) => return Ok(updating),
        Health::Ready => {}
        health => return Ok(health),
    }
    let endpoint = runtime_endpoint::get(cx, &runtime.agent_runtime_id, DEFAULT_ENDPOINT).await?;
    let Some(endpoint) = endpoint else {
        return Ok(if wanted.is_some() {
            Health::Busy("without an endpoint".into())
        } else {
            Health::Ready
        });
    };
    Ok(match runtime_endpoint::health(&endpoint) {
        Health::Ready if behind(&text(endpoint.live_version())) => updating,
        health => health,
    })
}

async fn delete(cx: &Aws, id: &str) -> Result<()> {
    let client = cx.agentcore();
    let request = client.list_agent_runtime_endpoints().agent_runtime_id(id);
    for endpoint in list!(request, runtime_endpoints).await? {
        if endpoint.name != DEFAULT_ENDPOINT && endpoint.status.as_str() != "DELETING" {
            runtime_endpoint::delete(cx, id, &endpoint.name).await?;
        }
    }
    let request = client.delete_agent_runtime().agent_runtime_id(id);
    match send!(request.client_token(new_token()), NOT_YET).await {
        // This is also how AWS answers for a runtime that is already gone.
        Err(error) if shows(&error, DENIED) && get(cx, id).await?.is_none() => Ok(()),
        result => result.map(drop),
    }
}

fn log_group(id: &str) -> String {
    common::log_group(id, DEFAULT_ENDPOINT)
}

fn runtime_outputs(cx: &Aws, id: &str, arn: &str, version: &str) -> Outputs {
    let url = cx.place.endpoints.invocation(arn);
    let url = url.split_once('?').map_or(url.as_str(), |(url, _)| url);
    outputs([
        ("id", id),
        ("arn", arn),
        ("invocations_url", url),
        ("log_group", &log_group(id)),
        ("version", version),
    ])
}

impl Described for Runtime {
    const CONSOLE_PAGE: Option<&'static str> = Some("bedrock-agentcore/agents/{id}");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        let service_role = |service| {
            let role = place.arn("iam", &format!("role/aws-service-role/{service}/*"));
            Grant::on("iam", [role])
                .write("CreateServiceLinkedRole")
                .when("iam:AWSServiceName", service)
        };

        let mut grants = vec![
            Grant::on(SERVICE, [place.arn(SERVICE, &format!("runtime/{}-*", self.name))])
                .read("GetAgentRuntime GetAgentRuntimeEndpoint")
                .write("UpdateAgentRuntime UpdateAgentRuntimeEndpoint DeleteAgentRuntime DeleteAgentRuntimeEndpoint"),
            common::unnamed_grant(place).write("CreateAgentRuntimeEndpoint"),
            common::tag_grant(place),
            Grant::anywhere(SERVICE).read("ListAgentRuntimes").write("CreateAgentRuntime ListAgentRuntimeEndpoints"),
            common::identity_grant(place),
            service_role("runtime-identity.bedrock-agentcore.amazonaws.com"),
            LogGroup::grant(place.arn("logs", &format!("log-group:/aws/bedrock-agentcore/runtimes/{}-*", self.name))),
            Grant::pass_role(&self.role_arn),
            // A deploy checks first that the account may call the agent's model.
            Grant::anywhere("bedrock").write("GetFoundationModelAvailability"),
        ];
        if self.environment.contains_key("MODEL_GUARDRAIL_ID") {
            // A deploy checks first that it exists. It may be another account's.
            let guardrails = format!(
                "arn:{}:bedrock:{}:*:guardrail/*",
                place.partition, place.region
            );
            grants.push(Grant::on("bedrock", [guardrails]).write("GetGuardrail"));
        }
        if self.vpc.is_some() {
            grants.push(service_role("network.bedrock-agentcore.amazonaws.com"));
            grants.push(
                Grant::anywhere("ec2").write("DescribeVpcs DescribeSubnets DescribeSecurityGroups"),
            );
        }
        if let RuntimeArtifact::Zip { .. } = self.artifact {
            // AgentCore reads the zip with the caller's rights.
            grants.push(Grant::on_parent("s3", "state_bucket").write("GetObjectVersion"));
        }
        if let RuntimeArtifact::Image { uri } = &self.artifact
            && !uri.contains(reference::OPEN)
        {
            // A deploy checks first that an image which it did not build is for ARM64.
            let repository = ExistingImage::at(uri).repository_arn(place);
            grants
                .push(Grant::on("ecr", [repository]).write("BatchGetImage GetDownloadUrlForLayer"));
        }
        grants
    }
}
