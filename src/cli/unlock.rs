//! `corelift unlock`

use anyhow::Result;
use serde_json::json;

use super::app::App;
use super::prompt::Consent;
use crate::config::Paths;
use crate::engine::lock::Found;
use crate::local::Purpose;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Clear the lock without asking
    #[arg(short, long)]
    yes: bool,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let project = app.project(Paths::Ignored)?;
    let consent = Consent::new(args.yes, "unlock")?;
    let store = app.session(project, Purpose::Look).await?.store;
    let Some(found) = Found::read(store.as_ref()).await? else {
        app.out.text("The stack is not locked.")?;
        return app.out.json(json!({"cleared": false, "holder": null}));
    };
    let holder = found.holder.clone();
    let who = holder
        .as_ref()
        .map_or("an unknown run".to_owned(), ToString::to_string);
    consent
        .ask(&format!("The lock is held by {who}. Clear it?"))
        .await?;
    found.clear(store.as_ref()).await?;
    app.out.text(format!("Cleared the lock of {who}."))?;
    app.out.json(json!({"cleared": true, "holder": holder}))
}
