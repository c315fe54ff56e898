//! Every key of `config.yaml`. The JSON Schema, and with it most checks, derive from these types.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::target::Target;

pub const DEFAULT_MODEL: &str = "global.anthropic.claude-sonnet-4-6";

/// An AG-UI agent app on Amazon Bedrock AgentCore.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "corelift config")]
pub struct Config {
    /// The stack's name, from which every resource's name derives.
    #[schemars(pattern(r"^[A-Za-z0-9][A-Za-z0-9_-]{0,34}$"))]
    #[schemars(extend("x-expected" = "up to 35 letters, digits, hyphens and underscores, starting with a letter or digit"))]
    pub stack_name_base: String,
    /// The first user, whom Cognito invites by email.
    #[schemars(
        pattern(r"^([^@\s]{1,64}@[^@\s]{1,60}\.[^@\s.]+)?$"),
        length(max = 128)
    )]
    #[schemars(extend("x-expected" = "an email address, such as ada@example.com"))]
    pub admin_user_email: Option<String>,
    /// Where to deploy. `--region` overrides it; without either, the AWS profile decides.
    #[schemars(pattern(r"^[A-Za-z]{2,4}(-[A-Za-z]+)+-[0-9]$"))]
    #[schemars(extend("x-expected" = "a region, such as us-east-1"))]
    pub region: Option<String>,
    /// Credentials for any other account are refused.
    #[schemars(pattern(r"^[0-9]{12}$"), extend("x-expected" = "the account's 12 digits"))]
    #[schemars(extend("type" = ["string", "integer", "null"]))]
    pub account: Option<String>,
    /// Refuse `destroy`, and any deploy that would lose data.
    pub protect: bool,
    /// Put on every resource that takes tags.
    pub tags: BTreeMap<String, String>,
    /// The ARN of a policy that bounds every role that corelift creates.
    #[schemars(pattern(r"^arn:aws[a-z-]*:iam::([0-9]{12}|aws):policy/[\w+=,.@/-]+$"))]
    #[schemars(extend("x-expected" = "a policy's ARN, such as arn:aws:iam::111122223333:policy/boundary"))]
    pub permissions_boundary: Option<String>,
    /// Days to keep logs; 0 keeps them for ever. Default 30.
    #[schemars(extend("enum" = [0, 1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 400, 545, 731, 1096, 1827, 2192, 2557, 2922, 3288, 3653, null]))]
    pub log_retention_days: Option<i32>,
    pub roles: Roles,
    pub backend: Backend,
    pub memory: Memory,
    pub gateway: Gateway,
    pub bridge: Bridge,
    pub frontend: Frontend,
    pub local: Local,
    /// Overrides chosen by `--env`, each a stack of its own. A name may hold `*`, as in `pr-*`.
    #[serde(skip_serializing)]
    #[schemars(!skip_serializing)]
    pub environments: BTreeMap<String, Option<Config>>,
}

/// Existing roles to use, by name or ARN. corelift never changes or deletes them.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Roles {
    /// For the agent's runtime.
    pub agent: Option<RoleName>,
    /// For the gateway.
    pub gateway: Option<RoleName>,
    /// For the bridge function.
    pub bridge: Option<RoleName>,
    /// For every tool function.
    pub tools: Option<RoleName>,
    /// For the schedule of `bridge.keep_warm`.
    pub scheduler: Option<RoleName>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(inline, extend("x-expected" = "a role's name or ARN"))]
pub struct RoleName(
    #[schemars(pattern(
        r"^(arn:aws[a-z-]*:iam::[0-9]{12}:role/([\w+=,.@-]+/)*)?[\w+=,.@-]{1,64}$"
    ))]
    pub String,
);

/// The agent.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Backend {
    /// Which built-in agent to deploy, or `custom` for your own. Default `agui-strands-agent`.
    #[schemars(with = "String", extend("enum" = PATTERN_NAMES))]
    #[schemars(extend("x-refused" = {"claude-agent-sdk": "the claude-agent-sdk patterns do not speak AG-UI"}))]
    pub pattern: Pattern,
    /// The agent's folder. Default: the pattern's built-in template.
    pub source: Option<String>,
    /// The file to run, or `Dockerfile`. Default `agent.py`.
    pub entrypoint: Option<String>,
    /// A finished ARM64 image to run, in place of `source`.
    #[schemars(pattern(r"^[\w][\w.:/@-]*$"), extend("x-expected" = "an image's URI"))]
    pub image: Option<String>,
    /// `docker` (the default) for an image in ECR, or `zip`. Neither needs Docker.
    pub deployment_type: DeploymentType,
    /// Part of the runtime's name. Default `agent`.
    #[schemars(pattern(r"^[A-Za-z][A-Za-z0-9_-]{0,47}$"))]
    #[schemars(extend("x-expected" = "up to 48 letters, digits, hyphens and underscores, starting with a letter"))]
    pub agent_name: Option<String>,
    /// A Bedrock model or inference profile. Default `global.anthropic.claude-sonnet-4-6`.
    #[schemars(pattern(r"^[A-Za-z0-9][A-Za-z0-9._:/-]{2,255}$"))]
    #[schemars(extend("x-expected" = "a Bedrock model's id or ARN, such as global.anthropic.claude-sonnet-4-6"))]
    pub model: Option<String>,
    /// Variables for the agent: text, `{secret: ID}` or `{parameter: NAME}`.
    pub environment: BTreeMap<String, Variable>,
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
}

impl Backend {
    pub fn model(&self) -> &str {
        self.model.as_deref().unwrap_or(DEFAULT_MODEL)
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

const PATTERN_NAMES: [&str; 8] = [
    "agui-strands-agent",
    "agui-langgraph-agent",
    "parlant",
    "custom",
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
}

impl Pattern {
    pub fn name(self) -> &'static str {
        PATTERN_NAMES[self as usize]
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

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Variable {
    #[schemars(extend("type" = ["string", "number", "boolean"]))]
    Text(String),
    Reference(Reference),
}

/// A value that the agent fetches when it starts, so that it never passes through corelift.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reference {
    /// A Secrets Manager secret's name or ARN.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^[A-Za-z0-9/_+=.@:!-]{1,2048}$"), extend("x-expected" = "a secret's name or ARN"))]
    pub secret: Option<String>,
    /// An SSM parameter's name or ARN.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^[A-Za-z0-9/_.:-]{1,2048}$"), extend("x-expected" = "a parameter's name or ARN"))]
    pub parameter: Option<String>,
}

/// A statement of an IAM policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "PascalCase")]
pub struct Statement {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^[A-Za-z0-9]+$"), extend("x-expected" = "letters and digits"))]
    pub sid: Option<String>,
    pub effect: Effect,
    #[schemars(inner(pattern(r"^(\*|[a-z0-9-]+:[A-Za-z0-9*?]+)$")))]
    #[schemars(extend("type" = ["array", "string"], "x-expected" = "an action, such as s3:GetObject"))]
    pub action: Vec<String>,
    #[schemars(inner(pattern(r"^(\*|arn:[^:]*:[^:]*:[^:]*:[^:]*:.+)$")))]
    #[schemars(extend("type" = ["array", "string"], "x-expected" = "an ARN, or \"*\""))]
    pub resource: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub condition: BTreeMap<String, BTreeMap<String, serde_json::Value>>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub enum Effect {
    #[default]
    Allow,
    Deny,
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

/// AgentCore Memory.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Memory {
    /// Default true.
    pub enabled: bool,
    /// Days to keep a conversation's events. Default 30.
    #[schemars(range(min = 7, max = 365))]
    pub expiry_days: i32,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            enabled: true,
            expiry_days: 30,
        }
    }
}

/// AgentCore Gateway, through which the agent reaches tools.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gateway {
    /// The sources of tools, by name. Default: the built-in sample; `{}` for none.
    pub targets: Option<BTreeMap<String, Target>>,
}

/// The Lambda function between the browser and the agent, which keeps the conversations.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Bridge {
    /// The bridge's folder. Default: the built-in template.
    pub source: Option<String>,
    /// Call it every five minutes, so that one instance stays warm.
    pub keep_warm: bool,
    /// Days to keep a conversation; 0 keeps it for ever. Default 90.
    #[schemars(range(max = 36500))]
    pub retention_days: u32,
    /// Other sites that may sign users in and call the bridge.
    #[schemars(length(max = 20))]
    #[schemars(inner(pattern(
        r"^(https://[a-z0-9.-]+|http://(localhost|127\.0\.0\.1))(:[0-9]+)?$"
    )))]
    #[schemars(extend("x-expected" = "an origin with no path, such as https://app.example.com or http://localhost:5173"))]
    pub allowed_origins: Vec<String>,
}

impl Default for Bridge {
    fn default() -> Self {
        Self {
            source: None,
            keep_warm: false,
            retention_days: 90,
            allowed_origins: Vec::new(),
        }
    }
}

/// The web app, on Amplify Hosting.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Frontend {
    /// Default true.
    pub enabled: Option<bool>,
    /// The frontend's folder. Default: the built-in template.
    pub source: Option<String>,
    /// Default `npm run build` where there is a `package.json`, else none.
    pub build_command: Option<String>,
    /// The folder to upload, inside `source`. Default `dist` after a build, else `source` itself.
    pub output: Option<String>,
}

impl Frontend {
    pub fn is_enabled(&self) -> bool {
        self.enabled.unwrap_or(true)
    }
}

/// Settings for `--local` and `dev`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Local {
    /// A file of your own rules for the scripted model.
    pub model_script: Option<String>,
    /// Pass model calls to real Bedrock, with your AWS credentials.
    pub bedrock: bool,
    /// Let Code Interpreter run the model's code on this machine, with no sandbox.
    pub run_code: bool,
}
