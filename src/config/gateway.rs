//! The `gateway` section.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::target::Target;

/// AgentCore Gateway, through which the agent reaches tools.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Gateway {
    /// The sources of tools, by name. Default: the built-in sample; `{}` for none.
    pub targets: Option<BTreeMap<String, Target>>,
}
