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
    pub model: Option<LocalModel>,
    /// Let Code Interpreter run the model's code on this machine, with no sandbox.
    pub run_code: bool,
}

/// Pass model calls to an OpenAI-compatible server, such as Ollama or llama.cpp.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct LocalModel {
    /// What comes before `/chat/completions`.
    #[schemars(pattern(r"^https?://[^\s@?#]+$"))]
    #[schemars(extend("x-expected" = "a URL with no key in it, such as http://localhost:11434/v1"))]
    pub url: String,
    /// The model, as the server names it.
    pub name: String,
    /// The environment variable that holds the server's key.
    #[schemars(pattern(r"^[A-Z_][A-Z0-9_]{0,99}$"))]
    #[schemars(extend("x-expected" = "a variable's name, such as OPENAI_API_KEY, and not the key itself"))]
    pub api_key_env: Option<String>,
}
