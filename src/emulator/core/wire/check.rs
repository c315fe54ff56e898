//! Holds an input to its model's types and constraints, in AWS's words.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use fancy_regex::Regex;
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::input::bound_key;
use super::{parse_time, plain_text};
use crate::emulator::core::model::{Location, Model, Protocol, Shape, Type};

const LONGEST_QUOTED_VALUE: usize = 256;
const MOST_REPORTED: usize = 20;

static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Regex>>>> = LazyLock::new(Mutex::default);

pub enum Refusal {
    /// A value of the wrong type, or a body that does not parse.
    Malformed(String),
    Constraints(String),
}

/// Gives the input with typed scalars, and without nulls or unknown members, which AWS ignores.
pub fn check(model: &Model, shape: &Shape, input: Value) -> Result<Value, Refusal> {
    let mut checker = Checker {
        model,
        broken: Vec::new(),
    };
    let is_text = !matches!(model.protocol, Protocol::Json | Protocol::RestJson);
    let input = checker.value(shape, input, "", is_text)?;
    match checker.broken.len() {
        0 => Ok(input),
        count => Err(Refusal::Constraints(format!(
            "{count} validation error{} detected: {}",
            if count == 1 { "" } else { "s" },
            checker.broken.join("; ")
        ))),
    }
}

struct Checker<'a> {
    model: &'a Model,
    broken: Vec<String>,
}

impl Checker<'_> {
    /// `is_text`: the value came in a place where every scalar is a string.
    fn value(
        &mut self,
        shape: &Shape,
        value: Value,
        path: &str,
        is_text: bool,
    ) -> Result<Value, Refusal> {
        let malformed = || Refusal::Malformed(format!("Expected a {:?} at '{path}'", shape.r#type));
        let item = self.model.shape(&shape.item.shape);
        let value = match (shape.r#type, value) {
            (Type::Structure, Value::Object(members)) => {
                self.structure(shape, members, path, is_text)?
            }
            (Type::List, Value::Array(items)) => {
                let numbered = items.into_iter().zip(1..);
                let checked = numbered.map(|(value, n)| {
                    self.value(item, value, &format!("{path}.{n}.member"), is_text)
                });
                Value::Array(checked.collect::<Result<_, _>>()?)
            }
            (Type::Map, Value::Object(entries)) => {
                let mut checked = Map::new();
                for (key, value) in entries.into_iter().filter(|(_, value)| !value.is_null()) {
                    self.constraints(self.model.shape(&shape.key), &key.as_str().into(), path);
                    let value =
                        self.value(item, value, &format!("{path}.{key}.member"), is_text)?;
                    checked.insert(key, value);
                }
                Value::Object(checked)
            }
            (Type::Boolean | Type::Integer | Type::Float, Value::String(text)) if is_text => {
                let typed = text.to_lowercase().parse().map_err(|_| malformed())?;
                return self.value(shape, typed, path, false);
            }
            (Type::Timestamp, value) => parse_time(&value).ok_or_else(malformed)?.into(),
            (Type::Integer, value) if value.is_i64() => value,
            (Type::String | Type::Blob, value @ Value::String(_))
            | (Type::Boolean, value @ Value::Bool(_))
            | (Type::Float, value @ Value::Number(_))
            | (Type::Document, value) => value,
            _ => return Err(malformed()),
        };
        self.constraints(shape, &value, path);
        Ok(value)
    }

    fn structure(
        &mut self,
        shape: &Shape,
        mut given: Map<String, Value>,
        path: &str,
        is_text: bool,
    ) -> Result<Value, Refusal> {
        let mut checked = Map::new();
        for (name, member) in &shape.members {
            let inner = self.model.shape(&member.shape);
            let is_raw_payload = shape.payload.as_ref() == Some(name) && inner.r#type == Type::Blob;
            let key = match (self.model.protocol, member.location) {
                (Protocol::RestJson, Location::Body) => member.wire_name(name),
                (_, Location::Body) => name,
                _ => &bound_key(name),
            };
            match given.remove(key).filter(|value| !value.is_null()) {
                Some(value) => {
                    let is_text = is_text || member.location != Location::Body;
                    checked.insert(
                        name.clone(),
                        self.value(inner, value, &join(path, name), is_text)?,
                    );
                }
                None if shape.required.contains(name) && !is_raw_payload => {
                    self.report("Value null".into(), &join(path, name), "not be null");
                }
                None => {}
            }
        }
        if shape.union && checked.len() != 1 {
            self.report(
                "Value".into(),
                path,
                "have exactly one member of the union set",
            );
        }
        Ok(Value::Object(checked))
    }

    fn constraints(&mut self, shape: &Shape, value: &Value, path: &str) {
        let (measure, size) = match value {
            Value::String(text) if shape.r#type == Type::Blob => {
                ("length", (text.trim_end_matches('=').len() * 3 / 4) as f64)
            }
            Value::String(text) => ("length", text.chars().count() as f64),
            Value::Array(items) => ("length", items.len() as f64),
            Value::Object(entries) => ("length", entries.len() as f64),
            _ => ("value", value.as_f64().unwrap_or_default()),
        };
        let mut rules = Vec::new();
        if let Some(min) = shape.min.filter(|&min| size < min) {
            rules.push(format!("have {measure} greater than or equal to {min}"));
        }
        let exceeded = shape.max.filter(|&max| size > max);
        if let Some(max) = exceeded {
            rules.push(format!("have {measure} less than or equal to {max}"));
        }
        if let Some(text) = value.as_str() {
            if exceeded.is_none() && shape.regex().is_some_and(|regex| !matches(regex, text)) {
                let pattern = shape.pattern.as_deref().unwrap_or_default();
                rules.push(format!("satisfy regular expression pattern: {pattern}"));
            }
            if !shape.r#enum.is_empty() && !shape.r#enum.iter().any(|allowed| allowed == text) {
                rules.push(format!(
                    "satisfy enum value set: [{}]",
                    shape.r#enum.join(", ")
                ));
            }
        }
        for rule in rules {
            // A collection may hold secrets.
            let is_shown =
                !shape.sensitive && !matches!(shape.r#type, Type::List | Type::Map | Type::Blob);
            let shown = is_shown
                .then(|| plain_text(value))
                .filter(|text| text.len() <= LONGEST_QUOTED_VALUE);
            self.report(
                shown.map_or("Value".into(), |text| format!("Value '{text}'")),
                path,
                &rule,
            );
        }
    }

    fn report(&mut self, subject: String, path: &str, rule: &str) {
        if self.broken.len() < MOST_REPORTED {
            self.broken.push(format!(
                "{subject} at '{path}' failed to satisfy constraint: Member must {rule}"
            ));
        }
    }
}

/// AWS names members in lower camel case, whatever the model's case.
fn join(path: &str, name: &str) -> String {
    let (first, rest) = name.split_at(1);
    let dot = if path.is_empty() { "" } else { "." };
    format!("{path}{dot}{}{rest}", first.to_lowercase())
}

/// botocore's patterns describe the whole value.
pub fn compile(pattern: &str) -> Result<Regex, String> {
    Regex::new(&format!(r"\A(?:{pattern})\z")).map_err(|error| error.to_string())
}

fn matches(pattern: &str, text: &str) -> bool {
    let cached = COMPILED.lock().get(pattern).cloned();
    let regex = cached.or_else(|| {
        let regex = Arc::new(compile(pattern).ok()?);
        COMPILED.lock().insert(pattern.to_owned(), regex.clone());
        Some(regex)
    });
    regex.is_some_and(|regex| regex.is_match(text).unwrap_or(false))
}
