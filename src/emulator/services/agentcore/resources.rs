//! AgentCore's resources, each stored under the resource part of its ARN.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::emulator::core::ids;
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::{INJECTED_FAILURE, Phase, Transition, Wait, now};
use crate::emulator::{Call, Cloud, Error, Fields, Result, State};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resources {
    by_path: BTreeMap<String, Arc<Resource>>,
}

impl State for Resources {
    const NAME: &'static str = "agentcore";
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Resource {
    /// What the API tells of it, apart from its status.
    pub body: Value,
    /// What only the service knows.
    pub private: Value,
    pub tags: Tags,
    pub life: Life,
    /// The client token of its latest change, and a digest of that request.
    pub receipt: Option<(String, String)>,
}

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Stage {
    #[default]
    Create,
    Update,
    Delete,
}

/// A resource's latest change, from which its status follows.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Life {
    pub stage: Stage,
    transition: Transition,
    /// Why the change will turn out to have failed.
    failure: Option<String>,
}

/// A kind's words for being ready, and for a failed create, update and delete.
pub struct Statuses(pub &'static str, pub [&'static str; 3]);

impl Life {
    pub fn begin(call: &Call, stage: Stage, wait: Wait) -> Self {
        Self {
            stage,
            transition: call.begin(wait),
            failure: None,
        }
    }

    pub fn failing(self, failure: Option<String>) -> Self {
        Self { failure, ..self }
    }

    pub fn phase(&self, cloud: &Cloud) -> Phase {
        match self.transition.phase(cloud) {
            Phase::Done if self.failure.is_some() => Phase::Failed,
            phase => phase,
        }
    }

    pub fn is_busy(&self, cloud: &Cloud) -> bool {
        self.phase(cloud) == Phase::Busy
    }

    /// Whether it was created and is not being deleted. An update does not interrupt service.
    pub fn is_in_service(&self, cloud: &Cloud) -> bool {
        self.stage == Stage::Update
            || (self.stage == Stage::Create && self.phase(cloud) == Phase::Done)
    }

    /// The status that a change is acknowledged with, however quickly it then ends.
    pub fn busy_status(&self) -> &'static str {
        ["CREATING", "UPDATING", "DELETING"][self.stage as usize]
    }

    pub fn status(&self, cloud: &Cloud, statuses: &Statuses) -> &'static str {
        match self.phase(cloud) {
            Phase::Busy => self.busy_status(),
            Phase::Done => statuses.0,
            Phase::Failed => statuses.1[self.stage as usize],
        }
    }
}

impl Resource {
    /// Takes its tags and its client token from the call.
    pub fn new(call: &Call, body: Value, life: Life) -> Result<Self> {
        Ok(Self {
            body,
            private: Value::Null,
            tags: Tags::parse(&call.input["tags"])?,
            life,
            receipt: receipt(call),
        })
    }

    pub fn describe(&self, cloud: &Cloud, statuses: &Statuses) -> Value {
        let life = &self.life;
        let reason = (life.phase(cloud) == Phase::Failed)
            .then(|| life.failure.as_deref().unwrap_or(INJECTED_FAILURE));
        self.body.merged(json!({
            "status": life.status(cloud, statuses),
            "failureReason": reason,
            "statusReasons": reason.map(|reason| [reason]),
        }))
    }

    pub fn acknowledge(&self) -> Value {
        self.body.merged(json!({"status": self.life.busy_status()}))
    }

    /// Whether the call repeats the request that last changed this resource.
    pub fn is_replayed_by(&self, call: &Call) -> Result<bool> {
        match (&self.receipt, receipt(call)) {
            (Some((token, digest)), Some(asked)) if *token == asked.0 && *digest != asked.1 => Err(
                Error::validation("The client token was already used with other parameters")
                    .with("reason", "IdempotentParameterMismatchException"),
            ),
            (kept, asked) => Ok(asked.is_some() && *kept == asked),
        }
    }

    fn is_gone(&self, cloud: &Cloud) -> bool {
        self.life.stage == Stage::Delete && self.life.phase(cloud) == Phase::Done
    }
}

pub fn receipt(call: &Call) -> Option<(String, String)> {
    call.optional("clientToken")
        .map(|token| (token.to_owned(), ids::sha256_hex(call.input.to_string())))
}

/// `createdAt` and a member for the time of the latest change, which kinds name differently.
pub fn timestamps(created: &str, updated: &str) -> Value {
    let now = now();
    json!({ created: now, updated: now })
}

impl Resources {
    pub fn get(&self, cloud: &Cloud, path: &str) -> Option<&Resource> {
        self.by_path
            .get(path)
            .map(|resource| &**resource)
            .filter(|resource| !resource.is_gone(cloud))
    }

    pub fn get_mut(&mut self, path: &str) -> Option<&mut Resource> {
        self.by_path.get_mut(path).map(Arc::make_mut)
    }

    pub fn put(&mut self, path: String, resource: Resource) {
        self.by_path.insert(path, Arc::new(resource));
    }

    pub fn remove(&mut self, path: &str) {
        self.by_path.remove(path);
    }

    /// The resources directly under `folder`, by the last part of their paths.
    pub fn list<'a>(&'a self, cloud: &Cloud, folder: &str) -> Vec<(&'a str, &'a Resource)> {
        let prefix = format!("{folder}/");
        let below = self
            .by_path
            .range(prefix.clone()..)
            .map_while(|(path, resource)| Some((path.strip_prefix(&prefix)?, &**resource)));
        below
            .filter(|(name, resource)| !name.contains('/') && !resource.is_gone(cloud))
            .collect()
    }

    /// For a create call: the resource that it made before, or else `taken` if the name is in use.
    pub fn created_before(
        &self,
        call: &Call,
        folder: &str,
        name_member: &str,
        taken: Error,
    ) -> Result<Option<&Resource>> {
        let siblings = self.list(&call.cloud, folder);
        for (_, sibling) in &siblings {
            if sibling.is_replayed_by(call)? {
                return Ok(Some(sibling));
            }
        }
        let in_use = siblings
            .iter()
            .any(|(_, sibling)| sibling.body[name_member] == call.input[name_member]);
        if in_use { Err(taken) } else { Ok(None) }
    }

    /// Starts to delete the resource at `path` and all that lies below it.
    pub fn begin_delete(&mut self, path: &str, life: &Life) {
        let below = format!("{path}/");
        for (_, resource) in self
            .by_path
            .iter_mut()
            .filter(|(other, _)| *other == path || other.starts_with(&below))
        {
            Arc::make_mut(resource).life = life.clone();
        }
    }
}

/// Changes the caller's resources, first forgetting those whose deletion has ended.
pub fn edit<T>(call: &Call, change: impl FnOnce(&mut Resources) -> Result<T>) -> Result<T> {
    call.update(|resources: &mut Resources| {
        resources
            .by_path
            .retain(|_, resource| !resource.is_gone(&call.cloud));
        change(resources)
    })
}

/// A page of the resources under `folder`, as the output member `member`.
pub fn page(
    call: &Call,
    folder: &str,
    member: &str,
    default_limit: usize,
    describe: impl Fn(&Resource) -> Value,
) -> Result<Value> {
    let resources = call.state::<Resources>()?;
    let all = resources
        .list(&call.cloud, folder)
        .into_iter()
        .map(|(name, resource)| (name, describe(resource)));
    let page = call.page(all, "nextToken", "maxResults", default_limit)?;
    Ok(json!({member: page.items, "nextToken": page.next}))
}

/// The call's input without what is not part of the resource.
pub fn settings(call: &Call) -> Value {
    let mut settings = call.input.clone();
    if let Some(members) = settings.as_object_mut() {
        members.retain(|name, _| {
            !["clientToken", "tags", "gatewayIdentifier"].contains(&name.as_str())
        });
    }
    settings
}

/// The name and value of a union's one member.
pub fn variant(union: &Value) -> (&str, &Value) {
    let first = union.as_object().and_then(|members| members.iter().next());
    first.map_or(("", &Value::Null), |(name, value)| (name, value))
}
