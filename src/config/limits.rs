//! The `limits` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What users may ask of the agent through the bridge.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// Runs that one user may have in progress. Default 8.
    #[schemars(range(min = 1, max = 1000))]
    pub concurrent_runs: u32,
    /// Runs that one user may start from one midnight, UTC, to the next. Default 2,000.
    #[schemars(range(min = 1, max = 100_000_000))]
    pub runs_per_day: u32,
    /// Requests to the bridge's API from all users together. Default 500.
    #[schemars(range(min = 1, max = 1_000_000))]
    pub requests_per_second: i32,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            concurrent_runs: 8,
            runs_per_day: 2_000,
            requests_per_second: 500,
        }
    }
}
