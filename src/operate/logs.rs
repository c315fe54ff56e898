//! What the workloads of a deployed stack have printed.

use std::collections::BTreeMap;

use crate::aws::LogGroup;
use crate::aws::calls::LogReader;
use crate::deploy::Deployed;
use crate::engine::Kind;
use crate::stack::WorkloadId;

/// The workloads that write logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LogSource {
    Agent,
    Bridge,
    Tools,
}

impl LogSource {
    pub const ALL: [Self; 3] = [Self::Agent, Self::Bridge, Self::Tools];

    fn of(workload: &WorkloadId) -> Option<Self> {
        match workload {
            WorkloadId::Agent => Some(Self::Agent),
            WorkloadId::Bridge => Some(Self::Bridge),
            WorkloadId::Tool(_) => Some(Self::Tools),
            WorkloadId::Site => None,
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
            .filter(|(_, writer)| LogSource::of(writer).is_some_and(|it| sources.contains(&it)))
            .collect()
    }

    pub fn logs(&self, sources: &[LogSource], since_ms: i64, filter: Option<String>) -> LogReader {
        let groups = self.log_groups(sources).into_keys().collect();
        LogReader::new(&self.session.aws, groups, since_ms, filter)
    }
}
