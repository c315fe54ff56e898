//! `corelift rollback`

use anyhow::Result;

use super::app::App;
use super::prompt::Consent;
use super::release::{self, Options};
use super::view::plan;
use crate::config::Paths;
use crate::deploy::Proposal;
use crate::deploy::gate::Allowances;
use crate::local::Purpose;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The release to return to [default: the one before the live one]
    #[arg(long, value_name = "NUMBER")]
    to: Option<u32>,
    /// Roll back without asking
    #[arg(short, long)]
    yes: bool,
    /// Show the plan and stop
    #[arg(long)]
    dry_run: bool,
    /// Switch without checking the release before or after
    #[arg(long)]
    no_verify: bool,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let project = app.project(Paths::Ignored)?;
    let consent = Consent::new(args.yes || args.dry_run, "rollback")?;
    let session = app.session(project, Purpose::Look).await?;
    let proposal = Proposal::rollback(&session, args.to).await?;
    if args.dry_run {
        return plan::report(&app.out, &proposal);
    }
    plan::preview(&app.out, &proposal)?;
    let options = Options {
        allowed: Allowances::default(),
        verify: !args.no_verify,
    };
    release::carry_out(app, session, proposal, &consent, options).await
}
