//! The `memory` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// AgentCore Memory.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Memory {
    /// Default true.
    pub enabled: bool,
    /// Days to keep a conversation's events. Default 30.
    #[schemars(range(min = 7, max = 365))]
    pub expiry_days: i32,
    /// File long-term records by conversation, so that deleting one erases them. The agent must
    /// then search by `namespacePath`. Default: true for a built-in agent, false for your own.
    pub per_thread: Option<bool>,
}

impl Default for Memory {
    fn default() -> Self {
        Self {
            enabled: true,
            expiry_days: 30,
            per_thread: None,
        }
    }
}
