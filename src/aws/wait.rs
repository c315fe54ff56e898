//! The one waiter: polls a resource's health until a deadline.

use std::time::{Duration, Instant};

use anyhow::Result;

use super::fault::Tolerant;
use super::retry::scaled;
use crate::engine::{Health, step};
use crate::hint::problem;

/// How long a read may still show what was true before the last write.
const READ_LAG: Duration = Duration::from_secs(30);
/// Polling at this fraction of the time so far ends a wait at most 4% late.
const POLLS_PER_ELAPSED: u32 = 25;
const LONGEST_INTERVAL: Duration = Duration::from_secs(3);

/// A resource's health, or `None` if it does not exist.
pub type Polled = Result<Option<Health>>;

#[derive(Clone, Copy)]
pub struct Wait {
    what: &'static str,
    limit: Duration,
    shortest_interval: Duration,
    after_failure: &'static str,
}

impl Wait {
    pub const fn minutes(limit: u64, what: &'static str) -> Self {
        Self {
            what,
            limit: Duration::from_secs(limit * 60),
            shortest_interval: Duration::from_millis(100),
            after_failure: "remove that cause, then run the same command again",
        }
    }

    /// For services with a low quota of reads.
    pub const fn at_most_every(self, shortest_interval: Duration) -> Self {
        Self {
            shortest_interval,
            ..self
        }
    }

    pub const fn with_hint(self, after_failure: &'static str) -> Self {
        Self {
            after_failure,
            ..self
        }
    }

    pub async fn ready<F: Future<Output = Polled>>(self, look: impl Fn() -> F) -> Result<()> {
        let started = Instant::now();
        loop {
            match look().await? {
                Some(Health::Ready) => return Ok(()),
                Some(Health::Busy(status)) => self.pause(started, &status).await?,
                Some(Health::Failed(reason, _)) => return Err(self.failure(&reason)),
                None if started.elapsed() < scaled(READ_LAG) => {
                    self.pause(started, "not visible yet").await?
                }
                None | Some(Health::Deleting) => {
                    return Err(self.failure("it was deleted meanwhile"));
                }
            }
        }
    }

    /// Waits while it is busy, as services refuse changes then.
    pub async fn settled<F: Future<Output = Polled>>(self, look: impl Fn() -> F) -> Polled {
        let started = Instant::now();
        loop {
            match look().await? {
                Some(Health::Busy(status)) => self.pause(started, &status).await?,
                health => return Ok(health),
            }
        }
    }

    /// Waits until it can be deleted, runs `delete` unless that is under way, and sees it go.
    pub async fn delete<T, F: Future<Output = Polled>>(
        self,
        look: impl Fn() -> F,
        delete: impl Future<Output = Result<T>>,
    ) -> Result<()> {
        match self.settled(&look).await? {
            Some(Health::Deleting) => {}
            // A read can miss what was made a moment ago, so only the delete can say "gone".
            _ => Box::pin(delete).await.or_gone()?,
        }
        let started = Instant::now();
        loop {
            match look().await? {
                None => return Ok(()),
                Some(Health::Failed(reason, _)) if started.elapsed() > scaled(READ_LAG) => {
                    return Err(self.failure(&reason));
                }
                Some(_) => self.pause(started, "DELETING").await?,
            }
        }
    }

    async fn pause(self, started: Instant, status: &str) -> Result<()> {
        let (elapsed, limit) = (started.elapsed(), scaled(self.limit));
        if elapsed > limit {
            let limit = humantime::format_duration(Duration::from_secs(limit.as_secs()));
            return Err(problem(
                format!(
                    "timed out after {limit} waiting for the {}, which is still {status}",
                    self.what
                ),
                "AWS may yet finish: run the same command again to go on waiting",
            ));
        }
        step::report(status);
        let interval = (elapsed / POLLS_PER_ELAPSED).min(LONGEST_INTERVAL);
        Ok(step::pause(interval.max(scaled(self.shortest_interval))).await?)
    }

    fn failure(self, reason: &str) -> anyhow::Error {
        problem(
            format!("the {} failed: {reason}", self.what),
            self.after_failure,
        )
    }
}
