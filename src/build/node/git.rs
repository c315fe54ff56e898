//! Builds the packages that come from git.
//!
//! A repository holds sources, and its `prepare` script makes what a registry would hold. npm and
//! pnpm skip that script along with the install scripts; Yarn runs it by itself.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use itertools::Itertools;
use serde_json::Value;
use tokio::process::Command;

use super::MODULES;
use super::manager::{Installation, PackageManager};
use super::modules::manifest;
use crate::build::environment::FetchEnvironment;
use crate::build::prerequisite::npm;
use crate::build::source;
use crate::build::work::{BuildContext, run};

const GITHUB_ARCHIVES: &str = "https://codeload.github.com/";

struct GitPackage {
    folder: PathBuf,
    /// Its repository and commit, as npm takes them.
    commit: String,
}

/// `installation` has run below `top`.
pub async fn prepare_packages(
    context: &BuildContext,
    installation: &Installation,
    top: &Path,
    environment: &FetchEnvironment,
) -> Result<()> {
    let project = top.join(&installation.folder);
    let packages = match installation.manager {
        PackageManager::Npm => installed_by_npm(&project)?,
        PackageManager::Pnpm(_) => installed_by_pnpm(&project)?,
        PackageManager::YarnClassic | PackageManager::Yarn(_) => Vec::new(),
    };
    for GitPackage { folder, commit } in packages {
        let package = manifest(&folder);
        if !package["scripts"]["prepare"].is_string() {
            continue;
        }
        let name = package["name"].as_str().unwrap_or_default();
        context.report(format!("building {name}"));
        let scratch = context.cache.scratch()?;
        let mut pack = Command::new(npm()?);
        environment.apply(&mut pack);
        pack.args([
            "pack",
            &commit,
            "--ignore-scripts=false",
            "--loglevel=error",
        ]);
        pack.arg("--pack-destination").arg(scratch.path());
        run("npm pack", pack.current_dir(&project))
            .await
            .with_context(|| format!("could not build {name}, which comes from git"))?;
        unpack_over(scratch.path(), &folder)?;
    }
    Ok(())
}

fn unpack_over(packed: &Path, folder: &Path) -> Result<()> {
    let archive = fs::read_dir(packed)?
        .next()
        .context("npm packed nothing")??;
    tar::Archive::new(GzDecoder::new(fs::File::open(archive.path())?)).unpack(packed)?;
    let files = source::generated(&packed.join("package"), packed, &|_| false)?;
    // pnpm's files are links into its store, and must not be written through.
    for name in files.keys() {
        let _ = fs::remove_file(folder.join(name));
    }
    files.write_to(folder)
}

fn entries(lock: &Value) -> impl Iterator<Item = (&String, &Value)> {
    lock["packages"].as_object().into_iter().flatten()
}

/// Each manager records what it has installed, with or without a lock, unless that is nothing.
fn installed_by_npm(project: &Path) -> Result<Vec<GitPackage>> {
    let Ok(text) = fs::read_to_string(project.join(MODULES).join(".package-lock.json")) else {
        return Ok(Vec::new());
    };
    let lock = serde_json::from_str(&text)?;
    let from_git = entries(&lock).filter_map(|(folder, entry)| {
        let commit = entry["resolved"]
            .as_str()
            .filter(|it| it.starts_with("git"))?;
        Some(GitPackage {
            folder: project.join(folder),
            commit: commit.to_owned(),
        })
    });
    Ok(from_git.collect())
}

fn installed_by_pnpm(project: &Path) -> Result<Vec<GitPackage>> {
    let store = project.join(MODULES).join(".pnpm");
    let Ok(text) = fs::read_to_string(store.join("lock.yaml")) else {
        return Ok(Vec::new());
    };
    let lock: Value = crate::document::deserialize(&text)?;
    let from_git = entries(&lock).filter_map(|(key, entry)| {
        let name = entry["name"].as_str().or_else(|| name_in(key))?;
        Some((name, pnpms_commit(&entry["resolution"])?))
    });
    let mut packages = Vec::new();
    for (name, commits) in from_git.into_group_map() {
        ensure!(
            commits.iter().all_equal(),
            "{name} comes from git at two commits"
        );
        // A folder is named after the package and its version, or else the place that it came from.
        let released = format!("{}@", name.replace('/', "+"));
        for entry in fs::read_dir(&store)? {
            let entry = entry?;
            let is_released = entry
                .file_name()
                .to_string_lossy()
                .strip_prefix(&released)
                .is_some_and(|rest| rest.starts_with(|first: char| first.is_ascii_digit()));
            let folder = entry.path().join(MODULES).join(name);
            if !is_released && folder.is_dir() && !folder.is_symlink() {
                let commit = commits[0].clone();
                packages.push(GitPackage { folder, commit });
            }
        }
    }
    Ok(packages)
}

/// `NAME@PLACE`, where a name may start with `@` and a place may hold one.
fn name_in(key: &str) -> Option<&str> {
    let (end, _) = key.match_indices('@').find(|(at, _)| *at > 0)?;
    Some(&key[..end])
}

fn pnpms_commit(resolution: &Value) -> Option<String> {
    if let Some(archive) = resolution["tarball"].as_str() {
        let (repository, commit) = archive
            .strip_prefix(GITHUB_ARCHIVES)?
            .split_once("/tar.gz/")?;
        return Some(format!("github:{repository}#{commit}"));
    }
    let (repository, commit) = (resolution["repo"].as_str()?, resolution["commit"].as_str()?);
    let scheme = if repository.contains("://") {
        "git+"
    } else {
        "git+ssh://"
    };
    Some(format!(
        "{scheme}{}#{commit}",
        repository.trim_start_matches("git+")
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_of_pnpms_places_becomes_one_of_npms() {
        for (resolution, expected) in [
            (
                json!({"tarball": "https://codeload.github.com/a/b/tar.gz/c"}),
                Some("github:a/b#c"),
            ),
            (
                json!({"repo": "git@example.com:a/b.git", "commit": "c"}),
                Some("git+ssh://git@example.com:a/b.git#c"),
            ),
            (
                json!({"repo": "https://example.com/b", "commit": "c"}),
                Some("git+https://example.com/b#c"),
            ),
            (json!({"tarball": "https://example.com/b.tgz"}), None),
            (json!({"integrity": "sha512-0"}), None),
        ] {
            assert_eq!(pnpms_commit(&resolution).as_deref(), expected);
        }
        assert_eq!(name_in("@a/b@git+ssh://git@example.com/b"), Some("@a/b"));
    }
}
