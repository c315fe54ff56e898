//! The value of an environment variable.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Variable {
    #[schemars(extend("type" = ["string", "number", "boolean"]))]
    Text(String),
    Reference(Reference),
}

impl Variable {
    /// AgentCore takes no control character, so corelift's launcher has to put those back.
    pub fn needs_escaping(&self) -> bool {
        self.text()
            .is_some_and(|text| text.contains(|it: char| it.is_ascii_control()))
    }

    pub fn text(&self) -> Option<&str> {
        match self {
            Self::Text(text) => Some(text),
            Self::Reference(_) => None,
        }
    }
}

/// The name in a secret's or a parameter's ARN. Any other text stays as it is.
pub fn without_arn(id: &str) -> String {
    let resource = id
        .strip_prefix("arn:")
        .and_then(|arn| arn.splitn(5, ':').nth(4));
    let name = resource.and_then(|it| it.strip_prefix("secret:").or(it.strip_prefix("parameter")));
    name.unwrap_or(id).to_owned()
}

/// A value that the workload fetches when it starts, so that it never passes through corelift.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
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
