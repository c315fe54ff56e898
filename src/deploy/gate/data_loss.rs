//! Keeps a deploy from losing data unless that was asked for.

use anyhow::Result;
use itertools::Itertools;

use crate::engine::Change;
use crate::hint::problem;

/// `allowed` is `--allow-data-loss`.
pub(super) fn check(changes: &[Change], protected: bool, allowed: bool) -> Result<()> {
    let losses = changes
        .iter()
        .filter_map(|change| Some(format!("{} (`{}`)", change.data_loss.as_ref()?, change.id)))
        .join("; ");
    let next_step = if losses.is_empty() || (allowed && !protected) {
        return Ok(());
    } else if protected {
        "the stack has `protect: true`: undo the change, or set `protect: false` and pass --allow-data-loss"
    } else {
        "undo the change, or pass --allow-data-loss if you mean it"
    };
    Err(problem(
        format!("nothing was changed, because this would lose data for good: {losses}"),
        next_step,
    ))
}
