//! The value of an environment variable.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Variable {
    #[schemars(extend("type" = ["string", "number", "boolean"]))]
    Text(String),
    Reference(Reference),
}

/// A value that the agent fetches when it starts, so that it never passes through corelift.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Reference {
    /// A Secrets Manager secret's name or ARN.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^[A-Za-z0-9/_+=.@:!-]{1,2048}$"), extend("x-expected" = "a secret's name or ARN"))]
    pub secret: Option<String>,
    /// An SSM parameter's name or ARN.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(pattern(r"^[A-Za-z0-9/_.:-]{1,2048}$"), extend("x-expected" = "a parameter's name or ARN"))]
    pub parameter: Option<String>,
}
