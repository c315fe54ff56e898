//! `corelift deploy`

use std::path::PathBuf;

use anyhow::Result;

use super::app::App;
use super::destroy;
use super::plan::Parts;
use super::prompt::Consent;
use super::release::{self, Options};
use super::view::plan;
use crate::config::Paths;
use crate::deploy::gate::Allowances;
use crate::deploy::{Intent, Proposal, SavedPlan};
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
    /// Switch without checking the release before or after
    #[arg(long)]
    no_verify: bool,
    /// Go ahead although users, memory or conversations would be lost
    #[arg(long)]
    allow_data_loss: bool,
    /// Go ahead although another project deployed the stack
    #[arg(long)]
    take_over: bool,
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

    let allowed = Allowances {
        data_loss: args.allow_data_loss,
        take_over: args.take_over,
    };
    if matches!(intent, Intent::Destroy { .. }) {
        return destroy::carry_out(app, &session, proposal, allowed, &consent).await;
    }
    let verify = !args.no_verify;
    release::carry_out(
        app,
        session,
        proposal,
        &consent,
        Options { allowed, verify },
    )
    .await
}
