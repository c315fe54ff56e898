//! The `roles` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Existing roles to use, by name or ARN. corelift never changes or deletes them.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Roles {
    /// For every agent's runtime.
    pub agent: Option<RoleName>,
    /// For the gateway.
    pub gateway: Option<RoleName>,
    /// For the bridge function.
    pub bridge: Option<RoleName>,
    /// For every tool function.
    pub tools: Option<RoleName>,
    /// For the schedule of `bridge.keep_warm`.
    pub scheduler: Option<RoleName>,
}

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[schemars(inline, extend("x-expected" = "a role's name or ARN"))]
pub struct RoleName(
    #[schemars(pattern(
        r"^(arn:aws[a-z-]*:iam::[0-9]{12}:role/([\w+=,.@-]+/)*)?[\w+=,.@-]{1,64}$"
    ))]
    pub String,
);
