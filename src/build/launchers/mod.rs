//! The files that corelift adds to an agent or a tool, by name and text.

use super::source::{File, Tree};

type Embedded = (&'static str, &'static str);

macro_rules! embedded {
    ($name:literal) => {
        ($name, include_str!($name))
    };
}

/// Every tool's handler on Lambda, which loads the user's.
pub const TOOL_LAUNCHER: &str = "corelift_tool.handler";

pub struct Launchers {
    agent: Embedded,
    tool: Embedded,
    constraints: Embedded,
    secrets: Embedded,
}

pub const PYTHON: Launchers = Launchers {
    agent: embedded!("corelift_launcher.py"),
    tool: embedded!("corelift_tool.py"),
    constraints: embedded!("corelift_constraints.py"),
    secrets: embedded!("corelift_secrets.py"),
};

pub const NODE: Launchers = Launchers {
    agent: embedded!("corelift_launcher.js"),
    tool: embedded!("corelift_tool.mjs"),
    constraints: embedded!("corelift_constraints.mjs"),
    secrets: embedded!("corelift_secrets.mjs"),
};

impl Launchers {
    /// The file that an agent is started with.
    pub fn agent_file(&self) -> &'static str {
        self.agent.0
    }

    pub fn for_agent(&self, entrypoint: &str, reads_secrets: bool) -> Tree {
        let launcher = filled(self.agent, "{entrypoint}", entrypoint);
        self.with_secrets([launcher], reads_secrets)
    }

    /// `schemas` is JSON: what each tool's arguments must fit, by the tool's name.
    pub fn for_tool(&self, handler: &str, schemas: String, reads_secrets: bool) -> Tree {
        let files = [
            filled(self.tool, "{handler}", handler),
            file(self.constraints),
            ("corelift_constraints.json".into(), File::holding(schemas)),
        ];
        self.with_secrets(files, reads_secrets)
    }

    fn with_secrets(
        &self,
        files: impl IntoIterator<Item = (String, File)>,
        reads_secrets: bool,
    ) -> Tree {
        let secrets = reads_secrets.then(|| file(self.secrets));
        files.into_iter().chain(secrets).collect()
    }
}

/// For FAST's patterns on the Claude Agent SDK.
pub fn claude_code() -> (String, File) {
    file(embedded!("corelift_claude_code.py"))
}

fn file((name, text): Embedded) -> (String, File) {
    (name.to_owned(), File::holding(text))
}

/// A JSON string is a string in both languages.
fn filled((name, text): Embedded, placeholder: &str, value: &str) -> (String, File) {
    let literal = |text: &str| serde_json::Value::from(text).to_string();
    let text = text.replace(&literal(placeholder), &literal(value));
    (name.to_owned(), File::holding(text))
}
