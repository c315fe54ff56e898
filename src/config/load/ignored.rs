//! Keys that are set, and that the rest of the config leaves without effect.
//!
//! The keys of a part that `enabled: false` turns off are not among them.

use serde_json::Value;

use crate::config::rules::Finding;
use crate::config::{Config, DeploymentType, NetworkMode};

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
pub fn vpc_without_mode(written: &Value) -> Option<Finding> {
    (is_set(written, "backend.vpc") && !is_set(written, "backend.network_mode")).then(|| Finding {
        key: "backend.vpc".into(),
        message: "would be ignored, and the agent left public".into(),
        hint: "set `backend.network_mode: VPC`, or remove it".into(),
    })
}

pub fn warnings(config: &Config, written: &Value) -> Vec<String> {
    let backend = &config.backend;
    let targets = config.gateway.targets.as_ref();
    let has_no_function = targets.is_some_and(|targets| !targets.values().any(|it| it.is_built()));
    let cases: [(&[&str], bool, &str); 5] = [
        (
            &["backend.vpc"],
            backend.network_mode == NetworkMode::Public,
            "`backend.network_mode` is PUBLIC",
        ),
        (
            &["backend.base_image"],
            backend.deployment_type == DeploymentType::Zip,
            "the agent is a zip",
        ),
        (
            &[
                "backend.base_image",
                "backend.entrypoint",
                "backend.python_version",
                "backend.constraints",
            ],
            backend.image.is_some(),
            "`backend.image` is built already",
        ),
        (
            &["roles.scheduler"],
            !config.bridge.keep_warm,
            "`bridge.keep_warm` is off",
        ),
        (
            &["roles.tools"],
            has_no_function,
            "no target has a `source`",
        ),
    ];
    let mut warnings = Vec::new();
    for (keys, _, reason) in cases.into_iter().filter(|(_, applies, _)| *applies) {
        let set = keys.iter().filter(|key| is_set(written, key));
        warnings.extend(set.map(|key| format!("`{key}` has no effect, as {reason}")));
    }
    warnings
}
