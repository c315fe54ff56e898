//! The one place that writes to the terminal: results on stdout, everything else on stderr.

use std::fmt::Display;
use std::io::{ErrorKind, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use anyhow::{Context, Result};
use console::style;
use indicatif::MultiProgress;
use serde_json::Value;

use super::escape::escape_controls;
use super::printable;

/// Of every JSON document. Fields may be added without raising it.
pub const FORMAT_VERSION: u64 = 1;

#[derive(Clone)]
pub struct Output {
    json: bool,
    /// Plans show every field.
    pub is_verbose: bool,
    closed: Arc<AtomicBool>,
    pub(super) bars: MultiProgress,
}

impl Output {
    pub fn new(json: bool) -> Self {
        if std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty()) {
            console::set_colors_enabled(false);
            console::set_colors_enabled_stderr(false);
        } else if json {
            console::set_colors_enabled(console::colors_enabled_stderr());
        }
        Self {
            json,
            is_verbose: false,
            closed: Arc::default(),
            bars: MultiProgress::new(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.json
    }

    /// Whether the reader of stdout has gone. That is no failure: a deploy goes on without it.
    pub fn is_closed(&self) -> bool {
        self.closed.load(Ordering::Relaxed)
    }

    pub fn fragment(&self, text: &str) -> Result<()> {
        let text = escape_controls(text, console::colors_enabled());
        let mut stdout = std::io::stdout().lock();
        match stdout
            .write_all(text.as_bytes())
            .and_then(|()| stdout.flush())
        {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                self.closed.store(true, Ordering::Relaxed);
                Ok(())
            }
            written => written.context("could not write to stdout"),
        }
    }

    /// A line on stdout, with or without `--json`.
    pub fn result(&self, line: impl Display) -> Result<()> {
        self.fragment(&format!("{line}\n"))
    }

    /// The result for people, which `--json` leaves out.
    pub fn text(&self, line: impl Display) -> Result<()> {
        if self.json { Ok(()) } else { self.result(line) }
    }

    /// The result for programs, which only `--json` prints.
    pub fn json(&self, report: Value) -> Result<()> {
        if self.json {
            self.result(format!("{:#}", versioned(report)))
        } else {
            Ok(())
        }
    }

    pub fn json_line(&self, report: Value) -> Result<()> {
        self.result(versioned(report))
    }

    pub fn note(&self, line: impl Display) {
        let line = escape_controls(&format!("{line}\n"), console::colors_enabled_stderr());
        // With stderr gone there is nobody left to tell.
        let _ = self
            .bars
            .suspend(|| std::io::stderr().write_all(line.as_bytes()));
    }

    pub fn warn_all(&self, warnings: impl IntoIterator<Item = impl AsRef<str>>) {
        for warning in warnings {
            let label = style("warning:").for_stderr().yellow().bold();
            self.note(format!("{label} {}", printable(warning.as_ref())));
        }
    }
}

fn versioned(mut report: Value) -> Value {
    report["format_version"] = FORMAT_VERSION.into();
    report
}
