//! A runtime's endpoints. `DEFAULT` follows the newest version, and belongs to the service.

use serde_json::{Value, json};

use super::control::require_settled;
use super::{
    DEFAULT_ENDPOINT, STATUSES, endpoint_path, endpoints_folder, find, find_version, log_group,
    sessions,
};
use crate::emulator::core::ids;
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::{Phase, Wait, now};
use crate::emulator::services::agentcore::resources::{
    self, Life, Resource, Resources, Stage, edit, receipt,
};
use crate::emulator::services::agentcore::{SERVICE, conflict, quota};
use crate::emulator::services::logs;
use crate::emulator::{Call, Cloud, Error, Fields, Result};

const MAX_ENDPOINTS: usize = 10;

/// Null until the endpoint has first come up. A change that is under way or failed leaves it as it was.
pub fn live_version<'a>(cloud: &Cloud, endpoint: &'a Resource) -> &'a Value {
    match endpoint.life.phase(cloud) {
        Phase::Done => &endpoint.body["targetVersion"],
        _ => &endpoint.body["liveVersion"],
    }
}

fn describe(cloud: &Cloud, endpoint: &Resource) -> Value {
    let target = endpoint
        .body
        .get("targetVersion")
        .filter(|_| endpoint.life.phase(cloud) != Phase::Done);
    endpoint
        .describe(cloud, &STATUSES)
        .merged(json!({"liveVersion": live_version(cloud, endpoint), "targetVersion": target}))
}

/// Moves the endpoint to `version`, first making it and its log group if it is new.
pub fn point(
    call: &Call,
    resources: &mut Resources,
    version: &Value,
    name: &str,
    life: Life,
) -> Result<()> {
    let id = version.text("agentRuntimeId");
    let path = endpoint_path(id, name);
    let before = resources.get(&call.cloud, &path).cloned();
    if before.is_none() {
        logs::ensure_group(&call.cloud, &call.scope, &log_group(id, name))?;
    }
    let before = before.unwrap_or_default();
    let body =
        json!({"id": format!("{name}-{}", ids::random(ids::ALPHANUMERIC, 10)), "createdAt": now()})
            .merged(before.body.clone())
            .merged(version.pick(&["agentRuntimeArn", "agentRuntimeId"]))
            .merged(json!({
                "name": name,
                "endpointName": name,
                "agentRuntimeEndpointArn": call.arn(SERVICE, &path),
                "liveVersion": live_version(&call.cloud, &before),
                "targetVersion": version["agentRuntimeVersion"],
                "lastUpdatedAt": now(),
            }));
    resources.put(
        path,
        Resource {
            body,
            life,
            ..before
        },
    );
    Ok(())
}

fn missing(name: &str) -> Error {
    Error::not_found(format!("Endpoint {name} not found"))
}

fn named<'a>(call: &Call, resources: &'a Resources) -> Result<&'a Resource> {
    let (id, name) = (call.text("agentRuntimeId"), call.text("endpointName"));
    // Terraform's provider takes this answer, as well as a 404, for an endpoint that is gone.
    find(&call.cloud, resources, id).map_err(|_| {
        Error::new("AccessDeniedException", format!("Agent {id} was not found")).status(403)
    })?;
    resources
        .get(&call.cloud, &endpoint_path(id, name))
        .ok_or_else(|| missing(name))
}

fn require_changeable(call: &Call, resources: &Resources) -> Result<()> {
    if call.text("endpointName") == DEFAULT_ENDPOINT {
        return Err(conflict(
            "The DEFAULT endpoint is managed by the service, and goes with its agent",
        ));
    }
    require_settled(call, named(call, resources)?)
}

/// V2 keeps a version's snapshot only while an endpoint serves it, and otherwise builds it anew.
fn wait_for(cloud: &Cloud, resources: &Resources, version: &Value) -> Wait {
    let endpoints = resources.list(cloud, &endpoints_folder(version.text("agentRuntimeId")));
    let mut served = endpoints.iter().map(|(_, it)| live_version(cloud, it));
    if version["platformVersion"] == "V2" && !served.any(|it| *it == version["agentRuntimeVersion"])
    {
        Wait::RuntimeV2
    } else {
        Wait::RuntimeV1
    }
}

fn put(call: &Call, resources: &mut Resources, name: &str, stage: Stage) -> Result<Value> {
    let id = call.text("agentRuntimeId");
    let runtime = find(&call.cloud, resources, id)?;
    require_settled(call, runtime)?;
    let number = call
        .optional("agentRuntimeVersion")
        .unwrap_or(runtime.body.text("agentRuntimeVersion"));
    let version = find_version(&call.cloud, resources, id, number)?
        .body
        .clone();
    let existing = resources.list(&call.cloud, &endpoints_folder(id));
    if stage == Stage::Create && existing.len() >= MAX_ENDPOINTS {
        return Err(quota("endpoints of an agent", MAX_ENDPOINTS));
    }
    let life = Life::begin(call, stage, wait_for(&call.cloud, resources, &version));
    point(call, resources, &version, name, life)?;
    let endpoint = resources
        .get_mut(&endpoint_path(id, name))
        .ok_or_else(|| missing(name))?;
    endpoint.body["description"] = call.input["description"].clone();
    endpoint.receipt = receipt(call);
    if stage == Stage::Create {
        endpoint.tags = Tags::parse(&call.input["tags"])?;
    }
    Ok(endpoint.acknowledge())
}

pub fn create(call: &Call) -> Result<Value> {
    let name = call.text("name");
    edit(call, |resources| {
        let taken = conflict(format!("An endpoint with the name {name} already exists"));
        match resources.created_before(
            call,
            &endpoints_folder(call.text("agentRuntimeId")),
            "name",
            taken,
        )? {
            Some(endpoint) => Ok(endpoint.acknowledge()),
            None => put(call, resources, name, Stage::Create),
        }
    })
}

pub fn get(call: &Call) -> Result<Value> {
    Ok(describe(&call.cloud, named(call, &*call.state()?)?))
}

pub fn update(call: &Call) -> Result<Value> {
    edit(call, |resources| {
        require_changeable(call, resources)?;
        put(call, resources, call.text("endpointName"), Stage::Update)
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    let path = endpoint_path(call.text("agentRuntimeId"), call.text("endpointName"));
    edit(call, |resources| {
        require_changeable(call, resources)?;
        resources.begin_delete(&path, &Life::begin(call, Stage::Delete, Wait::RuntimeV1));
        Ok(())
    })?;
    sessions::end_all(&call.cloud, &call.arn(SERVICE, path));
    Ok(call.input.merged(json!({"status": "DELETING"})))
}

pub fn list(call: &Call) -> Result<Value> {
    resources::page(
        call,
        &endpoints_folder(call.text("agentRuntimeId")),
        "runtimeEndpoints",
        10,
        |endpoint| describe(&call.cloud, endpoint),
    )
}
