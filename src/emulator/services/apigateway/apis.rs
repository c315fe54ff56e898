//! REST APIs, and the state that holds all their parts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::stages::{Deployment, Stage};
use super::{bad_request, missing, page, patch};
use crate::emulator::core::ids;
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Error, Fields, Result, State};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Apis(pub BTreeMap<String, Api>);

impl State for Apis {
    const NAME: &'static str = "apigateway";
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Api {
    pub settings: Value,
    /// Not live until a deployment copies it.
    pub draft: Definition,
    pub deployments: BTreeMap<String, Deployment>,
    pub stages: BTreeMap<String, Stage>,
    tags: Tags,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Definition {
    /// Each holds its methods, and each method its integration.
    pub resources: BTreeMap<String, Value>,
    pub authorizers: BTreeMap<String, Value>,
    pub gateway_responses: BTreeMap<String, Value>,
}

impl Definition {
    pub fn methods(&self) -> impl Iterator<Item = &Value> {
        let by_verb = self
            .resources
            .values()
            .filter_map(|resource| resource["resourceMethods"].as_object());
        by_verb.flat_map(|methods| methods.values())
    }
}

impl Api {
    /// The API that the request names.
    pub fn of(call: &Call) -> Result<Self> {
        call.state::<Apis>()?
            .0
            .get(call.text("restApiId"))
            .cloned()
            .ok_or_else(|| missing("API"))
    }

    pub fn change(call: &Call, change: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        call.update(|apis: &mut Apis| {
            change(
                apis.0
                    .get_mut(call.text("restApiId"))
                    .ok_or_else(|| missing("API"))?,
            )
        })
    }

    pub fn is_edge(&self) -> bool {
        self.settings["endpointConfiguration"]
            .texts("types")
            .contains(&"EDGE")
    }

    fn description(&self) -> Value {
        self.settings
            .merged(json!({"tags": (!self.tags.0.is_empty()).then_some(&self.tags)}))
    }
}

pub fn create(call: &Call) -> Result<Value> {
    if call.input.has("cloneFrom") || call.input.has("policy") {
        return Err(Error::unsupported(
            "cloning a REST API, or its resource policy",
        ));
    }
    let (id, root) = (ids::random(ids::LOWER, 10), ids::random(ids::LOWER, 10));
    let endpoint = json!({"types": ["EDGE"], "ipAddressType": "ipv4"})
        .merged(call.input["endpointConfiguration"].clone());
    let defaults = json!({"apiKeySource": "HEADER", "disableExecuteApiEndpoint": false, "apiStatus": "AVAILABLE"});
    let identity = json!({"id": id, "rootResourceId": root, "createdDate": now(), "endpointConfiguration": endpoint});
    let mut api = Api {
        settings: defaults.merged(call.input.clone()).merged(identity),
        tags: Tags::parse(&call.input["tags"])?,
        ..Api::default()
    };
    api.draft
        .resources
        .insert(root.clone(), json!({"id": root, "path": "/"}));
    call.update(|apis: &mut Apis| Ok(apis.0.entry(id).or_insert(api).description()))
}

pub fn get(call: &Call) -> Result<Value> {
    Ok(Api::of(call)?.description())
}

pub fn update(call: &Call) -> Result<Value> {
    Api::change(call, |api| {
        let members = [
            "name",
            "description",
            "apiKeySource",
            "binaryMediaTypes",
            "disableExecuteApiEndpoint",
            "minimumCompressionSize",
        ];
        patch::apply(call, &mut api.settings, &members)?;
        Ok(api.description())
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    call.update(|apis: &mut Apis| {
        apis.0
            .remove(call.text("restApiId"))
            .map(|_| json!({}))
            .ok_or_else(|| missing("API"))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    page(
        call,
        call.state::<Apis>()?
            .0
            .iter()
            .map(|(id, api)| (id.clone(), api.description())),
    )
}

pub fn tags(call: &Call) -> Result<Value> {
    let prefix = format!("arn:aws:apigateway:{}::/restapis/", call.scope.region);
    let path = call
        .text("resourceArn")
        .strip_prefix(&prefix)
        .ok_or_else(|| bad_request("Invalid ARN specified in the request"))?;
    let (id, stage) = path
        .split_once("/stages/")
        .map_or((path, None), |(id, stage)| (id, Some(stage)));
    call.update(|apis: &mut Apis| {
        let api = apis.0.get_mut(id).ok_or_else(|| missing("API"))?;
        let tags = match stage {
            Some(name) => {
                &mut api
                    .stages
                    .get_mut(name)
                    .ok_or_else(|| missing("stage"))?
                    .tags
            }
            None => &mut api.tags,
        };
        tags.remove(&call.input["tagKeys"]);
        tags.add(&call.input["tags"])?;
        Ok(json!({"tags": tags}))
    })
}
