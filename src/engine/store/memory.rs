//! A store for unit tests, whose clock they set and whose writes they can stall.

use std::collections::BTreeMap;

use anyhow::Result;
use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use jiff::{SignedDuration, Timestamp};
use parking_lot::Mutex;

use super::{Store, Stored};

#[derive(Default)]
pub struct MemoryStore {
    documents: Mutex<BTreeMap<String, Stored>>,
    /// How far its clock is ahead of this machine's.
    pub ahead: Mutex<SignedDuration>,
    /// The next write is made, and never answered.
    pub stalls: Mutex<bool>,
}

impl MemoryStore {
    fn now(&self) -> Timestamp {
        Timestamp::now() + *self.ahead.lock()
    }

    fn write(&self, key: &str, bytes: &[u8], expected: Option<&str>) -> Option<String> {
        let mut documents = self.documents.lock();
        if documents.get(key).map(|stored| stored.revision.as_str()) != expected {
            return None;
        }
        let stored = Stored {
            bytes: bytes.to_vec(),
            revision: uuid::Uuid::new_v4().to_string(),
            written_at: self.now(),
            read_at: self.now(),
        };
        documents.insert(key.to_owned(), stored.clone());
        Some(stored.revision)
    }
}

#[async_trait]
impl Store for MemoryStore {
    fn location(&self, key: &str) -> String {
        key.to_owned()
    }

    async fn get(&self, key: &str) -> Result<Option<Stored>> {
        let (stored, read_at) = (self.documents.lock().get(key).cloned(), self.now());
        Ok(stored.map(|stored| Stored { read_at, ..stored }))
    }

    async fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let documents = self.documents.lock();
        let keys = documents.keys().filter(|key| key.starts_with(prefix));
        Ok(keys.cloned().collect())
    }

    fn prepare(&self) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async { Ok(()) })
    }

    async fn put(&self, key: &str, bytes: &[u8], expected: Option<&str>) -> Result<Option<String>> {
        let revision = self.write(key, bytes, expected);
        let stalls = std::mem::take(&mut *self.stalls.lock());
        if stalls {
            std::future::pending::<()>().await;
        }
        Ok(revision)
    }

    async fn delete(&self, key: &str, expected: Option<&str>) -> Result<()> {
        self.documents.lock().retain(|name, stored| {
            name != key || expected.is_some_and(|revision| revision != stored.revision)
        });
        Ok(())
    }

    async fn remove(&self) -> Result<()> {
        Ok(())
    }
}
