//! `corelift init`

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::json;

use super::app::App;
use crate::config::Pattern;
use crate::starter::Starter;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The folder to write to
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// The agent to start from: strands, langgraph, parlant or custom
    #[arg(long, default_value = "strands", value_parser = pattern)]
    pattern: Pattern,
    /// The stack's name [default: the folder's]
    #[arg(long)]
    name: Option<String>,
    /// Also write a pipeline; beside an existing config, write only that
    #[arg(long, value_enum, ignore_case = true)]
    ci: Option<Pipeline>,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum Pipeline {
    Github,
}

fn pattern(name: &str) -> Result<Pattern, String> {
    let pattern = serde_json::from_value(name.to_lowercase().into()).ok();
    pattern
        .filter(|pattern: &Pattern| !pattern.is_claude())
        .ok_or_else(|| "choose strands, langgraph, parlant or custom".to_owned())
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let starter = Starter {
        folder: args.dir,
        name: args.name,
        pattern: args.pattern,
        workflow: args.ci.is_some(),
    };
    let written = starter.write()?;
    app.out.warn_all(&written.warnings);
    app.out
        .text(format!("Wrote {}", written.files.join(", ")))?;
    let enter = if starter.folder == Path::new(".") {
        String::new()
    } else {
        format!(
            "  cd {}\n",
            shell_words::quote(&starter.folder.to_string_lossy())
        )
    };
    app.out.note(format!("\nNext:\n{enter}  corelift dev      # run it on this machine\n  corelift deploy   # put it on AWS"));
    app.out.json(json!(written))
}
