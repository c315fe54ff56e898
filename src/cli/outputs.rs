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
    let mut report: Value = NAMES
        .into_iter()
        .map(|name| (name, json!(outputs.get(name))))
        .collect();
    report["stack"] = json!(deployed.session.project.names.display);
    app.out.text(table(outputs))?;
    app.out.json(report)
}

pub fn table(outputs: &Outputs) -> String {
    columns(
        NAMES
            .into_iter()
            .filter_map(|name| Some([name.to_owned(), outputs.get(name)?.clone()])),
    )
}
