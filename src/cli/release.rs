//! The prompt, progress and report of a release, for `deploy` and `rollback`.

use std::rc::Rc;

use anyhow::Result;
use serde_json::json;

use super::app::App;
use super::apply::failure;
use super::prompt::Consent;
use super::view::{domain, outcome, plan, progress::Progress};
use super::{outputs, releases, verify};
use crate::deploy::gate::{self, Allowances};
use crate::deploy::release::{Checks, Released, Releaser};
use crate::deploy::{Deployed, Intent, Proposal, Session};
use crate::engine::{Step, Verb};
use crate::hint::explain;
use crate::operate::verify::ReleaseChecks;

pub struct Options {
    pub allowed: Allowances,
    pub verify: bool,
}

pub async fn carry_out(
    app: &App,
    session: Session,
    proposal: Proposal,
    consent: &Consent,
    options: Options,
) -> Result<()> {
    let checks = Rc::new(ReleaseChecks::of(&proposal)?);
    let cleared = gate::pass(&session, proposal, options.allowed).await?;
    app.out.warn_all(&cleared.warnings);
    let proposal = cleared.proposal();
    let (intent, before) = (proposal.intent, proposal.plan.state.clone());
    let (question, done) = match intent {
        Intent::Rollback { to } => (format!("Roll back to release {to}?"), "Rolled back"),
        _ => ("Apply these changes?".to_owned(), "Deployed"),
    };
    if !proposal.plan.changes.is_empty() {
        consent.ask(&question).await?;
    }
    let mut report = plan::json(proposal);

    let progress = Progress::start(&app.out, session.project.location.mode.is_local());
    let writing = app.writing().await;
    let releaser = Releaser {
        session: &session,
        allowed: options.allowed,
        checks: options.verify.then(|| checks.clone() as Rc<dyn Checks>),
        listener: progress.listener(),
        stop: app.stop.clone(),
    };
    let released = Box::pin(releaser.release(cleared)).await;
    drop((progress, writing));
    let released = released?;

    let (applied, hops) = (&released.outcome, checks.hops());
    let history = &released.last_state().releases;
    outcome::show_pending(&app.out, &before, &applied.state);
    report["release"] = json!(
        history
            .live_release()
            .map(|it| releases::describe(history, it))
    );
    if !hops.is_empty() {
        report["ok"] = hops.iter().all(|hop| hop.ok).into();
        report["checks"] = json!(hops);
    }
    if !applied.is_complete() {
        if hops.iter().any(|hop| !hop.ok) {
            app.out.note(format!("\n{}", verify::table(&hops)));
        }
        report["switched_back"] = json!(released.switched_back_to());
        let next_step = after_failed_check(&released, &session.project.flags());
        return Err(failure(app, &session, intent, applied, report, next_step));
    }
    outcome::show_time(&app.out, done, applied);
    report["time"] = outcome::time_json(applied);
    report["outputs"] = json!(applied.state.outputs);
    app.out
        .text(format!("\n{}", outputs::table(&applied.state.outputs)))?;
    if !hops.is_empty() {
        app.out.text(format!("\n{}", verify::table(&hops)))?;
    }
    if let Some(number) = history.live {
        app.out.text(format!("\nRelease {number} is live."))?;
    }
    let deployed = Deployed {
        session: session.clone(),
        state: applied.state.clone(),
    };
    report["domain"] = domain::show(&app.out, &deployed).await?;
    if app.owns_emulator().await {
        let flags = session.project.flags().replace(" --local", "");
        app.out.note(format!(
            "\nThese URLs answer while `corelift dev{flags}` runs."
        ));
    }
    app.out.json(report)
}

/// What users have now, and what to do next.
fn after_failed_check(released: &Released, flags: &str) -> Option<String> {
    let mut failed = released.outcome.failures.iter().map(|(step, _)| step);
    let check = failed.find(|step| step.verb == Verb::Check)?;
    let history = &released.outcome.state.releases;
    let again = format!("remove the cause, then run `corelift deploy{flags}`");
    Some(match (&released.switched_back, history.last_sound()) {
        (Some((number, _)), _) if released.switched_back_to().is_some() => {
            format!("corelift switched back to release {number}, which users have again; {again}")
        }
        (Some((number, back)), _) => {
            let errors = back
                .iter()
                .flat_map(|it| &it.failures)
                .map(|(_, error)| error);
            let reason = errors.chain(back.as_ref().err()).next();
            let reason = reason.map_or("interrupted".to_owned(), |it| explain(it).sentence());
            format!(
                "switching back did not finish ({reason}): run `corelift rollback{flags} --to {number}`"
            )
        }
        (None, Some(number)) if *check == Step::check_staged() => {
            format!("nothing was switched, and users still have release {number}; {again}")
        }
        (None, _) if history.previous().is_some() => {
            format!("{again}, or return to an earlier release with `corelift rollback{flags}`")
        }
        (None, _) => again,
    })
}
