//! Mistakes in a file, each with its place and its fix.

use std::fmt;
use std::path::Path;

use serde::Serialize;

/// Enough to fix in one sitting; a file with more is probably not a config at all.
const SHOWN: usize = 50;
const EXCERPT_CHARACTERS: usize = 120;

/// Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Position {
    pub line: usize,
    pub column: usize,
}

impl Position {
    pub const START: Self = Self { line: 1, column: 1 };
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Problem {
    #[serde(flatten)]
    pub at: Position,
    /// A dotted path; empty for a mistake in the file's syntax.
    pub key: String,
    pub message: String,
    pub hint: String,
    #[serde(skip)]
    pub excerpt: String,
}

impl Problem {
    pub fn new(
        at: Position,
        key: &str,
        message: impl Into<String>,
        hint: impl Into<String>,
    ) -> Self {
        Self {
            at,
            key: key.to_owned(),
            message: message.into(),
            hint: hint.into(),
            excerpt: String::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, thiserror::Error)]
pub struct Problems {
    pub file: String,
    pub problems: Vec<Problem>,
    #[serde(skip)]
    total: usize,
}

impl Problems {
    pub fn new(file: &Path, text: &str, mut problems: Vec<Problem>) -> Self {
        problems.sort();
        problems.dedup();
        let total = problems.len();
        problems.truncate(SHOWN);
        let lines: Vec<&str> = text.lines().collect();
        for problem in &mut problems {
            let line = lines.get(problem.at.line - 1).copied().unwrap_or_default();
            // A variable's value may be a secret, and errors end up in logs.
            let names_secret =
                problem.key.contains("environment.") || line.contains("client_secret");
            if !names_secret {
                problem.excerpt = excerpt(line);
            }
        }
        Self {
            file: file.display().to_string(),
            problems,
            total,
        }
    }
}

/// A user's text, cut to fit a message and with nothing that a terminal would act on.
pub fn excerpt(text: &str) -> String {
    let visible = |character: char| {
        if character.is_control() {
            ' '
        } else {
            character
        }
    };
    text.chars().take(EXCERPT_CHARACTERS).map(visible).collect()
}

impl fmt::Display for Problems {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let plural = if self.total == 1 { "" } else { "s" };
        write!(f, "{} has {} problem{plural}", self.file, self.total)?;
        if self.total > SHOWN {
            write!(f, " (the first {SHOWN} follow)")?;
        }
        for problem in &self.problems {
            let Position { line, column } = problem.at;
            write!(f, "\n\n{}:{line}:{column}: ", self.file)?;
            if !problem.key.is_empty() {
                write!(f, "{}: ", excerpt(&problem.key))?;
            }
            write!(f, "{}", problem.message)?;
            if !problem.excerpt.trim().is_empty() {
                write!(f, "\n{line:>5} | {}", problem.excerpt)?;
            }
            write!(f, "\n  hint: {}", problem.hint)?;
        }
        Ok(())
    }
}

/// The candidate that `word` is most likely a misspelling of.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = excerpt(word).to_lowercase();
    candidates
        .into_iter()
        .map(|candidate| {
            (
                strsim::jaro_winkler(&word, &candidate.to_lowercase()),
                candidate,
            )
        })
        .filter(|(likeness, _)| *likeness >= 0.8)
        .max_by(|one, other| one.0.total_cmp(&other.0))
        .map(|(_, candidate)| candidate)
}
