//! How results, progress and failures look.

mod change;
pub mod domain;
mod escape;
pub mod failure;
pub mod markdown;
pub mod outcome;
mod output;
mod overview;
mod permissions;
pub mod plan;
pub mod progress;

use std::time::Duration;

use console::{Alignment, StyledObject, measure_text_width, pad_str};
use itertools::Itertools;

pub use self::output::{FORMAT_VERSION, Output};
use crate::hint::Explanation;

/// Rows with each column as wide as its widest cell.
pub fn columns<const N: usize>(rows: impl IntoIterator<Item = [String; N]>) -> String {
    let rows = rows.into_iter().collect_vec();
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| measure_text_width(&row[column]))
            .max()
            .unwrap_or(0)
    });
    let line = |row: &[String; N]| {
        let mut cells = row
            .iter()
            .zip(widths)
            .map(|(cell, width)| pad_str(cell, width, Alignment::Left, None));
        format!("  {}", cells.join("  ").trim_end())
    };
    rows.iter().map(line).join("\n")
}

/// Text from a model or a log, without its own colours and control characters.
pub fn printable(text: &str) -> String {
    console::strip_ansi_codes(text).replace(|it: char| it.is_control() && !"\n\t".contains(it), "")
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        ..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds => format!("{}m{:02}s", seconds / 60, seconds % 60),
    }
}

/// One check of `verify` or `doctor`.
pub fn check_line(
    verdict: StyledObject<&str>,
    name: &str,
    detail: Option<&str>,
    error: Option<&Explanation>,
) -> String {
    let said = error
        .map(Explanation::sentence)
        .or(detail.map(str::to_owned))
        .unwrap_or_default();
    let hints = error
        .iter()
        .flat_map(|error| &error.hints)
        .map(|hint| format!("\nhint: {hint}"));
    let text = printable(&format!("{said}{}", hints.format("")));
    format!(
        "  {verdict:<7} {name}: {}",
        text.replace('\n', "\n          ")
    )
}
