//! Which resource is which. This file alone knows how an id is spelled.
//!
//! Ids are the keys of the state, so a released one never changes.

use std::borrow::Cow;

use super::WorkloadId;
use crate::config::DEFAULT_AGENT;

pub const BUCKET: Address = Address::fixed(Part::Bucket, "bucket");
pub const POOL: Address = Address::fixed(Part::SignIn, "auth.pool");
pub const WEB_CLIENT: Address = Address::fixed(Part::SignIn, "auth.web_client");
pub const FIRST_USER: Address = Address::fixed(Part::SignIn, "auth.admin_user");
pub const DOMAIN: Address = Address::fixed(Part::SignIn, "auth.domain");
pub const GATEWAY_CLIENT: Address = Address::fixed(Part::SignIn, "auth.gateway_client");
pub const OPERATOR_CLIENT: Address = Address::fixed(Part::SignIn, "auth.operator_client");
pub const MEMORY: Address = Address::fixed(Part::Memory, "memory");
pub const GATEWAY: Address = Address::fixed(Part::Gateway, "gateway");

pub const API: Address = Address::fixed(Part::Workload(WorkloadId::Bridge), "bridge.api");
pub const BRIDGE_FUNCTION: Address =
    Address::fixed(Part::Workload(WorkloadId::Bridge), "bridge.function");
pub const SITE_BRANCH: Address =
    Address::fixed(Part::Workload(WorkloadId::Site), "frontend.branch");
pub const SITE_DOMAIN: Address =
    Address::fixed(Part::Workload(WorkloadId::Site), "frontend.domain");
pub const SITE: Address = Address::fixed(Part::Workload(WorkloadId::Site), "frontend.site");

/// What a resource belongs to.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Bucket,
    SignIn,
    Memory,
    Gateway,
    /// SSM parameters, from which an agent reads its settings.
    Parameters,
    Secrets,
    /// The user's own tables and buckets.
    Stores,
    Workload(WorkloadId),
}

impl Part {
    /// The address of one of its resources, such as its `role`.
    pub fn resource(&self, name: &str) -> Address {
        Address {
            id: format!("{}.{name}", self.prefix()).into(),
            part: self.clone(),
        }
    }

    /// What the ids of its resources start with.
    pub fn prefix(&self) -> String {
        match self {
            Self::Bucket => "bucket".into(),
            Self::SignIn => "auth".into(),
            Self::Memory => "memory".into(),
            Self::Gateway => "gateway".into(),
            Self::Parameters => "parameter".into(),
            Self::Secrets => "secret".into(),
            Self::Stores => "store".into(),
            Self::Workload(WorkloadId::Agent(name)) if name == DEFAULT_AGENT => "agent".into(),
            Self::Workload(WorkloadId::Agent(name)) => format!("agents.{name}"),
            Self::Workload(WorkloadId::Tool(name)) => format!("tool.{name}"),
            Self::Workload(WorkloadId::Bridge) => "bridge".into(),
            Self::Workload(WorkloadId::Site) => "frontend".into(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub part: Part,
    id: Cow<'static, str>,
}

impl Address {
    const fn fixed(part: Part, id: &'static str) -> Self {
        let id = Cow::Borrowed(id);
        Self { part, id }
    }

    /// The address of an id that the state or a plan holds.
    pub fn of(id: &str) -> Option<Self> {
        let mut words = id.split('.');
        let part = match words.next()? {
            "bucket" => Part::Bucket,
            "auth" => Part::SignIn,
            "memory" => Part::Memory,
            "gateway" => Part::Gateway,
            "parameter" => Part::Parameters,
            "secret" => Part::Secrets,
            "store" => Part::Stores,
            "agent" => Part::Workload(WorkloadId::default_agent()),
            "agents" => Part::Workload(WorkloadId::Agent(words.next()?.to_owned())),
            "tool" => Part::Workload(WorkloadId::Tool(words.next()?.to_owned())),
            "bridge" => Part::Workload(WorkloadId::Bridge),
            "frontend" => Part::Workload(WorkloadId::Site),
            _ => return None,
        };
        let id = id.to_owned().into();
        Some(Self { part, id })
    }

    pub fn id(&self) -> &str {
        &self.id
    }

    /// The address of a resource that serves this one, such as the `role` of `bridge.warmer`.
    pub fn child(&self, name: &str) -> Self {
        Self {
            id: format!("{}.{name}", self.id).into(),
            part: self.part.clone(),
        }
    }

    /// Whether `id` is this resource, or one that serves it.
    pub fn contains(&self, id: &str) -> bool {
        let rest = id.strip_prefix(self.id());
        rest.is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    }

    /// Its id as part of a name on AWS, where few services take a dot.
    pub fn hyphenated(&self) -> String {
        self.id.replace('.', "-")
    }
}

impl WorkloadId {
    /// What the addresses of its resources start with.
    pub fn address(&self) -> Address {
        let part = Part::Workload(self.clone());
        let id = part.prefix().into();
        Address { part, id }
    }

    /// An agent's.
    pub fn runtime(&self) -> Address {
        self.address().child("runtime")
    }

    /// An agent's, unless it is a zip or a finished image.
    pub fn image(&self) -> Address {
        self.address().child("image")
    }

    /// The parameter from which other agents read an agent's URL.
    pub fn url_parameter(&self) -> Address {
        self.address().child("url")
    }

    /// The workload that the resource with this id belongs to.
    pub fn owning(id: &str) -> Option<Self> {
        match Address::of(id)?.part {
            Part::Workload(workload) => Some(workload),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_address_is_read_back_from_its_id() {
        let tool = WorkloadId::Tool("agent".into()).address().child("function");
        assert_eq!(tool.id(), "tool.agent.function");
        let (backend, named) = (
            WorkloadId::default_agent().runtime(),
            WorkloadId::Agent("bridge".into()).image(),
        );
        assert_eq!(
            [backend.id(), named.id()],
            ["agent.runtime", "agents.bridge.image"]
        );
        let others = [
            tool,
            backend,
            named,
            Part::Parameters.resource("gateway_url"),
        ];
        let fixed = [BUCKET, POOL, MEMORY, GATEWAY, SITE];
        for address in fixed.into_iter().chain(others) {
            assert_eq!(Address::of(address.id()), Some(address));
        }
    }
}
