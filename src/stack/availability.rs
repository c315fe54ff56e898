//! What a config may ask for, and AWS does not offer in that region or any more.

use anyhow::Result;

use super::Stack;
use crate::aws::regions;
use crate::config::DeploymentType;
use crate::hint::problem;

/// AgentCore has refused updates to these since 31 August 2026.
const RETIRED_RUNTIMES: [(&str, &str); 2] = [("PYTHON_3_10", "3.10"), ("PYTHON_3_11", "3.11")];

impl Stack<'_> {
    pub(super) fn check_availability(&self) -> Result<()> {
        if self.inputs.mode.is_local() {
            return Ok(());
        }
        let region = &self.place.region;
        if self.config.frontend.is_enabled() && !regions::has_amplify(region) {
            return Err(problem(
                format!("Amplify Hosting is not available in the region `{region}`"),
                "set `frontend.enabled: false` and name your own site in `bridge.allowed_origins`, or use another region",
            ));
        }
        for agent in self.config.agents() {
            if agent.settings.deployment_type == DeploymentType::Zip
                && let Some(code) = self.inputs.code.get(&agent.into())
                && let Some((_, version)) = RETIRED_RUNTIMES
                    .iter()
                    .find(|(name, _)| *name == code.runtime)
            {
                let (python, packaging) =
                    (agent.key("python_version"), agent.key("deployment_type"));
                return Err(problem(
                    format!("AgentCore has retired Python {version} for a zip"),
                    format!("set `{python}` to 3.12 or later, or `{packaging}: docker`"),
                ));
            }
        }
        Ok(())
    }
}
