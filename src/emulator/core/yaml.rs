//! The emulator's only use of `serde_yaml`, which is no longer maintained.

use serde::de::DeserializeOwned;

pub fn parse<T: DeserializeOwned>(text: &str) -> anyhow::Result<T> {
    Ok(serde_yaml::from_str(text)?)
}

/// Keys that YAML reads as numbers, such as OpenAPI's status codes, become text.
pub fn to_json(text: &str) -> anyhow::Result<serde_json::Value> {
    Ok(serde_json::to_value(parse::<serde_yaml::Value>(text)?)?)
}
