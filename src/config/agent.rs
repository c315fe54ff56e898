//! `backend` and the entries of `agents`, as one list.

use super::{Backend, Config, Protocol, Target};

/// What the bridge, the page and `--agent` call `backend`.
pub const DEFAULT_AGENT: &str = "default";

#[derive(Clone, Copy, Debug)]
pub struct Agent<'a> {
    pub name: &'a str,
    pub settings: &'a Backend,
}

impl Agent<'_> {
    pub fn is_default(&self) -> bool {
        self.name == DEFAULT_AGENT
    }

    pub fn section(&self) -> String {
        agent_section(self.name)
    }

    /// The path of one of its keys, such as `agents.billing.model`.
    pub fn key(&self, name: &str) -> String {
        format!("{}.{name}", self.section())
    }

    /// What its runtime's name ends in.
    pub fn runtime_name(&self) -> &str {
        match &self.settings.agent_name {
            Some(name) => name,
            None if self.is_default() => "agent",
            None => self.name,
        }
    }

    pub fn speaks(&self, protocol: Protocol) -> bool {
        self.settings.protocol() == protocol
    }
}

/// Where the config has the agent of this name.
pub fn agent_section(name: &str) -> String {
    if name == DEFAULT_AGENT {
        "backend".into()
    } else {
        format!("agents.{name}")
    }
}

impl Config {
    /// `backend` comes first.
    pub fn agents(&self) -> impl Iterator<Item = Agent<'_>> + Clone {
        let named = self.agents.iter().map(|(name, it)| (name.as_str(), it));
        let all = [(DEFAULT_AGENT, &self.backend)].into_iter().chain(named);
        all.map(|(name, settings)| Agent { name, settings })
    }

    /// The gateway's targets that take their tools from this agent.
    pub fn targets_of<'a>(&'a self, agent: Agent<'a>) -> impl Iterator<Item = &'a Target> {
        let targets = self.gateway.targets.iter().flat_map(|all| all.values());
        targets.filter(move |target| target.agent.as_deref() == Some(agent.name))
    }

    pub fn is_target(&self, agent: Agent) -> bool {
        self.targets_of(agent).next().is_some()
    }

    pub fn has_chat_agent(&self) -> bool {
        self.agents().any(|agent| agent.speaks(Protocol::Agui))
    }
}
