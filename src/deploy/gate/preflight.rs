//! Finds out what would stop an apply halfway.

use anyhow::Result;
use futures::future::try_join_all;
use itertools::Itertools;

use crate::aws::calls;
use crate::config::{Agent, NetworkMode};
use crate::deploy::{Intent, Proposal, Session, in_words_of};
use crate::engine::{Action, lock};
use crate::hint::explain;
use crate::stack::WorkloadId;

impl Proposal {
    /// Fails on what would certainly stop the apply halfway, and gives warnings about the rest.
    pub(super) async fn preflight(&self, session: &Session) -> Result<Vec<String>> {
        lock::ensure_free(session.store.as_ref()).await?;
        if !matches!(self.intent, Intent::Deploy(_)) || self.untouched.is_some() {
            return Ok(Vec::new());
        }
        self.check_prerequisites().await?;
        if self.project.location.mode.is_local() {
            return Ok(Vec::new());
        }
        let check = async |agent: Agent| {
            let checked = self.check_agent(session, agent).await;
            checked.map_err(|error| in_words_of(&agent.into(), error))
        };
        let warnings = try_join_all(self.project.config().agents().map(check)).await?;
        Ok(warnings.into_iter().flatten().unique().collect())
    }

    /// Gives a warning, if there is one.
    async fn check_agent(&self, session: &Session, agent: Agent<'_>) -> Result<Option<String>> {
        let (id, backend) = (WorkloadId::from(agent), agent.settings);
        let mut changes = self.plan.changes.iter();
        let Some(runtime) = changes.find(|change| change.id == id.runtime().id()) else {
            return Ok(None);
        };
        if let Some(uri) = &backend.image
            && !self.sources.inputs.code.contains_key(&id)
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
        if model_is_new
            && backend.may_call_model()
            && let Err(error) = calls::model_access(&session.aws, backend.model()).await
        {
            // Only a warning: an agent of the user's own may not call Bedrock at all.
            let said = explain(&in_words_of(&id, error));
            return Ok(Some(
                [said.sentence()].into_iter().chain(said.hints).join("; "),
            ));
        }
        Ok(None)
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
        try_join_all(needed.iter().map(|it| it.check())).await?;
        Ok(())
    }
}
