//! The checks that a release makes.

use anyhow::Result;
use async_trait::async_trait;
use parking_lot::Mutex;

use super::{Hop, Verifier, require_all_ok};
use crate::deploy::release::Checks;
use crate::deploy::{Deployed, Intent, Proposal};
use crate::engine::{Action, Release};
use crate::operate::checks::Suite;
use crate::stack::address;

/// The checks before and after a switch.
pub struct ReleaseChecks {
    /// The stack gets new host names, which may need a moment to answer.
    is_new: bool,
    /// The config's `release.checks`.
    suites: Vec<Suite>,
    hops: Mutex<Vec<Hop>>,
}

impl ReleaseChecks {
    pub fn of(proposal: &Proposal) -> Result<Self> {
        // They describe this checkout, and a rollback needs no sources.
        let suites = match proposal.intent {
            Intent::Rollback { .. } => Vec::new(),
            _ => Suite::of_release(&proposal.project.loaded)?,
        };
        let hosts = [
            address::DOMAIN,
            address::API,
            address::SITE,
            address::GATEWAY,
        ];
        let mut made = proposal
            .plan
            .changes
            .iter()
            .filter(|it| it.action != Action::Update);
        Ok(Self {
            suites,
            is_new: made.any(|change| hosts.iter().any(|host| host.id() == change.id)),
            hops: Mutex::default(),
        })
    }

    /// Those of the last check that was made.
    pub fn hops(&self) -> Vec<Hop> {
        self.hops.lock().clone()
    }
}

#[async_trait(?Send)]
impl Checks for ReleaseChecks {
    async fn check(&self, deployed: &Deployed, candidate: Option<&Release>) -> Result<()> {
        let verifier = Verifier::new(deployed, candidate, self.is_new);
        let hops = match candidate {
            Some(_) => verifier.staged(&self.suites).await,
            None => verifier.live().await?,
        };
        let result = require_all_ok(&hops);
        *self.hops.lock() = hops;
        result
    }
}
