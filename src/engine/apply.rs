//! Carries out a plan under the lock, every step as early as it can run.
//!
//! A failure stops what depends on it, and the next run continues.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use futures::future::LocalBoxFuture;
use futures::stream::{FuturesUnordered, StreamExt};
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::NodeIndex;
use tokio_util::sync::CancellationToken;

use super::erased::find;
use super::graph::Graph;
use super::journal::Journal;
use super::lock::{Claim, Lease, LeaseLost, Lock};
use super::perform::Performer;
use super::schedule::{Steps, schedule};
use super::step::{Interrupted, Scope, unless_stopped};
use super::{Engine, Event, Hook, Hooks, Outcome, Outputs, Plan, Snapshot, Step, Store, Verb};
use crate::hint::{problem, with_hint};

/// Above what the usual stack can use, so it only holds back stacks with many tools.
const STEPS_AT_ONCE: usize = 32;

pub type Listener = Arc<dyn Fn(&Step, Event) + Send + Sync>;
/// By the id of the resource that needs it.
pub type Builds = BTreeMap<String, LocalBoxFuture<'static, Result<()>>>;

pub struct Apply {
    pub graph: Graph,
    pub plan: Plan,
    /// The state that the plan was made from.
    pub snapshot: Snapshot,
    pub store: Arc<dyn Store>,
    pub claim: Claim,
    pub builds: Builds,
    pub hooks: Hooks,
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
        let journal = Arc::new(Journal::new(store, apply.snapshot, plan.state.clone()));
        journal.save().await?;
        let execution = Execution {
            steps: schedule(&graph, &plan, apply.builds.keys(), &apply.hooks),
            performer: Arc::new(Performer {
                engine: self,
                to_set_aside: plan.set_aside.clone().into(),
                graph,
                plan,
                journal,
            }),
            builds: apply.builds,
            hooks: apply.hooks,
            listener: apply.listener,
            stop: apply.stop,
            lease,
        };
        let performer = execution.performer.clone();
        let mut outcome = execution.all_steps().await?;
        let Performer { journal, .. } = performer.as_ref();
        let has_switched = outcome.has_switched();
        outcome.state = journal.with(|state| {
            let graph = &performer.graph;
            state.outputs = if performer.plan.destroys {
                Outputs::new()
            } else if has_switched {
                graph.resolved_outputs(|id| state.resources.get(id))
            } else {
                graph.resolved_outputs(|id| state.before_switch(id))
            };
            state.clone()
        });
        let saved = journal.finish(performer.plan.destroys).await;
        if outcome.is_complete() {
            saved?;
        } else {
            outcome.failed_save = saved.err();
        }
        Ok(outcome)
    }
}

struct Execution<C> {
    steps: Steps,
    performer: Arc<Performer<C>>,
    builds: Builds,
    hooks: Hooks,
    listener: Listener,
    stop: CancellationToken,
    lease: Lease,
}

#[derive(Clone, Copy)]
struct StepTime {
    took: Duration,
    ended: Instant,
}

impl<C: Send + Sync + 'static> Execution<C> {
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
        let mut running = FuturesUnordered::new();
        let mut done = HashMap::new();
        loop {
            while running.len() < STEPS_AT_ONCE
                && !self.stop.is_cancelled()
                && let Some(index) = runnable.pop()
            {
                let work = self.start(index)?;
                running.push(async move { (index, Instant::now(), work.await) });
            }
            let Some(joined) = running.next().await else {
                break;
            };
            let (index, started, result) = joined;
            if let Some(step) = &self.steps[index] {
                if let Err(error) = result {
                    (self.listener)(step, Event::Failed);
                    if !Interrupted::caused(&error) {
                        outcome.failures.push((step.clone(), error));
                    }
                    continue;
                }
                (self.listener)(step, self.ending(step));
            }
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
            .filter_map(|index| self.steps[index].clone())
            .filter(|step| outcome.failures.iter().all(|(failed, _)| failed != step))
            .collect();
        outcome.interrupted = self.stop.is_cancelled();
        outcome.elapsed = began.elapsed();
        outcome.longest_chain = longest_chain(&self.steps, &done);
        Ok(outcome)
    }

    fn start(&mut self, index: NodeIndex) -> Result<LocalBoxFuture<'static, Result<()>>> {
        let Some(step) = self.steps[index].clone() else {
            return Ok(Box::pin(async { Ok(()) }));
        };
        let usual_wait = match step.verb {
            Verb::Wait => {
                find(&self.performer.engine.kinds, &step.kind)?
                    .rules
                    .usual_wait
            }
            _ => None,
        };
        (self.listener)(&step, Event::Started { usual_wait });
        let (listener, reporting) = (self.listener.clone(), step.clone());
        let scope = Scope {
            report: Arc::new(move |status| listener(&reporting, Event::Status(status))),
            stop: self.stop.clone(),
        };
        if step.verb == Verb::Build
            && let Some(build) = self.builds.remove(&step.id)
        {
            return Ok(Box::pin(scope.run(async { unless_stopped(build).await? })));
        }
        let (performer, lease) = (self.performer.clone(), self.lease.clone());
        let work = match self.take_hook(&step) {
            Some(hook) => Box::pin(async move {
                // A hook may take minutes, which makes it a likely moment to be killed.
                performer.journal.save().await?;
                hook(performer.journal.clone()).await
            }) as LocalBoxFuture<_>,
            None => Box::pin(async move { performer.perform(&step).await }),
        };
        Ok(Box::pin(scope.run(async move { lease.guard(work).await })))
    }

    fn ending(&self, step: &Step) -> Event {
        let journal = &self.performer.journal;
        if step.verb == Verb::Delete && journal.with(|state| state.resources.contains_key(&step.id))
        {
            Event::LeftPending
        } else {
            Event::Finished
        }
    }

    fn take_hook(&mut self, step: &Step) -> Option<Hook> {
        match step.verb {
            Verb::Check | Verb::Record if step.id == Step::check_staged().id => {
                self.hooks.check_staged.take()
            }
            Verb::Check | Verb::Record => self.hooks.check_live.take(),
            Verb::Drain => self.hooks.drain.take(),
            _ => None,
        }
    }
}

fn longest_chain(steps: &Steps, done: &HashMap<NodeIndex, StepTime>) -> Vec<(Step, Duration)> {
    let ended = |index: &NodeIndex| done[index].ended;
    let last = done.keys().copied().max_by_key(ended);
    let earlier = |&index: &NodeIndex| steps.neighbors_directed(index, Incoming).max_by_key(ended);
    let mut chain: Vec<_> = std::iter::successors(last, earlier)
        .filter_map(|index| Some((steps[index].clone()?, done[&index].took)))
        .collect();
    chain.reverse();
    chain
}
