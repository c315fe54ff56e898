//! The `bridge` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The Lambda function between the browser and the agent, which keeps the conversations.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Bridge {
    /// The bridge's folder. Default: the built-in template.
    pub source: Option<String>,
    /// Call it every five minutes, so that one instance stays warm.
    pub keep_warm: bool,
    /// Days to keep a conversation; 0 keeps it for ever. Default 90.
    #[schemars(range(max = 36500))]
    pub retention_days: u32,
    /// Other sites that may sign users in and call the bridge.
    #[schemars(length(max = 20))]
    #[schemars(inner(pattern(
        r"^(https://[a-z0-9.-]+|http://(localhost|127\.0\.0\.1))(:[0-9]+)?$"
    )))]
    #[schemars(extend("x-expected" = "an origin with no path, such as https://app.example.com or http://localhost:5173"))]
    pub allowed_origins: Vec<String>,
}

impl Default for Bridge {
    fn default() -> Self {
        Self {
            source: None,
            keep_warm: false,
            retention_days: 90,
            allowed_origins: Vec::new(),
        }
    }
}
