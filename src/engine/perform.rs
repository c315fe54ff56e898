//! What one step does to one resource.

use std::sync::Arc;

use anyhow::{Context, Result, bail};
use serde_json::Value;

use super::erased::{KindOps, find};
use super::graph::{Graph, Node};
use super::journal::Journal;
use super::reference::{fill, has_unknown, readable};
use super::step::Interrupted;
use super::{Engine, Health, Live, Outputs, Plan, Record, Repair, Step, Verb};
use crate::hint::problem;

pub(super) struct Performer<C> {
    pub engine: Arc<Engine<C>>,
    pub graph: Graph,
    pub plan: Plan,
    pub journal: Journal,
}

impl<C: Send + Sync> Performer<C> {
    pub async fn perform(&self, step: &Step) -> Result<()> {
        let kind = find(&self.engine.kinds, &step.kind)?;
        match (step.verb, self.graph.get(&step.id)) {
            (Verb::Create, Some(node)) => self.create(kind, node).await,
            (Verb::Update, Some(node)) => self.update(kind, node).await,
            (Verb::Wait, _) => self.wait(kind, &step.id).await,
            (Verb::Delete, _) => self.delete(kind, &step.id).await,
            _ => bail!("`{}` is not in the stack", step.id),
        }
    }

    async fn create(&self, kind: &KindOps<C>, node: &Node) -> Result<()> {
        let spec = self.desired(kind, node)?;
        self.record(node, &spec, Outputs::new(), false);
        self.journal.save().await?;
        let outputs = kind.run.create(&self.engine.context, &spec).await?;
        self.record(node, &spec, outputs, false);
        Ok(())
    }

    async fn update(&self, kind: &KindOps<C>, node: &Node) -> Result<()> {
        let spec = self.desired(kind, node)?;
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

    /// The resource once an earlier run's change to it has ended, well or badly.
    async fn settled(&self, kind: &KindOps<C>, id: &str, record: &Record) -> Result<Live<Value>> {
        let (context, Record { spec, outputs, .. }) = (&self.engine.context, record);
        let seen = &self.plan.observed[id];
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
        let ready = kind.run.wait_ready(&self.engine.context, &spec, &outputs);
        if kind.rules.usual_wait.is_some() {
            // A long wait is the likeliest moment to be killed.
            tokio::try_join!(self.journal.save(), async { Ok(ready.await) })?.1?;
        } else {
            ready.await?;
        }
        self.journal.with(|state| {
            (state.resources.entry(id.to_owned())).and_modify(|record| record.was_ready = true);
        });
        Ok(())
    }

    async fn delete(&self, kind: &KindOps<C>, id: &str) -> Result<()> {
        let Record { spec, outputs, .. } = self.recorded(id)?;
        kind.run
            .delete(&self.engine.context, &spec, &outputs)
            .await?;
        self.journal.with(|state| state.resources.remove(id));
        Ok(())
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
                readable(&spec)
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
