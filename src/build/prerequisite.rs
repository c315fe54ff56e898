//! The programs that builds need on this machine.

use std::path::PathBuf;

use anyhow::{Context, Result};
use tokio::process::Command;

use super::image::ContainerEngine;
use super::work::run;
use crate::hint::{Hinted, problem};
use crate::platform::{self, Python};

const OLDEST_NODE: u32 = 20;
const GET_NODE: &str = "install Node.js 20 or later, with npm, from https://nodejs.org";

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Prerequisite {
    Python,
    Node,
    ContainerEngine,
}

impl Prerequisite {
    /// What was found, such as `Python 3.13.1`.
    pub async fn check(&self) -> Result<String> {
        match self {
            Self::Python => Ok(format!("Python {}", python(None)?.version)),
            Self::Node => {
                npm()?;
                let said = run("node", Command::new("node").arg("--version"))
                    .await
                    .hint(GET_NODE)?;
                let version = said.trim_start_matches('v');
                let major = version
                    .split('.')
                    .next()
                    .and_then(|major| major.parse().ok());
                if major < Some(OLDEST_NODE) {
                    return Err(problem(format!("Node.js {version} is too old"), GET_NODE));
                }
                Ok(format!("Node.js {version}"))
            }
            Self::ContainerEngine => Ok(ContainerEngine::find().await?.to_string()),
        }
    }
}

pub fn python(version: Option<&str>) -> Result<Python> {
    platform::find_python(version).ok_or_else(|| {
        let (wanted, example) = (
            version.unwrap_or("3.11 or later"),
            version.unwrap_or("3.13"),
        );
        problem(
            format!("Python {wanted} was not found on this machine"),
            format!("install it from https://www.python.org or with `uv python install {example}`"),
        )
    })
}

/// By its full path, because on Windows it is a `.cmd` file.
pub fn npm() -> Result<PathBuf> {
    which::which("npm")
        .ok()
        .context("Node.js and npm were not found on this machine")
        .hint(GET_NODE)
}
