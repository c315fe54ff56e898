//! AgentCore Gateway: one MCP server in front of functions, other MCP servers and REST APIs.

mod backend;
pub mod control;
mod credentials;
mod headers;
mod kept_session;
mod openapi;
mod remote;
pub mod server;
pub mod targets;

use super::resources::{Resource, Resources, Statuses};
use crate::emulator::{Call, Error, Result};

const STATUSES: Statuses = Statuses("READY", ["FAILED", "UPDATE_UNSUCCESSFUL", "FAILED"]);
/// The first is what a gateway speaks unless it is told otherwise.
const MCP_VERSIONS: [&str; 4] = ["2025-03-26", "2025-06-18", "2025-11-25", "2026-07-28"];

fn path(id: &str) -> String {
    format!("gateway/{id}")
}

fn targets_folder(id: &str) -> String {
    format!("gateway/{id}/target")
}

fn find<'a>(call: &Call, resources: &'a Resources) -> Result<&'a Resource> {
    let id = call.text("gatewayIdentifier");
    resources.get(&call.cloud, &path(id)).ok_or_else(|| {
        Error::not_found(format!(
            "Failed to retrieve gateway because it doesn't exist: {id}"
        ))
    })
}

/// The refusal of a call that the state of a gateway or a target does not allow.
fn wrong_state(call: &Call, what: &str, resource: &Resource) -> Error {
    let status = resource.life.status(&call.cloud, &STATUSES);
    let state = status[..1].to_owned() + &status[1..].to_lowercase();
    Error::validation(format!(
        "{} operation can't be performed on {what} when it is in {state} state",
        call.operation
    ))
}
