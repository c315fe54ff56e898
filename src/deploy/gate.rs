//! The one way from a plan to its first write, so that no command can forget a guard.

use anyhow::Result;
use itertools::Itertools;
use tokio_util::sync::CancellationToken;

use super::{Intent, Project, Proposal, References, Session, drain};
use crate::aws::calls;
use crate::config::NetworkMode;
use crate::engine::{Action, Hooks, Listener, Outcome, lock};
use crate::hint::{explain, problem};
use crate::stack::{WorkloadId, address};

/// What the command line allows beyond the defaults.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allowances {
    pub data_loss: bool,
}

/// A proposal that every guard has passed. Nothing else can be applied.
pub struct Cleared {
    proposal: Proposal,
    pub warnings: Vec<String>,
}

pub async fn pass(session: &Session, proposal: Proposal, allowed: Allowances) -> Result<Cleared> {
    match proposal.intent {
        Intent::Deploy(_) | Intent::Rollback { .. } => {
            proposal.allow_data_loss(allowed.data_loss)?
        }
        Intent::Destroy { .. } => proposal.project.allow_destroy()?,
    }
    let mut warnings = Vec::new();
    if !proposal.is_idle() {
        warnings = proposal.preflight(session).await?;
        // `dev` shows a missing secret in the chat, and is how a local one gets made.
        if matches!(proposal.intent, Intent::Deploy(it) if !it.skip_backend && !it.in_place) {
            let references = References::look_up(session).await;
            references.require_none_missing()?;
            warnings.extend(references.unknown);
        }
    }
    Ok(Cleared { proposal, warnings })
}

impl Cleared {
    pub fn proposal(&self) -> &Proposal {
        &self.proposal
    }

    /// For what releases nothing: a destroy, and a save under `dev`.
    pub async fn apply(
        self,
        session: &Session,
        listener: Listener,
        stop: CancellationToken,
    ) -> Result<Outcome> {
        let hooks = Hooks {
            drain: Some(drain::hook(session.aws.clone())),
            ..Hooks::default()
        };
        self.apply_with(session, hooks, listener, stop).await
    }

    pub(super) async fn apply_with(
        self,
        session: &Session,
        hooks: Hooks,
        listener: Listener,
        stop: CancellationToken,
    ) -> Result<Outcome> {
        self.proposal.apply(session, hooks, listener, stop).await
    }
}

impl Project {
    fn allow_destroy(&self) -> Result<()> {
        if self.config().protect {
            Err(problem(
                format!(
                    "stack {} has `protect: true`, so it cannot be destroyed",
                    self.names.display
                ),
                "set `protect: false` in the config if you mean it",
            ))
        } else {
            Ok(())
        }
    }
}

impl Proposal {
    /// `allowed` is `--allow-data-loss`.
    fn allow_data_loss(&self, allowed: bool) -> Result<()> {
        let losses = self
            .plan
            .changes
            .iter()
            .filter_map(|change| Some(format!("{} (`{}`)", change.data_loss.as_ref()?, change.id)))
            .join("; ");
        let next_step = match (self.project.config().protect, allowed) {
            _ if losses.is_empty() => return Ok(()),
            (true, _) => {
                "the stack has `protect: true`: undo the change, or turn that off and pass --allow-data-loss"
            }
            (false, false) => "undo the change, or pass --allow-data-loss if you mean it",
            (false, true) => return Ok(()),
        };
        Err(problem(
            format!("nothing was changed, because this would lose data for good: {losses}"),
            next_step,
        ))
    }

    /// Fails on what would certainly stop the apply halfway, and gives warnings about the rest.
    async fn preflight(&self, session: &Session) -> Result<Vec<String>> {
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
