//! The `backend` section, and each entry of `agents`.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::statement::Statement;
use super::variable::Variable;

pub const DEFAULT_MODEL: &str = "global.anthropic.claude-sonnet-4-6";

/// An agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Backend {
    /// Which built-in agent to deploy, or `custom` for your own. Default `agui-strands-agent`.
    #[schemars(with = "String", extend("enum" = PATTERN_NAMES))]
    pub pattern: Pattern,
    /// What it speaks: `agui` (the default), `http`, `mcp` or `a2a`. The bridge serves only `agui`.
    pub protocol: Option<Protocol>,
    /// The agent's folder. Default: the pattern's built-in template.
    pub source: Option<String>,
    /// The file to run, or `Dockerfile`. Default `agent.py`.
    pub entrypoint: Option<String>,
    /// A finished ARM64 image to run, in place of `source`.
    #[schemars(pattern(r"^[\w][\w.:/@-]*$"), extend("x-expected" = "an image's URI"))]
    pub image: Option<String>,
    /// `docker` (the default) for an image in ECR, or `zip`. Neither needs Docker.
    pub deployment_type: DeploymentType,
    /// Part of the runtime's name. Default `agent`, or its name under `agents`.
    #[schemars(pattern(r"^[A-Za-z][A-Za-z0-9_-]{0,47}$"))]
    #[schemars(extend("x-expected" = "up to 48 letters, digits, hyphens and underscores, starting with a letter"))]
    pub agent_name: Option<String>,
    /// A Bedrock model or inference profile. Default `global.anthropic.claude-sonnet-4-6`.
    #[schemars(pattern(r"^[A-Za-z0-9][A-Za-z0-9._:/-]{2,255}$"))]
    #[schemars(extend("x-expected" = "a Bedrock model's id or ARN, such as global.anthropic.claude-sonnet-4-6"))]
    pub model: Option<String>,
    /// The longest reply of the model, in tokens. Default 16384.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub max_tokens: Option<u32>,
    pub guardrail: Option<Guardrail>,
    /// Let a user's token call a starter agent past the bridge and its limits. Default false,
    /// unless `bridge.source` is set. For an MCP server that is a gateway's target: past the gateway.
    pub direct_calls: Option<bool>,
    /// Variables for the agent: text, `{secret: ID}` or `{parameter: NAME}`.
    pub environment: BTreeMap<String, Variable>,
    /// The stores that it may use. Each one's name arrives as `STORE_<NAME>`.
    pub stores: Vec<String>,
    /// The image to build on. Default: the language's official slim image.
    pub base_image: Option<String>,
    /// Default 3.13 on AWS, and your own Python locally.
    #[schemars(extend("enum" = ["3.10", "3.11", "3.12", "3.13", "3.14", null]))]
    pub python_version: Option<String>,
    /// Requirement lines that narrow which versions get installed.
    pub constraints: Vec<String>,
    /// Added to the policy of the agent's role.
    pub iam_statements: Vec<Statement>,
    /// `V2` (default where the region has it) starts sessions faster; `V1` deploys faster.
    pub platform_version: Option<PlatformVersion>,
    /// `PUBLIC` (the default) or `VPC`.
    pub network_mode: NetworkMode,
    pub vpc: Vpc,
    /// Remember facts and preferences across a user's threads.
    pub use_long_term_memory: bool,
    /// How many long-term records to recall. Default 10.
    #[schemars(range(min = 1, max = 100))]
    pub ltm_top_k: Option<u32>,
    /// The least relevance of a recalled record. Default 0.3.
    #[schemars(range(min = 0, max = 1))]
    pub ltm_relevance_score: Option<f64>,
    /// Export OpenTelemetry traces on AWS. Default true.
    pub tracing: Option<bool>,
    /// Put messages, prompts and tools' arguments and results into the traces.
    pub trace_content: bool,
}

impl Backend {
    pub fn protocol(&self) -> Protocol {
        self.protocol.unwrap_or_default()
    }

    /// What FAST's page chooses its request and its parser by.
    pub fn page_pattern(&self) -> Option<&'static str> {
        match self.protocol() {
            Protocol::Agui => Some(Pattern::Strands.name()),
            _ => self.pattern.fast_name(),
        }
    }

    pub fn model(&self) -> &str {
        self.model.as_deref().unwrap_or(DEFAULT_MODEL)
    }

    /// An MCP server seldom does, unless it names one.
    pub fn may_call_model(&self) -> bool {
        self.protocol() != Protocol::Mcp || self.model.is_some()
    }

    pub fn traces(&self) -> bool {
        self.tracing.unwrap_or(true)
    }

    /// Whether the code is the user's, which may need more than a template does.
    pub fn is_own_code(&self) -> bool {
        self.source.is_some() || self.image.is_some()
    }

    pub fn reads_secrets(&self) -> bool {
        self.environment
            .values()
            .any(|value| matches!(value, Variable::Reference(_)))
    }
}

const PATTERN_NAMES: [&str; 10] = [
    "agui-strands-agent",
    "agui-langgraph-agent",
    "parlant",
    "custom",
    "claude-agent-sdk-single-agent",
    "claude-agent-sdk-multi-agent",
    "strands",
    "langgraph",
    "strands-single-agent",
    "langgraph-single-agent",
];

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Pattern {
    #[default]
    #[serde(rename = "agui-strands-agent")]
    #[serde(alias = "strands", alias = "strands-single-agent")]
    Strands,
    #[serde(rename = "agui-langgraph-agent")]
    #[serde(alias = "langgraph", alias = "langgraph-single-agent")]
    LangGraph,
    Parlant,
    Custom,
    #[serde(rename = "claude-agent-sdk-single-agent")]
    ClaudeSingle,
    #[serde(rename = "claude-agent-sdk-multi-agent")]
    ClaudeMulti,
}

impl Pattern {
    pub fn name(self) -> &'static str {
        PATTERN_NAMES[self as usize]
    }

    /// These have no built-in agent.
    pub fn is_claude(self) -> bool {
        matches!(self, Self::ClaudeSingle | Self::ClaudeMulti)
    }

    /// The pattern of AWS's FAST template that has the same framework, and speaks HTTP.
    pub fn fast_name(self) -> Option<&'static str> {
        match self {
            Self::Strands => Some("strands-single-agent"),
            Self::LangGraph => Some("langgraph-single-agent"),
            Self::ClaudeSingle | Self::ClaudeMulti => Some(self.name()),
            Self::Parlant | Self::Custom => None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    #[default]
    Agui,
    Http,
    Mcp,
    A2a,
}

impl Protocol {
    pub const ALL: [Self; 4] = [Self::Agui, Self::Http, Self::Mcp, Self::A2a];

    /// As the config spells it. AgentCore has the same word in capitals.
    pub fn name(self) -> &'static str {
        ["agui", "http", "mcp", "a2a"][self as usize]
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum DeploymentType {
    #[default]
    Docker,
    Zip,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub enum PlatformVersion {
    V1,
    V2,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum NetworkMode {
    #[default]
    Public,
    Vpc,
}

/// An existing Bedrock guardrail, which checks each question and answer.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Guardrail {
    /// Its id or ARN.
    #[schemars(pattern(
        r"^(arn:aws[a-z-]*:bedrock:[a-z0-9-]+:[0-9]{12}:guardrail/)?[a-z0-9]{1,64}$"
    ))]
    #[schemars(extend("x-expected" = "a guardrail's id, such as gr1a2b3c4d5e, or its ARN"))]
    pub id: String,
    /// A version's number, or `DRAFT`.
    #[schemars(pattern(r"^([1-9][0-9]{0,7}|DRAFT)$"), extend("x-expected" = "a number, or DRAFT"))]
    pub version: String,
}

/// Where the agent runs under `network_mode: VPC`.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Vpc {
    /// The VPC.
    #[schemars(pattern(r"^vpc-[0-9a-zA-Z]{8,17}$"), extend("x-expected" = "an id such as vpc-0a1b2c3d"))]
    pub vpc_id: Option<String>,
    /// Subnets with a route to AWS's services.
    #[schemars(length(max = 16), inner(pattern(r"^subnet-[0-9a-zA-Z]{8,17}$")))]
    #[schemars(extend("x-expected" = "an id such as subnet-0a1b2c3d"))]
    pub subnet_ids: Vec<String>,
    /// Default: a new group that lets nothing in.
    #[schemars(length(max = 16), inner(pattern(r"^sg-[0-9a-zA-Z]{8,17}$")))]
    #[schemars(extend("x-expected" = "an id such as sg-0a1b2c3d"))]
    pub security_group_ids: Vec<String>,
}
