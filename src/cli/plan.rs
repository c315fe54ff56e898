//! `corelift plan`

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;

use super::CHANGES_PENDING;
use super::app::App;
use super::view::{markdown, plan};
use crate::config::Paths;
use crate::deploy::{Intent, Proposal, SavedPlan, Selection};
use crate::local::Purpose;
use crate::starter;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Save the plan, for `deploy --plan`
    #[arg(long, value_name = "FILE", conflicts_with = "offline")]
    out: Option<PathBuf>,
    /// Exit with 2 if there are changes, and 0 if there are none
    #[arg(long)]
    detailed_exitcode: bool,
    /// Plan the removal of the stack
    #[arg(long, conflicts_with_all = ["skip_frontend", "skip_backend", "pull"])]
    destroy: bool,
    /// Use no credentials and no network, and plan as if nothing existed
    #[arg(long, conflicts_with = "pull")]
    offline: bool,
    /// Print Markdown, for a pull request's comment or a job's summary
    #[arg(long, conflicts_with = "json")]
    markdown: bool,
    #[command(flatten)]
    parts: Parts,
}

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Parts {
    /// Leave the frontend exactly as it is
    #[arg(long)]
    skip_frontend: bool,
    /// Leave everything but the frontend exactly as it is
    #[arg(long)]
    skip_backend: bool,
    /// Move the agent to the newest digest of its base image
    #[arg(long, conflicts_with = "skip_backend")]
    pull: bool,
}

impl Parts {
    pub fn intent(self) -> Intent {
        let Self {
            skip_frontend,
            skip_backend,
            pull,
        } = self;
        Intent::Deploy(Selection {
            skip_frontend,
            skip_backend,
            pull,
            in_place: false,
        })
    }
}

pub async fn run(app: &App, args: Args) -> Result<ExitCode> {
    let (intent, paths) = if args.destroy {
        (Intent::Destroy { keep_data: false }, Paths::Ignored)
    } else {
        (args.parts.intent(), Paths::Needed)
    };
    let project = app.project(paths)?;
    app.out.warn_all(starter::behind(&project));
    let proposal = if args.offline {
        Proposal::offline(project, intent).await?
    } else {
        Proposal::make(&app.session(project, Purpose::Look).await?, intent).await?
    };
    if let Some(file) = &args.out {
        SavedPlan::of(&proposal)?.write(file)?;
    }
    if args.markdown {
        app.out
            .result(markdown::plan(&proposal, app.out.is_verbose))?
    } else {
        plan::report(&app.out, &proposal)?
    }
    if let Some(file) = &args.out {
        let file = file.to_string_lossy();
        app.out.note(format!(
            "Saved. Apply it with: corelift deploy{} --plan {}",
            proposal.project.flags(),
            shell_words::quote(&file)
        ));
    }
    Ok(
        if args.detailed_exitcode
            && !(proposal.plan.changes.is_empty() && proposal.unreadable.is_empty())
        {
            CHANGES_PENDING.into()
        } else {
            ExitCode::SUCCESS
        },
    )
}
