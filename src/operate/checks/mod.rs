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
use self::expectation::Reply;
use super::direct::DirectAgent;
use crate::agui::Bridge;
use crate::config::checks::{Case, CheckFile, EXAMPLE, Turn};
use crate::config::{self, Config, Loaded, Protocol};
use crate::deploy::{Deployed, DeployedAgent, Login};
use crate::engine::step::unless_stopped;
use crate::hint::{explain, problem};

pub const FOLDER: &str = "checks";
/// Leaves room under the default `limits.concurrent_runs` for a second run of the command.
const AT_ONCE: u32 = 4;

/// To one agent, for one conversation.
pub enum Connection {
    Bridge(Bridge),
    Direct(Box<DirectAgent>),
}

impl Deployed {
    pub async fn connection(&self, name: &str, login: Option<&Login>) -> Result<Connection> {
        let agent = self.agent(name)?;
        if agent.protocol == Protocol::Agui {
            return Ok(Connection::Bridge(
                self.bridge(login).await?.to(&agent.name),
            ));
        }
        let thread = uuid::Uuid::new_v4().to_string();
        Ok(Connection::Direct(
            self.direct(&agent, login, &thread).await?.into(),
        ))
    }
}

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
        let agents = loaded.config.agents().map(|it| DeployedAgent {
            name: it.name.to_owned(),
            protocol: it.settings.protocol(),
        });
        let agents = agents.collect_vec();
        let read = |file: &String| {
            let suite = Self::read(config::resolve(&loaded.folder, file))?;
            suite.require_fit(&agents).map(|()| suite)
        };
        files.map(read).collect()
    }

    /// Refuses a case whose agent is not among these, or cannot do what it asks.
    pub fn require_fit(&self, agents: &[DeployedAgent]) -> Result<()> {
        for case in &self.file.cases {
            let (name, place) = (
                case.agent(),
                format!("`{}` in {}", case.name, self.path.display()),
            );
            let Some(agent) = agents.iter().find(|it| it.name.eq_ignore_ascii_case(name)) else {
                return Err(problem(
                    format!("{place} names the agent `{name}`, which the stack does not have"),
                    format!(
                        "its agents are {}",
                        agents.iter().map(|it| &it.name).join(", ")
                    ),
                ));
            };
            if let Some(key) = case.agui_key().filter(|_| agent.protocol != Protocol::Agui) {
                return Err(problem(
                    format!(
                        "{place} has `{key}`, and the protocol of its agent is `{}`",
                        agent.protocol.name()
                    ),
                    "a case for such an agent can only `say` and expect `text`",
                ));
            }
        }
        Ok(())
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

/// Gives each case's verdict in the order of the files. `connect` reaches an agent with a fresh token.
///
/// When the step is stopped, the cases that have begun remove their threads, and the rest fail at once.
pub fn run<'a>(
    suites: &'a [Suite],
    repeat: usize,
    config: &'a Config,
    connect: &'a impl AsyncFn(&str) -> Result<Connection>,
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
    connect: &impl AsyncFn(&str) -> Result<Connection>,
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
    connect: &impl AsyncFn(&str) -> Result<Connection>,
) -> Attempt {
    let started = Instant::now();
    let mut dialogue = Dialogue::new(suite.file.offer.clone().unwrap_or_default());
    let outcome = async {
        let bridge = match unless_stopped(connect(case.agent())).await?? {
            Connection::Bridge(bridge) => bridge,
            Connection::Direct(agent) => {
                let ask = async |turn: &Turn| dialogue.ask(&agent, turn).await;
                return converse(case, ask).await;
            }
        };
        let unmet = converse(case, async |turn: &Turn| dialogue.take(&bridge, turn).await).await;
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
async fn converse(
    case: &Case,
    mut take: impl AsyncFnMut(&Turn) -> Result<Reply>,
) -> Result<Vec<String>> {
    for (turn, number) in case.turns.iter().zip(1..) {
        let reply = take(turn).await;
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
