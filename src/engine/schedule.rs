//! Turns a plan into steps, and says which step waits for which.
//!
//! ```text
//! build, stage ─▶ check ─▶ switch ─▶ publish ─▶ check ─▶ drain ─▶ narrow, delete, prune
//! ```

use std::collections::{BTreeMap, HashMap};

use petgraph::algo::has_path_connecting;
use petgraph::graph::{DiGraph, NodeIndex};

use super::graph::{Graph, Phase};
use super::reference::Need;
use super::{Action, Hooks, Plan, State};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Build,
    Create,
    Update,
    Wait,
    Check,
    Record,
    Drain,
    Narrow,
    Delete,
    Prune,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Step {
    pub id: String,
    pub kind: String,
    pub verb: Verb,
}

impl Step {
    pub fn check_staged() -> Self {
        Self::new("candidate", "release", Verb::Check)
    }

    pub fn check_live() -> Self {
        Self::new("release", "release", Verb::Check)
    }

    pub fn drain() -> Self {
        Self::new("old runs", "release", Verb::Drain)
    }

    fn new(id: &str, kind: &str, verb: Verb) -> Self {
        let (id, kind) = (id.to_owned(), kind.to_owned());
        Self { id, kind, verb }
    }
}

/// An edge runs from a step to one that waits for it. `None` does nothing but join edges.
pub(super) type Steps = DiGraph<Option<Step>, ()>;

/// `builds` names the resources whose artifact has to be built first.
pub(super) fn schedule<'a>(
    graph: &Graph,
    plan: &Plan,
    builds: impl IntoIterator<Item = &'a String>,
    hooks: &Hooks,
) -> Steps {
    let mut state = plan.state.clone();
    for (id, old_id) in &plan.set_aside {
        state.set_aside(id, old_id);
    }
    let mut scheduler = Scheduler {
        graph,
        plan,
        state: &state,
        steps: Steps::new(),
        by_id: BTreeMap::new(),
    };
    scheduler.add_steps();
    scheduler.order_writes();
    scheduler.build_first(builds);
    // From here on, an order that cannot be had gives way to those before it.
    scheduler.delete_children_first();
    if !plan.destroys {
        let live = scheduler.order_phases(hooks);
        scheduler.clean_up_after(live, hooks);
    }
    scheduler.delete_users_first();
    scheduler.shorten_outages();
    scheduler.steps
}

struct Scheduler<'a> {
    graph: &'a Graph,
    plan: &'a Plan,
    /// With each replaced resource under the id that it will be deleted by.
    state: &'a State,
    steps: Steps,
    by_id: BTreeMap<String, HashMap<Verb, NodeIndex>>,
}

impl Scheduler<'_> {
    fn add_steps(&mut self) {
        let (plan, records) = (self.plan, &self.state.resources);
        for change in &plan.changes {
            let (id, kind) = (&change.id, &change.kind);
            match (change.action, plan.set_aside.get(id)) {
                (Action::Create, _) => self.chain(id, kind, &[Verb::Create, Verb::Wait]),
                (Action::Update, _) => self.chain(id, kind, &[Verb::Update, Verb::Wait]),
                (Action::Delete, _) => self.chain(id, kind, &[Verb::Delete]),
                (Action::Replace, None) => {
                    self.chain(id, kind, &[Verb::Delete, Verb::Create, Verb::Wait]);
                }
                (Action::Replace, Some(old_id)) => {
                    self.chain(id, kind, &[Verb::Create, Verb::Wait]);
                    self.chain(old_id, kind, &[Verb::Delete]);
                }
            }
        }
        for (ids, verb) in [
            (&plan.unsettled, Verb::Wait),
            (&plan.narrowed, Verb::Narrow),
            (&plan.retried, Verb::Delete),
            (&plan.pruned, Verb::Prune),
        ] {
            for id in ids {
                self.chain(id, &records[id].kind, &[verb]);
            }
        }
    }

    fn order_writes(&mut self) {
        for node in self.graph.nodes() {
            let is_in_use = self.step(&node.id, Verb::Update).is_some();
            for (needed, need) in node.waits_for() {
                // What users have now must not come to depend on something that does not work yet.
                let is_new = self.step(needed, Verb::Create).is_some();
                let first = if need == Need::Ready || (is_in_use && is_new) {
                    self.step(needed, Verb::Wait)
                } else {
                    self.write(needed)
                };
                self.order(first, self.write(&node.id));
            }
        }
    }

    /// Nothing that exists is touched until every build has succeeded.
    fn build_first<'a>(&mut self, builds: impl IntoIterator<Item = &'a String>) {
        let built = self.steps.add_node(None);
        for verb in [Verb::Update, Verb::Delete] {
            for (_, step) in self.all(verb) {
                self.order(Some(built), Some(step));
            }
        }
        for id in builds {
            if let Some(node) = self.graph.get(id)
                && let Some(write) = self.write(id)
            {
                let build = Step::new(id, node.kind, Verb::Build);
                let build = Some(self.steps.add_node(Some(build)));
                self.order(build, Some(write));
                self.order(build, Some(built));
            }
        }
    }

    fn delete_children_first(&mut self) {
        for (id, record) in &self.state.resources {
            for parent in &record.parents {
                self.prefer(self.step(id, Verb::Delete), self.step(parent, Verb::Delete));
            }
        }
    }

    /// Gives the point at which the new release is live and has passed its checks.
    fn order_phases(&mut self, hooks: &Hooks) -> NodeIndex {
        let check_staged = hooks.check_staged.is_some().then(Step::check_staged);
        let check_live = hooks.check_live.is_some().then(Step::check_live);
        let [staged, switched, live] = [check_staged, None, check_live].map(|step| {
            let verb = if hooks.only_record {
                Verb::Record
            } else {
                Verb::Check
            };
            self.steps.add_node(step.map(|step| Step { verb, ..step }))
        });
        self.order(Some(staged), Some(switched));
        self.order(Some(switched), Some(live));
        let phases = self.graph.phases();
        for node in self.graph.nodes() {
            let (start, end) = match phases[node.id.as_str()] {
                Phase::Stage => (None, staged),
                Phase::Switch => (Some(staged), switched),
                Phase::Publish => (Some(switched), live),
            };
            self.order(start, self.write(&node.id));
            self.order(self.step(&node.id, Verb::Wait), Some(end));
        }
        live
    }

    /// Takes nothing away from the old release until the new one is live and old runs have ended.
    fn clean_up_after(&mut self, live: NodeIndex, hooks: &Hooks) {
        let mut deletes = self.all(Verb::Delete);
        deletes.retain(|(id, _)| self.graph.get(id).is_none());
        let takes_away = !self.plan.narrowed.is_empty()
            || deletes
                .iter()
                .any(|(id, _)| !self.plan.retried.contains(id));
        let drain = (takes_away && hooks.drain.is_some()).then(Step::drain);
        let drained = Some(self.steps.add_node(drain));
        self.order(Some(live), drained);
        for (_, step) in [self.all(Verb::Narrow), self.all(Verb::Prune)].concat() {
            self.order(drained, Some(step));
        }
        for (_, delete) in deletes {
            self.prefer(drained, Some(delete));
        }
    }

    fn delete_users_first(&mut self) {
        let records = &self.state.resources;
        for (id, record) in records {
            for needed in &record.needs {
                if records.get(needed).is_some_and(|it| !it.deletes_early) {
                    self.prefer(self.step(id, Verb::Delete), self.step(needed, Verb::Delete));
                }
            }
        }
    }

    /// What has to go before its replacement comes goes only when all that needs is there.
    fn shorten_outages(&mut self) {
        for node in self.graph.nodes() {
            for (needed, _) in node.waits_for() {
                let delete = self.step(&node.id, Verb::Delete);
                self.prefer(self.step(needed, Verb::Wait), delete);
            }
        }
    }

    fn chain(&mut self, id: &str, kind: &str, verbs: &[Verb]) {
        let mut previous = None;
        for &verb in verbs {
            let step = self.steps.add_node(Some(Step::new(id, kind, verb)));
            let of_resource = self.by_id.entry(id.to_owned()).or_default();
            of_resource.insert(verb, step);
            self.order(previous.replace(step), Some(step));
        }
    }

    fn step(&self, id: &str, verb: Verb) -> Option<NodeIndex> {
        self.by_id.get(id)?.get(&verb).copied()
    }

    fn write(&self, id: &str) -> Option<NodeIndex> {
        self.step(id, Verb::Create)
            .or_else(|| self.step(id, Verb::Update))
    }

    fn all(&self, verb: Verb) -> Vec<(String, NodeIndex)> {
        let ids = self.by_id.keys();
        ids.filter_map(|id| Some((id.clone(), self.step(id, verb)?)))
            .collect()
    }

    fn order(&mut self, first: Option<NodeIndex>, then: Option<NodeIndex>) {
        if let (Some(first), Some(then)) = (first, then) {
            self.steps.add_edge(first, then, ());
        }
    }

    /// Orders two steps unless they already have to run the other way round.
    fn prefer(&mut self, first: Option<NodeIndex>, then: Option<NodeIndex>) {
        if let (Some(first), Some(then)) = (first, then)
            && !has_path_connecting(&self.steps, then, first, None)
        {
            self.steps.add_edge(first, then, ());
        }
    }
}
