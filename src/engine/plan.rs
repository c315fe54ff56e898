//! Decides what to change. Pure: the same graph, state and observations give the same plan.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use serde_json::Value;

use super::erased::find;
use super::graph::{Graph, Node};
use super::reference::fill;
use super::{
    Action, Change, Health, KindOps, Live, Observed, Outputs, Plan, Record, Repair, Rules, State,
    diff,
};
use crate::hint::problem;

#[derive(Clone, Debug)]
pub enum Goal {
    Deploy {
        /// Left exactly as they are. One that is missing is created only if another needs it.
        skipped: BTreeSet<String>,
        /// Updated although no field differs, each with the reason.
        forced: BTreeMap<String, String>,
    },
    Destroy {
        /// Spared, along with whatever holds data. `None` spares nothing.
        keep: Option<BTreeSet<String>>,
    },
}

pub fn plan<C>(
    kinds: &[KindOps<C>],
    graph: &Graph,
    saved: &State,
    observed: Observed,
    goal: &Goal,
) -> Result<Plan> {
    let mut planner = Planner {
        kinds,
        graph,
        saved,
        known: BTreeMap::new(),
        plan: Plan {
            observed,
            ..Plan::default()
        },
    };
    planner.record_what_exists();
    match goal {
        Goal::Deploy { skipped, forced } => planner.deploy(skipped, forced)?,
        Goal::Destroy { keep } => planner.destroy(keep.as_ref())?,
    }
    Ok(planner.plan)
}

struct Planner<'a, C> {
    kinds: &'a [KindOps<C>],
    graph: &'a Graph,
    saved: &'a State,
    /// The outputs that the apply will not change.
    known: BTreeMap<String, Outputs>,
    plan: Plan,
}

impl<C> Planner<'_, C> {
    fn record_what_exists(&mut self) {
        let Plan {
            observed,
            foreign,
            state,
            ..
        } = &mut self.plan;
        for (id, live) in observed.iter() {
            let outputs = live.outputs.clone();
            let record = match (self.saved.resources.get(id), self.graph.get(id)) {
                (Some(record), _) => Record {
                    outputs,
                    ..record.clone()
                },
                (None, Some(node)) => {
                    Record::new(node, &live.spec, outputs, live.health == Health::Ready)
                }
                (None, None) => continue,
            };
            state.resources.insert(id.clone(), record);
        }
        loop {
            let newly_foreign: Vec<String> = state
                .resources
                .iter()
                .filter(|(id, record)| {
                    observed[*id].foreign || !record.parents.is_disjoint(foreign)
                })
                .map(|(id, _)| id.clone())
                .collect();
            if newly_foreign.is_empty() {
                return;
            }
            foreign.extend(newly_foreign);
            state.resources.retain(|id, _| !foreign.contains(id));
        }
    }

    fn deploy(
        &mut self,
        skipped: &BTreeSet<String>,
        forced: &BTreeMap<String, String>,
    ) -> Result<()> {
        self.refuse_foreign()?;
        let frozen = self.frozen(skipped);
        for node in self.graph.nodes() {
            if !frozen.contains(node.id.as_str()) {
                self.converge(node, forced.get(&node.id))?;
            } else if let Some(record) = self.plan.state.resources.get(&node.id) {
                self.known.insert(node.id.clone(), record.outputs.clone());
                self.plan.unchanged.push(node.id.clone());
            }
        }
        let removed: Vec<String> = self
            .plan
            .state
            .resources
            .keys()
            .filter(|id| self.graph.get(id).is_none() && !skipped.contains(*id))
            .cloned()
            .collect();
        for id in removed {
            self.delete(&id, Some("no longer in the config"))?;
        }
        self.plan.state.outputs = if self.plan.changes.is_empty() {
            self.graph.resolved_outputs(&self.plan.state)
        } else {
            self.saved.outputs.clone()
        };
        Ok(())
    }

    fn refuse_foreign(&self) -> Result<()> {
        let taken = self
            .plan
            .foreign
            .iter()
            .filter(|id| self.plan.observed[*id].foreign)
            .filter_map(|id| self.graph.get(id))
            .map(|node| match node.spec["name"].as_str() {
                Some(name) if !name.contains(super::reference::OPEN) => {
                    format!("{} `{name}`", node.kind)
                }
                _ => format!("{} `{}`", node.kind, node.id),
            })
            .join(", ");
        if taken.is_empty() {
            return Ok(());
        }
        Err(problem(
            format!("already exists and belongs to somebody else, so nothing was changed: {taken}"),
            "choose another `stack_name_base`, or remove that resource; if it is this stack's, \
             put its ownership tag back",
        ))
    }

    /// The skipped resources, less the missing ones that another resource needs.
    fn frozen<'s>(&self, skipped: &'s BTreeSet<String>) -> BTreeSet<&'s str> {
        let mut frozen: BTreeSet<&str> = skipped.iter().map(String::as_str).collect();
        for node in self.graph.nodes().iter().rev() {
            if !frozen.contains(node.id.as_str()) {
                for need in node.needs.keys() {
                    if !self.plan.observed.contains_key(need) {
                        frozen.remove(need.as_str());
                    }
                }
            }
        }
        frozen
    }

    fn converge(&mut self, node: &Node, forced: Option<&String>) -> Result<()> {
        let kind = find(self.kinds, node.kind)?;
        let rules = &kind.rules;
        let desired = kind.run.normalize(&fill(&node.spec, &mut |reference| {
            let outputs = self.known.get(reference.resource)?;
            outputs.get(reference.output).cloned()
        }))?;
        let applied = self.saved.resources.get(&node.id);
        let Some(live) = self.plan.observed.get(&node.id) else {
            let vanished = applied.is_some_and(|record| record.was_ready);
            self.plan.changes.push(Change {
                reason: vanished.then(|| "deleted outside corelift".to_owned()),
                drift: vanished,
                fields: diff::compare(rules, &Value::Null, &desired, None),
                ..Change::new(&node.id, node.kind, Action::Create)
            });
            return Ok(());
        };
        let applied = applied.map(|record| &record.spec);
        let fields = diff::compare(rules, &live.spec, &desired, applied);
        let was_ready = self.plan.state.resources[&node.id].was_ready;
        let mut outputs = live.outputs.clone();
        match decide(rules, live, &fields, forced) {
            None => {
                if !was_ready || live.health != Health::Ready {
                    self.plan.unsettled.insert(node.id.clone());
                }
                let record = Record::new(node, &desired, outputs.clone(), was_ready);
                self.plan.state.resources.insert(node.id.clone(), record);
                self.plan.unchanged.push(node.id.clone());
            }
            Some((action, reason)) => {
                let replaces = action == Action::Replace;
                outputs.retain(|name, _| !replaces && !rules.changing_outputs.contains(&&**name));
                self.plan.changes.push(Change {
                    reason,
                    data_loss: if replaces {
                        data_loss(rules, live, was_ready)
                    } else {
                        lost_with_entries(rules, &fields)
                    },
                    drift: fields.iter().any(|field| field.drift),
                    fields,
                    ..Change::new(&node.id, node.kind, action)
                });
                self.plan.forced.extend(forced.map(|_| node.id.clone()));
            }
        }
        self.known.insert(node.id.clone(), outputs);
        Ok(())
    }

    fn destroy(&mut self, keep: Option<&BTreeSet<String>>) -> Result<()> {
        self.plan.destroys = true;
        let records = &self.plan.state.resources;
        let in_graph = self.graph.nodes().iter().map(|node| &node.id);
        let removed = records.keys().filter(|id| self.graph.get(id).is_none());
        let existing = in_graph.filter(|id| records.contains_key(*id));
        let ids: Vec<String> = existing.chain(removed).cloned().collect();
        for id in ids.into_iter().rev() {
            let rules = find(self.kinds, &self.plan.state.resources[&id].kind)?.rules;
            match keep {
                Some(keep) if rules.data.is_some() || keep.contains(&id) => {
                    self.plan.unchanged.push(id);
                }
                _ => self.delete(&id, None)?,
            }
        }
        Ok(())
    }

    fn delete(&mut self, id: &str, reason: Option<&str>) -> Result<()> {
        let record = &self.plan.state.resources[id];
        let rules = find(self.kinds, &record.kind)?.rules;
        self.plan.changes.push(Change {
            reason: reason.map(str::to_owned),
            data_loss: data_loss(&rules, &self.plan.observed[id], record.was_ready),
            ..Change::new(id, &record.kind, Action::Delete)
        });
        Ok(())
    }
}

/// What to do to a resource that exists, and why; `None` leaves it alone.
fn decide(
    rules: &Rules,
    live: &Live<Value>,
    fields: &[diff::FieldChange],
    forced: Option<&String>,
) -> Option<(Action, Option<String>)> {
    let fixed = fields
        .iter()
        .find_map(|field| diff::replacement_reason(rules, &field.path));
    let failed = |reason| Some(format!("in a failed state: {reason}"));
    Some(match (&live.health, fixed) {
        (Health::Deleting, _) => (Action::Replace, Some("it is being deleted".to_owned())),
        (_, Some(reason)) => (Action::Replace, Some(reason.to_owned())),
        (Health::Failed(reason, Repair::Replace), _) => (Action::Replace, failed(reason)),
        (Health::Failed(reason, Repair::Update), _) => (Action::Update, failed(reason)),
        _ if fields.is_empty() && forced.is_none() => return None,
        _ => (Action::Update, forced.cloned()),
    })
}

fn data_loss(rules: &Rules, live: &Live<Value>, was_ready: bool) -> Option<String> {
    let holds_data = match live.health {
        Health::Deleting => false,
        Health::Failed(..) => was_ready,
        _ => true,
    };
    rules.data.filter(|_| holds_data).map(str::to_owned)
}

fn lost_with_entries(rules: &Rules, fields: &[diff::FieldChange]) -> Option<String> {
    let (map, data) = rules.data_in?;
    let is_removal = |field: &diff::FieldChange| {
        field.path.split('.').next() == Some(map) && field.after.is_null()
    };
    fields.iter().any(is_removal).then(|| data.to_owned())
}
