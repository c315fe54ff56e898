//! The things in a stack that run code. Builds, watching, logs and checks all go by this list.

use std::fmt;

use crate::config::{Agent, Backend, Config, DEFAULT_AGENT, Target};

const SAMPLE_TARGET: &str = "sample";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum WorkloadId {
    Agent(String),
    Bridge,
    Site,
    Tool(String),
}

impl WorkloadId {
    /// `backend`.
    pub fn default_agent() -> Self {
        Self::Agent(DEFAULT_AGENT.into())
    }

    pub fn agent_name(&self) -> Option<&str> {
        match self {
            Self::Agent(name) => Some(name),
            _ => None,
        }
    }

    /// The name of one of an agent's outputs: `agent_url` for `backend`, `agent_url_NAME` for the others.
    pub fn output(&self, name: &str) -> String {
        match self.agent_name().filter(|it| *it != DEFAULT_AGENT) {
            Some(agent) => format!("{name}_{agent}"),
            None => name.to_owned(),
        }
    }
}

impl From<Agent<'_>> for WorkloadId {
    fn from(agent: Agent) -> Self {
        Self::Agent(agent.name.to_owned())
    }
}

/// As people call it.
impl fmt::Display for WorkloadId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent(name) if name == DEFAULT_AGENT => f.write_str("agent"),
            Self::Agent(name) => write!(f, "agent {name}"),
            Self::Bridge => f.write_str("bridge"),
            Self::Site => f.write_str("frontend"),
            Self::Tool(name) => write!(f, "tool {name}"),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub id: WorkloadId,
    /// Its folder as the config gives it. `None` is the built-in template, or a finished image.
    pub source: Option<String>,
    pub settings: WorkloadSettings,
}

/// Its section of the config, which holds its protocol and its grants.
#[derive(Clone, Debug)]
pub enum WorkloadSettings {
    Agent(Box<Backend>),
    Tool(Box<Target>),
    Bridge,
    Site,
}

pub fn workloads(config: &Config) -> Vec<Workload> {
    let agents = config.agents().map(|agent| Workload {
        id: agent.into(),
        source: agent.settings.source.clone(),
        settings: WorkloadSettings::Agent(agent.settings.clone().into()),
    });
    let built = targets(config).filter(|(_, target)| target.is_built());
    let tools = built.map(|(name, target)| Workload {
        id: WorkloadId::Tool(name),
        source: target.source.clone(),
        settings: WorkloadSettings::Tool(target.into()),
    });
    let bridge = Workload {
        id: WorkloadId::Bridge,
        source: config.bridge.source.clone(),
        settings: WorkloadSettings::Bridge,
    };
    let site = config.frontend.is_enabled().then(|| Workload {
        id: WorkloadId::Site,
        source: config.frontend.source.clone(),
        settings: WorkloadSettings::Site,
    });
    agents.chain(tools).chain([bridge]).chain(site).collect()
}

/// The gateway's targets by name: the config's, or else the built-in sample.
pub fn targets(config: &Config) -> impl Iterator<Item = (String, Target)> {
    let target = Target {
        pass_user: true,
        ..Target::default()
    };
    let sample = || [(SAMPLE_TARGET.to_owned(), target)].into();
    let targets = config.gateway.targets.clone();
    targets.unwrap_or_else(sample).into_iter()
}
