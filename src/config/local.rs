//! The `local` section.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Settings for `--local` and `dev`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Local {
    /// A file of your own rules for the scripted model.
    pub model_script: Option<String>,
    /// Pass model calls to real Bedrock, with your AWS credentials.
    pub bedrock: bool,
    /// Let Code Interpreter run the model's code on this machine, with no sandbox.
    pub run_code: bool,
}
