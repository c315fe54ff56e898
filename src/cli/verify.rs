//! `corelift verify`

use anyhow::{Result, anyhow};
use console::style;
use itertools::Itertools;
use serde_json::{Value, json};

use super::app::App;
use super::view::failure::Reported;
use super::view::{check_line, printable};
use crate::deploy::Deployed;
use crate::operate::verify;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Check this AG-UI endpoint in place of the stack; needs no config
    #[arg(long)]
    url: Option<String>,
    /// A bearer token for --url
    #[arg(long, env = "CORELIFT_TOKEN", hide_env_values = true)]
    token: Option<String>,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let Some(url) = args.url else {
        let deployed = app.deployed().await?;
        let report = json!({"stack": deployed.session.project.names.display});
        return app.out.json(stack(app, &deployed, false, report).await?);
    };
    let checked = verify::endpoint(
        &url,
        args.token.as_deref().filter(|token| !token.is_empty()),
    )
    .await?;
    let answer = checked.conversation.answer();
    app.out.warn_all(&checked.warnings);
    app.out.text(format!(
        "A valid AG-UI run of {} events. It answered: {}",
        checked.events,
        printable(&answer)
    ))?;
    app.out.json(json!({"ok": true, "events": checked.events, "answer": answer, "warnings": checked.warnings}))
}

/// Shows each hop, and gives `report` with them added. A hop that fails is an error.
pub async fn stack(
    app: &App,
    deployed: &Deployed,
    is_new: bool,
    mut report: Value,
) -> Result<Value> {
    let hops = verify::stack(deployed, is_new).await?;
    for hop in &hops {
        let verdict = if hop.ok {
            style("ok").green()
        } else {
            style("FAILED").red()
        };
        app.out.text(check_line(
            verdict,
            hop.name,
            hop.detail.as_deref(),
            hop.error.as_ref(),
        ))?;
        for line in &hop.logs {
            app.out.text(format!("          | {}", printable(line)))?;
        }
    }
    let failures = hops
        .iter()
        .filter_map(|hop| Some(format!("{}: {}", hop.name, hop.error.as_ref()?.sentence())));
    let failures = failures.collect_vec();
    report["ok"] = failures.is_empty().into();
    report["checks"] = json!(hops);
    if failures.is_empty() {
        Ok(report)
    } else {
        Err(Reported::with(
            anyhow!("verify failed at {}", failures.join("\n  and at ")),
            report,
        ))
    }
}
