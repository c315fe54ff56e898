//! What an apply did: where the time went, or what failed.

use std::time::Duration;

use itertools::Itertools;
use serde_json::{Value, json};

use super::progress::doing;
use super::{Output, columns, duration, failure};
use crate::deploy::Intent;
use crate::engine::{Outcome, State, Step, Verb};
use crate::hint::explain;

/// A step below this share of the whole is not where the time went.
const NOTABLE_SHARE: f64 = 0.05;

pub fn show_time(out: &Output, done: &str, outcome: &Outcome) {
    let is_notable = |took: &Duration| *took >= outcome.elapsed.mul_f64(NOTABLE_SHARE);
    let notable = outcome
        .longest_chain
        .iter()
        .filter(|(_, took)| is_notable(took));
    let rows =
        notable.map(|(step, took)| [duration(*took), format!("{} {}", doing(step.verb), step.id)]);
    if !outcome.longest_chain.is_empty() {
        let total = duration(outcome.elapsed);
        out.note(format!(
            "\n{done} in {total}. Where the time went, along the longest chain:\n{}",
            columns(rows)
        ));
    }
}

/// Names the deletes that an apply has had to leave for later.
pub fn show_pending(out: &Output, before: &State, after: &State) {
    for (id, pending) in after.pending() {
        let earlier = before.resources.get(id).and_then(|it| it.pending.as_ref());
        if earlier != Some(pending) {
            out.note(format!("Pending delete of {id}: {pending}"));
        }
    }
}

pub fn time_json(outcome: &Outcome) -> Value {
    let link = |(step, took): &(Step, Duration)| json!({"id": step.id, "verb": step.verb, "seconds": took.as_secs_f64()});
    let chain: Value = outcome.longest_chain.iter().map(link).collect();
    json!({"seconds": outcome.elapsed.as_secs_f64(), "longest_chain": chain})
}

pub fn show_failures(out: &Output, outcome: &Outcome) {
    for (step, error) in &outcome.failures {
        let mut explanation = explain(error);
        let reason = std::mem::replace(&mut explanation.message, failed(step));
        explanation.causes.insert(0, reason);
        out.note(format!("\n{}", failure::text(&explanation)));
    }
    out.note("");
}

fn failed(Step { id, kind, verb }: &Step) -> String {
    match verb {
        Verb::Build => format!("could not build {kind} `{id}`"),
        Verb::Create => format!("could not create {kind} `{id}`"),
        Verb::Update => format!("could not update {kind} `{id}`"),
        Verb::Wait => format!("{kind} `{id}` did not become ready"),
        Verb::Check => format!("the {id} failed its check"),
        Verb::Record => format!("could not record the {id}"),
        Verb::Drain => "could not tell whether the old release's runs have ended".to_owned(),
        Verb::Narrow => format!("could not narrow {kind} `{id}`"),
        Verb::Delete => format!("could not delete {kind} `{id}`"),
        Verb::Prune => format!("could not delete the old artifacts of {kind} `{id}`"),
    }
}

pub fn failures_json(outcome: &Outcome) -> Value {
    let describe = |(step, error): &(Step, anyhow::Error)| {
        let mut described = json!(step);
        described["error"] = failure::describe(error);
        described
    };
    outcome.failures.iter().map(describe).collect()
}

pub fn summary(intent: Intent, outcome: &Outcome) -> String {
    let failed = outcome
        .failures
        .iter()
        .map(|(step, _)| &step.id)
        .collect_vec();
    let held_back = outcome
        .not_done
        .iter()
        .map(|step| &step.id)
        .filter(|id| !failed.contains(id));
    let held_back = held_back.unique().count();
    format!(
        "the {} failed at {}, which held back {held_back} more",
        intent.name(),
        failed.iter().join(", ")
    )
}

pub fn listing(heading: &str, state: &State) -> String {
    let rows = state.resources.iter().map(|(id, record)| {
        let name = record.outputs.get("id").or(record.outputs.get("name"));
        [
            record.kind.clone(),
            id.clone(),
            name.cloned().unwrap_or_default(),
        ]
    });
    format!("{heading}:\n{}", columns(rows))
}
