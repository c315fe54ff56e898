//! Placeholders: how a spec names a value that another resource will have.
//!
//! A placeholder is text between two Unicode noncharacters, so it passes through `format!` and
//! typed specs alike. `config` refuses those characters, so a user's text is never taken for one.

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub const OPEN: char = '\u{FDD0}';
pub const CLOSE: char = '\u{FDD1}';
const READY_MARK: char = '!';

/// How far along a resource must be before a step that depends on it starts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Need {
    Id,
    Ready,
}

/// A resource in the graph, to take references from.
#[derive(Clone, Debug)]
pub struct Handle {
    pub(super) id: String,
}

impl Handle {
    /// An output that can be used as soon as the resource has an id.
    pub fn get(&self, output: &str) -> String {
        format!("{OPEN}{}:{output}{CLOSE}", self.id)
    }

    /// An output that is of no use until the resource is ready.
    pub fn when_ready(&self, output: &str) -> String {
        format!("{OPEN}{READY_MARK}{}:{output}{CLOSE}", self.id)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Reference<'a> {
    pub resource: &'a str,
    pub output: &'a str,
    pub need: Need,
}

impl<'a> Reference<'a> {
    fn parse(body: &'a str) -> Self {
        let (need, path) = match body.strip_prefix(READY_MARK) {
            Some(path) => (Need::Ready, path),
            None => (Need::Id, body),
        };
        let (resource, output) = path.rsplit_once(':').unwrap_or((path, ""));
        Self {
            resource,
            output,
            need,
        }
    }
}

/// Replaces each placeholder in `text` for which `lookup` has a value.
pub(super) fn fill_text(
    text: &str,
    lookup: &mut impl FnMut(Reference) -> Option<String>,
) -> String {
    let mut filled = String::with_capacity(text.len());
    let mut rest = text;
    while let Some((before, after)) = rest.split_once(OPEN)
        && let Some((body, tail)) = after.split_once(CLOSE)
    {
        filled.push_str(before);
        match lookup(Reference::parse(body)) {
            Some(value) => filled.push_str(&value),
            None => filled.push_str(&format!("{OPEN}{body}{CLOSE}")),
        }
        rest = tail;
    }
    filled + rest
}

/// Replaces each placeholder in `value` for which `lookup` has a value; the others stay.
pub fn fill(value: &Value, lookup: &mut impl FnMut(Reference) -> Option<String>) -> Value {
    match value {
        Value::String(text) => Value::String(fill_text(text, lookup)),
        Value::Array(items) => items.iter().map(|item| fill(item, lookup)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, field)| (key.clone(), fill(field, lookup)))
            .collect(),
        other => other.clone(),
    }
}

pub fn has_unknown(value: &Value) -> bool {
    match value {
        Value::String(text) => text.contains(OPEN),
        Value::Array(items) => items.iter().any(has_unknown),
        Value::Object(fields) => fields.values().any(has_unknown),
        _ => false,
    }
}

/// The form that plans show: each placeholder becomes `${resource.output}`.
pub fn readable(value: &Value) -> Value {
    fill(value, &mut |reference| {
        Some(format!("${{{}.{}}}", reference.resource, reference.output))
    })
}
