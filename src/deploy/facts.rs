//! What a plan and the gate need to know beyond the config, the sources and the resources.

use std::collections::BTreeSet;

use anyhow::Result;

use super::checkout::Checkout;
use super::provenance::{Provenance, VERSION};
use super::{Intent, Proposal, Session, losses};
use crate::engine::{FieldChange, state_copies};
use crate::stack::{self, Slot, address};

const OPEN_SIGN_UP: &str =
    "anyone with an email address can then join, and use the agent at your cost";

#[derive(Default)]
pub(super) struct Facts {
    pub recorded: Provenance,
    checkout: Checkout,
    /// Describes the project that deployed the stack, if that is not this one.
    pub other_project: Option<String>,
    /// The groups and identity providers that are to go or change, and that nobody belongs to.
    pub memberless: BTreeSet<String>,
}

impl Proposal {
    /// Reads whose the stack is, and whether it is protected. Comes after the state is loaded.
    pub(super) async fn read_provenance(&mut self, session: &Session) -> Result<()> {
        let mode = &self.project.location.mode;
        // A lost state must lift neither the protection nor the ownership.
        let earlier = match self.snapshot.revision {
            Some(_) => None,
            None => state_copies::newest(session.store.as_ref()).await?,
        };
        self.facts.recorded =
            Provenance::of(earlier.as_ref().unwrap_or(&self.snapshot.state), mode)?;
        if !mode.is_local() {
            self.compare_checkout().await;
        }
        Ok(())
    }

    /// Reads the provenance and all else, and may change the graph.
    pub(super) async fn gather_facts(&mut self, session: &Session) -> Result<()> {
        self.read_provenance(session).await?;
        let config = &mut self.project.loaded.config;
        let stays_protected = config.protect.is_none() && self.facts.recorded.protect;
        if stays_protected {
            config.protect = Some(true);
        }
        if !matches!(self.intent, Intent::Destroy { .. }) {
            self.sources.inputs.external_secrets = session.external_secrets().await?;
            self.facts.memberless =
                losses::memberless(session, &self.graph, &self.snapshot.state).await?;
        }
        // Each slot is looked for, in case the state has lost it.
        let seeks_slots =
            self.snapshot.revision.is_none() || matches!(self.intent, Intent::Destroy { .. });
        if seeks_slots {
            let slots = self
                .project
                .config()
                .agents()
                .flat_map(|agent| Slot::all(agent.into()));
            self.sources.inputs.slots.held = slots.map(|slot| (slot, String::new())).collect();
        }
        let (project, inputs) = (&self.project, &self.sources.inputs);
        if stays_protected || seeks_slots || !inputs.external_secrets.is_empty() {
            self.graph = stack::graph(project.config(), &project.names, &self.place, inputs)?;
        }
        Ok(())
    }

    async fn compare_checkout(&mut self) {
        let (folder, facts) = (&self.project.loaded.folder, &mut self.facts);
        let warnings = &mut self.sources.warnings;
        facts.checkout = Checkout::at(folder).await;
        let project_id = self.project.config().project_id.as_deref();
        facts.other_project = facts.recorded.other_project(project_id, &facts.checkout);
        if let Some(other) = &facts.other_project {
            warnings.push(format!(
                "another project deployed this stack, the one with {other}"
            ));
        } else if let Some(deployed) = &facts.recorded.commit
            && matches!(self.intent, Intent::Deploy(_))
            && facts.checkout.is_older_than(folder, deployed).await
        {
            warnings.push(format!(
                "this checkout is older than commit {:.12}, from which the stack was deployed, so a deploy undoes what came since",
                deployed.id
            ));
        }
        if let Some(version) = facts.recorded.newer_version() {
            warnings.push(format!(
                "this corelift ({VERSION}) is older than the one that deployed the stack ({version}), so a deploy may undo what that one set up"
            ));
        }
    }

    /// Adds to a new plan what the planner cannot know.
    pub(super) fn complete_plan(&mut self) -> Result<()> {
        if !matches!(self.intent, Intent::Destroy { .. }) {
            losses::mark(
                &mut self.plan,
                &self.graph,
                &self.snapshot.state,
                &self.facts.memberless,
            );
            self.announce_open_sign_up();
        }
        losses::expect_deletes(&mut self.plan);
        if self.untouched.is_none() {
            self.record_provenance()?;
        }
        Ok(())
    }

    fn announce_open_sign_up(&mut self) {
        let pool = self
            .plan
            .changes
            .iter_mut()
            .find(|change| change.id == address::POOL.id());
        let opens = |field: &FieldChange| field.path == "self_sign_up" && field.after == true;
        if let Some(pool) = pool.filter(|pool| pool.fields.iter().any(opens)) {
            pool.reason = Some(OPEN_SIGN_UP.to_owned());
        }
    }

    /// Puts into the plan's state what this run will make true.
    fn record_provenance(&mut self) -> Result<()> {
        let (config, facts) = (self.project.config(), &self.facts);
        let mut next = facts.recorded.clone();
        if !self.project.location.mode.is_local() {
            next = next.owned_by(config.project_id.as_deref(), &facts.checkout);
        }
        if matches!(self.intent, Intent::Deploy(_)) {
            next.protect = config.is_protected();
            if !self.plan.changes.is_empty() {
                next.commit = facts.checkout.head.clone();
                next.corelift_version = Some(VERSION.to_owned());
            }
        }
        // A format 1 state to which there is nothing to add stays as it is.
        if next != facts.recorded || self.snapshot.revision.is_none() {
            self.plan.state.provenance = serde_json::to_value(next)?;
        }
        Ok(())
    }
}
