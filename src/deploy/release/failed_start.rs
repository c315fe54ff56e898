//! V2 starts an agent while it makes the new version, so one that crashes at import fails there,
//! before any check.

use itertools::Itertools;
use jiff::Timestamp;

use crate::aws::calls::LogReader;
use crate::aws::{Aws, Runtime};
use crate::engine::{Kind, Outcome, Verb};
use crate::hint::with_hint;

/// Adds what the agent has printed `since` to the failure of its runtime.
pub(super) async fn add_logs(aws: &Aws, outcome: &mut Outcome, since: Timestamp) {
    for (step, mut error) in std::mem::take(&mut outcome.failures) {
        if step.verb == Verb::Wait
            && step.kind == Runtime::RULES.name
            && let Some(group) = outcome.state.output(&step.id, "log_group")
            && let Ok(lines) =
                LogReader::new(aws, vec![group.to_owned()], since.as_millisecond(), None)
                    .last_lines("")
                    .await
            && !lines.is_empty()
        {
            let lines = lines.iter().map(|line| format!("\n  | {line}")).join("");
            error = with_hint(error, format!("as it started, the agent printed:{lines}"));
        }
        outcome.failures.push((step, error));
    }
}
