//! Carries out a proposal that has passed the gate.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use tokio_util::sync::CancellationToken;

use super::{Intent, Proposal, Session, in_words_of, source_files};
use crate::build::{Artifacts, Pin};
use crate::engine::lock::Claim;
use crate::engine::{Apply, Builds, Hooks, Listener, Outcome, State};
use crate::hint::problem;
use crate::stack::WorkloadId;

const LEASE_VARIABLE: &str = "CORELIFT_LOCK_LEASE_SECONDS";
/// Long enough to outlast a network's hiccup, and short enough to wait out after a crash.
const DEFAULT_LEASE: Duration = Duration::from_secs(60);

impl Proposal {
    pub(super) async fn apply(
        self,
        session: &Session,
        mut hooks: Hooks,
        listener: Listener,
        stop: CancellationToken,
    ) -> Result<Outcome> {
        if self.is_idle() && hooks.check_live.is_none() {
            return Ok(Outcome {
                state: self.plan.state,
                ..Outcome::default()
            });
        }
        for (resource, _) in self.uploads() {
            if let Some(agent) =
                WorkloadId::owning(resource).filter(|it| it.image().id() == resource)
                && let Some(pin) = self
                    .pulled
                    .get(&agent)
                    .cloned()
                    .or_else(|| deployed_base(&self.plan.state, resource))
            {
                self.sources.hold_base(&agent, pin)?;
            }
        }
        let (new_sources, stopped) = (self.new_sources(), stop.clone());
        let stages = hooks.check_staged.is_some();
        hooks.check_staged = hooks.check_staged.take().map(|check| {
            source_files::record_before(check, self.listed_sources(), session.store.clone())
        });
        let mut builds = Builds::new();
        for (resource, hash) in self.uploads() {
            let (builder, hash) = (self.sources.builder.clone(), hash.to_owned());
            let workload = WorkloadId::owning(resource);
            let build = async move {
                match (builder.get(&hash).await, workload) {
                    (Err(error), Some(workload)) => Err(in_words_of(&workload, error)),
                    (built, _) => built.map(drop),
                }
            };
            builds.insert(resource.to_owned(), Box::pin(build));
        }
        let mut engine = session.engine();
        if self.untouched.is_none() {
            engine.context = session.aws.with_artifacts(self.sources.builder);
        }
        let engine = Arc::new(engine);
        let apply = Apply {
            graph: self.graph,
            plan: self.plan,
            snapshot: self.snapshot,
            store: session.store.clone(),
            claim: claim(session, self.intent)?,
            builds,
            hooks,
            listener,
            stop,
        };
        let outcome = engine.apply(apply).await?;
        let are_recorded = stages && outcome.has_switched();
        if !are_recorded && !stopped.is_cancelled() {
            source_files::record(&new_sources, &outcome.state, session.store.as_ref()).await;
        }
        Ok(outcome)
    }
}

fn deployed_base(state: &State, image: &str) -> Option<Pin> {
    let output = |name| state.output(image, name).filter(|value| !value.is_empty());
    Some(Pin {
        name: output("base_name")?.to_owned(),
        digest: output("base_digest")?.to_owned(),
    })
}

fn claim(session: &Session, intent: Intent) -> Result<Claim> {
    let lease = match std::env::var(LEASE_VARIABLE)
        .ok()
        .filter(|text| !text.is_empty())
    {
        None => DEFAULT_LEASE,
        Some(text) => (text
            .parse()
            .ok()
            .filter(|seconds| (1..=3600).contains(seconds)))
        .map(Duration::from_secs)
        .ok_or_else(|| {
            problem(
                format!("{LEASE_VARIABLE} is `{text}`"),
                "give 1 to 3600 seconds",
            )
        })?,
    };
    let host = gethostname::gethostname();
    Ok(Claim {
        who: format!(
            "{} on {} (process {})",
            session.aws.caller_arn,
            host.display(),
            std::process::id()
        ),
        operation: intent.name().to_owned(),
        lease,
    })
}
