//! Slow work that stops when its future is dropped: other programs, and threads of our own.

use std::collections::VecDeque;
use std::io;
use std::process::{ExitStatus, Stdio};

use anyhow::{Context, Result, anyhow, ensure};
use futures::{StreamExt, stream};
use itertools::Itertools;
use tokio::process::{Child, ChildStderr, ChildStdout, Command};
use tokio_util::codec::{AnyDelimiterCodec, FramedRead};
use tokio_util::sync::CancellationToken;

use super::Reporter;
use super::cache::Cache;
use super::source::secrets::without_logins;
use crate::platform;

/// A tool gives its reason for failing at the end of what it prints.
const LINES_KEPT: usize = 40;
const MAX_LINE_CHARS: usize = 2000;

/// What every step of a build needs.
#[derive(Clone)]
pub struct BuildContext {
    pub cache: Cache,
    pub endpoint: Option<String>,
    pub progress: Reporter,
}

impl BuildContext {
    pub fn report(&self, status: impl Into<String>) {
        (self.progress)(status.into());
    }

    pub async fn on_thread<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Cache, &Stop) -> Result<T> + Send + 'static,
    ) -> Result<T> {
        let token = CancellationToken::new();
        let (cache, stop) = (self.cache.clone(), Stop(token.clone()));
        let _stop_when_dropped = token.drop_guard();
        tokio::task::spawn_blocking(move || work(&cache, &stop)).await?
    }
}

pub struct Stop(CancellationToken);

impl Stop {
    pub fn check(&self) -> Result<()> {
        ensure!(!self.0.is_cancelled(), "the build was cancelled");
        Ok(())
    }
}

/// Runs a program to its end and gives its last lines. A failure's cause is those lines.
pub async fn run(name: &str, command: &mut Command) -> Result<String> {
    let (mut child, group) = start(name, command)?;
    let pipes = child.stdout.take().zip(child.stderr.take());
    let (stdout, stderr) = pipes.with_context(|| format!("could not read from {name}"))?;
    let ended = async move {
        let status = child.wait().await;
        // A helper that it left running would hold the pipes open for ever.
        drop(group);
        status
    };
    let (status, said) = tokio::try_join!(ended, last_lines(stdout, stderr))?;
    if status.success() {
        return Ok(said);
    }
    Err(failure(name, status, said))
}

/// Runs a program to its end and gives all that it wrote to standard output.
pub async fn run_for_output(name: &str, command: &mut Command) -> Result<String> {
    let (child, _group) = start(name, command)?;
    let output = child.wait_with_output().await?;
    if !output.status.success() {
        let said = without_logins(String::from_utf8_lossy(&output.stderr).trim()).into_owned();
        return Err(failure(name, output.status, said));
    }
    Ok(String::from_utf8(output.stdout)?)
}

fn start(name: &str, command: &mut Command) -> Result<(Child, platform::ProcessGroup)> {
    tracing::debug!("running {name}");
    command
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command.env("NO_COLOR", "1").env_remove("FORCE_COLOR");
    platform::spawn_group(command).with_context(|| format!("could not start {name}"))
}

fn failure(name: &str, status: ExitStatus, said: String) -> anyhow::Error {
    let failed = format!("{name} failed ({status})");
    if said.is_empty() {
        return anyhow!(failed);
    }
    anyhow!(said).context(failed)
}

async fn last_lines(stdout: ChildStdout, stderr: ChildStderr) -> io::Result<String> {
    let codec = AnyDelimiterCodec::new(b"\r\n".to_vec(), Vec::new());
    let mut lines = stream::select(
        FramedRead::new(stdout, codec.clone()),
        FramedRead::new(stderr, codec),
    );
    let mut last = VecDeque::new();
    // uv names what failed before it quotes a compiler at length.
    let mut first_error = None;
    while let Some(line) = lines.next().await {
        let line = line.map_err(io::Error::other)?;
        let line = String::from_utf8_lossy(&line);
        let line = without_logins(&console::strip_ansi_codes(&line)).into_owned();
        if !line.trim().is_empty() {
            tracing::debug!("{line}");
            if last.len() == LINES_KEPT {
                let dropped = last.pop_front();
                first_error =
                    first_error.or(dropped.filter(|line: &String| line.starts_with("error:")));
            }
            last.push_back(line.chars().take(MAX_LINE_CHARS).collect::<String>());
        }
    }
    Ok(first_error.iter().chain(&last).join("\n"))
}
