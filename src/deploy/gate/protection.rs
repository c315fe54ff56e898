//! Keeps a protected stack from being destroyed.

use anyhow::Result;
use itertools::Itertools;

use crate::aws::DELETION_PROTECTION;
use crate::engine::{Action, Plan};
use crate::hint::problem;

pub(super) fn check_destroy(stack: &str, in_config: bool, recorded: bool) -> Result<()> {
    let next_step = if recorded {
        "if you mean it, deploy once with `protect: false`, and then destroy"
    } else if in_config {
        "set `protect: false` in the config if you mean it"
    } else {
        return Ok(());
    };
    Err(problem(
        format!("stack {stack} has `protect: true`, so it cannot be destroyed"),
        next_step,
    ))
}

/// AWS would refuse only that delete, after all around it had gone.
pub(super) fn check_deletes(plan: &Plan) -> Result<()> {
    let deleted = plan
        .changes
        .iter()
        .filter(|change| matches!(change.action, Action::Delete | Action::Replace));
    let is_protected = |id: &&String| {
        let outputs = plan.observed.get(*id).map(|live| &live.outputs);
        outputs
            .and_then(|outputs| outputs.get(DELETION_PROTECTION))
            .is_some_and(|value| value == "true")
    };
    let protected = deleted
        .map(|change| &change.id)
        .filter(is_protected)
        .join("`, `");
    if protected.is_empty() {
        return Ok(());
    }
    Err(problem(
        format!("nothing was changed, because deletion protection is on for `{protected}`"),
        "first deploy with `protect: false` and no other change; if the protection was turned on outside corelift, turn it off there",
    ))
}
