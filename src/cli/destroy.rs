//! `corelift destroy`

use anyhow::Result;
use serde_json::json;

use super::app::App;
use super::apply::apply;
use super::prompt::Consent;
use super::view::{columns, outcome, plan};
use crate::config::Paths;
use crate::deploy::gate::{self, Allowances};
use crate::deploy::{Intent, OtherStack, Proposal, Session};
use crate::hint::explain;
use crate::local::Purpose;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Destroy without asking
    #[arg(short, long)]
    yes: bool,
    /// Show the plan and stop
    #[arg(long)]
    dry_run: bool,
    /// Keep the users, the memory and the conversations, for a later deploy to take back
    #[arg(long)]
    keep_data: bool,
    /// Go ahead although another project deployed the stack
    #[arg(long)]
    take_over: bool,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let project = app.project(Paths::Ignored)?;

    let consent = Consent::new(args.yes || args.dry_run, "destroy")?;
    let session = app.session(project, Purpose::Look).await?;
    let proposal = Proposal::make(
        &session,
        Intent::Destroy {
            keep_data: args.keep_data,
        },
    )
    .await?;
    if args.dry_run {
        return plan::report(&app.out, &proposal);
    }
    plan::preview(&app.out, &proposal)?;
    let allowed = Allowances {
        // That is what the command is for.
        data_loss: true,
        take_over: args.take_over,
    };
    carry_out(app, &session, proposal, allowed, &consent).await
}

pub async fn carry_out(
    app: &App,
    session: &Session,
    proposal: Proposal,
    allowed: Allowances,
    consent: &Consent,
) -> Result<()> {
    let cleared = gate::pass(session, proposal, allowed).await?;
    let mut report = plan::json(cleared.proposal());
    if !cleared.proposal().is_idle() {
        consent
            .ask(&format!("Destroy {}?", session.project.names.display))
            .await?;
    } else if cleared.proposal().plan.unchanged.is_empty() {
        report["other_stacks"] = json!(say_where_it_looked(app, session).await?);
    }
    let applied = apply(app, session, cleared).await?;
    outcome::show_time(&app.out, "Destroyed", &applied);
    if !applied.state.resources.is_empty() {
        let heading = "Kept, until a deploy takes them back or a plain destroy removes them";
        app.out.text(outcome::listing(heading, &applied.state))?;
    }
    report["time"] = outcome::time_json(&applied);
    report["kept"] = applied.state.resources.keys().cloned().collect();
    app.out.json(report)
}

/// Whoever finds nothing to destroy has often named the wrong region or environment.
async fn say_where_it_looked(app: &App, session: &Session) -> Result<Vec<OtherStack>> {
    let place = plan::title(&session.project, session.place(), false);
    app.out.text(format!("\nThere is no stack {place}."))?;
    let others = session.other_stacks().await.unwrap_or_else(|error| {
        let why = explain(&error).sentence();
        app.out.warn_all([format!(
            "could not look for this project's other stacks: {why}"
        )]);
        Vec::new()
    });
    if !others.is_empty() {
        let rows = others.iter().map(|other| {
            let environment = other
                .environment
                .as_ref()
                .map(|name| format!(" --env {name}"));
            let flags = format!(
                "--region {}{}",
                other.region,
                environment.unwrap_or_default()
            );
            [other.stack.clone(), flags]
        });
        app.out.text(format!(
            "This project's stacks in that account:\n{}",
            columns(rows)
        ))?;
    }
    Ok(others)
}
