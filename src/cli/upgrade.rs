//! `corelift upgrade`

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::app::App;
use super::prompt::Consent;
use super::view::failure::Reported;
use super::view::{columns, printable};
use crate::config::Paths;
use crate::hint::problem;
use crate::starter::{Treatment, Upgrade};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Change the files without asking
    #[arg(short, long)]
    yes: bool,
    /// Show the diff and stop
    #[arg(long)]
    dry_run: bool,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let upgrade = Upgrade::plan(&app.project(Paths::Ignored)?)?;
    let report = json!({"files": upgrade.files});
    if upgrade.files.is_empty() {
        app.out
            .text("The files that corelift copied here are up to date.")?;
        return app.out.json(report);
    }
    let consent = Consent::new(args.yes || args.dry_run, "upgrade")?;
    if args.dry_run {
        for file in upgrade
            .files
            .iter()
            .filter(|file| file.treatment != Treatment::Kept)
        {
            app.out.text(printable(&file.diff()))?;
        }
    }
    let rows = upgrade
        .files
        .iter()
        .map(|file| [describe(file.treatment).to_owned(), printable(&file.path)]);
    app.out.text(columns(rows))?;
    if args.dry_run {
        return app.out.json(report);
    }
    consent.ask("Change these files?").await?;
    upgrade.apply()?;
    let conflicted = upgrade
        .files
        .iter()
        .filter(|file| file.treatment == Treatment::Conflicted);
    let conflicted = conflicted.map(|file| &file.path).join(", ");
    if conflicted.is_empty() {
        app.out
            .note("\nUpgraded. Try it with `corelift dev`, then commit and deploy.");
        return app.out.json(report);
    }
    let error = problem(
        format!("the upgrade is done, but you and corelift changed the same lines in {conflicted}"),
        "between the <<<<<<< and >>>>>>> lines, `ours` is your text and `theirs` is corelift's: keep what you need",
    );
    Err(Reported::with(error, report))
}

fn describe(treatment: Treatment) -> &'static str {
    match treatment {
        Treatment::Added => "add",
        Treatment::Replaced => "replace",
        Treatment::Removed => "remove",
        Treatment::Merged => "merge with your edits",
        Treatment::Moved => "move here, with your edits",
        Treatment::Conflicted => "CONFLICT",
        Treatment::Kept => "keep (edited, and no longer used)",
    }
}
