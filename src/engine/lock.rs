//! The leased lock that keeps two runs from writing to one stack.

use std::fmt;
use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;
use std::task::Poll;
use std::time::Duration;

use anyhow::{Context, Result};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;
use tokio_util::sync::CancellationToken;
use tokio_util::task::AbortOnDropHandle;
use uuid::Uuid;

use super::Store;
use crate::hint::problem;

const KEY: &str = "lock.json";
const FORMAT_VERSION: u64 = 1;
/// Several renewals may fail before the lease runs out.
const RENEWALS_PER_LEASE: u32 = 6;
const UNLOCK_HINT: &str =
    "if that run is certainly dead, `corelift unlock` clears the lock at once";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Holder {
    format_version: u64,
    id: String,
    pub who: String,
    pub operation: String,
    pub since: Timestamp,
    pub expires: Timestamp,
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
    fn is_gone(&self) -> bool {
        let died_here = Uuid::parse_str(&self.id)
            .ok()
            .and_then(|id| File::open(liveness_path(id)).ok())
            .is_some_and(|liveness| liveness.try_lock().is_ok());
        died_here || self.expires <= Timestamp::now()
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

async fn read(store: &dyn Store) -> Result<Option<(Holder, String)>> {
    let Some(stored) = store.get(KEY).await? else {
        return Ok(None);
    };
    let holder = serde_json::from_slice(&stored.bytes).map_err(|error| {
        let location = store.location(KEY);
        let what = format!("the lock at {location} cannot be read ({error})");
        problem(what, UNLOCK_HINT)
    })?;
    Ok(Some((holder, stored.revision)))
}

/// Who holds the lock, if a living run does.
pub async fn holder(store: &dyn Store) -> Result<Option<Holder>> {
    let holder = read(store).await?.map(|(holder, _)| holder);
    Ok(holder.filter(|holder| !holder.is_gone()))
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
    store: Arc<dyn Store>,
    pub lease: Lease,
    done: CancellationToken,
    /// Gives the lock's last revision.
    renewer: AbortOnDropHandle<String>,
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
            };
            let bytes = serde_json::to_vec(&holder)?;
            if let Some(revision) = store.put(KEY, &bytes, replaces.as_deref()).await? {
                return Ok(Self::held(store, holder, revision, claim.lease, liveness));
            }
            replaces = match read(store.as_ref()).await? {
                Some((other, _)) if !other.is_gone() => return Err(other.refusal()),
                Some((_, revision)) => Some(revision),
                None => None,
            };
        }
    }

    fn held(
        store: Arc<dyn Store>,
        holder: Holder,
        revision: String,
        term: Duration,
        liveness: NamedTempFile,
    ) -> Self {
        let lease = Lease {
            expires: Arc::new(Mutex::new(holder.expires)),
            lost: CancellationToken::new(),
        };
        let done = CancellationToken::new();
        let renewal = Renewal {
            store: store.clone(),
            holder,
            revision,
            term,
            lease: lease.clone(),
        };
        Self {
            renewer: AbortOnDropHandle::new(tokio::spawn(renewal.repeat(done.clone()))),
            store,
            lease,
            done,
            _liveness: liveness,
        }
    }

    pub async fn release(self) -> Result<()> {
        self.done.cancel();
        let revision = self.renewer.await?;
        if self.lease.is_lost() {
            return Ok(());
        }
        let released = self.store.delete(KEY, Some(&revision)).await;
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
    term: Duration,
    lease: Lease,
}

impl Renewal {
    async fn repeat(mut self, done: CancellationToken) -> String {
        let lease = self.lease.clone();
        let interval = self.term / RENEWALS_PER_LEASE;
        while !lease.is_lost()
            && (done.run_until_cancelled(tokio::time::sleep(interval)).await).is_some()
        {
            if let Err(error) = lease.guard(self.renew()).await {
                tracing::debug!("could not renew the lock: {error:#}");
            }
        }
        self.revision
    }

    async fn renew(&mut self) -> Result<()> {
        self.holder.expires = Timestamp::now().checked_add(self.term)?;
        let bytes = serde_json::to_vec(&self.holder)?;
        if let Some(revision) = self.store.put(KEY, &bytes, Some(&self.revision)).await? {
            self.revision = revision;
            *self.lease.expires.lock() = self.holder.expires;
            return Ok(());
        }
        match read(self.store.as_ref()).await? {
            // An earlier renewal went through although it was reported as failed.
            Some((holder, revision)) if holder.id == self.holder.id => self.revision = revision,
            _ => self.lease.lost.cancel(),
        }
        Ok(())
    }
}
