//! A stage's throttle for all its methods, which is a token bucket.

use std::collections::HashMap;
use std::sync::LazyLock;

use parking_lot::Mutex;
use serde_json::{Value, json};

use super::bad_request;
use crate::emulator::Result;
use crate::emulator::core::timing::now;

const ALL_METHODS: &str = "*/*";

/// The tokens that each stage had left, and when.
static BUCKETS: LazyLock<Mutex<HashMap<String, (f64, f64)>>> = LazyLock::new(Mutex::default);

/// Applies a stage's patch operation if it is about the throttle, and says whether it was.
pub fn patch(stage: &mut Value, path: &str, text: &str) -> Result<bool> {
    let (member, value) = match path {
        "/*/*/throttling/rateLimit" => (
            "throttlingRateLimit",
            text.parse::<f64>().ok().map(|rate| json!(rate)),
        ),
        "/*/*/throttling/burstLimit" => (
            "throttlingBurstLimit",
            text.parse::<u32>().ok().map(|burst| json!(burst)),
        ),
        _ => return Ok(false),
    };
    let value = value.ok_or_else(|| bad_request(format!("Invalid value for {path}")))?;
    stage["methodSettings"][ALL_METHODS][member] = value;
    Ok(true)
}

pub fn admits(api_id: &str, stage: &Value) -> bool {
    let settings = &stage["methodSettings"][ALL_METHODS];
    let Some(rate) = settings["throttlingRateLimit"].as_f64() else {
        return true;
    };
    let burst = settings["throttlingBurstLimit"].as_f64().unwrap_or(rate);
    let mut buckets = BUCKETS.lock();
    let name = format!("{api_id}/{}", stage["stageName"]);
    let (tokens, at) = buckets.entry(name).or_insert((burst, now()));
    let time = now();
    *tokens = burst.min(*tokens + (time - *at) * rate);
    *at = time;
    let has_token = *tokens >= 1.0;
    if has_token {
        *tokens -= 1.0;
    }
    has_token
}
