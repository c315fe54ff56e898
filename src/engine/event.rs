//! What an apply says while it runs, and what it gives back.

use std::time::Duration;

use super::{State, Step, Verb};

#[derive(Clone, Debug)]
pub enum Event {
    Started {
        usual_wait: Option<Duration>,
    },
    /// What the step is doing or waiting for.
    Status(String),
    Finished,
    /// In place of `Finished`, for a delete that has to wait.
    LeftPending,
    Failed,
}

#[derive(Debug, Default)]
pub struct Outcome {
    pub state: State,
    pub failures: Vec<(Step, anyhow::Error)>,
    /// The steps that never started or were interrupted.
    pub not_done: Vec<Step>,
    pub interrupted: bool,
    /// Why the last save failed, in an apply that was not complete anyway.
    pub failed_save: Option<anyhow::Error>,
    pub elapsed: Duration,
    /// The chain of steps that decided how long the apply took, first to last.
    pub longest_chain: Vec<(Step, Duration)>,
}

impl Outcome {
    pub fn is_complete(&self) -> bool {
        self.failures.is_empty() && self.not_done.is_empty()
    }

    /// Whether all was written and checked, so that at most the cleaning up remains.
    pub fn has_switched(&self) -> bool {
        let failed = self.failures.iter().map(|(step, _)| step);
        failed.chain(&self.not_done).all(|step| {
            matches!(
                step.verb,
                Verb::Drain | Verb::Narrow | Verb::Delete | Verb::Prune
            )
        })
    }
}
