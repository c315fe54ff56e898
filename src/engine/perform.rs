//! What one step does to one resource.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::erased::{KindOps, find};
use super::graph::{Graph, Node};
use super::identity::{Mentions, is_same_resource};
use super::journal::Journal;
use super::reference::{fill, has_unknown, readable};
use super::step::Interrupted;
use super::{Engine, Health, Live, Outputs, Pending, Plan, Record, Repair, Step, Verb};
use crate::hint::problem;

pub(super) struct Performer<C> {
    pub engine: Arc<Engine<C>>,
    pub graph: Graph,
    pub plan: Plan,
    pub journal: Arc<Journal>,
    /// Those of the plan's `set_aside` that still have their own id.
    pub to_set_aside: Mutex<BTreeMap<String, String>>,
}

impl<C: Send + Sync> Performer<C> {
    pub async fn perform(&self, step: &Step) -> Result<()> {
        let kind = find(&self.engine.kinds, &step.kind)?;
        match (step.verb, self.graph.get(&step.id)) {
            (Verb::Create, Some(node)) => self.create(kind, node).await,
            (Verb::Update, Some(node)) => self.update(kind, node).await,
            (Verb::Narrow, Some(node)) => self.narrow(kind, node).await,
            (Verb::Prune, _) => self.prune(kind, &step.id).await,
            (Verb::Wait, _) => self.wait(kind, &step.id).await,
            (Verb::Delete, _) => self.delete(kind, &step.id).await,
            _ => bail!("`{}` is not in the stack", step.id),
        }
    }

    async fn create(&self, kind: &KindOps<C>, node: &Node) -> Result<()> {
        let spec = self.desired(kind, node)?;
        self.set_aside(&node.id);
        self.record(node, &spec, Outputs::new(), false);
        self.journal.save().await?;
        let outputs = kind.run.create(&self.engine.context, &spec).await?;
        self.record(node, &spec, outputs, false);
        Ok(())
    }

    async fn update(&self, kind: &KindOps<C>, node: &Node) -> Result<()> {
        let spec = self.widened(kind, node)?;
        let before = self.recorded(&node.id)?;
        let live = self.settled(kind, &node.id, &before).await?;
        let mut outputs = before.outputs;
        // A value that was unknown in the plan may turn out to be the one that is there.
        let is_current = live.spec == spec && live.health == Health::Ready;
        if !is_current || self.plan.forced.contains(&node.id) {
            outputs.extend(kind.run.update(&self.engine.context, &spec, &live).await?);
        }
        self.record(node, &spec, outputs, before.was_ready);
        Ok(())
    }

    async fn narrow(&self, kind: &KindOps<C>, node: &Node) -> Result<()> {
        let spec = self.desired(kind, node)?;
        let mut outputs = self.recorded(&node.id)?.outputs;
        let live = Live::new(self.widened(kind, node)?, outputs.clone());
        if live.spec != spec {
            outputs.extend(kind.run.update(&self.engine.context, &spec, &live).await?);
        }
        self.record(node, &spec, outputs, true);
        Ok(())
    }

    /// The resource once an earlier run's change to it has ended, well or badly.
    async fn settled(&self, kind: &KindOps<C>, id: &str, record: &Record) -> Result<Live<Value>> {
        let (context, Record { spec, outputs, .. }) = (&self.engine.context, record);
        let seen = &self.plan.live[id];
        if !matches!(seen.health, Health::Busy(_)) {
            return Ok(seen.clone());
        }
        let waited = kind.run.wait_ready(context, spec, outputs).await;
        if waited.as_ref().is_err_and(Interrupted::caused) {
            return Err(Interrupted.into());
        }
        match kind.run.read(context, spec, outputs).await? {
            Some(live)
                if matches!(
                    live.health,
                    Health::Ready | Health::Failed(_, Repair::Update)
                ) =>
            {
                Ok(live)
            }
            _ => Err(waited
                .err()
                .unwrap_or_else(|| problem("it changed since the plan was made", "deploy again"))),
        }
    }

    async fn wait(&self, kind: &KindOps<C>, id: &str) -> Result<()> {
        let Record { spec, outputs, .. } = self.recorded(id)?;
        if kind.rules.usual_wait.is_some() {
            // A long wait is the likeliest moment to be killed.
            self.journal.save().await?;
        }
        kind.run
            .wait_ready(&self.engine.context, &spec, &outputs)
            .await?;
        self.journal.with(|state| {
            if let Some(record) = state.resources.get_mut(id) {
                record.was_ready = true;
            }
        });
        Ok(())
    }

    async fn delete(&self, kind: &KindOps<C>, id: &str) -> Result<()> {
        self.set_aside(id);
        let mut record = self.recorded(id)?;
        let (context, Record { spec, outputs, .. }) = (&self.engine.context, &record);
        let has_expired = matches!(record.pending, Some(Pending::Kept { .. }));
        let destroys = self.plan.destroys;
        record.pending = if !destroys && self.is_taken_over(kind, id, &record) {
            None
        } else if destroys || has_expired {
            kind.run.delete(context, spec, outputs).await?;
            None
        } else {
            kind.run.retire(context, spec, outputs).await?
        };
        self.journal.with(|state| {
            state.resources.remove(id);
            if record.pending.is_some() {
                // What it needed may go now, and other resources may get those ids.
                record.needs.clear();
                record.parents.clear();
                state.resources.insert(id.to_owned(), record);
            }
        });
        Ok(())
    }

    /// Whether a create has found this very resource, which is then that node's.
    fn is_taken_over(&self, kind: &KindOps<C>, id: &str, record: &Record) -> bool {
        self.journal.with(|state| {
            let others = self.graph.nodes().iter().filter(|node| node.id != id);
            others
                .filter_map(|node| state.resources.get(&node.id))
                .any(|other| is_same_resource(&kind.rules, record, other))
        })
    }

    async fn prune(&self, kind: &KindOps<C>, id: &str) -> Result<()> {
        let kept = json!(self.graph.kept_artifacts);
        let in_use = self.journal.with(|state| {
            let specs = state.resources.values().map(|record| &record.spec);
            Mentions::of(specs.chain([&kept]))
        });
        let spec = self.recorded(id)?.spec;
        kind.run.prune(&self.engine.context, &spec, &in_use).await
    }

    /// Gives a replaced resource its old id, at the first step that has either id.
    fn set_aside(&self, step_id: &str) {
        self.to_set_aside.lock().retain(|id, old_id| {
            let is_due = id == step_id || old_id == step_id;
            if is_due {
                self.journal.with(|state| state.set_aside(id, old_id));
            }
            !is_due
        });
    }

    /// What an update writes, which must also serve the release that is still running.
    fn widened(&self, kind: &KindOps<C>, node: &Node) -> Result<Value> {
        let desired = self.desired(kind, node)?;
        if !self.plan.narrowed.contains(&node.id) {
            return Ok(desired);
        }
        let widened = kind.run.widened(&desired, &self.plan.live[&node.id].spec)?;
        Ok(widened.unwrap_or(desired))
    }

    fn desired(&self, kind: &KindOps<C>, node: &Node) -> Result<Value> {
        let spec = self.journal.with(|state| {
            fill(&node.spec, &mut |reference| {
                state
                    .output(reference.resource, reference.output)
                    .map(str::to_owned)
            })
        });
        if has_unknown(&spec) {
            bail!(
                "a value that it needs is still unknown: {}",
                readable(&node.private.conceal(&spec))
            );
        }
        kind.run.normalize(&spec)
    }

    fn recorded(&self, id: &str) -> Result<Record> {
        let record = self.journal.with(|state| state.resources.get(id).cloned());
        record.with_context(|| format!("`{id}` is not in the state"))
    }

    fn record(&self, node: &Node, spec: &Value, outputs: Outputs, was_ready: bool) {
        let record = Record::new(node, spec, outputs, was_ready);
        self.journal
            .with(|state| state.resources.insert(node.id.clone(), record));
    }
}
