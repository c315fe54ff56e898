//! Applies a proposal with progress on the terminal, for `destroy` and `dev`.

use anyhow::Result;
use serde_json::{Value, json};

use super::app::App;
use super::view::failure::Reported;
use super::view::{outcome, plan, progress::Progress};
use crate::deploy::gate::Cleared;
use crate::deploy::{Intent, Session};
use crate::engine::Outcome;
use crate::engine::step::Interrupted;
use crate::hint::{explain, problem, with_hint};

/// An apply that did not do everything is an error.
pub async fn apply(app: &App, session: &Session, cleared: Cleared) -> Result<Outcome> {
    let proposal = cleared.proposal();
    let (intent, report) = (proposal.intent, plan::json(proposal));
    let before = proposal.plan.state.clone();
    let progress = Progress::start(&app.out, session.project.location.mode.is_local());
    let _writing = app.writing().await;
    let applied = cleared
        .apply(session, progress.listener(), app.stop.clone())
        .await;
    drop(progress);
    let applied = applied?;
    outcome::show_pending(&app.out, &before, &applied.state);
    if applied.is_complete() {
        return Ok(applied);
    }
    Err(failure(app, session, intent, &applied, report, None))
}

/// Shows what failed, and gives the error to end with.
pub fn failure(
    app: &App,
    session: &Session,
    intent: Intent,
    applied: &Outcome,
    mut report: Value,
    after_failed_check: Option<String>,
) -> anyhow::Error {
    outcome::show_failures(&app.out, applied);
    report["failures"] = outcome::failures_json(applied);
    report["not_done"] = json!(applied.not_done);
    if matches!(intent, Intent::Destroy { .. }) {
        app.out
            .note(outcome::listing("These remain", &applied.state));
        report["remaining"] = applied.state.resources.keys().cloned().collect();
    }
    let command = format!("`corelift {}{}`", intent.name(), session.project.flags());
    let next_step = match &applied.failed_save {
        None => format!("what was done is saved; {command} continues from there"),
        Some(error) => {
            app.out.warn_all([explain(error).sentence()]);
            format!(
                "the state may lack the last steps; {command} finds what they made by name and tag, and continues"
            )
        }
    };
    let next_step = after_failed_check.unwrap_or(next_step);
    let error = if applied.interrupted {
        with_hint(Interrupted.into(), next_step)
    } else {
        problem(outcome::summary(intent, applied), next_step)
    };
    Reported::with(error, report)
}
