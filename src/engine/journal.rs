//! The state during an apply. Steps that save at the same moment share one write.

use std::sync::Arc;

use anyhow::{Context, Result};
use parking_lot::Mutex;

use super::state::{KEY, Snapshot, State};
use super::{Store, state_copies};
use crate::hint::problem;

pub struct Journal {
    store: Arc<dyn Store>,
    current: Mutex<State>,
    saved: tokio::sync::Mutex<Snapshot>,
}

impl Journal {
    pub(super) fn new(store: Arc<dyn Store>, saved: Snapshot, current: State) -> Self {
        Self {
            store,
            current: Mutex::new(current),
            saved: saved.into(),
        }
    }

    pub fn with<T>(&self, use_state: impl FnOnce(&mut State) -> T) -> T {
        use_state(&mut self.current.lock())
    }

    /// Returns once everything recorded so far is stored.
    pub async fn save(&self) -> Result<()> {
        let mut saved = self.saved.lock().await;
        let state = {
            let current = self.current.lock();
            if *current == saved.state {
                return Ok(());
            }
            current.clone()
        };
        let bytes = serde_json::to_vec_pretty(&state)?;
        let written = self.store.put(KEY, &bytes, saved.revision.as_deref()).await;
        let revision = written
            .context("could not save the state")?
            .ok_or_else(|| {
                problem(
                    format!("somebody else changed {}", self.store.location(KEY)),
                    "wait until their run has ended, then run this command again",
                )
            })?;
        *saved = Snapshot {
            state,
            revision: Some(revision),
        };
        Ok(())
    }

    /// The last save. A deploy also keeps a copy, and a destroy that leaves nothing no state.
    pub(super) async fn finish(&self, destroys: bool) -> Result<()> {
        let state = self.with(|state| state.clone());
        if destroys && state.resources.is_empty() {
            return match &self.saved.lock().await.revision {
                Some(revision) => self.store.delete(KEY, Some(revision)).await,
                None => Ok(()),
            };
        }
        self.save().await?;
        if destroys {
            return Ok(());
        }
        let kept = state_copies::keep(self.store.as_ref(), &state).await;
        kept.context("could not keep a copy of the state")
    }
}
