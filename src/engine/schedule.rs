//! Turns a plan into steps, and says which step waits for which.

use std::collections::{BTreeMap, HashMap};

use petgraph::algo::{DfsSpace, has_path_connecting};
use petgraph::graph::{DiGraph, NodeIndex};

use super::graph::Graph;
use super::reference::Need;
use super::{Action, Plan};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verb {
    Build,
    Create,
    Update,
    Wait,
    Delete,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Step {
    pub id: String,
    pub kind: String,
    pub verb: Verb,
}

/// An edge runs from a step to one that waits for it.
pub(super) type Steps = DiGraph<Step, ()>;

/// `builds` names the resources whose artifact has to be built first.
pub(super) fn schedule<'a>(
    graph: &Graph,
    plan: &Plan,
    builds: impl IntoIterator<Item = &'a String>,
) -> Steps {
    let mut schedule = Scheduler::default();
    for change in &plan.changes {
        let verbs: &[Verb] = match change.action {
            Action::Create => &[Verb::Create, Verb::Wait],
            Action::Update => &[Verb::Update, Verb::Wait],
            Action::Replace => &[Verb::Delete, Verb::Create, Verb::Wait],
            Action::Delete => &[Verb::Delete],
        };
        schedule.chain(&change.id, &change.kind, verbs);
    }
    for id in &plan.unsettled {
        schedule.chain(id, &plan.state.resources[id].kind, &[Verb::Wait]);
    }
    schedule.order_writes(graph);
    schedule.order_deletes(plan);
    schedule.build_first(builds);
    schedule.delete_late(graph, plan);
    schedule.steps
}

#[derive(Default)]
struct Scheduler {
    steps: Steps,
    by_id: BTreeMap<String, HashMap<Verb, NodeIndex>>,
}

impl Scheduler {
    fn chain(&mut self, id: &str, kind: &str, verbs: &[Verb]) {
        let mut previous = None;
        for &verb in verbs {
            let (id, kind) = (id.to_owned(), kind.to_owned());
            let of_resource = self.by_id.entry(id.clone()).or_default();
            let step = self.steps.add_node(Step { id, kind, verb });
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

    fn order(&mut self, first: Option<NodeIndex>, then: Option<NodeIndex>) {
        if let (Some(first), Some(then)) = (first, then) {
            self.steps.add_edge(first, then, ());
        }
    }

    fn order_writes(&mut self, graph: &Graph) {
        for node in graph.nodes() {
            for (needed, need) in &node.needs {
                let first = match need {
                    Need::Id => self.write(needed),
                    Need::Ready => self.step(needed, Verb::Wait),
                };
                self.order(first, self.write(&node.id));
            }
        }
    }

    fn order_deletes(&mut self, plan: &Plan) {
        let records = &plan.state.resources;
        for (id, record) in records {
            for needed in &record.needs {
                if records.get(needed).is_some_and(|it| !it.deletes_early) {
                    let then = self.step(needed, Verb::Delete);
                    self.order(self.step(id, Verb::Delete), then);
                }
            }
        }
    }

    /// Nothing that exists is touched until every build has succeeded.
    fn build_first<'a>(&mut self, builds: impl IntoIterator<Item = &'a String>) {
        let touches_existing: Vec<NodeIndex> = self
            .steps
            .node_indices()
            .filter(|&step| matches!(self.steps[step].verb, Verb::Update | Verb::Delete))
            .collect();
        for id in builds {
            let Some(write) = self.write(id) else {
                continue;
            };
            let build = self.steps.add_node(Step {
                verb: Verb::Build,
                ..self.steps[write].clone()
            });
            for &then in touches_existing.iter().chain([&write]) {
                self.steps.add_edge(build, then, ());
            }
        }
    }

    /// Keeps the app running for as long as the order above allows: a resource goes only when
    /// its users have moved on, and when all that its replacement needs is there.
    fn delete_late(&mut self, graph: &Graph, plan: &Plan) {
        let mut preferred = Vec::new();
        for (id, record) in &plan.state.resources {
            let moved_on = self.step(id, Verb::Update).and(self.step(id, Verb::Wait));
            for needed in &record.needs {
                preferred.extend(moved_on.zip(self.step(needed, Verb::Delete)));
            }
            for needed in graph.get(id).into_iter().flat_map(|node| node.needs.keys()) {
                preferred.extend(self.write(needed).zip(self.step(id, Verb::Delete)));
            }
        }
        let mut space = DfsSpace::new(&self.steps);
        for (first, then) in preferred {
            if !has_path_connecting(&self.steps, then, first, Some(&mut space)) {
                self.steps.add_edge(first, then, ());
            }
        }
    }
}
