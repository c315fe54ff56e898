//! What a deploy does between its phases.

use std::sync::Arc;

use anyhow::Result;
use futures::future::LocalBoxFuture;

use super::Journal;

/// Runs as a step, under the lock. If it fails, nothing that comes after it starts.
pub type Hook = Box<dyn FnOnce(Arc<Journal>) -> LocalBoxFuture<'static, Result<()>>>;

#[derive(Default)]
pub struct Hooks {
    /// When all is staged, before the switch.
    pub check_staged: Option<Hook>,
    /// When users have the new release, and the old one is still whole.
    pub check_live: Option<Hook>,
    /// Waits for the old release's runs. Called only before something is taken away from it.
    pub drain: Option<Hook>,
    /// The first two check nothing this time, and only record how far the release has come.
    pub only_record: bool,
}
