//! Decides what to change. Pure: the same graph, state and observations give the same plan.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use jiff::Timestamp;
use serde_json::Value;

use super::erased::find;
use super::graph::{Graph, Node};
use super::identity::{have_same_name, is_same_resource};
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
        /// Decides which pending deletes are due.
        now: Timestamp,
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
    let mut state = saved.clone();
    state.resources.clear();
    state.outputs.clear();
    let mut planner = Planner {
        kinds,
        graph,
        saved: saved.clone(),
        known: BTreeMap::new(),
        plan: Plan {
            state,
            live: observed.clone(),
            observed,
            ..Plan::default()
        },
    };
    planner.record_what_exists();
    planner.merge_duplicates()?;
    match goal {
        Goal::Deploy {
            skipped,
            forced,
            now,
        } => planner.deploy(skipped, forced, *now)?,
        Goal::Destroy { keep } => planner.destroy(keep.as_ref())?,
    }
    Ok(planner.plan)
}

pub(super) struct Planner<'a, C> {
    pub kinds: &'a [KindOps<C>],
    pub graph: &'a Graph,
    /// As it was stored, but by the ids that the plan's state has.
    saved: State,
    /// The outputs that the apply will not change.
    known: BTreeMap<String, Outputs>,
    pub plan: Plan,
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

    /// A node may have found the resource of a record that is no longer in the graph, as when a
    /// name changes only in letter case. That resource is then the node's, and is not deleted.
    fn merge_duplicates(&mut self) -> Result<()> {
        let recorded = self.plan.state.resources.clone();
        let (wanted, removed): (Vec<_>, Vec<_>) = recorded
            .iter()
            .partition(|(id, _)| self.graph.get(id).is_some());
        for (old_id, old) in removed {
            let rules = &find(self.kinds, &old.kind)?.rules;
            let is_same = |record: &Record| is_same_resource(rules, old, record);
            let Some(&(id, _)) = wanted.iter().find(|(_, record)| is_same(record)) else {
                continue;
            };
            let is_recorded_twice = self.saved.resources.get(id).is_some_and(is_same);
            for state in [&mut self.plan.state, &mut self.saved] {
                if !is_recorded_twice {
                    state.set_aside(id, old_id);
                }
                state.resources.remove(old_id);
                state.redirect(&[(old_id.as_str(), id.as_str())].into());
            }
        }
        Ok(())
    }

    fn deploy(
        &mut self,
        skipped: &BTreeSet<String>,
        forced: &BTreeMap<String, String>,
        now: Timestamp,
    ) -> Result<()> {
        self.refuse_foreign()?;
        let frozen = self.frozen(skipped);
        for node in self.graph.nodes() {
            if !frozen.contains(&node.id) {
                self.converge(node, forced.get(&node.id))?;
            } else if let Some(record) = self.plan.state.resources.get(&node.id) {
                self.known.insert(node.id.clone(), record.outputs.clone());
                self.plan.unchanged.push(node.id.clone());
            }
        }
        self.remove_the_rest(&frozen, now)?;
        let records = &self.plan.state.resources;
        self.plan.state.outputs = if self.plan.changes.is_empty() {
            self.graph.resolved_outputs(|id| records.get(id))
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
    fn frozen(&self, skipped: &BTreeSet<String>) -> BTreeSet<String> {
        let mut frozen = skipped.clone();
        for node in self.graph.nodes().iter().rev() {
            if !frozen.contains(&node.id) {
                for needed in node.needs.keys() {
                    if !self.plan.live.contains_key(needed) {
                        frozen.remove(needed);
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
        self.take_back(rules, &node.id, &desired);
        let applied = self.saved.resources.get(&node.id);
        let Some(live) = self.plan.live.get(&node.id) else {
            let vanished = applied.is_some_and(|record| record.was_ready);
            self.plan.changes.push(Change {
                reason: vanished.then(|| "deleted outside corelift".to_owned()),
                drift: vanished,
                fields: diff::compare(rules, &node.private, &Value::Null, &desired, None),
                ..Change::new(&node.id, node.kind, Action::Create)
            });
            return Ok(());
        };
        let applied = applied.map(|record| &record.spec);
        let fields = diff::compare(rules, &node.private, &live.spec, &desired, applied);
        let was_ready = self.plan.state.resources[&node.id].was_ready;
        let (id, mut outputs) = (node.id.clone(), live.outputs.clone());
        let Some((action, reason)) = decide(rules, live, &fields, forced) else {
            if !was_ready || live.health != Health::Ready {
                self.plan.unsettled.insert(id.clone());
            }
            let record = Record::new(node, &desired, outputs.clone(), was_ready);
            self.plan.state.resources.insert(id.clone(), record);
            self.plan.unchanged.push(id.clone());
            self.known.insert(id, outputs);
            return Ok(());
        };
        let mut change = Change {
            reason,
            drift: fields.iter().any(|field| field.drift),
            fields,
            ..Change::new(&id, node.kind, action)
        };
        if action == Action::Replace {
            change.data_loss = data_loss(rules, live, was_ready);
            if rules.exclusive || have_same_name(rules, &live.spec, &desired) {
                change.outage = was_ready && live.health != Health::Deleting;
            } else {
                let old_id = self.plan.state.free_old_id(&id);
                self.plan.set_aside.insert(id, old_id);
            }
        } else if live.health == Health::Ready
            && forced.is_none()
            && change
                .fields
                .iter()
                .all(|field| diff::is_label(rules, &field.path))
        {
            self.plan.relabelled.insert(id.clone());
            self.known.insert(id, outputs);
        } else {
            change.data_loss = lost_with_entries(rules, &change.fields);
            if kind.run.widened(&desired, &live.spec)?.is_some() {
                self.plan.narrowed.insert(id.clone());
            }
            if rules.prunes {
                self.plan.pruned.insert(id.clone());
            }
            if forced.is_some() {
                self.plan.forced.insert(id.clone());
            }
            outputs.retain(|name, _| !rules.changing_outputs.contains(&name.as_str()));
            self.known.insert(id, outputs);
        }
        self.plan.changes.push(change);
        Ok(())
    }

    /// If the config has returned to a resource that was replaced and is still there, the two
    /// change places again.
    fn take_back(&mut self, rules: &Rules, id: &str, desired: &Value) {
        let live = &mut self.plan.live;
        let is_desired = |id: &str| {
            live.get(id)
                .is_some_and(|live| have_same_name(rules, &live.spec, desired))
        };
        if is_desired(id) {
            return;
        }
        let replaced = self.plan.state.replaced(id);
        let mut old_ids = replaced.into_iter().map(|(old_id, _)| old_id.clone());
        let Some(old_id) = old_ids.find(|old_id| is_desired(old_id)) else {
            return;
        };
        self.plan.state.set_aside(id, &old_id);
        self.saved.set_aside(id, &old_id);
        let (current, old) = (live.remove(id), live.remove(&old_id));
        live.extend(old.map(|old| (id.to_owned(), old)));
        live.extend(current.map(|current| (old_id, current)));
    }

    fn destroy(&mut self, keep: Option<&BTreeSet<String>>) -> Result<()> {
        self.plan.destroys = true;
        self.plan.state.releases = Default::default();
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

    pub fn delete(&mut self, id: &str, reason: Option<String>) -> Result<()> {
        let record = &self.plan.state.resources[id];
        let rules = find(self.kinds, &record.kind)?.rules;
        self.plan.changes.push(Change {
            reason,
            data_loss: data_loss(&rules, &self.plan.live[id], record.was_ready),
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
    let is_removal =
        |field: &diff::FieldChange| diff::is_within(&field.path, map) && field.after.is_null();
    fields.iter().any(is_removal).then(|| data.to_owned())
}
