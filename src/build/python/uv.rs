//! Finds uv, or installs it.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use tokio::process::Command;

use crate::build::work::{BuildContext, run};
use crate::hint::Hinted;

const PINNED: &str = "0.13.15";
/// The first to read and write `pylock.toml` as we use it.
const OLDEST_USABLE: [u32; 2] = [0, 8];

pub async fn find(context: &BuildContext, python: &Path) -> Result<PathBuf> {
    if let Ok(uv) = which::which("uv")
        && let Ok(said) = run("uv", Command::new(&uv).arg("--version")).await
        && said
            .split([' ', '.'])
            .skip(1)
            .map_while(|part| part.parse::<u32>().ok())
            .ge(OLDEST_USABLE)
    {
        return Ok(uv);
    }
    let name = format!("uv-{PINNED}{EXE_SUFFIX}");
    let uv = context.cache.entry("tools", &name);
    let _lock = context.cache.lock(&name).await?;
    if !uv.exists() {
        context.report(format!("installing uv {PINNED}"));
        let scratch = context.cache.scratch()?;
        let mut pip = Command::new(python);
        pip.args([
            "-m",
            "pip",
            "install",
            "--no-input",
            "--only-binary=:all:",
            "--no-deps",
        ]);
        pip.arg(format!("uv=={PINNED}"))
            .arg("--target")
            .arg(scratch.path());
        pip.env("PIP_REQUIRE_VIRTUALENV", "false")
            .env("PIP_USER", "false");
        let other_way = "install uv yourself (https://docs.astral.sh/uv/) and put it on the PATH";
        run("pip install uv", &mut pip).await.hint(other_way)?;
        fs::rename(scratch.path().join(format!("bin/uv{EXE_SUFFIX}")), &uv).hint(other_way)?;
    }
    Ok(uv)
}
