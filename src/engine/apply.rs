//! Carries out a plan under the lock, every step as early as it can run.
//!
//! There is no rollback: a failure stops what depends on it, and the next run continues.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::BoxFuture;
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use tokio::task::JoinSet;
use tokio_util::sync::CancellationToken;

use super::erased::find;
use super::graph::Graph;
use super::journal::Journal;
use super::lock::{Claim, Lease, LeaseLost, Lock};
use super::perform::Performer;
use super::schedule::{Steps, schedule};
use super::step::{Interrupted, Scope, unless_stopped};
use super::{Engine, Event, Outcome, Plan, Snapshot, Step, Store, Verb};
use crate::hint::{problem, with_hint};

/// Above what the usual stack can use, so it only holds back stacks with many tools.
const STEPS_AT_ONCE: usize = 32;

pub type Listener = Arc<dyn Fn(&Step, Event) + Send + Sync>;
/// By the id of the resource that needs it.
pub type Builds = BTreeMap<String, BoxFuture<'static, Result<()>>>;

pub struct Apply {
    pub graph: Graph,
    pub plan: Plan,
    /// The state that the plan was made from.
    pub snapshot: Snapshot,
    pub store: Arc<dyn Store>,
    pub claim: Claim,
    pub builds: Builds,
    pub listener: Listener,
    pub stop: CancellationToken,
}

impl<C: Send + Sync + 'static> Engine<C> {
    pub async fn apply(self: Arc<Self>, apply: Apply) -> Result<Outcome> {
        let (store, destroys) = (apply.store.clone(), apply.plan.destroys);
        let lock = Lock::acquire(store.clone(), &apply.claim).await?;
        let lease = lock.lease.clone();
        let outcome = lease.guard(self.apply_locked(apply, lease.clone())).await;
        let released = lock.release().await;
        let outcome = outcome.map_err(|error| {
            if error.is::<LeaseLost>() {
                with_hint(error, "run the same command again to continue")
            } else {
                error
            }
        })?;
        if outcome.is_complete() {
            released?;
            if destroys && outcome.state.resources.is_empty() {
                store.remove().await?;
            }
        }
        Ok(outcome)
    }

    async fn apply_locked(self: Arc<Self>, apply: Apply, lease: Lease) -> Result<Outcome> {
        let Apply {
            graph, plan, store, ..
        } = apply;
        if Snapshot::load(store.as_ref()).await?.revision != apply.snapshot.revision {
            return Err(problem(
                "another run changed the stack's state after this plan was made",
                "run the same command again to see a new plan",
            ));
        }
        let journal = Journal::new(store, apply.snapshot, plan.state.clone());
        journal.save().await?;
        let run = Run {
            steps: schedule(&graph, &plan, apply.builds.keys()),
            performer: Arc::new(Performer {
                engine: self,
                graph,
                plan,
                journal,
            }),
            builds: apply.builds,
            listener: apply.listener,
            stop: apply.stop,
            lease,
        };
        let performer = run.performer.clone();
        let mut outcome = run.all_steps().await?;
        let Performer { journal, .. } = performer.as_ref();
        outcome.state = journal.with(|state| {
            if !performer.plan.destroys {
                state.outputs = performer.graph.resolved_outputs(state);
            }
            state.clone()
        });
        let saved = if performer.plan.destroys && outcome.state.resources.is_empty() {
            journal.discard().await
        } else {
            journal.save().await
        };
        // Whatever failed the steps has probably failed the save too, and says more.
        if outcome.failures.is_empty() {
            saved?;
        }
        Ok(outcome)
    }
}

struct Run<C> {
    steps: Steps,
    performer: Arc<Performer<C>>,
    builds: Builds,
    listener: Listener,
    stop: CancellationToken,
    lease: Lease,
}

#[derive(Clone, Copy)]
struct StepTime {
    took: Duration,
    ended: Instant,
}

impl<C: Send + Sync + 'static> Run<C> {
    async fn all_steps(mut self) -> Result<Outcome> {
        let began = Instant::now();
        let mut outcome = Outcome::default();
        let mut blockers: Vec<usize> = self
            .steps
            .node_indices()
            .map(|step| self.steps.edges_directed(step, Incoming).count())
            .collect();
        // Builds were added last, and are popped first.
        let mut runnable: Vec<NodeIndex> = self.steps.externals(Incoming).collect();
        let mut running = JoinSet::new();
        let mut done = HashMap::new();
        loop {
            while running.len() < STEPS_AT_ONCE
                && !self.stop.is_cancelled()
                && let Some(index) = runnable.pop()
            {
                let work = self.start(index)?;
                running.spawn(async move { (index, Instant::now(), work.await) });
            }
            let Some(joined) = running.join_next().await else {
                break;
            };
            let (index, started, result) = joined?;
            let step = &self.steps[index];
            if let Err(error) = result {
                (self.listener)(step, Event::Failed);
                if !Interrupted::caused(&error) {
                    outcome.failures.push((step.clone(), error));
                }
                continue;
            }
            (self.listener)(step, Event::Finished);
            let (took, ended) = (started.elapsed(), Instant::now());
            done.insert(index, StepTime { took, ended });
            for next in self.steps.neighbors_directed(index, Outgoing) {
                blockers[next.index()] -= 1;
                if blockers[next.index()] == 0 {
                    runnable.push(next);
                }
            }
        }
        outcome.not_done = self
            .steps
            .node_indices()
            .filter(|index| !done.contains_key(index))
            .map(|index| self.steps[index].clone())
            .filter(|step| outcome.failures.iter().all(|(failed, _)| failed != step))
            .collect();
        outcome.interrupted = self.stop.is_cancelled();
        outcome.elapsed = began.elapsed();
        outcome.longest_chain = longest_chain(&self.steps, &done);
        Ok(outcome)
    }

    fn start(&mut self, index: NodeIndex) -> Result<BoxFuture<'static, Result<()>>> {
        let step = self.steps[index].clone();
        let rules = find(&self.performer.engine.kinds, &step.kind)?.rules;
        let usual_wait = rules.usual_wait.filter(|_| step.verb == Verb::Wait);
        (self.listener)(&step, Event::Started { usual_wait });
        let (listener, reporting) = (self.listener.clone(), step.clone());
        let scope = Scope {
            report: Arc::new(move |status| listener(&reporting, Event::Status(status))),
            stop: self.stop.clone(),
        };
        let build = (step.verb == Verb::Build).then(|| self.builds.remove(&step.id));
        let (performer, lease) = (self.performer.clone(), self.lease.clone());
        let work = async move {
            match build.flatten() {
                Some(build) => unless_stopped(build).await?,
                None => lease.guard(performer.perform(&step)).await,
            }
        };
        Ok(Box::pin(scope.run(work)))
    }
}

fn longest_chain(steps: &Steps, done: &HashMap<NodeIndex, StepTime>) -> Vec<(Step, Duration)> {
    let ended = |index: &NodeIndex| done[index].ended;
    let last = done.keys().copied().max_by_key(ended);
    let earlier = |&index: &NodeIndex| steps.neighbors_directed(index, Incoming).max_by_key(ended);
    let mut chain: Vec<_> = std::iter::successors(last, earlier)
        .map(|index| (steps[index].clone(), done[&index].took))
        .collect();
    chain.reverse();
    chain
}
