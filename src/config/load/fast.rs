//! What the name of one of FAST's HTTP patterns implies, so that its config needs no further key.

use std::path::Path;

use serde_json::Value;

use crate::config::{Backend, Config, Protocol, resolve};

const AGUI_SIGNS: [&str; 3] = ["ag_ui", "copilotkit", "RUN_STARTED"];

/// `written` is the config as the file in `folder` gives it.
pub fn complete(config: &mut Config, written: &Value, folder: &Path) {
    complete_agent(&mut config.backend, &written["backend"], folder);
    for (name, agent) in &mut config.agents {
        complete_agent(agent, &written["agents"][name], folder);
    }
}

fn complete_agent(agent: &mut Backend, written: &Value, folder: &Path) {
    let Some(name) = agent
        .pattern
        .fast_name()
        .filter(|name| written["pattern"] == *name)
    else {
        return;
    };
    let is_claude = agent.pattern.is_claude();
    // FAST's CopilotKit sample has AG-UI agents of the other two names, as corelift does.
    let is_http = |source: &String| takes_a_prompt(&resolve(folder, source));
    if agent.protocol.is_none() && (is_claude || agent.source.as_ref().is_some_and(is_http)) {
        agent.protocol = Some(Protocol::Http);
    }
    if (is_claude || agent.protocol() == Protocol::Http) && !agent.is_own_code() {
        // Its place from FAST's `infra-cdk/config.yaml`.
        agent.source = Some(format!("../patterns/{name}"));
    }
}

/// Whether the Python files in the folder read FAST's request, and know nothing of AG-UI.
fn takes_a_prompt(folder: &Path) -> bool {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let files = entries
        .map(|it| it.path())
        .filter(|it| it.extension().is_some_and(|end| end == "py"));
    let code: String = files.flat_map(std::fs::read_to_string).collect();
    code.contains("runtimeSessionId") && !AGUI_SIGNS.iter().any(|sign| code.contains(sign))
}
