//! The one way from a plan to its first write, so that no command can forget a guard.

mod data_loss;
mod ownership;
mod preflight;
mod protection;
mod sign_in;
#[cfg(test)]
mod tests;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::role_refusal::Roles;
use super::{Intent, Proposal, Session, drain};
use crate::engine::{Hooks, Listener, Outcome};
use crate::hint::explain;

/// What the command line allows beyond the defaults.
#[derive(Clone, Copy, Debug, Default)]
pub struct Allowances {
    pub data_loss: bool,
    pub take_over: bool,
}

/// A proposal that every guard has passed. Nothing else can be applied.
pub struct Cleared {
    proposal: Proposal,
    pub warnings: Vec<String>,
}

pub async fn pass(
    session: &Session,
    mut proposal: Proposal,
    allowed: Allowances,
) -> Result<Cleared> {
    let (stack, facts) = (&proposal.project.names.display, &proposal.facts);
    let protected = proposal.project.config().is_protected();
    ownership::check(stack, facts.other_project.as_deref(), allowed.take_over)?;
    if matches!(proposal.intent, Intent::Destroy { .. }) {
        protection::check_destroy(stack, protected, facts.recorded.protect)?;
    } else if let Some((_, error)) = proposal.unreadable.pop_first() {
        return Err(
            error.context("nothing was changed, because a deploy has to see every resource")
        );
    }
    data_loss::check(&proposal.plan.changes, protected, allowed.data_loss)?;
    protection::check_deletes(&proposal.plan)?;
    sign_in::check(session, &proposal).await?;
    let mut warnings = Vec::new();
    if !proposal.is_idle() {
        warnings = proposal.preflight(session).await?;
        if matches!(proposal.intent, Intent::Rollback { .. }) {
            session.require_restored_secrets(&proposal).await?;
        }
        if matches!(proposal.intent, Intent::Deploy(it) if !it.skip_backend) {
            match session.require_secrets().await {
                // `dev` starts without one, which can then be set while it runs.
                Err(error) if matches!(proposal.intent, Intent::Deploy(it) if it.in_place) => {
                    let said = explain(&error);
                    warnings.push(format!("{}; {}", said.sentence(), said.hints.join("; ")));
                }
                doubts => warnings.extend(doubts?),
            }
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
        let roles = Roles::of(&self.proposal.graph);
        let mut outcome = self.proposal.apply(session, hooks, listener, stop).await?;
        roles.name_in(&mut outcome);
        Ok(outcome)
    }
}
