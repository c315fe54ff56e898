//! Which slot each agent of a release goes to. Pure.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use crate::engine::{Action, Health, Plan, Release};
use crate::hint::problem;
use crate::stack::{LIVE, Slot, WorkloadId, endpoint_address, leads_to};

pub(super) fn action(plan: &Plan, id: &str) -> Option<Action> {
    let change = plan.changes.iter().find(|change| change.id == id);
    change.map(|change| change.action)
}

/// The slots of the runtimes that will be there after the plan, each with its version.
pub(super) fn held_slots(plan: &Plan) -> BTreeMap<Slot, String> {
    let held = plan.observed.iter().filter_map(|(id, live)| {
        let slot = Slot::owning(id)?;
        let runtime = slot.agent.runtime();
        let stays = matches!(action(plan, runtime.id()), None | Some(Action::Update));
        let is_its_own = live.spec["runtime_id"] == plan.state.output(runtime.id(), "id")?;
        let version = live.spec["version"].as_str()?.to_owned();
        (stays && is_its_own && live.health == Health::Ready).then_some((slot, version))
    });
    held.collect()
}

/// An agent that does not change stays where it is.
pub(super) fn choose_slot(
    plan: &Plan,
    agent: &WorkloadId,
    held: &BTreeMap<Slot, String>,
) -> Result<Slot> {
    let (history, runtime) = (&plan.state.releases, agent.runtime());
    let output = |name: &str| plan.state.output(runtime.id(), name);
    let slot_of =
        |release: &Release| Slot::owning(release.parts.get(&agent.to_string())?.endpoint.as_ref()?);
    let mut taken: BTreeSet<Slot> = history.kept.iter().filter_map(slot_of).collect();
    let last_staged = output("id").and_then(|id| {
        let is_used = |slot: &Slot| {
            plan.observed
                .values()
                .any(|it| leads_to(&it.spec, id, slot))
        };
        Slot::all(agent.clone()).find(is_used)
    });

    if action(plan, runtime.id()).is_none() || plan.relabelled.contains(runtime.id()) {
        let has_this_version = |release: &&Release| {
            let mut versions = release.parts.values().filter_map(|it| it.version.as_ref());
            versions.any(|it| {
                output("arn") == Some(it.arn.as_str())
                    && output("version") == Some(it.number.as_str())
            })
        };
        let mut releases = history
            .live_release()
            .into_iter()
            .chain(history.kept.iter().rev());
        let own = releases.find(has_this_version).and_then(slot_of);
        if let Some(slot) = own.or(last_staged.clone().filter(|it| !taken.contains(it))) {
            return Ok(slot);
        }
    }
    // After the state was lost, nothing else says which slot users have.
    if taken.is_empty() {
        let live = plan.observed.get(endpoint_address(agent, LIVE).id());
        let is_live = |version: &String| live.is_some_and(|it| it.spec["version"] == *version);
        let own = held.iter().filter(|(slot, _)| slot.agent == *agent);
        let serving =
            own.filter(|(slot, version)| is_live(version) || last_staged.as_ref() == Some(slot));
        taken.extend(serving.map(|(slot, _)| slot.clone()));
    }
    Slot::all(agent.clone()).find(|slot| !taken.contains(slot)).ok_or_else(|| {
        problem(
            format!("every endpoint of the {agent} holds a release, as several deploys in a row did not finish"),
            "run `corelift rollback`, which frees them, and deploy again",
        )
    })
}
