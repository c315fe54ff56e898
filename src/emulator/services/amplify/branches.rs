//! Branches. Each serves the archive of its latest job that succeeded.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::apps::App;
use super::jobs::Job;
use super::{bad_request, not_found};
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Cloud, Error, Fields, Result};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Branch {
    pub settings: Value,
    pub tags: Tags,
    /// A job's id is its place here, counted from one.
    pub jobs: Vec<Job>,
}

fn missing(call: &Call) -> Error {
    not_found(format_args!("Branch {}", call.text("branchName")))
}

impl Branch {
    /// The branch that the request names.
    pub fn of(call: &Call) -> Result<Self> {
        App::of(call)?
            .branches
            .remove(call.text("branchName"))
            .ok_or_else(|| missing(call))
    }

    pub fn change(call: &Call, change: impl FnOnce(&mut Self) -> Result<Value>) -> Result<Value> {
        App::change(call, |app| {
            change(
                app.branches
                    .get_mut(call.text("branchName"))
                    .ok_or_else(|| missing(call))?,
            )
        })
    }

    pub fn live_job(&self, cloud: &Cloud) -> Option<&Job> {
        self.jobs.iter().rfind(|job| job.status(cloud) == "SUCCEED")
    }

    fn description(&self, cloud: &Cloud) -> Value {
        self.settings.merged(json!({
            "tags": self.tags,
            // Here, and nowhere else, Amplify pads a job's id.
            "activeJobId": self.live_job(cloud).map(|job| format!("{:010}", job.id)).unwrap_or_default(),
            "totalNumberOfJobs": self.jobs.len().to_string(),
        }))
    }

    fn configure(&mut self, call: &Call) -> Result<Value> {
        self.settings = self
            .settings
            .merged(call.input.clone())
            .merged(json!({"updateTime": now()}));
        Ok(json!({"branch": self.description(&call.cloud)}))
    }
}

pub fn create(call: &Call) -> Result<Value> {
    let name = call.text("branchName");
    App::change(call, |app| {
        if app.branches.contains_key(name) {
            return Err(bad_request(format!(
                "Failed to create branch. The branch {name} already exists for the app {}",
                call.text("appId")
            )));
        }
        let settings = json!({
            "branchArn": format!("{}/branches/{name}", app.settings.text("appArn")),
            "displayName": name.replace('/', "-"),
            "createTime": now(),
            "description": "",
            "framework": "",
            "stage": "NONE",
            "ttl": "5",
            "customDomains": [],
            "environmentVariables": {},
            "enableAutoBuild": true,
            "enableBasicAuth": false,
            "enableNotification": false,
            "enablePerformanceMode": false,
            "enablePullRequestPreview": false,
        });
        let branch = Branch {
            settings,
            tags: Tags::parse(&call.input["tags"])?,
            jobs: Vec::new(),
        };
        app.branches
            .entry(name.to_owned())
            .or_insert(branch)
            .configure(call)
    })
}

pub fn get(call: &Call) -> Result<Value> {
    Ok(json!({"branch": Branch::of(call)?.description(&call.cloud)}))
}

pub fn update(call: &Call) -> Result<Value> {
    Branch::change(call, |branch| branch.configure(call))
}

pub fn delete(call: &Call) -> Result<Value> {
    App::change(call, |app| {
        let branch = app
            .branches
            .remove(call.text("branchName"))
            .ok_or_else(|| missing(call))?;
        branch
            .jobs
            .iter()
            .try_for_each(|job| job.discard_archive(&call.cloud))?;
        Ok(json!({"branch": branch.description(&call.cloud)}))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    let branches = App::of(call)?
        .branches
        .into_iter()
        .map(|(name, branch)| (name, branch.description(&call.cloud)));
    let page = call.page(branches, "nextToken", "maxResults", 10)?;
    Ok(json!({"branches": page.items, "nextToken": page.next}))
}
