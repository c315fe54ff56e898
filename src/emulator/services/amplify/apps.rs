//! Apps, and the state that holds their branches.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::branches::Branch;
use super::domains::Domain;
use super::rules::{CustomHeaders, Rule};
use super::{bad_request, not_found};
use crate::emulator::core::ids::{self, Arn};
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Error, Fields, Result, State};

const APPS_PER_REGION: usize = 25;

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Apps(pub BTreeMap<String, App>);

impl State for Apps {
    const NAME: &'static str = "amplify";
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct App {
    pub settings: Value,
    pub branches: BTreeMap<String, Branch>,
    pub domains: BTreeMap<String, Domain>,
    tags: Tags,
}

fn missing(id: &str) -> Error {
    not_found(format_args!("App {id}"))
}

impl App {
    /// The app that the request names.
    pub fn of(call: &Call) -> Result<Self> {
        let id = call.text("appId");
        call.state::<Apps>()?
            .0
            .get(id)
            .cloned()
            .ok_or_else(|| missing(id))
    }

    pub fn change(call: &Call, change: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        let id = call.text("appId");
        call.update(|apps: &mut Apps| change(apps.0.get_mut(id).ok_or_else(|| missing(id))?))
    }

    fn description(&self) -> Value {
        let headers = self.headers().description();
        self.settings
            .merged(json!({"tags": self.tags, "customHeaders": headers}))
    }

    /// They were checked when they were set.
    pub fn headers(&self) -> CustomHeaders {
        CustomHeaders::parse(&self.settings["customHeaders"]).unwrap_or_default()
    }

    /// What the request leaves out stays as it is.
    fn configure(&mut self, input: &Value) -> Result<Value> {
        if !input.text("repository").is_empty() {
            return Err(Error::unsupported(
                "Amplify apps that build from a repository",
            ));
        }
        Rule::all(&input["customRules"]).map_err(bad_request)?;
        CustomHeaders::parse(&input["customHeaders"]).map_err(bad_request)?;
        self.settings = self
            .settings
            .merged(input.clone())
            .merged(json!({"updateTime": now()}));
        Ok(json!({"app": self.description()}))
    }
}

pub fn create(call: &Call) -> Result<Value> {
    let id = format!("d{}", ids::random(ids::LOWER, 13));
    let settings = json!({
        "appId": id,
        "appArn": call.arn("amplify", format_args!("apps/{id}")),
        "defaultDomain": format!("{id}.amplifyapp.com"),
        "createTime": now(),
        "description": "",
        "repository": "",
        "platform": "WEB",
        "environmentVariables": {},
        "customRules": [],
        "customHeaders": "",
        "enableBranchAutoBuild": false,
        "enableBranchAutoDeletion": false,
        "enableAutoBranchCreation": false,
        "enableBasicAuth": false,
        "cacheConfig": {"type": "AMPLIFY_MANAGED_NO_COOKIES"},
    });
    let app = App {
        settings,
        tags: Tags::parse(&call.input["tags"])?,
        ..App::default()
    };
    call.update(|apps: &mut Apps| {
        if apps.0.len() >= APPS_PER_REGION {
            return Err(bad_request(
                "Failed to create app. You have reached the maximum number of apps in this account.",
            ));
        }
        apps.0.entry(id).or_insert(app).configure(&call.input)
    })
}

pub fn get(call: &Call) -> Result<Value> {
    Ok(json!({"app": App::of(call)?.description()}))
}

pub fn update(call: &Call) -> Result<Value> {
    App::change(call, |app| app.configure(&call.input))
}

pub fn delete(call: &Call) -> Result<Value> {
    let id = call.text("appId");
    let app = call.update(|apps: &mut Apps| apps.0.remove(id).ok_or_else(|| missing(id)))?;
    app.branches
        .values()
        .flat_map(|branch| &branch.jobs)
        .try_for_each(|job| job.discard_archive(&call.cloud))?;
    Ok(json!({"app": app.description()}))
}

pub fn list(call: &Call) -> Result<Value> {
    let apps = call.state::<Apps>()?;
    let page = call.page(
        apps.0.iter().map(|(id, app)| (id, app.description())),
        "nextToken",
        "maxResults",
        10,
    )?;
    Ok(json!({"apps": page.items, "nextToken": page.next}))
}

pub fn tags(call: &Call) -> Result<Value> {
    let arn = Arn::parse(call.text("resourceArn")).filter(|arn| arn.scope == call.scope);
    let path = arn
        .and_then(|arn| arn.resource.strip_prefix("apps/"))
        .ok_or_else(|| bad_request("Invalid resource ARN"))?;
    call.update(|apps: &mut Apps| {
        let tags = match path.split_once("/branches/") {
            Some((app, branch)) => apps
                .0
                .get_mut(app)
                .and_then(|app| app.branches.get_mut(branch))
                .map(|branch| &mut branch.tags),
            None => apps.0.get_mut(path).map(|app| &mut app.tags),
        };
        let tags =
            tags.ok_or_else(|| Error::not_found(format!("Resource apps/{path} not found.")))?;
        tags.remove(&call.input["tagKeys"]);
        tags.add(&call.input["tags"])?;
        Ok(json!({"tags": tags}))
    })
}
