//! Gives back the memory that a deploy took, since `dev` then idles for hours.

use std::sync::Arc;
use std::time::Duration;

use super::journal::Journal;
use super::wire;
use crate::emulator::Cloud;
use crate::platform;

const QUIET: Duration = Duration::from_secs(1);

pub async fn shrink_when_quiet(cloud: Arc<Cloud>) {
    let journal = cloud.shared::<Journal>();
    let mut shrunk_after = 0;
    loop {
        let calls = journal.count();
        tokio::time::sleep(QUIET).await;
        if calls == journal.count() && calls != shrunk_after {
            wire::forget_patterns();
            platform::return_free_memory();
            shrunk_after = calls;
        }
    }
}
