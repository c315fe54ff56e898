//! Where the providers that targets name keep their secrets, which the gateway's role must read.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use futures::stream::{self, StreamExt, TryStreamExt};

use super::Session;
use crate::aws::calls;
use crate::stack;

/// AgentCore's quota for reading providers is small.
const READS_AT_ONCE: usize = 5;

impl Session {
    /// By provider's ARN, each secret that lies outside AgentCore's own folder.
    pub async fn external_secrets(&self) -> Result<BTreeMap<String, String>> {
        let read = |provider: String| async move {
            let secret = calls::external_secret(&self.aws, &provider).await;
            let secret =
                secret.with_context(|| format!("could not read the provider {provider}"))?;
            anyhow::Ok(secret.map(|secret| (provider, secret)))
        };
        let providers = stack::providers(self.project.config(), self.place());
        let reads = stream::iter(providers)
            .map(read)
            .buffer_unordered(READS_AT_ONCE);
        let found: Vec<_> = reads.try_collect().await?;
        Ok(found.into_iter().flatten().collect())
    }
}
