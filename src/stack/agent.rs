//! An agent: its artifact, its role and its runtime.

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::endpoints::Staged;
use super::iam::{RoleRequest, allow};
use super::sign_in::SignIn;
use super::{Stack, WorkloadId};
use crate::aws::{
    ExistingImage, Image, JwtAuthorizer, Repository, Runtime, RuntimeArtifact, SecurityGroup,
    USER_HEADER, Vpc, regions,
};
use crate::config::{Agent, DeploymentType, NetworkMode, Pattern, PlatformVersion, Protocol};
use crate::engine::reference::Handle;
use crate::hint::problem;

/// The bridge shows with this that a request has passed its limits.
const BRIDGE_HEADER: &str = "X-Amzn-Bedrock-AgentCore-Runtime-Custom-Bridge-Proof";
/// An A2A server takes a request without it for one of version 0.3.
const A2A_VERSION_HEADER: &str = "A2A-Version";

/// What all of a stack's agents share.
pub(super) struct Surroundings {
    pub bucket: Handle,
    pub sign_in: SignIn,
    pub memory: Option<Handle>,
    /// `None` under `dev --remote`.
    pub gateway_client_id: Option<String>,
    /// All that an agent may call as it starts.
    pub services: Vec<Handle>,
}

impl Stack<'_> {
    /// Adds those that `wanted` picks and that are not there yet.
    pub(super) fn agents(
        &mut self,
        around: &Surroundings,
        wanted: impl Fn(Agent) -> bool,
    ) -> Result<()> {
        for agent in self.config.agents() {
            if wanted(agent) && !self.agents.contains_key(agent.name) {
                let staged = self.agent(agent, around)?;
                self.agents.insert(agent.name.to_owned(), staged);
            }
        }
        Ok(())
    }

    fn agent(&mut self, agent: Agent, around: &Surroundings) -> Result<Staged> {
        let (id, settings) = (WorkloadId::from(agent), agent.settings);
        let name = self.names.agentcore(agent.runtime_name());
        let (artifact, mut statements) = self.artifact(agent, &around.bucket)?;
        let names = Runtime::names(&name, &artifact);
        statements.extend(self.agent_statements(agent, &names, around.memory.as_ref()));
        let links = self.links(&id, &settings.stores, &settings.environment)?;
        statements.extend(links.statements);
        let mut condition = self.only_for_this_account();
        condition["ArnLike"] = json!({"aws:SourceArn": self.agentcore_arn("*")});
        let role = self.role(RoleRequest {
            owner: &id.address(),
            existing: self.config.roles.agent.as_ref(),
            service: "bedrock-agentcore",
            trust_condition: Some(condition),
            statements,
        })?;
        let runtime = Runtime {
            name,
            role_arn: role.arn,
            environment: self.agent_environment(agent, links.variables, around)?,
            artifact,
            platform_version: format!("{:?}", self.platform_version(agent)?),
            protocol: settings.protocol().name().to_uppercase(),
            headers: self.headers(agent),
            authorizer: JwtAuthorizer {
                discovery_url: around.sign_in.discovery_url.clone(),
                allowed_clients: self.callers(agent, around),
            },
            vpc: self.network(agent)?,
            tags: self.tags(),
        };
        let runtime = self.add(id.runtime(), runtime)?;
        // V2 starts the agent while it creates the runtime. Only the built-in Strands and LangGraph
        // agents are known to call nothing at import, so only their wait can overlap the memory's.
        if settings.is_own_code() || matches!(settings.pattern, Pattern::Parlant | Pattern::Custom)
        {
            for service in &around.services {
                self.graph.order(&runtime, service);
            }
        }
        self.log_group(&id.address(), runtime.get("log_group"), true)?;
        self.output(&id.output("runtime_arn"), runtime.get("arn"));
        self.deny_shells_on_runtime(agent, &runtime)?;
        self.endpoints(agent, runtime)
    }

    /// Whether the agent refuses users who call it directly. A bridge of the user's own may be too
    /// old to prove itself, and under `dev --remote` the agent is on this machine.
    pub(super) fn only_for_the_bridge(&self, agent: Agent) -> bool {
        let is_open_by_default =
            self.config.bridge.source.is_some() || agent.settings.pattern == Pattern::Custom;
        agent.speaks(Protocol::Agui)
            && !agent.settings.direct_calls.unwrap_or(is_open_by_default)
            && self.inputs.mode.borrowed().is_none()
    }

    /// Whether the gateway sends it the token of the user who asks.
    pub(super) fn is_passed_users(&self, agent: Agent) -> bool {
        self.config.targets_of(agent).any(|it| it.pass_user)
    }

    /// The clients whose tokens it takes. A user who could call a gateway's tool directly would
    /// get past the approvals and the limits.
    fn callers(&self, agent: Agent, around: &Surroundings) -> Vec<String> {
        let mut callers = around.sign_in.callers();
        if let Some(gateway) = around
            .gateway_client_id
            .clone()
            .filter(|_| self.config.is_target(agent))
        {
            if agent.settings.direct_calls != Some(true) {
                callers.retain(|id| *id != around.sign_in.web_client_id);
            }
            callers.push(gateway);
        }
        callers
    }

    /// AgentCore drops all others.
    fn headers(&self, agent: Agent) -> Vec<String> {
        let headers = [
            ("Authorization", true),
            (BRIDGE_HEADER, self.only_for_the_bridge(agent)),
            (USER_HEADER, self.is_passed_users(agent)),
            (A2A_VERSION_HEADER, agent.speaks(Protocol::A2a)),
            ("A2A-Extensions", agent.speaks(Protocol::A2a)),
        ];
        let needed = headers.into_iter().filter(|(_, is_needed)| *is_needed);
        needed.map(|(name, _)| name.to_owned()).collect()
    }

    /// The artifact, and the statements that let the runtime fetch it.
    fn artifact(&mut self, agent: Agent, bucket: &Handle) -> Result<(RuntimeArtifact, Vec<Value>)> {
        let (id, settings) = (WorkloadId::from(agent), agent.settings);
        let owner = id.address();
        let (uri, repository_arn) = match (self.inputs.code.get(&id), settings.deployment_type) {
            (Some(code), DeploymentType::Zip) => {
                let object = self.code_object(&owner, bucket, code)?;
                let artifact = RuntimeArtifact::Zip {
                    bucket: object.get("bucket"),
                    key: object.get("key"),
                    runtime: code.runtime.clone(),
                    entry_point: code.entry_point.clone(),
                };
                let objects = format!("{}/code/{}/*", bucket.get("arn"), owner.hyphenated());
                return Ok((artifact, vec![allow(&["s3:GetObject"], [objects])]));
            }
            (None, _) => {
                let uri = settings.image.clone().context("the agent has no code")?;
                let repository_arn = ExistingImage::at(&uri).repository_arn(self.place);
                (uri, repository_arn)
            }
            (Some(code), DeploymentType::Docker) => {
                let repository = Repository {
                    name: self.names.of(&owner.hyphenated().to_lowercase()),
                    tags: self.tags(),
                };
                let repository = self.add(owner.child("repository"), repository)?;
                let image = Image {
                    repository: repository.get("name"),
                    source_hash: code.hash.clone(),
                };
                (
                    self.add(id.image(), image)?.get("uri"),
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

    fn platform_version(&self, agent: Agent) -> Result<PlatformVersion> {
        let region = &self.place.region;
        match (agent.settings.platform_version, regions::has_v2(region)) {
            (Some(PlatformVersion::V2), false) => Err(problem(
                format!(
                    "`{}` is V2, which {region} does not have",
                    agent.key("platform_version")
                ),
                "use V1, or another region",
            )),
            (Some(version), _) => Ok(version),
            (None, true) => Ok(PlatformVersion::V2),
            (None, false) => Ok(PlatformVersion::V1),
        }
    }

    fn network(&mut self, agent: Agent) -> Result<Option<Vpc>> {
        let (owner, vpc) = (WorkloadId::from(agent).address(), &agent.settings.vpc);
        // A laptop has none of the account's subnets.
        if agent.settings.network_mode == NetworkMode::Public || self.inputs.mode.is_local() {
            return Ok(None);
        }
        let mut security_group_ids = vpc.security_group_ids.clone();
        if security_group_ids.is_empty() {
            let group = SecurityGroup {
                name: self.names.of(&owner.hyphenated()),
                vpc_id: vpc.vpc_id.clone().unwrap_or_default(),
                tags: self.tags(),
            };
            security_group_ids.push(self.add(owner.child("security_group"), group)?.get("id"));
        }
        Ok(Some(Vpc {
            subnet_ids: vpc.subnet_ids.clone(),
            security_group_ids,
        }))
    }
}
