//! The version of each workload that a check meets, and what that version has printed.

use std::collections::VecDeque;
use std::time::Duration;

use anyhow::Result;
use jiff::Timestamp;

use crate::aws::calls::LogReader;
use crate::aws::{Function, LATEST, Runtime};
use crate::deploy::Deployed;
use crate::engine::{Kind, Release};
use crate::stack::WorkloadId;

const LOGS_SINCE: Duration = Duration::from_secs(600);

pub(super) struct Running {
    pub workload: WorkloadId,
    pub arn: String,
    pub version: String,
    /// The resource that is an agent's endpoint, unless that is DEFAULT.
    endpoint: Option<String>,
}

impl Running {
    /// Those of a release, or else those of a stack that has none.
    pub fn all(deployed: &Deployed, release: Option<&Release>) -> Vec<Self> {
        if let Some(release) = release {
            let parts = release.parts.values();
            return parts
                .filter_map(|part| {
                    let version = part.version.as_ref()?;
                    Some(Self {
                        workload: WorkloadId::owning(&version.resource)?,
                        arn: version.arn.clone(),
                        version: version.number.clone(),
                        endpoint: part.endpoint.clone(),
                    })
                })
                .collect();
        }
        let records = deployed.state.resources.iter();
        records
            .filter(|(_, it)| {
                [Runtime::RULES.name, Function::RULES.name].contains(&it.kind.as_str())
            })
            .filter(|(_, record)| record.replaced_by.is_none())
            .filter_map(|(id, record)| {
                Some(Self {
                    workload: WorkloadId::owning(id)?,
                    arn: record.outputs.get("arn")?.clone(),
                    version: LATEST.to_owned(),
                    endpoint: None,
                })
            })
            .collect()
    }

    pub fn is_agent(&self) -> bool {
        !self.arn.contains(":function:")
    }

    /// Of an agent's endpoint in its release.
    pub fn url(&self, deployed: &Deployed) -> Option<String> {
        let endpoint = deployed.state.resources.get(self.endpoint.as_ref()?)?;
        let runtime = deployed.session.place().endpoints.runtime(&self.arn);
        let name = endpoint.spec["name"].as_str()?;
        Some(format!("{runtime}/invocations?qualifier={name}"))
    }

    /// An endpoint has a log group to itself, and a function's streams are named by version.
    pub async fn last_lines(&self, deployed: &Deployed) -> Result<VecDeque<String>> {
        let (state, own) = (&deployed.state, self.workload.address());
        let owner = self.endpoint.as_deref().unwrap_or(own.id());
        let group = state
            .output(owner, "log_group")
            .or(state.output(own.child("logs").id(), "name"));
        let moved = state
            .output(owner, "moved_ms")
            .and_then(|it| it.parse().ok());
        let since = Timestamp::now().checked_sub(LOGS_SINCE)?.as_millisecond();
        let groups = group.map(str::to_owned).into_iter().collect();
        let reader = LogReader::new(
            &deployed.session.aws,
            groups,
            since.max(moved.unwrap_or(0)),
            None,
        );
        let stream = if self.is_agent() {
            String::new()
        } else {
            format!("[{}]", self.version)
        };
        reader.last_lines(&stream).await
    }
}
