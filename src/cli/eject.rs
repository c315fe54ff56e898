//! `corelift eject`

use anyhow::Result;
use serde_json::json;

use super::app::App;
use crate::config::Paths;
use crate::starter::{Ejectable, eject};

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The built-in part to write out
    #[arg(value_enum, ignore_case = true)]
    part: PartName,
}

#[derive(Clone, Copy, Debug, clap::ValueEnum)]
enum PartName {
    Agent,
    Tools,
    Bridge,
    Frontend,
}

pub fn run(app: &App, args: Args) -> Result<()> {
    let part = match args.part {
        PartName::Agent => Ejectable::Agent,
        PartName::Tools => Ejectable::Tools,
        PartName::Bridge => Ejectable::Bridge,
        PartName::Frontend => Ejectable::Frontend,
    };
    let ejected = eject(&app.project(Paths::Ignored)?, part)?;
    let (folder, key) = (ejected.folder, &ejected.key);
    app.out.text(if ejected.is_configured {
        format!("Wrote {folder}, and set `{key}: {folder}` in the config")
    } else {
        format!("Wrote {folder}. To use it, set `{key}: {folder}` in the config")
    })?;
    app.out
        .json(json!({"folder": folder, "key": key, "configured": ejected.is_configured}))
}
