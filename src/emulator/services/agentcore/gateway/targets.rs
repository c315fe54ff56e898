//! A gateway's targets. Each one's tools are worked out when it changes, and kept.

use serde_json::{Value, json};

use super::backend::Backend;
use super::{STATUSES, find, targets_folder, wrong_state};
use crate::emulator::core::ids;
use crate::emulator::core::timing::{Wait, now};
use crate::emulator::services::agentcore::resources::{
    self, Life, Resource, Resources, Stage, edit, receipt, settings,
};
use crate::emulator::services::agentcore::{conflict, quota};
use crate::emulator::{Call, Error, Fields, Result};

const MAX_TARGETS: usize = 100;
const MAX_CHANGING: usize = 5;

fn folder(call: &Call) -> String {
    targets_folder(call.text("gatewayIdentifier"))
}

fn named<'a>(call: &Call, resources: &'a Resources, id: &str) -> Result<&'a Resource> {
    find(call, resources)?;
    resources
        .get(&call.cloud, &format!("{}/{id}", folder(call)))
        .ok_or_else(|| {
            Error::not_found(format!(
                "Failed to retrieve target because it doesn't exist: {id}"
            ))
        })
}

/// Checks that a target may change now, and gives it if it exists.
fn changeable<'a>(
    call: &Call,
    resources: &'a Resources,
    id: Option<&str>,
) -> Result<Option<&'a Resource>> {
    let cloud = &call.cloud;
    let gateway = find(call, resources)?;
    if gateway.life.is_busy(cloud) || (id.is_none() && !gateway.life.is_in_service(cloud)) {
        return Err(wrong_state(call, "gateway", gateway));
    }
    let target = id.map(|id| named(call, resources, id)).transpose()?;
    if let Some(target) = target.filter(|target| target.life.is_busy(cloud)) {
        return Err(wrong_state(call, "target", target));
    }
    if resources
        .list(cloud, &folder(call))
        .iter()
        .filter(|(_, target)| target.life.is_busy(cloud))
        .count()
        >= MAX_CHANGING
    {
        return Err(Error::new(
            "ThrottlingException",
            format!("A gateway allows {MAX_CHANGING} concurrent target operations"),
        ));
    }
    Ok(target)
}

/// Creates the target, or replaces the settings of the one with the id `existing`.
async fn put(call: &Call, existing: Option<&str>, settings: Value) -> Result<Value> {
    let current = call.cloud.state::<Resources>(&call.scope)?;
    let gateway = &find(call, &current)?.body;
    changeable(call, &current, existing)?;
    let id = existing.map_or_else(|| ids::random(ids::UPPER, 10), String::from);
    let backend = Backend {
        cloud: &call.cloud,
        scope: &call.scope,
        gateway,
        target: &settings,
    };
    let found = Box::pin(backend.discover(call)).await?;
    edit(call, |resources| {
        let before = changeable(call, resources, existing)?
            .cloned()
            .unwrap_or_default();
        let fixed = json!({"targetId": id, "gatewayArn": gateway["gatewayArn"], "targetType": backend.target_type(), "updatedAt": now()});
        let defaults = json!({"name": format!("target-{id}"), "createdAt": now(), "credentialProviderConfigurations": []});
        let mut body = defaults
            .merged(before.body.pick(&["name", "createdAt"]))
            .merged(settings.clone())
            .merged(fixed);
        let siblings = resources.list(&call.cloud, &folder(call));
        if siblings
            .iter()
            .any(|(other, target)| *other != id && target.body["name"] == body["name"])
        {
            return Err(conflict(format!(
                "A target with name '{}' already exists in this gateway",
                body.text("name")
            )));
        }
        if existing.is_none() && siblings.len() >= MAX_TARGETS {
            return Err(quota("targets in a gateway", MAX_TARGETS));
        }
        if existing.is_some() && before.body["targetType"] != body["targetType"] {
            return Err(Error::validation("The type of a target cannot be updated"));
        }
        if body["targetType"] == "MCP_SERVER" && found.is_ok() {
            body["lastSynchronizedAt"] = now().into();
        }
        let stage = if existing.is_some() {
            Stage::Update
        } else {
            Stage::Create
        };
        let life = Life::begin(call, stage, Wait::GatewayTarget).failing(found.clone().err());
        let private = found.map_or(before.private, |tools| json!({ "tools": tools }));
        let target = Resource {
            body,
            private,
            life,
            receipt: receipt(call),
            ..Resource::default()
        };
        let reply = target.acknowledge();
        resources.put(format!("{}/{id}", folder(call)), target);
        Ok(reply)
    })
}

pub async fn create(call: &Call) -> Result<Value> {
    let resources = call.cloud.state::<Resources>(&call.scope)?;
    for (_, target) in resources.list(&call.cloud, &folder(call)) {
        if target.is_replayed_by(call)? {
            return Ok(target.describe(&call.cloud, &STATUSES));
        }
    }
    put(call, None, settings(call)).await
}

pub fn get(call: &Call) -> Result<Value> {
    Ok(named(call, &*call.state()?, call.text("targetId"))?.describe(&call.cloud, &STATUSES))
}

pub async fn update(call: &Call) -> Result<Value> {
    put(call, Some(call.text("targetId")), settings(call)).await
}

pub async fn synchronize(call: &Call) -> Result<Value> {
    let id = call.input.texts("targetIdList").concat();
    let target = named(call, &*call.state()?, &id)?.body.clone();
    if target["targetType"] != "MCP_SERVER" {
        return Err(Error::validation(
            "Only MCP server targets can be synchronized",
        ));
    }
    Ok(
        json!({"targets": [put(call, Some(&id), target).await?.merged(json!({"status": "SYNCHRONIZING"}))]}),
    )
}

pub fn delete(call: &Call) -> Result<Value> {
    let id = call.text("targetId");
    edit(call, |resources| {
        let target = changeable(call, resources, Some(id))?
            .map(|target| target.body.clone())
            .unwrap_or_default();
        resources.begin_delete(
            &format!("{}/{id}", folder(call)),
            &Life::begin(call, Stage::Delete, Wait::GatewayTargetDelete),
        );
        Ok(target.merged(json!({"status": "DELETING"})))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    find(call, &*call.state()?)?;
    resources::page(call, &folder(call), "items", 50, |target| {
        target.describe(&call.cloud, &STATUSES)
    })
}
