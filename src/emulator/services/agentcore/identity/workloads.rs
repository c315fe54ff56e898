//! Workload identities. Each runtime and gateway has one, named by its id.

use serde_json::{Value, json};

use super::DIRECTORY;
use crate::emulator::core::timing::now;
use crate::emulator::services::agentcore::SERVICE;
use crate::emulator::services::agentcore::resources::{
    self, Life, Resource, Resources, edit, timestamps,
};
use crate::emulator::{Call, Error, Fields, Result};

const RETURN_URLS: &str = "allowedResourceOauth2ReturnUrls";

pub fn path(name: &str) -> String {
    format!("{DIRECTORY}/workload-identity/{name}")
}

fn body(call: &Call, name: &str) -> Value {
    json!({"name": name, "workloadIdentityArn": call.arn(SERVICE, path(name)), RETURN_URLS: call.input.list(RETURN_URLS)}).merged(timestamps("createdTime", "lastUpdatedTime"))
}

/// Makes the identity of a runtime or gateway, and gives its `workloadIdentityDetails`.
pub fn link(call: &Call, resources: &mut Resources, name: &str) -> Value {
    let identity = Resource {
        body: body(call, name),
        private: json!({"linked": true}),
        ..Resource::default()
    };
    let details = identity.body.pick(&["workloadIdentityArn"]);
    resources.put(path(name), identity);
    details
}

pub fn find<'a>(call: &Call, resources: &'a Resources, name: &str) -> Result<&'a Resource> {
    resources
        .get(&call.cloud, &path(name))
        .ok_or_else(|| Error::not_found(format!("WorkloadIdentity not found for {name}")))
}

pub fn require_unlinked(identity: &Resource, deed: &str) -> Result<()> {
    if identity.private.flag("linked") {
        Err(Error::validation(format!(
            "WorkloadIdentity is linked to a service and cannot {deed} by the caller."
        )))
    } else {
        Ok(())
    }
}

pub fn create(call: &Call) -> Result<Value> {
    let name = call.text("name");
    edit(call, |resources| {
        if find(call, resources, name).is_ok() {
            return Err(Error::validation(format!(
                "Workload identity with name {name} already exists"
            )));
        }
        let body = body(call, name);
        resources.put(
            path(name),
            Resource::new(call, body.clone(), Life::default())?,
        );
        Ok(body)
    })
}

pub fn get(call: &Call) -> Result<Value> {
    Ok(find(call, &*call.state()?, call.text("name"))?.body.clone())
}

pub fn update(call: &Call) -> Result<Value> {
    edit(call, |resources| {
        let mut identity = find(call, resources, call.text("name"))?.clone();
        let body = identity
            .body
            .merged(json!({RETURN_URLS: call.input.list(RETURN_URLS), "lastUpdatedTime": now()}));
        identity.body = body.clone();
        resources.put(path(call.text("name")), identity);
        Ok(body)
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    edit(call, |resources| {
        require_unlinked(find(call, resources, call.text("name"))?, "be deleted")?;
        resources.remove(&path(call.text("name")));
        Ok(json!({}))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    resources::page(
        call,
        path("").trim_end_matches('/'),
        "workloadIdentities",
        10,
        |identity| identity.body.clone(),
    )
}
