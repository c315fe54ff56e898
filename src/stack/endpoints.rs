//! An agent's named endpoints. DEFAULT follows every update, so users are never sent there.
//!
//! A slot is an endpoint that holds one version for as long as a kept release names it. One that
//! serves users therefore never moves, and a rollback has only the bridge's alias to move.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::{Address, Stack, WorkloadId};
use crate::aws::{Parameter, RuntimeEndpoint};
use crate::config::Agent;
use crate::engine::reference::Handle;

/// The endpoint, and the functions' alias, that has the live release.
pub const LIVE: &str = "live";
/// With `live` and DEFAULT, AWS's quota of ten. Five kept releases and a candidate use six.
const SLOTS: u8 = 8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Slot {
    pub agent: WorkloadId,
    number: u8,
}

impl Slot {
    pub fn first(agent: WorkloadId) -> Self {
        Self { agent, number: 1 }
    }

    pub fn all(agent: WorkloadId) -> impl Iterator<Item = Self> {
        (1..=SLOTS).map(move |number| Self {
            agent: agent.clone(),
            number,
        })
    }

    /// On AWS.
    pub fn name(&self) -> String {
        format!("slot_{}", self.number)
    }

    pub fn address(&self) -> Address {
        endpoint_address(&self.agent, &self.name())
    }

    /// The slot that the resource with this id is, or serves.
    pub fn owning(id: &str) -> Option<Self> {
        Self::all(WorkloadId::owning(id)?).find(|slot| slot.address().contains(id))
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slots {
    /// Where each of this release's agents goes. With none, nothing is released: every change
    /// serves at once.
    pub chosen: BTreeSet<Slot>,
    /// The slots that exist, each with the version that it keeps.
    pub held: BTreeMap<Slot, String>,
}

pub fn endpoint_address(agent: &WorkloadId, name: &str) -> Address {
    agent.address().child("endpoint").child(name)
}

/// Where this release has an agent.
pub(super) struct Staged {
    pub runtime: Handle,
    /// Its name and its resource. `None` where nothing is released, and DEFAULT serves.
    pub slot: Option<(String, Handle)>,
}

impl Staged {
    pub fn endpoint_name(&self) -> &str {
        self.slot.as_ref().map_or("DEFAULT", |(name, _)| name)
    }
}

impl Stack<'_> {
    pub(super) fn endpoints(&mut self, agent: Agent, runtime: Handle) -> Result<Staged> {
        let (id, Slots { chosen, held }) = (WorkloadId::from(agent), &self.inputs.slots);
        for (slot, version) in held {
            if slot.agent == id && !chosen.contains(slot) {
                self.endpoint(agent, &runtime, &slot.name(), version.clone())?;
            }
        }
        let newest = runtime.when_ready("version");
        let live = self.endpoint(agent, &runtime, LIVE, newest.clone())?;
        let url = format!("{}?qualifier={LIVE}", runtime.get("invocations_url"));
        self.output(&id.output("agent_url"), url.clone());
        if !self.config.agents.is_empty() {
            // A variable could not lead two agents to each other.
            let parameter = Parameter {
                name: self.names.path(&format!("agents/{}/url", agent.name)),
                value: url,
                tags: self.tags(),
            };
            let parameter = self.add(id.url_parameter(), parameter)?;
            self.graph.order(&parameter, &live);
        }
        let mut slot = None;
        if let Some(name) = chosen.iter().find(|it| it.agent == id).map(Slot::name) {
            let endpoint = self.endpoint(agent, &runtime, &name, newest)?;
            slot = Some((name, endpoint));
        }
        Ok(Staged { runtime, slot })
    }

    fn endpoint(
        &mut self,
        agent: Agent,
        runtime: &Handle,
        name: &str,
        version: String,
    ) -> Result<Handle> {
        let address = endpoint_address(&agent.into(), name);
        let endpoint = RuntimeEndpoint {
            runtime_id: runtime.get("id"),
            name: name.to_owned(),
            version,
        };
        let endpoint = self.add(address.clone(), endpoint)?;
        self.deny_shells(agent, &address, endpoint.when_ready("arn"))?;
        self.log_group(&address, endpoint.get("log_group"), true)?;
        Ok(endpoint)
    }
}
