//! What the graph needs to know about the project's files, and about where it runs.

use std::collections::BTreeMap;

use super::{Mode, Slots, WorkloadId};
use crate::aws::GatewayTool;
use crate::config::Target;

#[derive(Clone, Debug, Default)]
pub struct Inputs {
    pub mode: Mode,
    pub arm64: bool,
    /// For each workload that corelift builds. An image that is already in ECR has none.
    pub code: BTreeMap<WorkloadId, Code>,
    pub targets: BTreeMap<String, TargetInput>,
    /// By provider's ARN, each secret that lies outside AgentCore's own folder.
    pub external_secrets: BTreeMap<String, String>,
    pub slots: Slots,
}

#[derive(Clone, Debug, Default)]
pub struct Code {
    /// Of all that goes into its artifact.
    pub hash: String,
    /// As the service that runs it spells it.
    pub runtime: String,
    /// AgentCore's `entryPoint`, for an agent's zip.
    pub entry_point: Vec<String>,
}

#[derive(Clone, Debug, Default)]
pub struct TargetInput {
    pub config: Target,
    pub tools: Vec<GatewayTool>,
    /// The schemas that ask for more than the gateway enforces, by the tool's name.
    pub constraints: BTreeMap<String, serde_json::Value>,
    pub openapi: Option<ApiDescription>,
}

#[derive(Clone, Debug, serde::Serialize)]
pub enum ApiDescription {
    Inline(String),
    /// It goes through the stack's bucket.
    Stored {
        hash: String,
        extension: &'static str,
    },
}
