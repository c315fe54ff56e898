//! Installs Python packages for any platform, with uv.

mod requirements;
mod uv;

use std::fs;
use std::io::Read;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use tokio::process::Command;

pub use requirements::{OTHER_LOCKS, Requirements, STANDARD_LOCK, UV_LOCK};

use super::environment::FetchEnvironment;
use super::prerequisite::python;
use super::source::{self, File, Tree};
use super::work::{BuildContext, run};
use crate::hint::with_hint;
use requirements::{Manifest, PROJECT, REQUIREMENTS};

/// Amazon Linux 2023 and Debian's images both have a newer glibc than this asks for.
pub const ARM64: &str = "aarch64-manylinux_2_28";

#[derive(Serialize)]
pub struct PythonPackages {
    pub requirements: Requirements,
    /// Requirements that corelift adds.
    pub extra: Vec<String>,
    pub constraints: Vec<String>,
    pub version: String,
    /// As uv names it. `None` is the host.
    pub platform: Option<&'static str>,
}

impl PythonPackages {
    /// The tree's files lie in `scratch`.
    pub async fn install(&self, context: &BuildContext, scratch: &Path) -> Result<Tree> {
        // For another platform uv needs some interpreter, but not of that version.
        let python = python(Some(self.version.as_str()).filter(|_| self.platform.is_none()))?;
        let uv = uv::find(context, &python.path).await?;
        let (project, target) = (scratch.join("project"), scratch.join("packages"));
        fs::create_dir(&project)?;
        self.requirements.inputs.write_to(&project)?;
        let is_manifest = |name: &str| {
            [".txt", ".in", ".toml"]
                .iter()
                .any(|end| name.ends_with(end))
        };
        let environment =
            FetchEnvironment::new(&self.requirements.inputs.only(is_manifest))?.with_keyring();
        let command = || {
            let mut command = Command::new(&uv);
            environment.apply(&mut command);
            command
                .current_dir(&project)
                .env("UV_PYTHON_DOWNLOADS", "never");
            command
        };

        context.report(format!("installing packages for Python {}", self.version));
        if self.requirements.manifest == Manifest::UvLock {
            let mut export = command();
            export.args([
                "export",
                "--frozen",
                "--quiet",
                "--no-default-groups",
                "--no-emit-project",
            ]);
            export.args([
                "--no-editable",
                "--format=pylock.toml",
                "--output-file",
                STANDARD_LOCK,
            ]);
            run("uv export", &mut export).await?;
        }
        let mut install = command();
        install.args(["pip", "install", "--only-binary=:all:", "--no-editable"]);
        for package in self.requirements.own_packages() {
            install.args(["--no-binary", &package]);
        }
        install
            .arg("--target")
            .arg(&target)
            .arg("--python")
            .arg(&python.path);
        install.args(["--python-version", &self.version]);
        install.args(
            self.platform
                .map(|platform| format!("--python-platform={platform}")),
        );
        install.args(match self.requirements.manifest {
            Manifest::UvLock | Manifest::StandardLock => ["-r", STANDARD_LOCK].as_slice(),
            Manifest::Requirements => &["-r", REQUIREMENTS],
            Manifest::Project => &["-r", PROJECT],
            Manifest::None => &[],
        });
        let constraints = [self.requirements.pins.as_slice(), &self.constraints].concat();
        if !constraints.is_empty() {
            let file = scratch.join("constraints.txt");
            fs::write(&file, constraints.join("\n"))?;
            install.arg("--constraints").arg(file);
        }
        let installed = run("uv pip install", install.args(&self.extra)).await;
        installed.map_err(|error| self.explain(error))?;
        context
            .on_thread(move |_, _| {
                forget_this_machine(source::generated(&target, &target, &[".lock"])?)
            })
            .await
    }

    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let said = format!("{error:#}")
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ");
        if said.contains("does not satisfy Python") {
            return with_hint(
                error.context(format!(
                    "a dependency does not run on Python {}",
                    self.version
                )),
                "use a release that does; for an agent, `backend.python_version` chooses another Python",
            );
        }
        let signs = [
            "no usable wheels",
            "no wheels with a matching",
            "binary distribution",
            "source distributions is disabled",
            "wheel for the current platform",
            "incompatible with the current platform",
        ];
        if !signs.iter().any(|sign| said.contains(sign)) {
            return error.context("could not install the Python dependencies");
        }
        let machine = if self.platform.is_some() {
            "Linux ARM64"
        } else {
            "this machine"
        };
        let what = format!(
            "a dependency has no wheel for {machine} and Python {}",
            self.version
        );
        with_hint(
            error.context(what),
            format!(
                "use a release that has one, or another Python version; for a package in pure \
                 Python {}; or build with a Dockerfile",
                self.requirements.how_to_allow_a_build()
            ),
        )
    }
}

/// An installer writes this machine's paths into scripts and records, and they would be wrong
/// where the code runs. The files on disk are left alone: they are links into uv's cache.
fn forget_this_machine(mut tree: Tree) -> Result<Tree> {
    let is_note = |name: &str| {
        [".dist-info/direct_url.json", ".dist-info/uv_cache.json"]
            .iter()
            .any(|end| name.ends_with(end))
    };
    tree.retain(|name, _| !is_note(name) && !name.contains("__pycache__/"));
    for (name, file) in tree.iter_mut() {
        if name.ends_with(".dist-info/RECORD") {
            let text = file.text()?;
            let kept = text.split_inclusive('\n').filter(|line| {
                let path = line.split(',').next().unwrap_or(line);
                !is_note(path) && !path.starts_with("bin/") && !path.starts_with("../")
            });
            *file = File::holding(kept.collect::<String>());
        } else if name.starts_with("bin/") && file.head()?.starts_with(b"#!") {
            let mut script = Vec::new();
            file.open()?.read_to_end(&mut script)?;
            let lines: Vec<_> = script.split_inclusive(|&byte| byte == b'\n').collect();
            // A path that is long or has spaces is started through three lines of shell.
            let body = match lines.as_slice() {
                [_, exec, _, body @ ..] if exec.starts_with(b"'''exec'") => body,
                [first, body @ ..] if String::from_utf8_lossy(first).contains("python") => body,
                _ => continue,
            };
            *file =
                File::holding([b"#!/usr/bin/env python3\n".as_slice(), &body.concat()].concat());
        }
    }
    Ok(tree)
}
