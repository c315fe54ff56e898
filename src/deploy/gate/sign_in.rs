//! Makes sure that each identity provider that is to be written can be used.

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::aws::IdentityProvider;
use crate::deploy::{Proposal, Session};
use crate::engine::{Action, Kind};

pub(super) async fn check(session: &Session, proposal: &Proposal) -> Result<()> {
    let changes = proposal.plan.changes.iter();
    let written =
        changes.filter(|it| it.kind == IdentityProvider::RULES.name && it.action != Action::Delete);
    for node in written.filter_map(|change| proposal.graph.get(&change.id)) {
        let provider = IdentityProvider::deserialize(&node.spec)?;
        let checked = provider.check(&session.aws).await;
        checked.with_context(|| {
            format!(
                "nothing was changed, because `auth.providers.{}` cannot be used",
                provider.name
            )
        })?;
    }
    Ok(())
}
