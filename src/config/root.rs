//! The top level of `config.yaml`. The JSON Schema, and with it most checks, derive from these types.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::auth::Auth;
use super::backend::Backend;
use super::bridge::Bridge;
use super::frontend::Frontend;
use super::gateway::Gateway;
use super::limits::Limits;
use super::local::Local;
use super::memory::Memory;
use super::release::ReleaseGate;
use super::roles::Roles;
use super::store::Store;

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
    /// Tells this project from another with the same stack name. Default: the git remote.
    #[schemars(pattern(r"^[\w.-]{1,64}$"))]
    #[schemars(extend("x-expected" = "up to 64 letters, digits, dots, hyphens and underscores, such as acme-shop"))]
    pub project_id: Option<String>,
    /// Refuse `destroy`, and any deploy that would lose data. It stays on until a deploy says `false`.
    pub protect: Option<bool>,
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
    pub auth: Auth,
    pub backend: Backend,
    /// More agents beside `backend`, each with its keys.
    pub agents: BTreeMap<String, Backend>,
    pub memory: Memory,
    /// Tables and buckets for your own data. A workload uses those in its own `stores`.
    pub stores: BTreeMap<String, Store>,
    pub gateway: Gateway,
    pub bridge: Bridge,
    pub limits: Limits,
    pub frontend: Frontend,
    pub release: ReleaseGate,
    pub local: Local,
    /// Overrides chosen by `--env`, each a stack of its own. A name may hold `*`, as in `pr-*`.
    #[serde(skip_serializing)]
    #[schemars(!skip_serializing)]
    pub environments: BTreeMap<String, Option<Config>>,
}

impl Config {
    pub fn is_protected(&self) -> bool {
        self.protect == Some(true)
    }
}
