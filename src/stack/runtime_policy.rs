//! What a user's token opens. Without a policy, AgentCore also takes it for commands and shells,
//! which run under the agent's role.

use anyhow::Result;

use super::{Address, Stack, WorkloadId};
use crate::aws::RuntimePolicy;
use crate::config::{Agent, Protocol};
use crate::engine::reference::Handle;

const ALLOWED: [&str; 2] = ["InvokeAgentRuntime", "StopRuntimeSession"];
const DENIED: [&str; 2] = [
    "InvokeAgentRuntimeCommand",
    "InvokeAgentRuntimeCommandShell",
];

impl Stack<'_> {
    /// The runtime's own policy holds for every endpoint, and is written before any is ready.
    pub(super) fn deny_shells_on_runtime(&mut self, agent: Agent, runtime: &Handle) -> Result<()> {
        let at = WorkloadId::from(agent).runtime();
        self.deny_shells(agent, &at, runtime.get("arn"))?;
        let endpoint = runtime.when_ready("arn") + "/runtime-endpoint/DEFAULT";
        self.deny_shells(agent, &at.child("default_endpoint"), endpoint)?;
        Ok(())
    }

    /// `at` and `arn` are those of its runtime or of an endpoint.
    pub(super) fn deny_shells(
        &mut self,
        agent: Agent,
        at: &Address,
        arn: String,
    ) -> Result<Handle> {
        let action = |name| format!("bedrock-agentcore:{name}");
        let card = agent.speaks(Protocol::A2a).then_some("GetAgentCard");
        let policy = RuntimePolicy {
            resource_arn: arn,
            allowed: ALLOWED.into_iter().chain(card).map(action).collect(),
            denied: DENIED.map(action).into(),
        };
        self.add(at.child("policy"), policy)
    }
}
