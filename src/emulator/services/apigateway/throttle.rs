//! A stage's throttle for all its methods, which is a token bucket.

use serde_json::{Value, json};

use super::bad_request;
use crate::emulator::core::quotas::take_token;
use crate::emulator::{Cloud, Result};

const ALL_METHODS: &str = "*/*";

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

pub fn admits(cloud: &Cloud, api_id: &str, stage: &Value) -> bool {
    let settings = &stage["methodSettings"][ALL_METHODS];
    let Some(rate) = settings["throttlingRateLimit"].as_f64() else {
        return true;
    };
    let burst = settings["throttlingBurstLimit"].as_f64().unwrap_or(rate);
    let bucket = format!("{api_id}/{}", stage["stageName"]);
    rate > 0.0 && take_token(cloud, bucket, rate.recip(), burst)
}
