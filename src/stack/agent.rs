//! The agent: its memory, its artifact and its runtime.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::gateway::MACHINE_SECRET;
use super::iam::{RoleRequest, allow};
use super::lambda::check_environment_size;
use super::sign_in::SignIn;
use super::{Stack, WorkloadId, address};
use crate::aws::{
    ExistingImage, Image, JwtAuthorizer, Memory, Repository, Runtime, RuntimeArtifact,
    SecurityGroup, Strategy, Vpc, regions,
};
use crate::config::{DeploymentType, NetworkMode, Pattern, PlatformVersion};
use crate::engine::reference::Handle;
use crate::hint::problem;

const MAX_VARIABLES: usize = 50;
/// The bridge shows with this that a request has passed its limits.
const BRIDGE_HEADER: &str = "X-Amzn-Bedrock-AgentCore-Runtime-Custom-Bridge-Proof";
const AGENT: WorkloadId = WorkloadId::Agent;

impl Stack<'_> {
    pub(super) fn memory(&mut self) -> Result<Option<Handle>> {
        if !self.config.memory.enabled {
            return Ok(None);
        }
        if !regions::has_memory(&self.place.region) {
            return Err(problem(
                format!(
                    "AgentCore Memory is not available in the region `{}`",
                    self.place.region
                ),
                "set `memory.enabled: false`, or use another region",
            ));
        }
        let mut strategies = BTreeMap::new();
        if self.config.backend.use_long_term_memory {
            // An agent that searches one exact namespace would not find records below it.
            let by_default = !self.config.backend.is_own_code();
            let owner = if self.config.memory.per_thread.unwrap_or(by_default) {
                "{actorId}/{sessionId}"
            } else {
                "{actorId}"
            };
            strategies.insert(Strategy::Semantic, format!("/facts/{owner}"));
            strategies.insert(Strategy::UserPreference, format!("/preferences/{owner}"));
        }
        let memory = Memory {
            name: self.names.agentcore("memory"),
            event_expiry_days: self.config.memory.expiry_days,
            strategies,
            tags: self.tags(),
        };
        let memory = self.add(address::MEMORY, memory)?;
        // A runtime takes minutes to delete, and nothing makes its memory wait for that.
        self.graph.delete_early(&memory);
        self.output("memory_id", memory.get("id"));
        Ok(Some(memory))
    }

    /// `services` is all that the agent may call.
    pub(super) fn agent(
        &mut self,
        sign_in: &SignIn,
        bucket: &Handle,
        memory: Option<&Handle>,
        services: &[Handle],
    ) -> Result<Handle> {
        let backend = &self.config.backend;
        let name = self
            .names
            .agentcore(backend.agent_name.as_deref().unwrap_or("agent"));
        let (artifact, mut statements) = self.artifact(bucket)?;
        statements.extend(self.agent_statements(&Runtime::names(&name, &artifact), memory));
        let links = self.links(&AGENT, &backend.stores, &backend.environment)?;
        statements.extend(links.statements);
        let mut condition = self.only_for_this_account();
        condition["ArnLike"] = json!({"aws:SourceArn": self.agentcore_arn("*")});
        let role = self.role(RoleRequest {
            owner: &AGENT.address(),
            existing: self.config.roles.agent.as_ref(),
            service: "bedrock-agentcore",
            trust_condition: Some(condition),
            statements,
        })?;
        let platform = self.platform_version()?;
        let mut headers = vec!["Authorization".into()];
        headers.extend(self.only_for_the_bridge().then(|| BRIDGE_HEADER.into()));
        let runtime = Runtime {
            name,
            role_arn: role.arn,
            environment: self.agent_environment(links.variables, memory)?,
            artifact,
            platform_version: format!("{platform:?}"),
            protocol: "AGUI".into(),
            headers,
            authorizer: JwtAuthorizer {
                discovery_url: sign_in.discovery_url.clone(),
                allowed_clients: sign_in.callers(),
            },
            vpc: self.network()?,
            tags: self.tags(),
        };
        let runtime = self.add(address::RUNTIME, runtime)?;
        // V2 starts the agent while it creates the runtime. Only the built-in Strands and LangGraph
        // agents are known to call nothing at import, so only their wait can overlap the memory's.
        if backend.is_own_code() || matches!(backend.pattern, Pattern::Parlant | Pattern::Custom) {
            for service in services {
                self.graph.order(&runtime, service);
            }
        }
        self.log_group(&AGENT.address(), runtime.get("log_group"), true)?;
        self.output("runtime_arn", runtime.get("arn"));
        Ok(runtime)
    }

    /// Whether the agent refuses users who call it directly. A bridge of the user's own may be too
    /// old to prove itself, and under `dev --remote` the agent is on this machine.
    pub(super) fn only_for_the_bridge(&self) -> bool {
        let backend = &self.config.backend;
        let is_open_by_default =
            self.config.bridge.source.is_some() || backend.pattern == Pattern::Custom;
        !backend.direct_calls.unwrap_or(is_open_by_default) && self.inputs.mode.borrowed().is_none()
    }

    /// The artifact, and the statements that let the runtime fetch it.
    fn artifact(&mut self, bucket: &Handle) -> Result<(RuntimeArtifact, Vec<Value>)> {
        let backend = &self.config.backend;
        let (uri, repository_arn) = match (self.inputs.code.get(&AGENT), backend.deployment_type) {
            (Some(code), DeploymentType::Zip) => {
                let object = self.code_object(&AGENT.address(), bucket, code)?;
                let artifact = RuntimeArtifact::Zip {
                    bucket: object.get("bucket"),
                    key: object.get("key"),
                    runtime: code.runtime.clone(),
                    entry_point: code.entry_point.clone(),
                };
                let objects = bucket.get("arn") + "/code/agent/*";
                return Ok((artifact, vec![allow(&["s3:GetObject"], [objects])]));
            }
            (None, _) => {
                let uri = backend.image.clone().context("the agent has no code")?;
                let repository_arn = ExistingImage::at(&uri).repository_arn(self.place);
                (uri, repository_arn)
            }
            (Some(code), DeploymentType::Docker) => {
                let repository = Repository {
                    name: self.names.of("agent"),
                    tags: self.tags(),
                };
                let repository = self.add(AGENT.address().child("repository"), repository)?;
                let image = Image {
                    repository: repository.get("name"),
                    source_hash: code.hash.clone(),
                };
                (
                    self.add(address::IMAGE, image)?.get("uri"),
                    repository.get("arn"),
                )
            }
        };
        let statements = vec![
            allow(
                &["ecr:BatchGetImage", "ecr:GetDownloadUrlForLayer"],
                [repository_arn],
            ),
            allow(&["ecr:GetAuthorizationToken"], ["*".into()]),
        ];
        Ok((RuntimeArtifact::Image { uri }, statements))
    }

    fn platform_version(&self) -> Result<PlatformVersion> {
        let region = &self.place.region;
        match (
            self.config.backend.platform_version,
            regions::has_v2(region),
        ) {
            (Some(PlatformVersion::V2), false) => Err(problem(
                format!("`backend.platform_version` is V2, which {region} does not have"),
                "use V1, or another region",
            )),
            (Some(version), _) => Ok(version),
            (None, true) => Ok(PlatformVersion::V2),
            (None, false) => Ok(PlatformVersion::V1),
        }
    }

    fn agent_environment(
        &self,
        linked: BTreeMap<String, String>,
        memory: Option<&Handle>,
    ) -> Result<BTreeMap<String, String>> {
        let backend = &self.config.backend;
        let mut own = vec![
            ("AWS_REGION", self.place.region.clone()),
            ("AWS_DEFAULT_REGION", self.place.region.clone()),
            ("STACK_NAME", self.names.stack_name()),
            ("MODEL_ID", backend.model().to_owned()),
            (
                "GATEWAY_CREDENTIAL_PROVIDER_NAME",
                self.names.gateway_provider(),
            ),
            // Without it the SDK binds loopback, and makes stray workload identities.
            ("DOCKER_CONTAINER", "1".into()),
            (
                "USE_LONG_TERM_MEMORY",
                backend.use_long_term_memory.to_string(),
            ),
            ("LTM_TOP_K", backend.ltm_top_k.unwrap_or(10).to_string()),
            (
                "LTM_RELEVANCE_SCORE",
                backend.ltm_relevance_score.unwrap_or(0.3).to_string(),
            ),
            (
                "AGENT_OBSERVABILITY_ENABLED",
                (backend.traces() && !self.inputs.mode.is_local()).to_string(),
            ),
        ];
        own.extend(
            backend
                .max_tokens
                .map(|most| ("MODEL_MAX_TOKENS", most.to_string())),
        );
        if let Some(guardrail) = &backend.guardrail {
            own.push(("MODEL_GUARDRAIL_ID", guardrail.id.clone()));
            own.push(("MODEL_GUARDRAIL_VERSION", guardrail.version.clone()));
        }
        if self.only_for_the_bridge() {
            own.push(("BRIDGE_KEY_SECRET", self.names.path(MACHINE_SECRET)));
        }
        if backend.direct_calls == Some(true) {
            own.push(("DIRECT_CALLS", "true".into()));
        }
        let borrowed = self.inputs.mode.borrowed();
        let memory_id = borrowed.map_or(memory.map(|it| it.get("id")), |it| {
            it.outputs.get("memory_id").cloned()
        });
        own.extend(memory_id.map(|id| ("MEMORY_ID", id)));
        let mut environment: BTreeMap<_, _> = own
            .into_iter()
            .map(|(name, value)| (name.into(), value))
            .chain(linked)
            .collect();
        if !backend.trace_content {
            super::trace_content::turn_off(&mut environment);
        }
        if environment.len() > MAX_VARIABLES {
            return Err(problem(
                format!(
                    "`backend.environment` makes {} variables with corelift's own, and AgentCore allows {MAX_VARIABLES}",
                    environment.len()
                ),
                "keep the rest in a file beside the code",
            ));
        }
        check_environment_size("backend", &environment)?;
        Ok(environment)
    }

    fn network(&mut self) -> Result<Option<Vpc>> {
        let backend = &self.config.backend;
        // A laptop has none of the account's subnets.
        if backend.network_mode == NetworkMode::Public || self.inputs.mode.is_local() {
            return Ok(None);
        }
        let mut security_group_ids = backend.vpc.security_group_ids.clone();
        if security_group_ids.is_empty() {
            let group = SecurityGroup {
                name: self.names.of("agent"),
                vpc_id: backend.vpc.vpc_id.clone().unwrap_or_default(),
                tags: self.tags(),
            };
            security_group_ids.push(
                self.add(AGENT.address().child("security_group"), group)?
                    .get("id"),
            );
        }
        Ok(Some(Vpc {
            subnet_ids: backend.vpc.subnet_ids.clone(),
            security_group_ids,
        }))
    }
}
