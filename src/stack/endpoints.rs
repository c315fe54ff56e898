//! The agent's named endpoints. DEFAULT follows every update, so users are never sent there.
//!
//! A slot is an endpoint that holds one version for as long as a kept release names it. One that
//! serves users therefore never moves, and a rollback has only the bridge's alias to move.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Address, Stack, WorkloadId};
use crate::aws::RuntimeEndpoint;
use crate::engine::reference::Handle;

/// The endpoint, and the functions' alias, that has the live release.
pub const LIVE: &str = "live";
/// With `live` and DEFAULT, AWS's quota of ten. Five kept releases and a candidate use six.
const SLOTS: u8 = 8;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Slot(u8);

impl Slot {
    pub const FIRST: Self = Self(1);

    pub fn all() -> impl Iterator<Item = Self> {
        (1..=SLOTS).map(Self)
    }

    pub fn address(self, agent: &WorkloadId) -> Address {
        endpoint_address(agent, &self.to_string())
    }

    /// The slot that the resource with this id is, or serves.
    pub fn owning(id: &str) -> Option<Self> {
        let agent = WorkloadId::owning(id)?;
        Self::all().find(|slot| slot.address(&agent).contains(id))
    }

    /// The slot that an invocation's URL names.
    pub fn in_url(url: &str) -> Option<Self> {
        Self::all().find(|slot| url.ends_with(&format!("={slot}")))
    }
}

/// Its name on AWS.
impl fmt::Display for Slot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "slot_{}", self.0)
    }
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Slots {
    /// Where this release's agent goes. `None` releases nothing: every change serves at once.
    pub chosen: Option<Slot>,
    /// The slots that exist, each with the version that it keeps.
    pub held: BTreeMap<Slot, String>,
}

pub fn endpoint_address(agent: &WorkloadId, name: &str) -> Address {
    agent.address().child("endpoint").child(name)
}

impl Stack<'_> {
    /// Gives the variables that lead the bridge to this release's agent.
    pub(super) fn endpoints(
        &mut self,
        agent: &WorkloadId,
        runtime: &Handle,
    ) -> Result<Vec<(&'static str, String)>> {
        let Slots { chosen, held } = &self.inputs.slots;
        let url = |name: &str| format!("{}?qualifier={name}", runtime.get("invocations_url"));
        for (slot, version) in held.iter().filter(|(slot, _)| Some(**slot) != *chosen) {
            self.endpoint(agent, runtime, &slot.to_string(), version.clone())?;
        }
        self.endpoint(agent, runtime, LIVE, runtime.when_ready("version"))?;
        self.output("agent_url", url(LIVE));
        let Some(slot) = chosen.map(|slot| slot.to_string()) else {
            // A session keeps the list of tools that it read, and a saved tool should show at once.
            return Ok(vec![
                (AGENT_URL, url("DEFAULT")),
                (AGENT_VERSION, self.tools_digest()),
            ]);
        };
        self.endpoint(agent, runtime, &slot, runtime.when_ready("version"))?;
        // The bridge mixes the version into session ids, as a session keeps its old code.
        Ok(vec![
            (AGENT_URL, url(&slot)),
            (AGENT_VERSION, runtime.get("version")),
        ])
    }

    fn tools_digest(&self) -> String {
        let mut digest = Sha256::new();
        for (name, target) in &self.inputs.targets {
            let offered = (name, &target.tools, &target.openapi, &target.config.mcp_url);
            digest.update(format!("{offered:?}"));
        }
        format!("dev-{}", hex::encode(&digest.finalize()[..4]))
    }

    fn endpoint(
        &mut self,
        agent: &WorkloadId,
        runtime: &Handle,
        name: &str,
        version: String,
    ) -> Result<()> {
        let address = endpoint_address(agent, name);
        let endpoint = RuntimeEndpoint {
            runtime_id: runtime.get("id"),
            name: name.to_owned(),
            version,
        };
        let endpoint = self.add(address.clone(), endpoint)?;
        self.deny_shells(&address, endpoint.when_ready("arn"))?;
        self.log_group(&address, endpoint.get("log_group"), true)?;
        Ok(())
    }
}

pub const AGENT_URL: &str = "AGENTCORE_AG_UI_URL";
pub const AGENT_VERSION: &str = "RELEASE";
