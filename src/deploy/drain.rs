//! Waits for the runs that began before a switch, as the bridge's log tells them.
//!
//! Lambda writes `START` and `REPORT` itself, so this works with any bridge, and reads no
//! conversation. A caller that skips the bridge is not seen.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use jiff::Timestamp;

use crate::aws::calls::LogReader;
use crate::aws::{Aws, scaled};
use crate::engine::{Hook, Journal, step};
use crate::stack::WorkloadId;

/// Lambda ends every invocation by then.
const LONGEST_RUN: Duration = Duration::from_secs(900);
/// A local cloud that was stopped in the middle of a run never reports its end.
const LOCAL_PATIENCE: Duration = Duration::from_secs(30);
/// How long a line takes to show in CloudWatch Logs.
const LOG_DELAY: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(500);
const STARTED: &str = "START RequestId: ";
const ENDED: &str = "REPORT RequestId: ";

pub(super) fn hook(aws: Aws) -> Hook {
    Box::new(|journal| Box::pin(drain(aws, journal)))
}

async fn drain(aws: Aws, journal: Arc<Journal>) -> Result<()> {
    let logs = WorkloadId::Bridge.address().child("logs");
    let Some(group) = journal.with(|state| state.output(logs.id(), "name").map(str::to_owned))
    else {
        return Ok(());
    };
    let (delay, patience) = if aws.is_local {
        (Duration::ZERO, LOCAL_PATIENCE)
    } else {
        (LOG_DELAY, LONGEST_RUN)
    };
    let deadline = Instant::now() + scaled(patience);
    step::pause(scaled(delay)).await?;
    let filter = format!(r#"?"{STARTED}" ?"{ENDED}""#);
    let mut reader = LogReader::new(&aws, vec![group], oldest_start(), Some(filter));
    let mut running = Invocations::read(&mut reader).await?.unfinished();
    while !running.is_empty() && Instant::now() < deadline {
        step::report(format!("{} still running", running.len()));
        step::pause(POLL).await?;
        reader.resume();
        let ended = Invocations::read(&mut reader).await?.ended;
        running.retain(|id, started| !ended.contains(id) && *started >= oldest_start());
    }
    Ok(())
}

/// In epoch milliseconds: what started earlier has ended, whatever the log says.
fn oldest_start() -> i64 {
    Timestamp::now().as_millisecond() - LONGEST_RUN.as_millis() as i64
}

/// By request id.
#[derive(Default)]
struct Invocations {
    started: BTreeMap<String, i64>,
    ended: BTreeSet<String>,
}

impl Invocations {
    async fn read(reader: &mut LogReader) -> Result<Self> {
        let mut seen = Self::default();
        while let Some(line) = step::unless_stopped(reader.next()).await?? {
            let id_after = |start| line.message.strip_prefix(start)?.split_whitespace().next();
            if let Some(id) = id_after(STARTED) {
                seen.started.insert(id.to_owned(), line.timestamp_ms);
            } else if let Some(id) = id_after(ENDED) {
                seen.ended.insert(id.to_owned());
            }
        }
        Ok(seen)
    }

    fn unfinished(mut self) -> BTreeMap<String, i64> {
        self.started.retain(|id, _| !self.ended.contains(id));
        self.started
    }
}
