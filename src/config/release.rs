//! The `release` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What a release must do before users get it.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ReleaseGate {
    /// Files of `corelift test`, such as `checks/starter.yaml`, that it must pass.
    pub checks: Vec<String>,
}
