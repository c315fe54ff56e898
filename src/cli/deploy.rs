//! `corelift deploy`

use std::path::PathBuf;

use anyhow::Result;
use serde_json::json;

use super::app::App;
use super::apply::apply;
use super::plan::Parts;
use super::prompt::Consent;
use super::view::{outcome, plan};
use super::{destroy, outputs, verify};
use crate::config::Paths;
use crate::deploy::gate::{self, Allowances};
use crate::deploy::{Deployed, Intent, Proposal, SavedPlan};
use crate::engine::Action;
use crate::local::Purpose;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Apply without asking
    #[arg(short, long)]
    yes: bool,
    /// Show the plan and stop
    #[arg(long)]
    dry_run: bool,
    /// Apply exactly this file from `plan --out`, or refuse
    #[arg(long, value_name = "FILE", conflicts_with_all = ["skip_frontend", "skip_backend", "pull"])]
    plan: Option<PathBuf>,
    #[command(flatten)]
    parts: Parts,
    /// Do not check the app afterwards
    #[arg(long)]
    no_verify: bool,
    /// Go ahead although users, memory or conversations would be lost
    #[arg(long)]
    allow_data_loss: bool,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let saved = args.plan.as_deref().map(SavedPlan::read).transpose()?;
    let intent = saved
        .as_ref()
        .map_or(args.parts.intent(), |saved| saved.intent);
    let project = app.project(Paths::Needed)?;
    let consent = Consent::new(args.yes || args.dry_run, "deploy")?;
    let purpose = if args.dry_run {
        Purpose::Look
    } else {
        Purpose::Deploy
    };
    let session = app.session(project, purpose).await?;
    let proposal = Proposal::make(&session, intent).await?;
    if let Some(saved) = saved {
        saved.confirm(&proposal)?;
    }
    if args.dry_run {
        return plan::report(&app.out, &proposal);
    }
    plan::preview(&app.out, &proposal)?;

    if matches!(intent, Intent::Destroy { .. }) {
        return destroy::carry_out(app, &session, proposal, &consent).await;
    }
    let allowed = Allowances {
        data_loss: args.allow_data_loss,
    };
    let cleared = gate::pass(&session, proposal, allowed).await?;
    app.out.warn_all(&cleared.warnings);
    let proposal = cleared.proposal();
    if !proposal.plan.changes.is_empty() {
        consent.ask("Apply these changes?").await?;
    }
    let (mut report, creates) = (
        plan::json(proposal),
        proposal.plan.count(Action::Create) > 0,
    );
    let applied = apply(app, &session, cleared).await?;
    outcome::show_time(&app.out, "Deployed", &applied);
    report["time"] = outcome::time_json(&applied);
    report["outputs"] = json!(applied.state.outputs);
    let deployed = Deployed {
        session,
        state: applied.state,
    };
    app.out
        .text(format!("\n{}", outputs::table(&deployed.state.outputs)))?;
    if !args.no_verify {
        app.out.note("\nVerifying");
        report = verify::stack(app, &deployed, creates, report).await?;
    }
    if app.owns_emulator().await {
        let flags = deployed.session.project.flags().replace(" --local", "");
        app.out.note(format!(
            "\nThese URLs answer while `corelift dev{flags}` runs."
        ));
    }
    app.out.json(report)
}
