//! Finds uv or installs it, and sets it to work on a copy of a project.

use std::env::consts::EXE_SUFFIX;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Serialize;
use tokio::process::Command;

use crate::build::environment::FetchEnvironment;
use crate::build::prerequisite;
use crate::build::source::Tree;
use crate::build::work::{BuildContext, run};
use crate::hint::Hinted;

const PINNED: &str = "0.13.15";
/// The first to read and write `pylock.toml` as we use it.
const OLDEST_USABLE: [u32; 2] = [0, 8];

/// The Python that packages are installed for.
#[derive(Clone, Serialize)]
pub struct PythonTarget {
    pub version: String,
    /// As uv names it. `None` is the host.
    pub platform: Option<&'static str>,
}

pub struct Uv {
    program: PathBuf,
    environment: FetchEnvironment,
    pub python: PathBuf,
    pub folder: PathBuf,
}

impl Uv {
    /// Writes `files` to `copy`, and works in their `folder`.
    pub async fn on_a_copy(
        context: &BuildContext,
        target: &PythonTarget,
        files: &Tree,
        copy: &Path,
        folder: &str,
    ) -> Result<Self> {
        let mut python = prerequisite::python(Some(target.version.as_str()));
        // For another platform uv needs some interpreter, but not of that version.
        if python.is_err() && target.platform.is_some() {
            python = prerequisite::python(None);
        }
        let (python, folder) = (python?.path, copy.join(folder));
        fs::create_dir_all(&folder)?;
        files.write_to(copy)?;
        let is_manifest = |name: &str| {
            [".txt", ".toml", "Pipfile", ".lock"]
                .iter()
                .any(|end| name.ends_with(end))
        };
        Ok(Self {
            program: find(context, &python).await?,
            environment: FetchEnvironment::new(&files.only(is_manifest))?.with_keyring(),
            python,
            folder,
        })
    }

    pub fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        self.environment.apply(&mut command);
        command
            .current_dir(&self.folder)
            .env("UV_PYTHON_DOWNLOADS", "never");
        command
    }

    /// A package with no wheel is built, so that the resolver need not go back to one that has.
    pub fn install(&self, target: &PythonTarget, into: &Path) -> Command {
        let mut install = self.command();
        install.args([
            "pip",
            "install",
            "--no-editable",
            "--python-version",
            &target.version,
        ]);
        install
            .arg("--target")
            .arg(into)
            .arg("--python")
            .arg(&self.python);
        if let Some(platform) = target.platform {
            install.arg(format!("--python-platform={platform}"));
            // What they made would be for this machine, so only pure Python can be built.
            install.envs(["CC", "CXX", "CARGO", "RUSTC"].map(|compiler| (compiler, "false")));
        }
        install
    }
}

async fn find(context: &BuildContext, python: &Path) -> Result<PathBuf> {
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
