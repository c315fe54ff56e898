//! Turns a plan into that of a release, and says which writes wait for its check. Pure.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::contents::{Planned, is_restored, kept_artifacts};
use super::slots::{action, choose_slot, held_slots};
use crate::aws::{Alias, GatewayTarget, LATEST, RestApi, Runtime, Schedule};
use crate::deploy::{Proposal, Selection};
use crate::engine::{Action, Kind, Phase};

use crate::stack::{self, LIVE, Slot, Slots, WorkloadId, address, endpoint_address};

impl Proposal {
    /// Turns a first plan, which shows which agents change, into that of a release.
    pub(in crate::deploy) fn plan_release(&mut self, mut selection: Selection) -> Result<()> {
        let history = self.snapshot.state.releases.clone();
        let held = held_slots(&self.plan);
        let agents = self
            .project
            .config()
            .agents()
            .filter(|_| !selection.in_place);
        let mut chosen: BTreeSet<Slot> = agents
            .map(|agent| choose_slot(&self.plan, &agent.into(), &held))
            .collect::<Result<_>>()?;
        // What `dev` serves stays as it is until there is something to release.
        let alias = self
            .plan
            .observed
            .get(WorkloadId::Bridge.address().child("alias").id());
        let is_from_dev = alias.is_some_and(|it| it.spec["version"] == LATEST);
        if selection.in_place || (is_from_dev && self.project.location.mode.is_local()) {
            self.plan_with_slots(&BTreeSet::new(), &held)?;
            selection.in_place |= self.plan.changes.is_empty();
        }
        if selection.in_place {
            chosen.clear();
        } else {
            self.plan_with_slots(&chosen, &held)?;
        }

        self.release = Planned::of(&self.graph, &self.plan, &chosen, selection);
        let dropped = history.surplus(1);
        if matches!(self.release, Planned::New(_)) && !dropped.is_empty() {
            self.graph.kept_artifacts = kept_artifacts(&history, &dropped);
            self.plan_again()?;
        }
        if let Some(live) = history.live.filter(|_| self.is_ahead_of_rollback()) {
            self.notices.push(format!(
                "The stack was rolled back to release {live}, an earlier release than this checkout."
            ));
        }
        if !self.plan.changes.is_empty() {
            let history = &mut self.plan.state.releases;
            history.rolled_back &= history.switching;
            if selection.in_place {
                (history.live, history.switching) = (None, false);
            }
        }
        if !selection.in_place {
            self.hold_back_switch();
        }
        Ok(())
    }

    fn plan_with_slots(
        &mut self,
        chosen: &BTreeSet<Slot>,
        held: &BTreeMap<Slot, String>,
    ) -> Result<()> {
        let (project, inputs) = (&self.project, &mut self.sources.inputs);
        inputs.slots = Slots {
            chosen: chosen.clone(),
            held: held.clone(),
        };
        self.graph = stack::graph(project.config(), &project.names, &self.place, inputs)?;
        self.graph.kept_artifacts = kept_artifacts(&self.snapshot.state.releases, &[]);
        self.plan_again()
    }

    /// Not once the checkout, too, has been taken back to the live release's sources.
    fn is_ahead_of_rollback(&self) -> bool {
        let history = &self.snapshot.state.releases;
        let (Planned::New(candidate), Some(live)) = (&self.release, history.live_release()) else {
            return false;
        };
        let parts = candidate.parts(&self.plan.state);
        let is_like_live = parts
            .values()
            .map(|it| &it.fingerprint)
            .eq(live.parts.values().map(|it| &it.fingerprint));
        let was_deployed = history
            .kept
            .iter()
            .any(|it| it.number > live.number && it.parts == parts);
        let mut changes = self.plan.changes.iter();
        let has_new_agent = changes
            .any(|it| it.kind == Runtime::RULES.name && !self.plan.relabelled.contains(&it.id));
        history.rolled_back && (!is_like_live || (was_deployed && !has_new_agent))
    }

    pub(super) fn plan_again(&mut self) -> Result<()> {
        let observed = std::mem::take(&mut self.plan.observed);
        self.plan_for(observed)
    }

    /// Whether anybody could be using the stack. The plan's state also has what a lost one had.
    pub(super) fn serves(&self) -> bool {
        let state = &self.plan.state;
        let was_ready = |id: &str| state.resources.get(id).is_some_and(|it| it.was_ready);
        state.releases.live.is_some()
            || (was_ready(address::API.id())
                && was_ready(WorkloadId::default_agent().runtime().id()))
    }

    /// Whether it changes any part of a release, so that there is a candidate to check.
    pub(super) fn stages(&self) -> bool {
        let mut changes = self.plan.changes.iter();
        match self.release {
            Planned::Nothing => false,
            Planned::Same => {
                changes.any(|it| it.action != Action::Delete && is_restored(&it.id, &it.kind))
            }
            Planned::New(_) | Planned::Restored { .. } => true,
        }
    }

    /// The release to switch back to, if this one fails its check after the switch.
    pub(super) fn fallback(&self) -> Option<u32> {
        let history = &self.snapshot.state.releases;
        let target = match &self.release {
            Planned::Nothing => return None,
            Planned::Same if !history.switching => return None,
            Planned::Same => history.live,
            Planned::New(_) => None,
            Planned::Restored { release, .. } => Some(release.number),
        };
        history
            .last_sound()
            .filter(|number| Some(*number) != target)
    }

    /// Makes each write that users would notice wait for the candidate's check: first the tools,
    /// then the bridge, which brings its agents, and last the page and direct callers.
    pub(super) fn hold_back_switch(&mut self) {
        if !self.serves() {
            return;
        }
        let (graph, bridge) = (&mut self.graph, WorkloadId::Bridge.address());
        let bridge_alias = bridge.child("alias");
        let moves = [Alias::RULES.name, RestApi::RULES.name, Schedule::RULES.name];
        let mut tools = BTreeSet::new();
        for change in &self.plan.changes {
            let Some(node) = graph.get_mut(&change.id) else {
                continue;
            };
            let is_update = change.action == Action::Update;
            if node.kind == GatewayTarget::RULES.name || (is_update && moves.contains(&node.kind)) {
                node.phase = Phase::Switch;
                if matches!(WorkloadId::owning(&node.id), Some(WorkloadId::Tool(_))) {
                    tools.insert(node.id.clone());
                }
            } else if is_update && is_for_direct_callers(&node.id) {
                node.phase = Phase::Publish;
            }
        }
        if let Some(alias) = graph
            .get_mut(bridge_alias.id())
            .filter(|it| it.phase == Phase::Switch)
        {
            alias.after.extend(tools);
        }
        // A candidate starts with the tools that are live.
        for runtime in graph
            .nodes_mut()
            .filter(|it| it.kind == Runtime::RULES.name)
        {
            runtime
                .after
                .retain(|id| !matches!(WorkloadId::owning(id), Some(WorkloadId::Tool(_))));
        }
        // An API that exists may call a function only once it has the permission.
        let permission = bridge_alias.child("permission");
        if action(&self.plan, address::API.id()) == Some(Action::Update)
            && action(&self.plan, permission.id()) == Some(Action::Create)
        {
            if let Some(permission) = graph.get_mut(permission.id()) {
                permission.needs.remove(address::API.id());
            }
            if let Some(api) = graph.get_mut(address::API.id()) {
                api.after.insert(permission.id().to_owned());
            }
        }
    }
}

fn is_for_direct_callers(id: &str) -> bool {
    WorkloadId::owning(id).is_some_and(|agent| {
        endpoint_address(&agent, LIVE).id() == id || agent.url_parameter().id() == id
    })
}
