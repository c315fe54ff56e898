//! Deployments, which are snapshots of an API, and the stages that serve them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::apis::{Api, Definition};
use super::{bad_request, conflict, missing, page, patch};
use crate::emulator::core::ids;
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::{Wait, now};
use crate::emulator::{Call, Cloud, Fields, Result};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Deployment {
    description: Value,
    definition: Definition,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Stage {
    pub settings: Value,
    pub tags: Tags,
    /// The deployment that goes on answering while the new one spreads, and since when.
    outgoing: (String, f64),
}

impl Stage {
    fn new(name: &str, settings: Value) -> Result<Self> {
        if name.is_empty()
            || !name
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        {
            return Err(bad_request("Stage name only allows a-zA-Z0-9_-"));
        }
        let defaults = json!({
            "stageName": name,
            "createdDate": now(),
            "cacheClusterEnabled": false,
            "cacheClusterStatus": "NOT_AVAILABLE",
            "methodSettings": {},
            "tracingEnabled": false,
        });
        Ok(Self {
            tags: Tags::parse(&settings["tags"])?,
            settings: defaults.merged(settings),
            ..Self::default()
        })
    }

    fn description(&self) -> Value {
        self.settings
            .merged(json!({"tags": (!self.tags.0.is_empty()).then_some(&self.tags)}))
    }
}

impl Api {
    pub fn live_definition(&self, cloud: &Cloud, stage: &Stage) -> Option<&Definition> {
        let (outgoing, since) = &stage.outgoing;
        let id = if cloud.has_passed(Wait::ApiDeployment, *since) {
            stage.settings.text("deploymentId")
        } else {
            outgoing
        };
        self.deployments
            .get(id)
            .map(|deployment| &deployment.definition)
    }

    fn save_stage(&mut self, mut stage: Stage) -> Result<Value> {
        let (name, id) = (
            stage.settings.text("stageName").to_owned(),
            stage.settings.text("deploymentId"),
        );
        if !self.deployments.contains_key(id) {
            return Err(missing("Deployment"));
        }
        let before = self
            .stages
            .get(&name)
            .map_or("", |stage| stage.settings.text("deploymentId"));
        if before != id {
            stage.outgoing = (before.to_owned(), now());
        }
        stage.settings["lastUpdatedDate"] = now().into();
        let description = stage.description();
        self.stages.insert(name, stage);
        Ok(description)
    }

    fn stage(&self, call: &Call) -> Result<Stage> {
        self.stages
            .get(call.text("stageName"))
            .cloned()
            .ok_or_else(|| missing("stage"))
    }
}

pub fn create_deployment(call: &Call) -> Result<Value> {
    Api::change(call, |api| {
        if api.draft.methods().next().is_none() {
            return Err(bad_request("The REST API doesn't contain any methods"));
        }
        if api
            .draft
            .methods()
            .any(|method| !method.has("methodIntegration"))
        {
            return Err(bad_request("No integration defined for method"));
        }
        let id = ids::random(ids::LOWER, 6);
        let description =
            json!({"id": id, "createdDate": now(), "description": call.input["description"]});
        api.deployments.insert(
            id.clone(),
            Deployment {
                description: description.clone(),
                definition: api.draft.clone(),
            },
        );
        if let Some(name) = call.optional("stageName").filter(|name| !name.is_empty()) {
            let new = || Stage::new(name, json!({"description": call.input["stageDescription"]}));
            let mut stage = api.stage(call).or_else(|_| new())?;
            stage.settings = stage
                .settings
                .merged(call.input.pick(&["variables", "tracingEnabled"]))
                .merged(json!({"deploymentId": id}));
            api.save_stage(stage)?;
        }
        Ok(description)
    })
}

pub fn get_deployment(call: &Call) -> Result<Value> {
    Ok(Api::of(call)?
        .deployments
        .remove(call.text("deploymentId"))
        .ok_or_else(|| missing("Deployment"))?
        .description)
}

pub fn delete_deployment(call: &Call) -> Result<Value> {
    let id = call.text("deploymentId");
    Api::change(call, |api| {
        if api
            .stages
            .values()
            .any(|stage| stage.settings["deploymentId"] == id)
        {
            return Err(bad_request(
                "Active stages pointing to this deployment must be moved or deleted",
            ));
        }
        api.deployments
            .remove(id)
            .map(|_| json!({}))
            .ok_or_else(|| missing("Deployment"))
    })
}

pub fn list_deployments(call: &Call) -> Result<Value> {
    page(
        call,
        Api::of(call)?
            .deployments
            .into_iter()
            .map(|(id, deployment)| (id, deployment.description)),
    )
}

pub fn create(call: &Call) -> Result<Value> {
    Api::change(call, |api| match api.stage(call) {
        Ok(_) => Err(conflict("Stage already exists")),
        Err(_) => api.save_stage(Stage::new(call.text("stageName"), call.input.clone())?),
    })
}

pub fn get(call: &Call) -> Result<Value> {
    Ok(Api::of(call)?.stage(call)?.description())
}

pub fn update(call: &Call) -> Result<Value> {
    Api::change(call, |api| {
        let mut stage = api.stage(call)?;
        patch::apply(
            call,
            &mut stage.settings,
            &[
                "deploymentId",
                "description",
                "methodSettings",
                "variables",
                "tracingEnabled",
            ],
        )?;
        api.save_stage(stage)
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    Api::change(call, |api| {
        api.stages
            .remove(call.text("stageName"))
            .map(|_| json!({}))
            .ok_or_else(|| missing("stage"))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    let wanted = |stage: &&Stage| {
        call.optional("deploymentId")
            .is_none_or(|id| stage.settings["deploymentId"] == id)
    };
    Ok(
        json!({"item": Api::of(call)?.stages.values().filter(wanted).map(Stage::description).collect::<Vec<_>>()}),
    )
}
