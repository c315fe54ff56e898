//! The leased lock that keeps two runs from writing to one stack.

#[cfg(test)]
mod tests;

use std::fmt;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::{Store, Stored};
use crate::hint::problem;

const KEY: &str = "lock.json";
const FORMAT_VERSION: u64 = 1;
/// Several renewals may fail before the lease runs out.
const RENEWALS_PER_LEASE: u32 = 6;
/// A renewal that has no answer after this share of the lease is sent again.
const TIMEOUTS_PER_LEASE: u32 = 4;
/// The store tells the time in whole seconds.
const CLOCK_STEP: SignedDuration = SignedDuration::from_secs(1);
/// A lease that ends this soon is waited out.
const SHORT_WAIT: SignedDuration = SignedDuration::from_secs(2);
const UNLOCK_HINT: &str =
    "if that run is certainly dead, `corelift unlock` clears the lock at once";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holder {
    format_version: u64,
    id: String,
    pub who: String,
    pub operation: String,
    pub since: Timestamp,
    /// By the holder's own clock.
    pub expires: Timestamp,
    /// From each write. Version 1 locks may lack it.
    lease_seconds: Option<u64>,
}

impl fmt::Display for Holder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, running `{}` since {:.0}",
            self.who, self.operation, self.since
        )
    }
}

impl Holder {
    /// The system frees a process's file locks when it dies, so on its own machine a killed
    /// holder is known to be dead before its lease ends.
    fn died_here(&self) -> bool {
        Uuid::parse_str(&self.id)
            .ok()
            .and_then(|id| File::open(liveness_path(id)).ok())
            .is_some_and(|liveness| liveness.try_lock().is_ok())
    }

    /// What is left of the lease by the store's clock, as the clocks of two machines may differ.
    fn time_left(&self, stored: &Stored) -> Result<SignedDuration> {
        if self.died_here() {
            return Ok(SignedDuration::ZERO);
        }
        let ends = match self.lease_seconds {
            Some(seconds) => stored
                .written_at
                .checked_add(Duration::from_secs(seconds))?,
            None => self.expires,
        };
        Ok(ends.duration_since(stored.read_at) + CLOCK_STEP)
    }

    fn refusal(&self) -> anyhow::Error {
        problem(
            format!("the stack's lock is held by {self}"),
            format!(
                "wait for that run; unless renewed, its lease ends at {:.0}; {UNLOCK_HINT}",
                self.expires
            ),
        )
    }
}

fn liveness_path(id: Uuid) -> PathBuf {
    std::env::temp_dir().join(format!("corelift-run-{id}"))
}

struct Reading {
    holder: Holder,
    revision: String,
    time_left: SignedDuration,
}

async fn read(store: &dyn Store) -> Result<Option<Reading>> {
    let Some(stored) = store.get(KEY).await? else {
        return Ok(None);
    };
    let holder: Holder = serde_json::from_slice(&stored.bytes).map_err(|error| {
        let location = store.location(KEY);
        let what = format!("the lock at {location} cannot be read ({error})");
        problem(what, UNLOCK_HINT)
    })?;
    Ok(Some(Reading {
        time_left: holder.time_left(&stored)?,
        holder,
        revision: stored.revision,
    }))
}

/// Who holds the lock, if a living run does.
pub async fn holder(store: &dyn Store) -> Result<Option<Holder>> {
    let mut lock = read(store).await?;
    if let Some(Reading { time_left, .. }) = lock
        && time_left.is_positive()
        && time_left <= SHORT_WAIT
    {
        tokio::time::sleep(time_left.unsigned_abs()).await;
        lock = read(store).await?;
    }
    let living = lock.filter(|lock| lock.time_left.is_positive());
    Ok(living.map(|lock| lock.holder))
}

pub async fn ensure_free(store: &dyn Store) -> Result<()> {
    let holder = holder(store).await?;
    holder.map_or(Ok(()), |holder| Err(holder.refusal()))
}

/// A lock as `unlock` sees it: it may be unreadable, and is cleared all the same.
pub struct Found {
    pub holder: Option<Holder>,
    revision: String,
}

impl Found {
    pub async fn read(store: &dyn Store) -> Result<Option<Self>> {
        Ok(store.get(KEY).await?.map(|stored| Self {
            holder: serde_json::from_slice(&stored.bytes).ok(),
            revision: stored.revision,
        }))
    }

    /// Clears the lock, even if its holder has renewed it since, but not a later holder's.
    pub async fn clear(mut self, store: &dyn Store) -> Result<()> {
        let id = |found: &Self| found.holder.as_ref().map(|holder| holder.id.clone());
        loop {
            store.delete(KEY, Some(&self.revision)).await?;
            match Self::read(store).await? {
                Some(now) if id(&now) == id(&self) && now.revision != self.revision => self = now,
                _ => return Ok(()),
            }
        }
    }
}

/// Who asks for the lock, and for how long at a time.
#[derive(Clone, Debug)]
pub struct Claim {
    pub who: String,
    pub operation: String,
    pub lease: Duration,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "this run lost the stack's lock (it was cleared, or its lease ran out), so it stopped writing"
)]
pub struct LeaseLost;

/// Tells whether the lock is still ours.
#[derive(Clone)]
pub(super) struct Lease {
    expires: Arc<Mutex<Timestamp>>,
    lost: CancellationToken,
}

impl Lease {
    /// Checks before every poll, so a process that was suspended past its lease starts no new
    /// request. One that it had already begun can still arrive.
    pub async fn guard<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let mut work = Box::pin(work);
        let checked = std::future::poll_fn(|context| {
            if *self.expires.lock() <= Timestamp::now() {
                self.lost.cancel();
            }
            if self.lost.is_cancelled() {
                Poll::Ready(Err(LeaseLost.into()))
            } else {
                work.as_mut().poll(context)
            }
        });
        let finished = self.lost.run_until_cancelled(checked).await;
        finished.unwrap_or_else(|| Err(LeaseLost.into()))
    }

    pub fn is_lost(&self) -> bool {
        self.lost.is_cancelled()
    }
}

pub(super) struct Lock {
    pub lease: Lease,
    done: CancellationToken,
    renewer: AbortOnDropHandle<Renewal>,
    _liveness: NamedTempFile,
}

impl Lock {
    pub async fn acquire(store: Arc<dyn Store>, claim: &Claim) -> Result<Self> {
        let id = Uuid::new_v4();
        let liveness = lock_liveness_file(id).context("could not write to the temporary folder")?;
        store.prepare().await?;
        let mut replaces = None;
        loop {
            let since = Timestamp::now();
            let holder = Holder {
                format_version: FORMAT_VERSION,
                id: id.to_string(),
                who: claim.who.clone(),
                operation: claim.operation.clone(),
                since,
                expires: since.checked_add(claim.lease)?,
                lease_seconds: Some(claim.lease.as_secs()),
            };
            let bytes = serde_json::to_vec(&holder)?;
            if let Some(revision) = store.put(KEY, &bytes, replaces.as_deref()).await? {
                return Self::held(store, holder, revision, claim.lease, liveness).await;
            }
            replaces = match read(store.as_ref()).await? {
                Some(other) if other.time_left.is_positive() => return Err(other.holder.refusal()),
                other => other.map(|other| other.revision),
            };
        }
    }

    async fn held(
        store: Arc<dyn Store>,
        holder: Holder,
        revision: String,
        term: Duration,
        liveness: NamedTempFile,
    ) -> Result<Self> {
        let lease = Lease {
            expires: Arc::new(Mutex::new(holder.expires)),
            lost: CancellationToken::new(),
        };
        let was_slow = holder.since.checked_add(term / 2)? < Timestamp::now();
        let mut renewal = Renewal {
            store,
            holder,
            revision,
            is_in_doubt: false,
            term,
            lease: lease.clone(),
        };
        if was_slow {
            renewal.renew().await?;
        }
        let done = CancellationToken::new();
        Ok(Self {
            renewer: AbortOnDropHandle::new(tokio::spawn(renewal.repeat(done.clone()))),
            lease,
            done,
            _liveness: liveness,
        })
    }

    pub async fn release(self) -> Result<()> {
        self.done.cancel();
        let released = self.renewer.await?.delete_lock().await;
        released.context("could not release the stack's lock, which will expire by itself")
    }
}

fn lock_liveness_file(id: Uuid) -> std::io::Result<NamedTempFile> {
    let path = liveness_path(id);
    let file = File::create_new(&path)?;
    file.lock()?;
    let path = tempfile::TempPath::try_from_path(path)?;
    Ok(NamedTempFile::from_parts(file, path))
}

struct Renewal {
    store: Arc<dyn Store>,
    holder: Holder,
    revision: String,
    /// The last write got no answer, so `revision` may be out of date.
    is_in_doubt: bool,
    term: Duration,
    lease: Lease,
}

impl Renewal {
    async fn repeat(mut self, done: CancellationToken) -> Self {
        let (lease, timeout) = (self.lease.clone(), self.term / TIMEOUTS_PER_LEASE);
        let mut ticks = tokio::time::interval(self.term / RENEWALS_PER_LEASE);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        ticks.reset();
        while !lease.is_lost() && done.run_until_cancelled(ticks.tick()).await.is_some() {
            let renewal = async { tokio::time::timeout(timeout, self.renew()).await? };
            if let Err(error) = lease.guard(renewal).await {
                tracing::debug!("could not renew the lock: {error:#}");
            }
        }
        self
    }

    async fn renew(&mut self) -> Result<()> {
        while !self.lease.is_lost() {
            self.holder.expires = Timestamp::now().checked_add(self.term)?;
            let bytes = serde_json::to_vec(&self.holder)?;
            self.is_in_doubt = true;
            if let Some(revision) = self.store.put(KEY, &bytes, Some(&self.revision)).await? {
                (self.revision, self.is_in_doubt) = (revision, false);
                *self.lease.expires.lock() = self.holder.expires;
                break;
            }
            self.find_revision().await?;
        }
        Ok(())
    }

    /// A write that got no answer may have gone through.
    async fn find_revision(&mut self) -> Result<()> {
        match read(self.store.as_ref()).await? {
            Some(lock) if lock.holder.id == self.holder.id => self.revision = lock.revision,
            _ => self.lease.lost.cancel(),
        }
        Ok(())
    }

    async fn delete_lock(mut self) -> Result<()> {
        if self.is_in_doubt && !self.lease.is_lost() {
            self.find_revision().await?;
        }
        if self.lease.is_lost() {
            return Ok(());
        }
        self.store.delete(KEY, Some(&self.revision)).await
    }
}
