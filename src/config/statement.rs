//! IAM statements, as users write them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A statement of an IAM policy.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields, rename_all = "PascalCase")]
pub struct Statement {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^[A-Za-z0-9]+$"), extend("x-expected" = "letters and digits"))]
    pub sid: Option<String>,
    pub effect: Effect,
    #[schemars(inner(pattern(r"^(\*|[a-z0-9-]+:[A-Za-z0-9*?]+)$")))]
    #[schemars(extend("type" = ["array", "string"], "x-expected" = "an action, such as s3:GetObject"))]
    pub action: Vec<String>,
    #[schemars(inner(pattern(r"^(\*|arn:[^:]*:[^:]*:[^:]*:[^:]*:.+)$")))]
    #[schemars(extend("type" = ["array", "string"], "x-expected" = "an ARN, or \"*\""))]
    pub resource: Vec<String>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub condition: BTreeMap<String, BTreeMap<String, serde_json::Value>>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub enum Effect {
    #[default]
    Allow,
    Deny,
}
