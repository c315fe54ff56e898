//! What the workloads of a deployed stack have printed.

use std::collections::BTreeMap;

use crate::aws::LogGroup;
use crate::aws::calls::LogReader;
use crate::deploy::Deployed;
use crate::engine::Kind;
use crate::stack::WorkloadId;

/// The workloads that write logs.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LogSource {
    Agents,
    Agent(String),
    Bridge,
    Tools,
}

impl LogSource {
    pub const ALL: [Self; 3] = [Self::Agents, Self::Bridge, Self::Tools];

    fn covers(&self, workload: &WorkloadId) -> bool {
        match (self, workload) {
            (Self::Agent(wanted), WorkloadId::Agent(name)) => wanted == name,
            (Self::Agents, WorkloadId::Agent(_))
            | (Self::Bridge, WorkloadId::Bridge)
            | (Self::Tools, WorkloadId::Tool(_)) => true,
            _ => false,
        }
    }
}

impl Deployed {
    /// Each log group's name, with the workload that writes to it.
    pub fn log_groups(&self, sources: &[LogSource]) -> BTreeMap<String, WorkloadId> {
        let records = self.state.resources.iter();
        records
            .filter(|(_, record)| record.kind == LogGroup::RULES.name)
            .filter_map(|(id, record)| {
                Some((record.outputs.get("name")?.clone(), WorkloadId::owning(id)?))
            })
            .filter(|(_, writer)| sources.iter().any(|it| it.covers(writer)))
            .collect()
    }

    pub fn logs(&self, sources: &[LogSource], since_ms: i64, filter: Option<String>) -> LogReader {
        let groups = self.log_groups(sources).into_keys().collect();
        LogReader::new(&self.session.aws, groups, since_ms, filter)
    }
}
