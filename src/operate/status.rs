//! How a deployed stack is doing.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::aws::{self, Place};
use crate::deploy::Deployed;
use crate::engine::lock::{self, Holder};
use crate::engine::{Check, FieldChange, Health, Inspection, Release};
use crate::hint::explain;

#[derive(Serialize)]
pub struct Status {
    pub healthy: bool,
    pub resources: Vec<Resource>,
    /// `None` on a stack that has no release, as under `dev`.
    pub release: Option<LiveRelease>,
    /// What users have: each workload's version, an image's digest, the hash of each zip's sources.
    pub versions: BTreeMap<String, String>,
    pub traces_url: Option<String>,
    pub lock: Option<Holder>,
}

#[derive(Serialize)]
pub struct LiveRelease {
    pub number: u32,
    pub check: Check,
    /// Whether the switch to it came to its end.
    pub finished: bool,
}

impl LiveRelease {
    pub fn is_well(&self) -> bool {
        self.finished && self.check != Check::Failed
    }
}

#[derive(Serialize)]
pub struct Resource {
    pub id: String,
    pub kind: String,
    /// `ready`, `busy`, `deleting`, `failed`, `missing` or `unreadable`.
    pub health: &'static str,
    /// The service's own status or reason.
    pub detail: Option<String>,
    pub drift: Vec<FieldChange>,
    pub console_url: Option<String>,
}

impl Resource {
    fn new(inspection: Inspection, console: Option<&Place>) -> Self {
        let Inspection {
            id,
            kind,
            health,
            drift,
            outputs,
            unreadable,
            ..
        } = inspection;
        let (health, detail) = match health {
            _ if unreadable.is_some() => (
                "unreadable",
                unreadable.map(|error| explain(&error).causes.join(": ")),
            ),
            None => ("missing", None),
            Some(Health::Ready) => ("ready", None),
            Some(Health::Deleting) => ("deleting", None),
            Some(Health::Busy(status)) => ("busy", Some(status)),
            Some(Health::Failed(reason, _)) => ("failed", Some(reason)),
        };
        let console_url = console.and_then(|place| aws::console_link(place, &kind, &outputs));
        Self {
            id,
            kind,
            health,
            detail,
            drift,
            console_url,
        }
    }

    pub fn is_well(&self) -> bool {
        self.health == "ready" && self.drift.is_empty()
    }
}

/// After a rollback or a failed check, the newest version is not the live one.
fn versions(inspections: &[Inspection], live: Option<&Release>) -> BTreeMap<String, String> {
    let mut versions = BTreeMap::new();
    for part in live.iter().flat_map(|release| release.parts.values()) {
        versions.extend(part.artifacts.clone());
        versions.extend(
            part.version
                .iter()
                .map(|it| (it.resource.clone(), it.number.clone())),
        );
    }
    for Inspection {
        id,
        outputs,
        artifact,
        ..
    } in inspections
    {
        let is_live =
            live.is_none() || (artifact.is_some() && artifact.as_ref() == versions.get(id));
        let version = outputs
            .get("version")
            .or(outputs.get("digest"))
            .or(artifact.as_ref());
        versions.extend(
            version
                .filter(|_| is_live)
                .map(|it| (id.clone(), it.clone())),
        );
    }
    versions
}

impl Status {
    pub async fn of(deployed: &Deployed) -> Result<Self> {
        let session = &deployed.session;
        let (inspections, lock) =
            tokio::try_join!(deployed.inspect_all(), lock::holder(session.store.as_ref()))?;
        let history = &deployed.state.releases;
        let release = history.live_release().map(|it| LiveRelease {
            number: it.number,
            check: it.check,
            finished: !history.switching,
        });
        let versions = versions(&inspections, history.live_release());
        let console = Some(session.place()).filter(|_| !session.project.location.mode.is_local());
        let resources: Vec<_> = inspections
            .into_iter()
            .map(|it| Resource::new(it, console))
            .collect();
        Ok(Self {
            healthy: resources.iter().all(Resource::is_well)
                && release.iter().all(LiveRelease::is_well),
            release,
            traces_url: console
                .filter(|_| {
                    session
                        .project
                        .config()
                        .agents()
                        .any(|it| it.settings.traces())
                })
                .map(aws::traces_link),
            resources,
            versions,
            lock,
        })
    }
}
