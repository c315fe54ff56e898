//! AWS's five protocols, to and from JSON keyed by the models' member names.

mod check;
mod input;
mod output;
mod xml;

#[cfg(test)]
pub use check::compile;
pub use check::{Refusal, check};
pub use input::{read_form, read_input};
pub use output::{write_error, write_output};
pub use xml::element;

use aws_smithy_types::DateTime;
use aws_smithy_types::date_time::Format;
use serde_json::Value;

/// Takes epoch seconds, ISO 8601 or an HTTP date.
fn parse_time(value: &Value) -> Option<f64> {
    let Some(text) = value.as_str() else {
        return value.as_f64();
    };
    [
        Format::DateTimeWithOffset,
        Format::HttpDate,
        Format::EpochSeconds,
    ]
    .into_iter()
    .find_map(|format| DateTime::from_str(text, format).ok())
    .map(|time| time.as_secs_f64())
}

fn format_time(value: &Value, format: Format) -> Option<String> {
    let seconds = parse_time(value)?;
    let seconds = if format == Format::HttpDate {
        seconds.floor()
    } else {
        seconds
    };
    DateTime::from_millis((seconds * 1000.0).round() as i64)
        .fmt(format)
        .ok()
}

/// A scalar as it stands in XML or a header.
fn plain_text(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}
