//! `corelift iam-policy`

use anyhow::Result;
use serde_json::json;

use super::app::App;
use crate::config::Paths;
use crate::deploy::Place;
use crate::deploy::Project;
use crate::hint::explain;
use crate::local::Purpose;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only what `plan`, `status`, `outputs` and `logs` need
    #[arg(long)]
    read_only: bool,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let project = app.project(Paths::Ignored)?;
    let place = place(app, &project).await?;
    let policy = project.deployer_policy(&place, args.read_only)?;
    app.out.text(format!("{policy:#}"))?;
    app.out.json(json!({"policy": policy}))
}

/// The policy is needed before there are credentials, so it does without them.
async fn place(app: &App, project: &Project) -> Result<Place> {
    if !project.location.mode.is_local() {
        project.connection().checked_region().await?;
    }
    let offline = project.offline_place().await?;
    if project.config().account.is_some() {
        return Ok(offline);
    }
    match app.session(project.clone(), Purpose::Look).await {
        Ok(session) => Ok(session.aws.place),
        Err(error) => {
            let why = explain(&error).message;
            app.out.warn_all([format!("the policy covers any account, because {why}; set `account` in the config to narrow it")]);
            Ok(Place {
                account: "*".to_owned(),
                ..offline
            })
        }
    }
}
