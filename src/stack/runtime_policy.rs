//! What a user's token opens. Without a policy, AgentCore also takes it for commands and shells,
//! which run under the agent's role.

use anyhow::Result;

use super::{Address, Stack};
use crate::aws::RuntimePolicy;
use crate::engine::reference::Handle;

const ALLOWED: [&str; 2] = ["InvokeAgentRuntime", "StopRuntimeSession"];
const DENIED: [&str; 2] = [
    "InvokeAgentRuntimeCommand",
    "InvokeAgentRuntimeCommandShell",
];

impl Stack<'_> {
    /// The runtime's own policy holds for every endpoint, and is written before any is ready.
    pub(super) fn deny_shells_on_runtime(&mut self, at: &Address, runtime: &Handle) -> Result<()> {
        self.deny_shells(at, runtime.get("arn"))?;
        let endpoint = runtime.when_ready("arn") + "/runtime-endpoint/DEFAULT";
        self.deny_shells(&at.child("default_endpoint"), endpoint)?;
        Ok(())
    }

    /// `at` and `arn` are those of a runtime or an endpoint.
    pub(super) fn deny_shells(&mut self, at: &Address, arn: String) -> Result<Handle> {
        let actions = |names: [&str; 2]| names.map(|name| format!("bedrock-agentcore:{name}"));
        let policy = RuntimePolicy {
            resource_arn: arn,
            allowed: actions(ALLOWED).into(),
            denied: actions(DENIED).into(),
        };
        self.add(at.child("policy"), policy)
    }
}
