//! Finds out what would stop an apply halfway.

use anyhow::Result;
use itertools::Itertools;

use crate::aws::calls;
use crate::config::NetworkMode;
use crate::deploy::{Intent, Proposal, Session};
use crate::engine::{Action, lock};
use crate::hint::explain;
use crate::stack::{WorkloadId, address};

impl Proposal {
    /// Fails on what would certainly stop the apply halfway, and gives warnings about the rest.
    pub(super) async fn preflight(&self, session: &Session) -> Result<Vec<String>> {
        lock::ensure_free(session.store.as_ref()).await?;
        if !matches!(self.intent, Intent::Deploy(_)) || self.untouched.is_some() {
            return Ok(Vec::new());
        }
        self.check_prerequisites().await?;
        let runtime = self
            .plan
            .changes
            .iter()
            .find(|change| change.id == address::RUNTIME.id());
        let Some(runtime) = runtime.filter(|_| !self.project.location.mode.is_local()) else {
            return Ok(Vec::new());
        };
        let backend = &self.project.config().backend;
        if let Some(uri) = &backend.image
            && !self.sources.inputs.code.contains_key(&WorkloadId::Agent)
        {
            calls::ExistingImage::at(uri).check(&session.aws).await?;
        }
        if let (NetworkMode::Vpc, Some(vpc_id)) = (backend.network_mode, &backend.vpc.vpc_id) {
            let vpc = &backend.vpc;
            calls::check_subnets(
                &session.aws,
                vpc_id,
                &vpc.subnet_ids,
                &vpc.security_group_ids,
            )
            .await?;
        }
        if let Some(guardrail) = &backend.guardrail {
            calls::check_guardrail(&session.aws, &guardrail.id, &guardrail.version).await?;
        }
        let model_is_new = runtime.action == Action::Create
            || runtime
                .fields
                .iter()
                .any(|field| field.path == "environment.MODEL_ID");
        if model_is_new && let Err(error) = calls::model_access(&session.aws, backend.model()).await
        {
            // Only a warning: an agent of the user's own may not call Bedrock at all.
            let said = explain(&error);
            return Ok(vec![
                [said.sentence()].into_iter().chain(said.hints).join("; "),
            ]);
        }
        Ok(Vec::new())
    }

    async fn check_prerequisites(&self) -> Result<()> {
        let mut needed = Vec::new();
        for part in self.sources.parts.values() {
            let is_uploaded = self.uploads().any(|(_, hash)| hash == part.hash);
            if is_uploaded && !self.sources.builder.is_cached(&part.hash) {
                for prerequisite in &part.prerequisites {
                    if !needed.contains(&prerequisite) {
                        needed.push(prerequisite);
                    }
                }
            }
        }
        futures::future::try_join_all(needed.iter().map(|it| it.check())).await?;
        Ok(())
    }
}
