//! Creating, updating and deleting gateways.

use serde_json::{Value, json};

use super::{MCP_VERSIONS, STATUSES, find, path, targets_folder, wrong_state};
use crate::emulator::core::ids;
use crate::emulator::core::timing::{Wait, now};
use crate::emulator::services::agentcore::identity::workloads;
use crate::emulator::services::agentcore::resources::{
    self, Life, Resource, Stage, edit, settings,
};
use crate::emulator::services::agentcore::{SERVICE, authorizer, conflict};
use crate::emulator::{Call, Error, Fields, Result};

const IDENTITY_MEMBERS: [&str; 5] = [
    "gatewayId",
    "gatewayArn",
    "protocolType",
    "workloadIdentityDetails",
    "createdAt",
];

/// The whole gateway that the call asks for. Its role is not checked until a target needs it.
fn requested(call: &Call, identity: Value) -> Result<Value> {
    let gateway = settings(call)
        .merged(identity)
        .merged(json!({"updatedAt": now()}));
    if (gateway["authorizerType"] == "CUSTOM_JWT") != authorizer::of(&gateway).is_some() {
        return Err(Error::validation(
            "authorizerConfiguration is required for the authorizer type CUSTOM_JWT, and allowed for no other",
        ));
    }
    if gateway.has("interceptorConfigurations") || gateway.has("policyEngineConfiguration") {
        return Err(Error::unsupported("gateway interceptors or policy engines"));
    }
    authorizer::check_configuration(&call.cloud, &gateway)?;
    match gateway["protocolConfiguration"]["mcp"]
        .texts("supportedVersions")
        .into_iter()
        .find(|version| !MCP_VERSIONS.contains(version))
    {
        Some(unknown) => Err(Error::validation(format!(
            "Unsupported MCP version {unknown}. Supported versions: {}",
            MCP_VERSIONS.join(", ")
        ))),
        None => Ok(gateway),
    }
}

pub fn create(call: &Call) -> Result<Value> {
    let name = call.text("name");
    edit(call, |resources| {
        let taken = conflict(format!(
            "A gateway with name '{name}' already exists in this account"
        ));
        if let Some(gateway) = resources.created_before(call, "gateway", "name", taken)? {
            return Ok(gateway.describe(&call.cloud, &STATUSES));
        }
        let id = format!("{}-{}", name.to_lowercase(), ids::random(ids::LOWER, 10));
        let identity = json!({
            "gatewayId": id,
            "gatewayArn": call.arn(SERVICE, path(&id)),
            "workloadIdentityDetails": workloads::link(call, resources, &id),
            "createdAt": now(),
        });
        let gateway = Resource::new(
            call,
            requested(call, identity)?,
            Life::begin(call, Stage::Create, Wait::Gateway),
        )?;
        let reply = gateway.acknowledge();
        resources.put(path(&id), gateway);
        Ok(reply)
    })
    .map(|gateway| with_url(call, &gateway))
}

/// The URL is not stored, as the emulator may be on another port the next time.
fn with_url(call: &Call, gateway: &Value) -> Value {
    gateway.merged(json!({"gatewayUrl": format!("{}/_gateway/{}/mcp", call.origin, gateway.text("gatewayId"))}))
}

pub fn get(call: &Call) -> Result<Value> {
    Ok(with_url(
        call,
        &find(call, &*call.state()?)?.describe(&call.cloud, &STATUSES),
    ))
}

pub fn update(call: &Call) -> Result<Value> {
    edit(call, |resources| {
        let mut gateway = find(call, resources)?.clone();
        if gateway.life.is_busy(&call.cloud) || !gateway.life.is_in_service(&call.cloud) {
            return Err(wrong_state(call, "gateway", &gateway));
        }
        for (member, what) in [("name", "Name"), ("authorizerType", "Authorizer type")] {
            if gateway.body[member] != call.input[member] {
                return Err(Error::validation(format!(
                    "{what} cannot be updated for an existing gateway"
                )));
            }
        }
        gateway.body = requested(call, gateway.body.pick(&IDENTITY_MEMBERS))?;
        gateway.life = Life::begin(call, Stage::Update, Wait::Gateway);
        let reply = with_url(call, &gateway.acknowledge());
        resources.put(path(call.text("gatewayIdentifier")), gateway);
        Ok(reply)
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    let id = call.text("gatewayIdentifier");
    edit(call, |resources| {
        let gateway = find(call, resources)?;
        if gateway.life.is_busy(&call.cloud) {
            return Err(wrong_state(call, "gateway", gateway));
        }
        if !resources.list(&call.cloud, &targets_folder(id)).is_empty() {
            return Err(Error::validation(format!(
                "Gateway with ID: {id} has targets associated with it. Delete all targets before deleting the gateway."
            )));
        }
        let life = Life::begin(call, Stage::Delete, Wait::GatewayDelete);
        resources.begin_delete(&path(id), &life);
        resources.begin_delete(&workloads::path(id), &life);
        Ok(json!({"gatewayId": id, "status": "DELETING"}))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    resources::page(call, "gateway", "items", 50, |gateway| {
        gateway.describe(&call.cloud, &STATUSES)
    })
}
