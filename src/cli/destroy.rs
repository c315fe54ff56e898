//! `corelift destroy`

use anyhow::Result;

use super::app::App;
use super::apply::apply;
use super::prompt::Consent;
use super::view::{outcome, plan};
use crate::config::Paths;
use crate::deploy::gate::{self, Allowances};
use crate::deploy::{Intent, Proposal, Session};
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
    carry_out(app, &session, proposal, &consent).await
}

pub async fn carry_out(
    app: &App,
    session: &Session,
    proposal: Proposal,
    consent: &Consent,
) -> Result<()> {
    let cleared = gate::pass(session, proposal, Allowances::default()).await?;
    if !cleared.proposal().is_idle() {
        consent
            .ask(&format!("Destroy {}?", session.project.names.display))
            .await?;
    }
    let mut report = plan::json(cleared.proposal());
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
