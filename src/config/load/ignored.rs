//! Keys that are set, and that the rest of the config leaves without effect.
//!
//! The keys of a part that `enabled: false` turns off are not among them.

use serde_json::Value;

use crate::config::rules::Finding;
use crate::config::{Agent, Config, DeploymentType, NetworkMode};

/// `written` is the config as the file gives it, with no defaults.
fn is_set(written: &Value, key: &str) -> bool {
    let value = key.split('.').fold(written, |value, name| &value[name]);
    match value {
        Value::Object(entries) => !entries.is_empty(),
        Value::Array(items) => !items.is_empty(),
        other => !other.is_null(),
    }
}

/// To ignore this one would leave an agent public that was meant to be private.
pub fn vpc_without_mode(config: &Config, written: &Value) -> Vec<Finding> {
    let finding = |agent: Agent| {
        let (key, mode) = (agent.key("vpc"), agent.key("network_mode"));
        (is_set(written, &key) && !is_set(written, &mode)).then(|| Finding {
            key,
            message: "would be ignored, and the agent left public".into(),
            hint: format!("set `{mode}: VPC`, or remove it"),
        })
    };
    config.agents().filter_map(finding).collect()
}

pub fn warnings(config: &Config, written: &Value) -> Vec<String> {
    let mut idle: Vec<_> = config.agents().flat_map(idle_keys).collect();
    if !config.bridge.keep_warm {
        idle.push(("roles.scheduler".into(), "`bridge.keep_warm` is off".into()));
    }
    let targets = config.gateway.targets.as_ref();
    if targets.is_some_and(|targets| !targets.values().any(|it| it.is_built())) {
        idle.push(("roles.tools".into(), "no target has a `source`".into()));
    }
    idle.retain(|(key, _)| is_set(written, key));
    let warning = |(key, reason)| format!("`{key}` has no effect, as {reason}");
    idle.into_iter().map(warning).collect()
}

/// Each key that would do nothing for this agent, with the reason.
fn idle_keys(agent: Agent) -> Vec<(String, String)> {
    let mut idle = Vec::new();
    if agent.settings.network_mode == NetworkMode::Public {
        let reason = format!("`{}` is PUBLIC", agent.key("network_mode"));
        idle.push((agent.key("vpc"), reason));
    }
    if agent.settings.deployment_type == DeploymentType::Zip {
        idle.push((agent.key("base_image"), "the agent is a zip".into()));
    }
    if agent.settings.image.is_some() {
        let reason = format!("`{}` is built already", agent.key("image"));
        let keys = ["base_image", "entrypoint", "python_version", "constraints"];
        idle.extend(keys.map(|key| (agent.key(key), reason.clone())));
    }
    idle
}
