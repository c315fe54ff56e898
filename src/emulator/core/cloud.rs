//! What all services share.

use std::any::{Any, TypeId};
use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use http::HeaderMap;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;

use super::store::Store;
use crate::emulator::{Options, Result, State};

pub const DEFAULT_ACCOUNT: &str = "123456789012";

/// One region of one account.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Scope {
    pub account: String,
    pub region: String,
}

impl Scope {
    pub fn new(account: &str, region: &str) -> Self {
        Self {
            account: account.to_owned(),
            region: region.to_owned(),
        }
    }

    /// `arn:aws:<service>:<region>:<account>:<resource>`
    pub fn arn(&self, service: &str, resource: impl std::fmt::Display) -> String {
        format!(
            "arn:aws:{service}:{}:{}:{resource}",
            self.region, self.account
        )
    }
}

pub struct Cloud {
    pub options: Options,
    /// `http://127.0.0.1:PORT`: how workloads reach the emulator.
    pub url: String,
    pub store: Store,
    /// Cancelled at shutdown. Background tasks and endless streams must end when it is.
    pub stopping: CancellationToken,
    /// Shutdown waits for the tasks spawned here, so that they can stop their processes.
    pub tasks: TaskTracker,
    shared: Mutex<HashMap<TypeId, Arc<dyn Any + Send + Sync>>>,
}

impl Cloud {
    pub fn new(options: Options, url: String, store: Store) -> Self {
        Self {
            options,
            url,
            store,
            stopping: CancellationToken::new(),
            tasks: TaskTracker::new(),
            shared: Mutex::default(),
        }
    }

    /// A snapshot, which holds no lock.
    pub fn state<S: State>(&self, scope: &Scope) -> Result<Arc<S>> {
        self.store.read(scope)
    }

    /// Changes and saves the state; after an `Err` nothing has changed. `change` may read any
    /// state and update other types of state, but not update this one again.
    pub fn update<S: State, T>(
        &self,
        scope: &Scope,
        change: impl FnOnce(&mut S) -> Result<T>,
    ) -> Result<T> {
        self.store.update(scope, change)
    }

    /// Searches every account and region, for routes that know an id and no caller.
    pub fn find<S: State, T>(
        &self,
        mut pick: impl FnMut(&Scope, &S) -> Option<T>,
    ) -> Result<Option<T>> {
        for scope in self.store.scopes::<S>()? {
            if let Some(found) = pick(&scope, &*self.state::<S>(&scope)?) {
                return Ok(Some(found));
            }
        }
        Ok(None)
    }

    /// A folder, created if need be, for what is too large for state.
    pub fn folder(&self, name: &str) -> Result<PathBuf> {
        let folder = self.store.root().join("files").join(name);
        std::fs::create_dir_all(&folder)?;
        Ok(folder)
    }

    /// The one value of a type that lives in memory only, such as a table of running processes.
    pub fn shared<T: Default + Send + Sync + 'static>(&self) -> Arc<T> {
        let mut shared = self.shared.lock();
        let value = shared
            .entry(TypeId::of::<T>())
            .or_insert_with(|| Arc::new(T::default()));
        Arc::clone(value).downcast().unwrap_or_default()
    }

    /// What URLs and tokens handed to this client begin with; it has no trailing slash.
    pub fn origin(&self, headers: &HeaderMap) -> String {
        let host = headers
            .get(http::header::HOST)
            .and_then(|host| host.to_str().ok());
        let from_host = host.map(|host| format!("http://{host}"));
        let origin = self.options.public_origin.clone().or(from_host);
        origin.unwrap_or_else(|| self.url.clone())
    }
}
