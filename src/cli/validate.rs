//! `corelift validate`

use anyhow::Result;
use serde_json::json;

use super::app::App;
use crate::config::Paths;
use crate::deploy::{Intent, Proposal, Selection};
use crate::operate::checks::Suite;

pub async fn run(app: &App) -> Result<()> {
    let project = app.project(Paths::Needed)?;
    Suite::of_release(&project.loaded)?;
    let Proposal {
        project,
        sources,
        plan,
        ..
    } = Proposal::offline(project, Intent::Deploy(Selection::default())).await?;
    let (file, stack, resources) = (
        project.loaded.file.display(),
        &project.names.display,
        plan.changes.len(),
    );
    app.out.warn_all(&sources.warnings);
    app.out.text(format!(
        "{file} is valid: stack {stack}, {resources} resources"
    ))?;
    app.out
        .json(json!({"valid": true, "stack": stack, "warnings": sources.warnings}))
}
