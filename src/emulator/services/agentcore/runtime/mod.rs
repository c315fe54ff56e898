//! AgentCore Runtime. A runtime has numbered versions, and endpoints that each serve one of them.

mod artifact;
pub mod commands;
mod configuration;
pub mod control;
pub mod endpoints;
pub mod invocation;
pub mod policy;
mod protocol;
mod sessions;

pub use sessions::warm_up;

use super::resources::{Resource, Resources, Statuses};
use crate::emulator::{Cloud, Error, Result};

const STATUSES: Statuses = Statuses("READY", ["CREATE_FAILED", "UPDATE_FAILED", "DELETE_FAILED"]);
const DEFAULT_ENDPOINT: &str = "DEFAULT";

fn path(id: &str) -> String {
    format!("runtime/{id}")
}

fn versions_folder(id: &str) -> String {
    format!("runtime/{id}/version")
}

/// Padded, so that versions sort by number.
fn version_path(id: &str, version: &str) -> String {
    format!("{}/{version:0>5}", versions_folder(id))
}

fn endpoints_folder(id: &str) -> String {
    format!("runtime/{id}/runtime-endpoint")
}

fn endpoint_path(id: &str, name: &str) -> String {
    format!("{}/{name}", endpoints_folder(id))
}

fn log_group(id: &str, endpoint: &str) -> String {
    format!("/aws/bedrock-agentcore/runtimes/{id}-{endpoint}")
}

fn find<'a>(cloud: &Cloud, resources: &'a Resources, id: &str) -> Result<&'a Resource> {
    resources
        .get(cloud, &path(id))
        .ok_or_else(|| Error::not_found(format!("Agent with agentId: {id} not found!")))
}

fn find_version<'a>(
    cloud: &Cloud,
    resources: &'a Resources,
    id: &str,
    version: &str,
) -> Result<&'a Resource> {
    resources
        .get(cloud, &version_path(id, version))
        .ok_or_else(|| Error::not_found(format!("Version {version} of agent {id} not found")))
}
