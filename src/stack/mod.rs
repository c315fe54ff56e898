//! From a config to the graph of resources. Pure: no I/O.
//!
//! ```text
//! site ─▶ auth          browser ─▶ REST API ─▶ bridge ─▶ table
//!                                                 └─▶ agents ─▶ memory
//!                                                        └─▶ gateway ─▶ tools
//! ```

pub mod address;
mod agent;
mod agent_environment;
mod agent_policy;
mod auth;
mod availability;
mod bridge;
mod endpoints;
mod frontend;
mod gateway;
mod iam;
mod inputs;
mod lambda;
mod links;
mod memory;
mod mode;
mod names;
mod providers;
mod routes;
mod runtime_policy;
mod sign_in;
mod tools;
mod trace_content;
mod variables;
mod workload;

use std::collections::BTreeMap;

use anyhow::{Context, Result};

pub use address::{Address, Part};
pub use bridge::ALLOWED_ORIGINS;
pub use endpoints::{LIVE, Slot, Slots, endpoint_address};
pub use gateway::is_own_setting;
pub use inputs::{ApiDescription, Code, Inputs, TargetInput};
pub use links::{SecretUse, secret_id, secret_uses};
pub use mode::Mode;
pub use names::{BUCKET_PREFIX, Names};
pub use providers::providers;
pub use routes::{adopt_routes, leads_to};
pub use sign_in::{Borrowed, SignIn};
pub use workload::{Workload, WorkloadId, WorkloadSettings, targets, workloads};

use self::agent::Surroundings;
use self::endpoints::Staged;
use crate::aws::{OWNER_TAG, Place, StateBucket, Tags};
use crate::config::Config;
use crate::engine::reference::Handle;
use crate::engine::{Graph, Kind};

/// Where `dev` serves, and so where a frontend under development signs in.
pub const DEV_PORT: u16 = 3000;

pub fn graph(config: &Config, names: &Names, place: &Place, inputs: &Inputs) -> Result<Graph> {
    let mut stack = Stack {
        config,
        names,
        place,
        inputs,
        graph: Graph::default(),
        stores: BTreeMap::new(),
        agents: BTreeMap::new(),
    };
    stack.check_availability()?;
    let bucket = stack.add(address::BUCKET, bucket(config, names, place))?;
    stack.stores()?;
    let site = stack.site()?;
    let around = match inputs.mode.borrowed() {
        Some(borrowed) => Surroundings {
            bucket,
            sign_in: borrowed.sign_in.clone(),
            memory: None,
            gateway_client_id: None,
            services: Vec::new(),
        },
        None => {
            let auth = stack.auth(site.as_ref())?;
            let memory = stack.memory()?;
            let mut around = Surroundings {
                bucket,
                sign_in: auth.sign_in.clone(),
                services: memory.iter().cloned().collect(),
                memory,
                gateway_client_id: Some(auth.gateway_client.get("id")),
            };
            stack.gateway(&auth, &mut around)?;
            around
        }
    };
    stack.agents(&around, |_| true)?;
    let bridge_url = stack.bridge(&around, site.as_ref())?;
    if let Some(site) = &site {
        stack.site_content(site, &around, bridge_url)?;
    }
    stack.disclose_own_variables();
    Ok(stack.graph)
}

pub fn bucket(config: &Config, names: &Names, place: &Place) -> StateBucket {
    StateBucket {
        name: StateBucket::name_for(&names.bucket_prefix(), place),
        tags: tags(config, names),
    }
}

fn tags(config: &Config, names: &Names) -> Tags {
    let mut tags = config.tags.clone();
    tags.insert(OWNER_TAG.to_owned(), names.owner.clone());
    tags
}

struct Stack<'a> {
    config: &'a Config,
    names: &'a Names,
    place: &'a Place,
    inputs: &'a Inputs,
    graph: Graph,
    /// By their names in the config.
    stores: BTreeMap<String, Handle>,
    /// Those that have been added, by their names in the config.
    agents: BTreeMap<String, Staged>,
}

impl<'a> Stack<'a> {
    fn add(&mut self, address: Address, spec: impl Kind) -> Result<Handle> {
        self.graph.add(address.id(), spec)
    }

    fn code(&self, workload: &WorkloadId) -> Result<&'a Code> {
        let code = self.inputs.code.get(workload);
        code.with_context(|| format!("the {workload} has no code"))
    }

    fn output(&mut self, name: &str, value: String) {
        self.graph.outputs.insert(name.to_owned(), value);
    }

    fn tags(&self) -> Tags {
        tags(self.config, self.names)
    }

    fn agentcore_arn(&self, resource: &str) -> String {
        self.place.arn("bedrock-agentcore", resource)
    }
}
