//! `corelift doctor`

use anyhow::{Result, anyhow};
use console::style;
use itertools::Itertools;
use serde_json::json;

use super::app::App;
use super::view::check_line;
use super::view::failure::Reported;
use crate::operate::doctor::{Verdict, examine};

pub async fn run(app: &App) -> Result<()> {
    let findings = examine(&app.global.config, app.location()).await;
    for finding in &findings {
        let verdict = match finding.status {
            Verdict::Ok => style("ok").green(),
            Verdict::Warning => style("warning").yellow(),
            Verdict::Failed => style("FAILED").red(),
        };
        app.out.text(check_line(
            verdict,
            finding.name,
            finding.detail.as_deref(),
            finding.error.as_ref(),
        ))?;
    }
    let failed = findings
        .iter()
        .filter(|it| it.status == Verdict::Failed)
        .map(|it| it.name)
        .join(", ");
    let report = json!({"ok": failed.is_empty(), "checks": findings});
    if failed.is_empty() {
        app.out.json(report)
    } else {
        Err(Reported::with(
            anyhow!("these checks failed: {failed}"),
            report,
        ))
    }
}
