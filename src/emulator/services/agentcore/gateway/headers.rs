//! The caller's headers that a target has asked for.

use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, HeaderName};
use serde_json::{Map, Value};

use crate::emulator::{Error, Fields, Result};

const RESERVED: [&str; 4] = ["authorization", "cookie", "host", "user-agent"];
const RESERVED_PREFIXES: [&str; 6] = [
    "access-control-",
    "cache-",
    "content-",
    "proxy-",
    "x-amzn-",
    "x-forwarded-",
];
const CUSTOM_PREFIX: &str = "x-amzn-bedrock-agentcore-runtime-custom-";
const MAX_VALUE_BYTES: usize = 4096;
/// Lambda's limit, in base64.
const MAX_CLIENT_CONTEXT_BYTES: usize = 3583;

fn allowed(target: &Value) -> Vec<&str> {
    target["metadataConfiguration"].texts("allowedRequestHeaders")
}

pub fn is_returned(target: &Value, name: &str) -> bool {
    let listed = target["metadataConfiguration"].texts("allowedResponseHeaders");
    listed.iter().any(|it| it.eq_ignore_ascii_case(name))
}

pub fn check_allowlist(target: &Value) -> Result<()> {
    for name in allowed(target) {
        let lower = name.to_lowercase();
        let is_plain = name
            .chars()
            .all(|it| it.is_ascii_alphanumeric() || "-_".contains(it));
        let is_reserved = RESERVED.contains(&lower.as_str())
            || RESERVED_PREFIXES.iter().any(|it| lower.starts_with(it));
        if !is_plain || (is_reserved && !lower.starts_with(CUSTOM_PREFIX)) {
            return Err(Error::validation(format!(
                "The header '{name}' is restricted and cannot be configured"
            )));
        }
    }
    Ok(())
}

pub fn passed_on(target: &Value, received: &HeaderMap) -> HeaderMap {
    let named = allowed(target).into_iter().filter_map(|name| {
        let value = received
            .get(name)
            .filter(|it| it.len() <= MAX_VALUE_BYTES)?;
        Some((HeaderName::try_from(name).ok()?, value.clone()))
    });
    named.collect()
}

/// Adds the headers to a function's client context.
pub fn add_to_context(context: &mut Value, headers: &HeaderMap) -> anyhow::Result<()> {
    let texts: Map<String, Value> = headers
        .iter()
        .filter_map(|(name, value)| Some((name.to_string(), value.to_str().ok()?.into())))
        .collect();
    if !texts.is_empty() {
        context["custom"]["bedrockAgentCorePropagatedHeaders"] = texts.into();
    }
    anyhow::ensure!(
        BASE64_STANDARD.encode(context.to_string()).len() <= MAX_CLIENT_CONTEXT_BYTES,
        "The headers do not fit in the function's client context"
    );
    Ok(())
}
