//! AgentCore Memory: events by actor and session, and the records that strategies draw from them.

pub mod control;
pub mod events;
pub mod records;

use serde_json::Value;

use super::resources::{Resource, Resources};
use crate::emulator::{Call, Error, Result};

/// The memory that the call names, by id or by ARN.
pub fn path(call: &Call) -> String {
    format!(
        "memory/{}",
        call.text("memoryId").rsplit('/').next().unwrap_or_default()
    )
}

fn find<'a>(call: &Call, resources: &'a Resources) -> Result<&'a Resource> {
    resources
        .get(&call.cloud, &path(call))
        .ok_or_else(|| Error::not_found(format!("Memory not found: {}", call.text("memoryId"))))
}

/// The description of a memory that takes data calls.
fn active(call: &Call) -> Result<Value> {
    let resources = call.cloud.state::<Resources>(&call.scope)?;
    let memory = find(call, &resources)?;
    if !memory.life.is_in_service(&call.cloud) {
        return Err(Error::validation(format!(
            "Memory status is not active, unable to process {} request",
            call.operation
        )));
    }
    Ok(memory.body.clone())
}
