//! How a deployed stack is doing.

use std::collections::BTreeMap;

use anyhow::Result;
use serde::Serialize;

use crate::aws::{self, Place};
use crate::deploy::Deployed;
use crate::engine::lock::{self, Holder};
use crate::engine::{FieldChange, Health, Inspection};
use crate::hint::explain;
use crate::stack::address;

#[derive(Serialize)]
pub struct Status {
    pub healthy: bool,
    pub resources: Vec<Resource>,
    /// The runtime's version, the image's digest, and the hash of each artifact's sources.
    pub versions: BTreeMap<String, String>,
    pub traces_url: Option<String>,
    pub lock: Option<Holder>,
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

impl Status {
    pub async fn of(deployed: &Deployed) -> Result<Self> {
        let session = &deployed.session;
        let (inspections, lock) =
            tokio::try_join!(deployed.inspect_all(), lock::holder(session.store.as_ref()))?;
        let mut versions = BTreeMap::new();
        for inspection in &inspections {
            let version = match inspection.id.as_str() {
                id if id == address::RUNTIME.id() => inspection.outputs.get("version"),
                id if id == address::IMAGE.id() => inspection.outputs.get("digest"),
                _ => inspection.artifact.as_ref(),
            };
            versions.extend(version.map(|version| (inspection.id.clone(), version.to_owned())));
        }
        let console = Some(session.place()).filter(|_| !session.project.location.mode.is_local());
        let resources: Vec<_> = inspections
            .into_iter()
            .map(|it| Resource::new(it, console))
            .collect();
        Ok(Self {
            healthy: resources.iter().all(Resource::is_well),
            traces_url: console
                .filter(|_| session.project.config().backend.traces())
                .map(aws::traces_link),
            resources,
            versions,
            lock,
        })
    }
}
