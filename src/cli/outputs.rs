//! `corelift outputs`

use anyhow::Result;
use serde_json::{Value, json};

use super::app::App;
use super::view::columns;
use crate::engine::Outputs;

/// In the order shown. In JSON, one that the stack does not have is null.
const NAMES: [&str; 10] = [
    "app_url",
    "bridge_url",
    "user_pool_id",
    "web_client_id",
    "runtime_arn",
    "agent_url",
    "gateway_url",
    "memory_id",
    "issuer",
    "login_url",
];

pub async fn run(app: &App) -> Result<()> {
    let deployed = app.deployed().await?;
    let outputs = &deployed.state.outputs;
    if outputs.is_empty() {
        return Err(deployed.missing("is not deployed"));
    }
    let mut report: Value = names(outputs)
        .map(|name| (name, json!(outputs.get(name))))
        .collect();
    report["stack"] = json!(deployed.session.project.names.display);
    app.out.text(table(outputs))?;
    app.out.json(report)
}

pub fn table(outputs: &Outputs) -> String {
    let row = |name: &str| Some([name.to_owned(), outputs.get(name)?.clone()]);
    columns(names(outputs).filter_map(row))
}

/// Those of every stack, then those that this config adds.
fn names(outputs: &Outputs) -> impl Iterator<Item = &str> {
    let added = outputs.keys().map(String::as_str);
    NAMES
        .into_iter()
        .chain(added.filter(|name| !NAMES.contains(name)))
}
