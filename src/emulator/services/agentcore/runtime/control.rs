//! Creating, updating and deleting runtimes. Nothing is started until a session needs it.

use serde_json::{Value, json};

use super::{
    DEFAULT_ENDPOINT, STATUSES, artifact, configuration, endpoints, endpoints_folder, find,
    find_version, path, sessions, version_path, versions_folder,
};
use crate::emulator::core::ids;
use crate::emulator::core::timing::{Wait, now};
use crate::emulator::services::agentcore::identity::workloads;
use crate::emulator::services::agentcore::resources::{
    self, Life, Resource, Resources, Stage, edit, receipt, variant,
};
use crate::emulator::services::agentcore::{SERVICE, conflict, quota};
use crate::emulator::services::ec2;
use crate::emulator::{Call, Error, Fields, Result, workload};

const MAX_VERSIONS: usize = 1000;
/// On a laptop every saved file makes a version, so old ones are dropped instead.
const LOCAL_VERSIONS: usize = 5;
const IDENTITY_MEMBERS: [&str; 5] = [
    "agentRuntimeId",
    "agentRuntimeArn",
    "agentRuntimeName",
    "workloadIdentityDetails",
    "createdAt",
];

/// Checks the call, and makes its configuration the runtime's next version.
fn publish(
    call: &Call,
    resources: &mut Resources,
    mut runtime: Resource,
    stage: Stage,
) -> Result<Value> {
    let identity = runtime.body.pick(&IDENTITY_MEMBERS);
    let id = identity.text("agentRuntimeId");
    let requested =
        configuration::requested(call, identity.text("agentRuntimeArn"), &runtime.body)?;
    let network_failure = configuration::check_network(call)?;
    let inspection = artifact::inspect(call)?;

    let number = (runtime
        .body
        .text("agentRuntimeVersion")
        .parse()
        .unwrap_or(0_u32)
        + 1)
    .to_string();
    let wait = if requested["platformVersion"] == "V2" {
        Wait::RuntimeV2
    } else {
        Wait::RuntimeV1
    };
    runtime.body = requested
        .merged(identity.clone())
        .merged(json!({"agentRuntimeVersion": number, "lastUpdatedAt": now()}));
    runtime.life = Life::begin(call, stage, wait).failing(network_failure.or(inspection.failure));
    runtime.receipt = receipt(call);
    let code = inspection
        .zip
        .map(|zip| workload::keep_code(&call.cloud, &zip))
        .transpose()?;
    let version = Resource {
        body: runtime.body.clone(),
        private: json!({ "code": code }),
        life: runtime.life.clone(),
        ..Resource::default()
    };
    resources.put(version_path(id, &number), version);
    endpoints::point(
        call,
        resources,
        &runtime.body,
        DEFAULT_ENDPOINT,
        runtime.life.clone(),
    )?;
    ec2::connect_runtime(
        call,
        id,
        &call.input["networkConfiguration"]["networkModeConfig"],
    )?;
    let reply = runtime.acknowledge();
    resources.put(path(id), runtime);
    Ok(reply)
}

pub fn create(call: &Call) -> Result<Value> {
    let name = call.text("agentRuntimeName");
    let reply = edit(call, |resources| {
        let taken = conflict(format!(
            "An agent with the name {name} already exists in this account"
        ));
        if let Some(runtime) =
            resources.created_before(call, "runtime", "agentRuntimeName", taken)?
        {
            return Ok(runtime.describe(&call.cloud, &STATUSES));
        }
        let id = format!("{name}-{}", ids::random(ids::ALPHANUMERIC, 10));
        let identity = json!({
            "agentRuntimeId": id,
            "agentRuntimeArn": call.arn(SERVICE, path(&id)),
            "agentRuntimeName": name,
            "workloadIdentityDetails": workloads::link(call, resources, &id),
            "createdAt": now(),
        });
        publish(
            call,
            resources,
            Resource::new(call, identity, Life::default())?,
            Stage::Create,
        )
    })?;
    sessions::follow(&call.cloud, &call.scope, reply.text("agentRuntimeId"));
    Ok(reply)
}

pub fn get(call: &Call) -> Result<Value> {
    let (resources, id) = (call.state::<Resources>()?, call.text("agentRuntimeId"));
    let latest = find(&call.cloud, &resources, id)?;
    let asked = call
        .optional("agentRuntimeVersion")
        .map_or(Ok(latest), |version| {
            find_version(&call.cloud, &resources, id, version)
        })?;
    Ok(asked.describe(&call.cloud, &STATUSES))
}

pub(super) fn require_settled(call: &Call, runtime: &Resource) -> Result<()> {
    if runtime.life.is_busy(&call.cloud) {
        Err(conflict(format!(
            "The agent cannot be changed while it's {}. Please try again when the agent is ready.",
            runtime.life.busy_status()
        )))
    } else {
        Ok(())
    }
}

pub fn update(call: &Call) -> Result<Value> {
    let id = call.text("agentRuntimeId");
    let reply = edit(call, |resources| {
        let runtime = find(&call.cloud, resources, id)?.clone();
        if runtime.is_replayed_by(call)? {
            return Ok(runtime.describe(&call.cloud, &STATUSES));
        }
        require_settled(call, &runtime)?;
        if variant(&runtime.body["agentRuntimeArtifact"]).0
            != variant(&call.input["agentRuntimeArtifact"]).0
        {
            return Err(Error::validation("Agent artifact type cannot be updated"));
        }
        if resources.list(&call.cloud, &versions_folder(id)).len() >= MAX_VERSIONS {
            return Err(quota("versions of an agent", MAX_VERSIONS));
        }
        let reply = publish(call, resources, runtime, Stage::Update)?;
        if call.cloud.options.is_local_stack {
            drop_old_versions(call, resources, id)?;
        }
        Ok(reply)
    })?;
    sessions::follow(&call.cloud, &call.scope, id);
    Ok(reply)
}

fn drop_old_versions(call: &Call, resources: &mut Resources, id: &str) -> Result<()> {
    let cloud = &call.cloud;
    let served: Vec<Value> = resources
        .list(cloud, &endpoints_folder(id))
        .into_iter()
        .map(|(_, endpoint)| endpoints::live_version(cloud, endpoint).clone())
        .collect();
    let old: Vec<Resource> = resources
        .list(cloud, &versions_folder(id))
        .into_iter()
        .rev()
        .skip(LOCAL_VERSIONS)
        .map(|(_, version)| version.clone())
        .collect();
    for version in old
        .iter()
        .filter(|version| !served.contains(&version.body["agentRuntimeVersion"]))
    {
        resources.remove(&version_path(id, version.body.text("agentRuntimeVersion")));
        workload::discard_code(cloud, version.private.text("code"))?;
    }
    Ok(())
}

pub fn delete(call: &Call) -> Result<Value> {
    let (cloud, id) = (&call.cloud, call.text("agentRuntimeId"));
    if call.input.has("agentRuntimeVersion") {
        return Err(Error::unsupported("deleting one version of a runtime"));
    }
    edit(call, |resources| {
        // AWS has been seen to answer 403, not 404, for a runtime that does not exist.
        let denied = |_| {
            Error::new(
                "AccessDeniedException",
                format!("User is not authorized to perform: {}", call.action),
            )
        };
        require_settled(call, find(cloud, resources, id).map_err(denied)?)?;
        if resources
            .list(cloud, &endpoints_folder(id))
            .iter()
            .any(|(name, _)| *name != DEFAULT_ENDPOINT)
        {
            return Err(conflict(
                "This agent has endpoints that must be deleted before the agent can be deleted",
            ));
        }
        for (_, version) in resources.list(cloud, &versions_folder(id)) {
            workload::discard_code(cloud, version.private.text("code"))?;
        }
        let life = Life::begin(call, Stage::Delete, Wait::RuntimeDelete);
        resources.begin_delete(&path(id), &life);
        resources.begin_delete(&workloads::path(id), &life);
        ec2::connect_runtime(call, id, &Value::Null)
    })?;
    sessions::end_all(cloud, &call.arn(SERVICE, path(id)));
    Ok(json!({"status": "DELETING", "agentRuntimeId": id}))
}

fn summaries(call: &Call, folder: &str) -> Result<Value> {
    resources::page(call, folder, "agentRuntimes", 10, |runtime| {
        json!({"description": ""}).merged(runtime.describe(&call.cloud, &STATUSES))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    summaries(call, "runtime")
}

pub fn list_versions(call: &Call) -> Result<Value> {
    let id = call.text("agentRuntimeId");
    find(&call.cloud, &*call.state()?, id)?;
    summaries(call, &versions_folder(id))
}
