//! `corelift status`

use anyhow::Result;
use console::style;
use itertools::Itertools;
use serde_json::json;

use super::app::App;
use super::view::{columns, domain, plan};
use crate::engine::Check;
use crate::operate::status::{LiveRelease, Resource, Status};

pub async fn run(app: &App) -> Result<()> {
    let deployed = app.deployed().await?;
    let (status, runs) = tokio::join!(Status::of(&deployed), deployed.last_day_runs());
    let status = status?;
    let session = &deployed.session;
    let out = &app.out;
    out.text(format!(
        "Status of {}\n",
        plan::title(&session.project, session.place(), false)
    ))?;
    out.text(columns(status.resources.iter().map(row)))?;
    for resource in &status.resources {
        for field in &resource.drift {
            out.text(format!(
                "\n{} {} is {}, and was deployed as {}",
                resource.id, field.path, field.before, field.after
            ))?;
        }
    }
    let versions = status
        .versions
        .iter()
        .map(|(name, version)| [name.clone(), version.clone()]);
    out.text(format!("\n{}", columns(versions)))?;
    match &runs {
        Ok(totals) => out.text(format!("\nIn the last day: {totals}"))?,
        // A read-only role may see the resources and not the logs.
        Err(error) => out.warn_all([format!("the runs could not be counted: {error}")]),
    }
    if let Some(link) = &status.traces_url {
        out.text(format!("\nTraces: {link}"))?;
    }
    if let Some(holder) = &status.lock {
        out.text(format!("\nLocked by {holder}"))?;
    }
    out.text(verdict(&status.resources, &session.project.flags()))?;
    if let Some(release) = &status.release {
        out.text(describe(release, &session.project.flags()))?;
    }
    let mut report = json!(status);
    report["domain"] = domain::show(out, &deployed).await?;
    report["last_day"] = json!(runs.ok());
    report["stack"] = json!(session.project.names.display);
    report["account"] = json!(session.place().account);
    report["region"] = json!(session.place().region);
    out.json(report)
}

fn verdict(resources: &[Resource], flags: &str) -> String {
    let unwell = resources.iter().filter(|it| !it.is_well());
    let ids = unwell.map(|it| &it.id).join(", ");
    if ids.is_empty() {
        let count = resources.len();
        format!("\nAll {count} resources are ready and as deployed.")
    } else if resources.iter().any(|it| it.health == "unreadable") {
        format!("\nNot known to be as deployed: {ids}. A deploy needs to read every resource.")
    } else {
        format!("\nNot as deployed: {ids}. `corelift deploy{flags}` repairs that.")
    }
}

fn describe(release: &LiveRelease, flags: &str) -> String {
    let number = release.number;
    let ways_out =
        format!("`corelift deploy{flags}` or `corelift rollback{flags}` gets out of that");
    match (release.finished, release.check) {
        (false, _) => format!(
            "The switch to release {number} has not finished. If no run holds the lock, {ways_out}."
        ),
        (_, Check::Failed) => {
            format!("Release {number} is live, and failed its check: {ways_out}.")
        }
        (_, Check::Unchecked) => format!("Release {number} is live, and was not checked."),
        (_, Check::Passed) => format!("Release {number} is live, and passed its checks."),
    }
}

fn row(resource: &Resource) -> [String; 4] {
    let drifted = (!resource.drift.is_empty()).then_some("drifted");
    let health = [Some(resource.health), resource.detail.as_deref(), drifted]
        .into_iter()
        .flatten()
        .join(", ");
    let health = if resource.is_well() {
        style(health).green()
    } else {
        style(health).red()
    };
    [
        resource.id.clone(),
        resource.kind.clone(),
        health.to_string(),
        resource.console_url.clone().unwrap_or_default(),
    ]
}
