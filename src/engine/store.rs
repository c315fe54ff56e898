//! Where state and the lock live: a store of small documents with conditional writes.

#[cfg(test)]
pub mod memory;

use anyhow::Result;
use async_trait::async_trait;
use futures::future::LocalBoxFuture;
use jiff::Timestamp;

/// A stored document, and the token that a conditional write must quote to replace it.
#[derive(Clone, Debug)]
pub struct Stored {
    pub bytes: Vec<u8>,
    pub revision: String,
    /// Both by the store's clock, which all machines share, to the second.
    pub written_at: Timestamp,
    pub read_at: Timestamp,
}

#[async_trait]
pub trait Store: Send + Sync {
    /// Where `key` is, for messages.
    fn location(&self, key: &str) -> String;

    /// `None` when the document, or the whole store, does not exist. Writes nothing.
    async fn get(&self, key: &str) -> Result<Option<Stored>>;

    /// The keys that start with `prefix`, in order.
    async fn list(&self, prefix: &str) -> Result<Vec<String>>;

    /// Makes the store exist. Safe to repeat; refuses a store that is somebody else's.
    fn prepare(&self) -> LocalBoxFuture<'_, Result<()>>;

    /// Writes if the document is still at `expected` (`None`: absent) and gives the new revision,
    /// or `None` if the condition failed. A write whose reply was lost counts as done.
    async fn put(&self, key: &str, bytes: &[u8], expected: Option<&str>) -> Result<Option<String>>;

    /// Deletes the document unless it has moved past `expected`. Absent counts as deleted.
    async fn delete(&self, key: &str, expected: Option<&str>) -> Result<()>;

    /// Deletes the emptied store itself. Absent counts as removed.
    async fn remove(&self) -> Result<()>;
}
