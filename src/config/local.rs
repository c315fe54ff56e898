//! The `local` section.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Config, Variable, without_arn};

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
    /// Variables for the agents and the tools on this machine, over those of their `environment`.
    pub environment: BTreeMap<String, Variable>,
    /// For a secret or parameter that the config names, the variable of your shell that holds it.
    pub secrets: BTreeMap<String, String>,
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

impl Config {
    /// Moves `local.environment` into the `environment` of each workload.
    pub fn use_local_environment(&mut self) {
        let overrides = std::mem::take(&mut self.local.environment);
        for environment in self.environments_of_workloads() {
            environment.extend(overrides.clone());
        }
    }

    /// An ARN names an account and a region that the emulator on a laptop does not stand for.
    pub fn name_secrets_without_arns(&mut self) {
        for value in self
            .environments_of_workloads()
            .flat_map(BTreeMap::values_mut)
        {
            if let Variable::Reference(reference) = value {
                for id in reference.secret.iter_mut().chain(&mut reference.parameter) {
                    *id = without_arn(id);
                }
            }
        }
    }

    fn environments_of_workloads(
        &mut self,
    ) -> impl Iterator<Item = &mut BTreeMap<String, Variable>> {
        let targets = self
            .gateway
            .targets
            .iter_mut()
            .flat_map(BTreeMap::values_mut);
        let tools = targets.filter(|target| target.is_built());
        let tools = tools.map(|target| &mut target.environment);
        let agents = self.agents.values_mut().chain([&mut self.backend]);
        tools.chain(agents.map(|agent| &mut agent.environment))
    }
}
