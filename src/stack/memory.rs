//! The memory, which all of a stack's agents share.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Stack, address};
use crate::aws::{Memory, Strategy, regions};
use crate::engine::reference::Handle;
use crate::hint::problem;

impl Stack<'_> {
    pub(super) fn memory(&mut self) -> Result<Option<Handle>> {
        if !self.config.memory.enabled {
            return Ok(None);
        }
        if !regions::has_memory(&self.place.region) {
            return Err(problem(
                format!(
                    "AgentCore Memory is not available in the region `{}`",
                    self.place.region
                ),
                "set `memory.enabled: false`, or use another region",
            ));
        }
        let mut strategies = BTreeMap::new();
        let mut agents = self.config.agents().map(|agent| agent.settings);
        if let Some(first) = agents.find(|it| it.use_long_term_memory) {
            // An agent that searches one exact namespace would not find records below it.
            let by_default = !first.is_own_code();
            let owner = if self.config.memory.per_thread.unwrap_or(by_default) {
                "{actorId}/{sessionId}"
            } else {
                "{actorId}"
            };
            strategies.insert(Strategy::Semantic, format!("/facts/{owner}"));
            strategies.insert(Strategy::UserPreference, format!("/preferences/{owner}"));
        }
        let memory = Memory {
            name: self.names.agentcore("memory"),
            event_expiry_days: self.config.memory.expiry_days,
            strategies,
            tags: self.tags(),
        };
        let memory = self.add(address::MEMORY, memory)?;
        // A runtime takes minutes to delete, and nothing makes its memory wait for that.
        self.graph.delete_early(&memory);
        self.output("memory_id", memory.get("id"));
        Ok(Some(memory))
    }
}
