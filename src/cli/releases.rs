//! `corelift releases`

use anyhow::Result;
use serde_json::{Value, json};

use super::app::App;
use super::view::columns;
use crate::engine::{Check, History, Release};

const SHORT_COMMIT: usize = 7;

pub async fn run(app: &App) -> Result<()> {
    let deployed = app.deployed().await?;
    let (history, project) = (&deployed.state.releases, &deployed.session.project);
    let newest_first = || history.kept.iter().rev();
    if history.kept.is_empty() {
        let flags = project.flags();
        app.out.text(format!(
            "The stack has no release yet; `corelift deploy{flags}` makes one."
        ))?;
    } else {
        let heading = ["release", "", "time", "commit", "changed", "by"].map(str::to_owned);
        let rows = newest_first().map(|release| row(history, release));
        app.out.text(columns([heading].into_iter().chain(rows)))?;
    }
    let releases: Value = newest_first().map(|it| describe(history, it)).collect();
    app.out
        .json(json!({"stack": project.names.display, "releases": releases}))
}

fn row(history: &History, release: &Release) -> [String; 6] {
    let is_live = history.live == Some(release.number);
    let marks = [
        is_live.then_some("live"),
        (is_live && history.switching).then_some("unfinished"),
        (release.check == Check::Failed).then_some("failed its check"),
        (release.check == Check::Unchecked).then_some("not checked"),
    ];
    let commit = release.commit.as_deref().unwrap_or("-");
    [
        release.number.to_string(),
        itertools::join(marks.into_iter().flatten(), ", "),
        release.time.strftime("%F %R UTC").to_string(),
        commit.chars().take(SHORT_COMMIT).collect(),
        release.changed.join(", "),
        release.who.clone(),
    ]
}

pub fn describe(history: &History, release: &Release) -> Value {
    json!({
        "number": release.number,
        "time": release.time,
        "commit": release.commit,
        "who": release.who,
        "changed": release.changed,
        "check": release.check,
        "live": history.live == Some(release.number),
    })
}
