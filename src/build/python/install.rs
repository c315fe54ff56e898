//! Installs a project's dependencies, and the project itself.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::Serialize;

use super::export;
use super::requirements::Requirements;
use super::uv::{PythonTarget, Uv};
use crate::build::source::{self, File, Tree, secrets, with_path_replaced};
use crate::build::work::{BuildContext, run};
use crate::hint::{Hinted, with_hint};

pub const NO_WHEEL_HINT: &str = "for a package with compiled code, use a release that has a wheel, another Python version, or a Dockerfile";

#[derive(Serialize)]
pub struct PythonPackages {
    pub requirements: Requirements,
    /// Requirements that corelift adds.
    pub extra: Vec<String>,
    pub constraints: Vec<String>,
    pub target: PythonTarget,
}

impl PythonPackages {
    /// The tree's files lie in `scratch`.
    pub async fn install(&self, context: &BuildContext, scratch: &Path) -> Result<Tree> {
        let Requirements {
            manifest,
            inputs,
            folder,
            ..
        } = &self.requirements;
        let (copy, packages) = (scratch.join("project"), scratch.join("packages"));
        let uv = Uv::on_a_copy(context, &self.target, &inputs.files, &copy, folder).await?;
        context.report(format!(
            "installing packages for Python {}",
            self.target.version
        ));
        let mut install = uv.install(&self.target, &packages);
        if let Some(manifest) = *manifest {
            let file = export::installable(&uv, manifest, &self.requirements)
                .await
                .map_err(|error| inputs.in_users_paths(&error, &copy))
                .with_context(|| format!("could not read {}", manifest.file()))
                .hint("if the project has changed since it was locked, lock it again")?;
            install.args(["-r", file]);
        }
        if !self.constraints.is_empty() {
            let file = scratch.join("constraints.txt");
            fs::write(&file, self.constraints.join("\n"))?;
            install.arg("--constraints").arg(file);
        }
        let installed = run("uv pip install", install.args(&self.extra)).await;
        installed.map_err(|error| self.explain(inputs.in_users_paths(&error, &copy)))?;
        installed_files(context, packages).await
    }

    fn explain(&self, error: anyhow::Error) -> anyhow::Error {
        let said = format!("{error:#}").split_whitespace().join(" ");
        let version = &self.target.version;
        if said.contains("does not satisfy Python") {
            return with_hint(
                error.context(format!("a dependency does not run on Python {version}")),
                "use a release that does; for an agent, `backend.python_version` chooses another Python",
            );
        }
        let signs = [
            "no usable wheels",
            "no wheels with a matching",
            "wheel for the current platform",
            "incompatible with the current platform",
            "is not compatible with the target",
            "Failed to build",
            "Build failures usually indicate",
        ];
        if !signs.iter().any(|sign| said.contains(sign)) {
            return error.context("could not install the Python dependencies");
        }
        let machine = self
            .target
            .platform
            .map_or("this machine", |_| "Linux ARM64");
        with_hint(
            error.context(format!("a dependency has no wheel for {machine} and Python {version}, and could not be built")),
            NO_WHEEL_HINT,
        )
    }
}

/// A project that is a package. It is installed with the code, so that an edit reinstalls no other.
#[derive(Serialize)]
pub struct OwnPackage {
    /// Within the source.
    pub folder: String,
    pub target: PythonTarget,
    /// Whether `src/` is searched for modules when it runs.
    pub runs_from_src: bool,
    #[serde(skip)]
    pub source: PathBuf,
}

impl OwnPackage {
    /// What installing adds to `code`: metadata, commands and modules. They lie in `scratch`.
    pub async fn install(
        &self,
        context: &BuildContext,
        code: &Tree,
        scratch: &Path,
    ) -> Result<Tree> {
        let (copy, packages) = (scratch.join("project"), scratch.join("packages"));
        let uv = Uv::on_a_copy(context, &self.target, code, &copy, &self.folder).await?;
        context.report("installing the project's own package");
        let mut install = uv.install(&self.target, &packages);
        install.args(["--no-deps", "--no-sources", "."]);
        // The copy has no history to take a version from, and a commit alone must change no artifact.
        install.envs(
            [
                "SETUPTOOLS_SCM_PRETEND_VERSION",
                "PDM_BUILD_SCM_VERSION",
                "UV_DYNAMIC_VERSIONING_BYPASS",
                "POETRY_DYNAMIC_VERSIONING_BYPASS",
            ]
            .map(|name| (name, "0.0.0")),
        );
        run("uv pip install", &mut install)
            .await
            .map_err(|error| with_path_replaced(&error, &copy, &self.source))
            .with_context(|| {
                format!(
                    "could not build the package in {}",
                    self.source.join(&self.folder).display()
                )
            })
            .hint(
                "if it is an application and no package, set `package = false` under [tool.uv]",
            )?;

        // A module that runs from `src/` stays there, beside the files that it may look for.
        let in_src = code.below("src");
        let tops = in_src
            .keys()
            .filter(|_| self.runs_from_src)
            .filter_map(|name| name.split('/').next());
        let tops: Vec<_> = tops.dedup().collect();
        let placed = |(name, file): (&String, &File)| {
            let is_in_src = name
                .split('/')
                .next()
                .is_some_and(|top| tops.contains(&top));
            let name = if is_in_src {
                format!("src/{name}")
            } else {
                name.clone()
            };
            (!code.has(&name)).then(|| (name, file.clone()))
        };
        Ok(installed_files(context, packages)
            .await?
            .iter()
            .filter_map(placed)
            .collect())
    }
}

async fn installed_files(context: &BuildContext, folder: PathBuf) -> Result<Tree> {
    let is_uvs = |name: &str| name == ".lock";
    fs::create_dir_all(&folder)?;
    let read = move || forget_this_machine(source::generated(&folder, &folder, &is_uvs)?);
    context.on_thread(move |_, _| read()).await
}

/// A package that was built here may name a dependency by a path in the cache, or with a login.
fn without_local_place(line: &str) -> String {
    if !line.starts_with("Requires-Dist:") {
        return line.to_owned();
    }
    let Some((name, rest)) = line.split_once("@ file:") else {
        return secrets::without_logins(line).into_owned();
    };
    let marker = rest.find(';').map_or("\n", |start| &rest[start..]);
    format!("{}{marker}", name.trim_end())
}

/// An installer writes this machine's paths into scripts and records, and they would be wrong
/// where the code runs. The files on disk are left alone: they are links into uv's cache.
fn forget_this_machine(mut tree: Tree) -> Result<Tree> {
    let is_note = |name: &str| {
        [
            ".dist-info/direct_url.json",
            ".dist-info/uv_cache.json",
            ".dist-info/uv_build.json",
        ]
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
        } else if name.ends_with(".dist-info/METADATA") {
            let text = file.text()?;
            let lines: Vec<_> = text
                .split_inclusive('\n')
                .map(without_local_place)
                .collect();
            if lines.concat() != text {
                *file = File::holding(lines.concat());
            }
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
