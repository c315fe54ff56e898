//! What a resource kind tells the engine about itself.

use std::collections::BTreeMap;
use std::fmt;
use std::time::Duration;

use anyhow::Result;
use async_trait::async_trait;
use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use super::Mentions;

/// What other resources may refer to: ids, ARNs, URLs. Kept in state, so never a secret.
///
/// `arn`, `id` and `uri` are its identity: it is not deleted while a spec names one of them.
pub type Outputs = BTreeMap<String, String>;

/// One kind of resource. The implementing struct is its spec: the fields that corelift manages.
///
/// The engine compares specs as JSON, so `read` must return a spec equal to the one applied
/// unless the resource really differs. Any `String` in a desired spec may hold a placeholder
/// until the resource that it names exists; `create` and `update` never see one.
#[async_trait(?Send)]
pub trait Kind: Serialize + DeserializeOwned + Send + Sync + 'static {
    type Context: Send + Sync + 'static;

    const RULES: Rules;

    /// Puts a spec into the one form that both the desired and the live side are compared in.
    fn normalize(&mut self) {}

    /// The hash of the artifact that has to be built before it can be written.
    fn artifact(&self) -> Option<&str> {
        None
    }

    /// A spec that also serves what ran under `live`, if `self` does not. An update writes that
    /// one, and `self` once the old release has stopped.
    fn widened(&self, _live: &Self) -> Result<Option<Self>> {
        Ok(None)
    }

    /// Finds the resource, by the ids in `known` if there are any, else by name and tag.
    ///
    /// `self` is the spec last recorded in state, or the desired one when there is no record; only
    /// its `found_by` fields are sure to be free of placeholders. A missing parent means `None`.
    async fn read(&self, cx: &Self::Context, known: &Outputs) -> Result<Option<Live<Self>>>;

    /// Creates it and returns as soon as it has an id. An earlier try may have gone through.
    async fn create(&self, cx: &Self::Context) -> Result<Outputs>;

    /// Makes `live` match `self`. Also called with no difference, to repair a failed resource.
    async fn update(&self, cx: &Self::Context, live: &Live<Self>) -> Result<Outputs>;

    /// Waits until it can be used, after a create or update, or when `read` found it busy.
    async fn wait_ready(&self, _cx: &Self::Context, _outputs: &Outputs) -> Result<()> {
        Ok(())
    }

    /// Deletes it, waiting first if it is busy, and returns once it is gone.
    async fn delete(&self, cx: &Self::Context, outputs: &Outputs) -> Result<()>;

    /// Removes it from a stack that lives on, or says why that has to wait.
    async fn retire(&self, cx: &Self::Context, outputs: &Outputs) -> Result<Option<Pending>> {
        self.delete(cx, outputs).await.map(|()| None)
    }

    /// Deletes old versions that updates have left beside this one, but none that is `in_use`.
    async fn prune(&self, _cx: &Self::Context, _in_use: &Mentions) -> Result<()> {
        Ok(())
    }
}

/// Why a resource that is no longer wanted is still there.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "why", rename_all = "snake_case")]
pub enum Pending {
    /// Its service will allow the delete only later, so each deploy tries again.
    Blocked { reason: String },
    /// What it holds is still of use. `None` keeps it until the stack is destroyed.
    Kept { until: Option<Timestamp> },
}

impl Pending {
    pub(super) fn is_due(&self, now: Timestamp) -> bool {
        match self {
            Self::Blocked { .. } => true,
            Self::Kept { until } => until.is_some_and(|until| until <= now),
        }
    }
}

impl fmt::Display for Pending {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Blocked { reason } => write!(f, "{reason}; each deploy tries again"),
            Self::Kept { until: Some(time) } => write!(f, "kept until {}", time.strftime("%F")),
            Self::Kept { until: None } => f.write_str("kept until the stack is destroyed"),
        }
    }
}

/// The facts about a kind that planning needs. Start from [`Rules::named`].
#[derive(Clone, Copy, Debug)]
pub struct Rules {
    /// As shown in plans and kept in state, such as `user_pool`.
    pub name: &'static str,
    /// The fields that `read` needs. While one is unknown, the resource cannot exist yet. A
    /// replacement that differs in one of them is created before the old resource goes.
    pub found_by: &'static [&'static str],
    /// Its replacement cannot exist beside it, whatever the names.
    pub exclusive: bool,
    /// Its service takes its name in any letter case.
    pub ignores_case: bool,
    /// Fields (dotted paths) that cannot change in place, each with the reason for the plan.
    pub replace_on: &'static [(&'static str, &'static str)],
    /// Fields that hold users' values, which are never stored or shown.
    pub private: &'static [&'static str],
    /// Outputs that an update changes, such as an image's digest.
    pub changing_outputs: &'static [&'static str],
    /// Fields whose change alone leaves those outputs as they are, such as tags.
    pub labels: &'static [&'static str],
    /// An update leaves the old version beside the new, for `prune` to delete.
    pub prunes: bool,
    /// What deleting it loses for good, such as "every user and password".
    pub data: Option<&'static str>,
    /// A map whose entries hold data of their own, and what removing one loses.
    pub data_in: Option<(&'static str, &'static str)>,
    /// How long AWS usually takes to make it ready, where that is long enough to mention.
    pub usual_wait: Option<Duration>,
}

impl Rules {
    pub const fn named(name: &'static str) -> Self {
        Self {
            name,
            found_by: &[],
            exclusive: false,
            ignores_case: false,
            replace_on: &[],
            private: &[],
            changing_outputs: &[],
            labels: &[],
            prunes: false,
            data: None,
            data_in: None,
            usual_wait: None,
        }
    }
}

/// How a resource in a failed state is made healthy again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repair {
    Update,
    Replace,
}

/// A resource as it is now.
#[derive(Clone, Debug)]
pub struct Live<Spec> {
    pub spec: Spec,
    pub outputs: Outputs,
    pub health: Health,
    /// It has our name but is somebody else's, so it is never changed or deleted.
    pub foreign: bool,
}

impl<Spec> Live<Spec> {
    /// Ours, and ready.
    pub fn new(spec: Spec, outputs: Outputs) -> Self {
        Self {
            spec,
            outputs,
            health: Health::Ready,
            foreign: false,
        }
    }

    pub fn with_spec<Other>(&self, spec: Other) -> Live<Other> {
        Live {
            spec,
            outputs: self.outputs.clone(),
            health: self.health.clone(),
            foreign: self.foreign,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Health {
    Ready,
    /// Being created or updated; holds the service's status.
    Busy(String),
    /// On its way out: the next deploy waits for that, then creates it again.
    Deleting,
    /// Holds the service's reason, and how to mend it.
    Failed(String, Repair),
}
