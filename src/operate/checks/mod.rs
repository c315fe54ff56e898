//! Runs the conversations in `checks/` against an agent.

mod dialogue;
mod expectation;

use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use futures::{Stream, StreamExt};
use itertools::Itertools;
use serde::Serialize;

use self::dialogue::Dialogue;
use crate::agui::Bridge;
use crate::config::checks::{Case, CheckFile, EXAMPLE};
use crate::config::{self, Config, Loaded};
use crate::engine::step::unless_stopped;
use crate::hint::{explain, problem};

pub const FOLDER: &str = "checks";
/// Leaves room under the default `limits.concurrent_runs` for a second run of the command.
const AT_ONCE: u32 = 4;

pub struct Suite {
    pub path: PathBuf,
    file: CheckFile,
}

impl Suite {
    pub fn read(path: PathBuf) -> Result<Self> {
        let file = CheckFile::read(&path)?;
        Ok(Self { path, file })
    }

    pub fn of_release(loaded: &Loaded) -> Result<Vec<Self>> {
        let files = loaded.config.release.checks.iter();
        files
            .map(|file| Self::read(config::resolve(&loaded.folder, file)))
            .collect()
    }
}

/// Every check in `folder`.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    if folder.is_dir() {
        let unreadable = || format!("could not read {}", folder.display());
        for entry in folder.read_dir().with_context(unreadable)? {
            let path = entry.with_context(unreadable)?.path();
            let extension = path.extension().unwrap_or_default().to_ascii_lowercase();
            if extension == "yaml" || extension == "yml" {
                files.push(path);
            }
        }
    }
    if files.is_empty() {
        return Err(problem(
            format!("there are no checks in {}", folder.display()),
            format!("add a .yaml file there, such as {EXAMPLE}"),
        ));
    }
    files.sort();
    Ok(files)
}

/// One run of one case.
#[derive(Serialize)]
pub struct Attempt {
    pub seconds: f64,
    /// Empty if it passed.
    pub failures: Vec<String>,
    /// As far as it went, a line for each thing that was said or done.
    pub conversation: Vec<String>,
}

#[derive(Serialize)]
pub struct Verdict {
    pub file: PathBuf,
    pub name: String,
    pub runs: usize,
    pub passed: usize,
    pub seconds: f64,
    pub first_failure: Option<Attempt>,
}

/// Gives each case's verdict in the order of the files. `connect` gives a bridge with a fresh token.
///
/// When the step is stopped, the cases that have begun remove their threads, and the rest fail at once.
pub fn run<'a>(
    suites: &'a [Suite],
    repeat: usize,
    config: &'a Config,
    connect: &'a impl AsyncFn() -> Result<Bridge>,
) -> impl Stream<Item = Verdict> + 'a {
    let cases = suites
        .iter()
        .flat_map(|suite| suite.file.cases.iter().map(move |case| (suite, case)));
    let runs = cases
        .clone()
        .flat_map(move |it| std::iter::repeat_n(it, repeat));
    futures::stream::iter(runs)
        .map(move |(suite, case)| attempt(suite, case, connect))
        .buffered(AT_ONCE.min(config.limits.concurrent_runs) as usize)
        .chunks(repeat)
        .zip(futures::stream::iter(cases))
        .map(|(attempts, (suite, case))| Verdict {
            file: suite.path.clone(),
            name: case.name.clone(),
            runs: attempts.len(),
            passed: attempts.iter().filter(|it| it.failures.is_empty()).count(),
            seconds: attempts.iter().map(|it| it.seconds).sum(),
            first_failure: attempts.into_iter().find(|it| !it.failures.is_empty()),
        })
}

/// An error that names each case that failed, and why.
pub async fn require(
    suites: &[Suite],
    config: &Config,
    connect: &impl AsyncFn() -> Result<Bridge>,
) -> Result<String> {
    let verdicts: Vec<Verdict> = run(suites, 1, config, connect).collect().await;
    let failed = verdicts.iter().filter_map(|verdict| {
        let Attempt {
            failures,
            conversation,
            ..
        } = verdict.first_failure.as_ref()?;
        let last = conversation.last().map_or("", String::as_str);
        Some(format!(
            "`{}`, {} (after {last:?})",
            verdict.name,
            failures.join(", ")
        ))
    });
    let failed = failed.collect_vec();
    anyhow::ensure!(failed.is_empty(), "{}", failed.iter().format("; "));
    Ok(format!("{0} of {0} cases passed", verdicts.len()))
}

async fn attempt(
    suite: &Suite,
    case: &Case,
    connect: &impl AsyncFn() -> Result<Bridge>,
) -> Attempt {
    let started = Instant::now();
    let mut dialogue = Dialogue::new(suite.file.offer.clone().unwrap_or_default());
    let outcome = async {
        let bridge = unless_stopped(connect()).await??;
        let unmet = converse(&bridge, &mut dialogue, case).await;
        let removed = bridge.delete_thread(&dialogue.thread).await;
        let mut unmet = unmet?;
        if let Err(error) = removed {
            unmet.push(format!(
                "its thread was not removed: {}",
                explain(&error).sentence()
            ));
        }
        anyhow::Ok(unmet)
    };
    let failures = outcome.await;
    Attempt {
        seconds: started.elapsed().as_secs_f64(),
        failures: failures.unwrap_or_else(|error| vec![explain(&error).sentence()]),
        conversation: dialogue.lines,
    }
}

/// Stops at the first turn that misses, since later ones build on it.
async fn converse(bridge: &Bridge, dialogue: &mut Dialogue, case: &Case) -> Result<Vec<String>> {
    for (turn, number) in case.turns.iter().zip(1..) {
        let reply = dialogue.take(bridge, turn).await;
        let reply = reply.with_context(|| format!("turn {number}"))?;
        let unmet = expectation::unmet(&turn.expect, &reply)?;
        if !unmet.is_empty() {
            return Ok(unmet
                .iter()
                .map(|it| format!("turn {number}: {it}"))
                .collect());
        }
    }
    Ok(Vec::new())
}
