//! The variables that an agent starts with.

use std::collections::BTreeMap;

use anyhow::Result;

use serde_json::Value;

use super::Stack;
use super::agent::Surroundings;
use super::gateway::MACHINE_SECRET;
use super::lambda::check_environment_size;
use crate::config::{Agent, Backend};
use crate::hint::problem;

const MAX_VARIABLES: usize = 50;

impl Stack<'_> {
    pub(super) fn agent_environment(
        &self,
        agent: Agent,
        linked: BTreeMap<String, String>,
        around: &Surroundings,
    ) -> Result<BTreeMap<String, String>> {
        let backend = agent.settings;
        let mut own = vec![
            ("AWS_REGION", self.place.region.clone()),
            ("AWS_DEFAULT_REGION", self.place.region.clone()),
            ("STACK_NAME", self.names.stack_name()),
            ("MODEL_ID", backend.model().to_owned()),
            (
                "GATEWAY_CREDENTIAL_PROVIDER_NAME",
                self.names.gateway_provider(),
            ),
            // Without it the SDK binds loopback, and makes stray workload identities.
            ("DOCKER_CONTAINER", "1".into()),
            (
                "USE_LONG_TERM_MEMORY",
                backend.use_long_term_memory.to_string(),
            ),
            ("LTM_TOP_K", backend.ltm_top_k.unwrap_or(10).to_string()),
            (
                "LTM_RELEVANCE_SCORE",
                backend.ltm_relevance_score.unwrap_or(0.3).to_string(),
            ),
            (
                "AGENT_OBSERVABILITY_ENABLED",
                (backend.traces() && !self.inputs.mode.is_local()).to_string(),
            ),
        ];
        own.extend(
            backend
                .max_tokens
                .map(|most| ("MODEL_MAX_TOKENS", most.to_string())),
        );
        if let Some(guardrail) = &backend.guardrail {
            own.push(("MODEL_GUARDRAIL_ID", guardrail.id.clone()));
            own.push(("MODEL_GUARDRAIL_VERSION", guardrail.version.clone()));
        }
        if self.only_for_the_bridge(agent) {
            own.push(("BRIDGE_KEY_SECRET", self.names.path(MACHINE_SECRET)));
        }
        if backend.direct_calls == Some(true) {
            own.push(("DIRECT_CALLS", "true".into()));
        }
        if self.is_passed_users(agent) {
            own.extend(around.sign_in.token_variables());
        }
        let borrowed = self.inputs.mode.borrowed();
        let memory_id = borrowed.map_or(around.memory.as_ref().map(|it| it.get("id")), |it| {
            it.outputs.get("memory_id").cloned()
        });
        own.extend(memory_id.map(|id| ("MEMORY_ID", id)));
        let mut environment: BTreeMap<_, _> = own
            .into_iter()
            .map(|(name, value)| (name.into(), value))
            .chain(linked)
            .collect();
        if !backend.trace_content {
            super::trace_content::turn_off(&mut environment);
        }
        escape_control_characters(&mut environment, backend);
        if environment.len() > MAX_VARIABLES {
            return Err(problem(
                format!(
                    "`{}` makes {} variables with corelift's own, and AgentCore allows {MAX_VARIABLES}",
                    agent.key("environment"),
                    environment.len()
                ),
                "keep the rest in a file beside the code",
            ));
        }
        let sizes = environment
            .iter()
            .map(|(name, value)| name.len() + value.len());
        check_environment_size(&agent.section(), sizes.sum())?;
        Ok(environment)
    }
}

/// Such a value travels as a JSON string, which the launcher reads back.
fn escape_control_characters(environment: &mut BTreeMap<String, String>, backend: &Backend) {
    let mut names = Vec::new();
    for (name, text) in environment.iter_mut() {
        if backend
            .environment
            .get(name)
            .is_some_and(|it| it.needs_escaping())
        {
            *text = Value::from(text.as_str())
                .to_string()
                .replace('\x7f', r"\u007f");
            names.push(name.clone());
        }
    }
    if !names.is_empty() {
        environment.insert("CORELIFT_ESCAPED".into(), names.join(","));
    }
}
