//! npm, pnpm and Yarn: which one a project uses, and how each installs what is locked.

use std::env;
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;
use tokio::process::Command;

use super::{MODULES, PackageJson};
use crate::build::environment::FetchEnvironment;
use crate::build::prerequisite::npm;
use crate::build::source::InputFinder;
use crate::build::work::{BuildContext, run};
use crate::hint::problem;

/// Each with the program that writes it.
pub const LOCKS: [(&str, &str); 4] = [
    ("npm-shrinkwrap.json", "npm"),
    ("package-lock.json", "npm"),
    ("pnpm-lock.yaml", "pnpm"),
    ("yarn.lock", "yarn"),
];
pub const BUN_LOCKS: [&str; 2] = ["bun.lock", "bun.lockb"];
pub const PNPM_WORKSPACE: &str = "pnpm-workspace.yaml";
/// For a project that names no version, by the start of its lock's `lockfileVersion`.
const OLDER_PNPMS: [(char, &str); 2] = [('5', "7.33.7"), ('6', "8.15.9")];
const PNPM: &str = "10.34.10";
const YARN_CLASSIC: &str = "1.22.22";
const YARN: &str = "4.19.0";
/// No `--prefer-offline`: it would miss any version newer than npm's cached list of them.
const QUIET_NPM: [&str; 5] = [
    "--ignore-scripts",
    "--no-audit",
    "--no-fund",
    "--no-update-notifier",
    "--loglevel=error",
];

#[derive(Clone, PartialEq, Serialize)]
pub enum PackageManager {
    Npm,
    Pnpm(String),
    YarnClassic,
    Yarn(String),
}

/// One run of a package manager: in a project, or at the root of its workspace.
#[derive(Clone, PartialEq, Serialize)]
pub struct Installation {
    pub folder: String,
    pub manager: PackageManager,
    pub lock: Option<&'static str>,
    /// The workspace's members that are needed, by their paths from `folder`.
    pub members: Vec<String>,
}

#[derive(Clone, Copy)]
pub struct InstallFor {
    pub dev: bool,
    /// `None` installs for the host.
    pub arm64_libc: Option<&'static str>,
}

impl PackageManager {
    /// That of the project in `folder`, and its lock. Between several locks, `packageManager` decides.
    pub fn of(
        finder: &InputFinder<'_>,
        folder: &Path,
        package: &PackageJson,
    ) -> Result<(Self, Option<&'static str>)> {
        let named = package
            .package_manager
            .as_deref()
            .and_then(|field| field.split_once('@'));
        let locks: Vec<_> = LOCKS
            .into_iter()
            .filter(|(lock, _)| finder.has(&folder.join(lock)))
            .collect();
        let is_named = |program: &str| named.is_some_and(|(name, _)| name == program);
        let lock = locks
            .iter()
            .find(|(_, program)| is_named(program))
            .or(locks.first());
        if lock.is_none()
            && let Some(bun) = BUN_LOCKS.iter().find(|lock| finder.has(&folder.join(lock)))
        {
            return Err(problem(
                format!("corelift does not read {}", folder.join(bun).display()),
                "lock the project with npm, pnpm or Yarn too; or install with Bun in a Dockerfile, or in `frontend.build_command`",
            ));
        }
        let by_layout = finder.has(&folder.join(PNPM_WORKSPACE)).then_some("pnpm");
        let program = lock
            .map(|(_, program)| *program)
            .or(named.map(|(name, _)| name))
            .or(by_layout);
        let is_version = |text: &&str| {
            text.starts_with(|first: char| first.is_ascii_digit())
                && !text.contains([':', '/', ' '])
        };
        let version = named.filter(|(name, _)| Some(*name) == program);
        let version = version
            .and_then(|(_, version)| version.split('+').next())
            .filter(is_version);
        let lock = lock.map(|(lock, _)| *lock);
        let text = || {
            anyhow::Ok(
                lock.map(|lock| finder.text(&folder.join(lock)))
                    .transpose()?
                    .flatten()
                    .unwrap_or_default(),
            )
        };
        let manager = match (program, version) {
            (Some("pnpm"), Some(version)) => Self::Pnpm(version.to_owned()),
            (Some("pnpm"), None) => {
                let text = text()?;
                let format = text
                    .trim_start_matches("lockfileVersion:")
                    .trim_start_matches([' ', '\'']);
                let older = OLDER_PNPMS
                    .into_iter()
                    .find(|(start, _)| format.starts_with(*start));
                Self::Pnpm(older.map_or(PNPM, |(_, version)| version).to_owned())
            }
            (Some("yarn"), Some(version)) if !version.starts_with("1.") => {
                Self::Yarn(version.to_owned())
            }
            (Some("yarn"), _) if text()?.contains("__metadata:") => Self::Yarn(YARN.to_owned()),
            (Some("yarn"), _) => Self::YarnClassic,
            _ => Self::Npm,
        };
        Ok((manager, lock))
    }

    pub fn name(&self) -> &'static str {
        match self {
            Self::Npm => "npm",
            Self::Pnpm(_) => "pnpm",
            Self::YarnClassic | Self::Yarn(_) => "yarn",
        }
    }

    /// The folder with its program, which is installed into the cache. npm is the machine's own.
    pub async fn programs(
        &self,
        context: &BuildContext,
        environment: &FetchEnvironment,
    ) -> Result<Option<PathBuf>> {
        let (package, version) = match self {
            Self::Npm => return Ok(None),
            Self::Pnpm(version) => ("pnpm", version.as_str()),
            Self::YarnClassic => ("yarn", YARN_CLASSIC),
            Self::Yarn(version) => ("@yarnpkg/cli-dist", version.as_str()),
        };
        let name = format!("{}-{version}", self.name());
        let home = context.cache.entry("tools", &name);
        let _lock = context.cache.lock(&name).await?;
        if !home.exists() {
            context.report(format!("installing {} {version}", self.name()));
            let scratch = context.cache.scratch()?;
            let fresh = scratch.path().join("tool");
            let mut install = Command::new(npm()?);
            environment.apply(&mut install);
            install
                .args(["install", &format!("{package}@{version}")])
                .args(QUIET_NPM)
                // Since version 12, pnpm puts its own binary in place with one.
                .arg("--ignore-scripts=false")
                .arg("--prefix")
                .arg(&fresh);
            run("npm install", install.current_dir(scratch.path()))
                .await
                .with_context(|| format!("could not install {} {version}", self.name()))?;
            fs::rename(fresh, &home)?;
        }
        Ok(Some(home.join(MODULES).join(".bin")))
    }
}

impl Installation {
    pub async fn run(
        &self,
        context: &BuildContext,
        top: &Path,
        environment: &FetchEnvironment,
        purpose: InstallFor,
    ) -> Result<()> {
        let name = self.manager.name();
        let program = match self.manager.programs(context, environment).await? {
            Some(folder) => which::which_in(name, Some(&folder), top)?,
            None => npm()?,
        };
        let command = |words: &[&str]| {
            let mut command = Command::new(&program);
            environment.apply(&mut command);
            command.current_dir(top.join(&self.folder)).args(words);
            command.envs([("YARN_IGNORE_PATH", "1"), ("YARN_ENABLE_TELEMETRY", "0")]);
            command
        };
        context.report(format!("installing packages with {name}"));
        let InstallFor { dev, arm64_libc } = purpose;
        let is_locked = self.lock.is_some();
        let for_arm64 = arm64_libc.map(|libc| {
            [
                "--os=linux".to_owned(),
                "--cpu=arm64".to_owned(),
                format!("--libc={libc}"),
            ]
        });
        let mut install = command(&[]);
        match &self.manager {
            PackageManager::Npm => {
                install
                    .arg(if is_locked { "ci" } else { "install" })
                    .args(QUIET_NPM);
                install.arg(if dev { "--include=dev" } else { "--omit=dev" });
                install.args(for_arm64.into_iter().flatten());
                for member in &self.members {
                    install.args(["--include-workspace-root", "--workspace", member]);
                }
            }
            PackageManager::Pnpm(version) => {
                install
                    .args(["install", "--ignore-scripts", "--reporter=append-only"])
                    .env("CI", "true");
                install.arg(if is_locked {
                    "--frozen-lockfile"
                } else {
                    "--no-frozen-lockfile"
                });
                install.args((!dev).then_some("--prod"));
                // Before 10.14 it can only be made to install every platform's packages.
                if version
                    .split('.')
                    .map_while(|part| part.parse::<u32>().ok())
                    .ge([10, 14])
                {
                    install.args(for_arm64.into_iter().flatten());
                } else {
                    install.args(arm64_libc.map(|_| "--force"));
                }
                for member in &self.members {
                    install.args(["--filter", ".", "--filter", &format!("./{member}")]);
                }
            }
            PackageManager::YarnClassic => {
                install.args([
                    "install",
                    "--ignore-scripts",
                    "--ignore-engines",
                    "--non-interactive",
                ]);
                install.arg(format!("--production={}", !dev));
                install.args(is_locked.then_some("--frozen-lockfile"));
                install.args(arm64_libc.map(|_| "--ignore-platform"));
            }
            PackageManager::Yarn(_) => {
                if let Some(libc) = arm64_libc {
                    let platforms =
                        serde_json::json!({ "os": ["linux"], "cpu": ["arm64"], "libc": [libc] })
                            .to_string();
                    let words = [
                        "config",
                        "set",
                        "supportedArchitectures",
                        "--json",
                        &platforms,
                    ];
                    run("yarn config", &mut command(&words)).await?;
                }
                install
                    .args(["install", "--mode=skip-build"])
                    .args(is_locked.then_some("--immutable"));
                install.env("YARN_NODE_LINKER", "node-modules");
            }
        }
        run(&format!("{name} install"), &mut install)
            .await
            .map(drop)
    }
}

/// The `PATH` of a script that runs in `folder`, below `top`.
pub fn search_path(folder: &Path, top: &Path, manager: Option<PathBuf>) -> Result<OsString> {
    let projects = folder.ancestors().take_while(|up| up.starts_with(top));
    let own = env::var_os("PATH").unwrap_or_default();
    let folders = projects.map(|project| project.join(MODULES).join(".bin"));
    Ok(env::join_paths(
        folders.chain(manager).chain(env::split_paths(&own)),
    )?)
}
