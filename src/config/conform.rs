//! Reads a YAML tree as its JSON Schema describes it, forgiving letter case and empty values.
//!
//! A wrong value is reported and left out, so that one run finds every mistake.

use std::collections::HashMap;

use itertools::Itertools;
use regex::Regex;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::document::problem::{Position, Problem, excerpt, nearest};
use crate::document::{Content, MapEntry, Node, duplicate};

/// Unicode's noncharacters, which no text needs and the engine's placeholders are made of.
pub const RESERVED: std::ops::RangeInclusive<char> = '\u{FDD0}'..='\u{FDEF}';

pub struct Conformed {
    /// A key set to nothing is `null` here, so that an override can unset it.
    pub value: Value,
    /// Where each key stands, by its dotted path.
    pub positions: HashMap<String, Position>,
    /// The dotted paths of the dictionaries that were written as `{}`.
    pub emptied: Vec<String>,
    pub problems: Vec<Problem>,
}

pub fn conform(node: &Node, schema: &Value) -> Conformed {
    let mut walk = Walk {
        root: schema,
        patterns: HashMap::new(),
        positions: HashMap::new(),
        emptied: Vec::new(),
        problems: Vec::new(),
    };
    Conformed {
        value: walk.value(node, schema, "", None).unwrap_or_default(),
        positions: walk.positions,
        emptied: walk.emptied,
        problems: walk.problems,
    }
}

pub fn join(path: &str, key: &str) -> String {
    match path {
        "" => key.to_owned(),
        _ => format!("{path}.{key}"),
    }
}

struct Walk<'s> {
    root: &'s Value,
    patterns: HashMap<&'s str, Option<Regex>>,
    positions: HashMap<String, Position>,
    emptied: Vec<String>,
    problems: Vec<Problem>,
}

/// The first type that a schema names is the one to read the value as.
fn type_of(schema: &Value) -> &str {
    let named = &schema["type"];
    named.as_str().or(named[0].as_str()).unwrap_or_default()
}

impl<'s> Walk<'s> {
    /// Follows references, and picks the alternative that has the node's shape.
    fn resolve(&self, schema: &'s Value, node: &Node) -> &'s Value {
        if let Some(pointer) = schema["$ref"].as_str().and_then(|it| it.strip_prefix('#')) {
            return self.resolve(self.root.pointer(pointer).unwrap_or(&Value::Null), node);
        }
        let alternatives = schema["anyOf"].as_array().into_iter().flatten();
        let is_map = matches!(*node.value, Content::Map(_));
        (alternatives.map(|alternative| self.resolve(alternative, node)))
            .filter(|alternative| type_of(alternative) != "null")
            .find_or_first(|alternative| (type_of(alternative) == "object") == is_map)
            .unwrap_or(schema)
    }

    fn report(&mut self, at: Position, path: &str, what: String, hint: String) -> Option<Value> {
        self.problems.push(Problem::new(at, path, what, hint));
        None
    }

    fn value(
        &mut self,
        node: &Node,
        schema: &'s Value,
        path: &str,
        expected: Option<&'s str>,
    ) -> Option<Value> {
        let schema = self.resolve(schema, node);
        let expected = schema["x-expected"].as_str().or(expected);
        match (type_of(schema), node.value.as_ref()) {
            // Passed on to a program that tells `1` from `"1"`.
            ("", _) if schema["x-typed"] == true => Value::deserialize(node).ok(),
            ("", _) => self.free_form(node, path),
            (_, Content::Empty | Content::Null) => Some(Value::Null),
            (_, Content::Text(text)) if text.trim().is_empty() => Some(Value::Null),
            ("object", Content::Map(entries)) if schema["properties"].is_object() => {
                Some(self.section(entries, schema, path).into())
            }
            ("object", Content::Map(entries)) => {
                Some(self.dictionary(entries, schema, path).into())
            }
            ("object", Content::List(items))
                if !schema["properties"].is_object()
                    && let Some(entries) = self.by_name(items) =>
            {
                Some(self.dictionary(&entries, schema, path).into())
            }
            ("array", Content::List(items)) => self.list(items, schema, path, expected),
            ("array", _) => self.list(std::slice::from_ref(node), schema, path, expected),
            ("object", _) => {
                let hint = match schema["properties"].as_object() {
                    Some(keys) => format!("indent its keys below it: {}", keys.keys().join(", ")),
                    None => "write one indented `name: value` line for each".to_owned(),
                };
                self.report(node.at, path, "must hold keys and values".into(), hint)
            }
            (_, Content::Text(text)) => match self.scalar(text.trim(), schema, expected) {
                Ok(value) => Some(value),
                Err((what, hint)) => self.report(node.at, path, what, hint),
            },
            _ => {
                let hint = "write it on the key's line, in quotes if it holds `:` or brackets";
                self.report(node.at, path, "must be a single value".into(), hint.into())
            }
        }
    }

    fn section(
        &mut self,
        entries: &[MapEntry],
        schema: &'s Value,
        path: &str,
    ) -> Map<String, Value> {
        let known = || schema["properties"].as_object().into_iter().flatten();
        let mut section = Map::new();
        for MapEntry { key, at, value } in entries {
            let Some((key, schema)) = known().find(|(name, _)| name.eq_ignore_ascii_case(key))
            else {
                let hint = self.unknown_key_hint(key, schema);
                self.report(*at, &join(path, key), "unknown key".into(), hint);
                continue;
            };
            let path = join(path, key);
            if let Some(first) = self.positions.insert(path.clone(), *at) {
                self.problems.push(duplicate(&path, *at, first));
                continue;
            }
            // A section whose lines are all commented out removes nothing.
            let is_section = type_of(self.resolve(schema, value)) == "object";
            let is_absent = is_section && !matches!(*value.value, Content::Null);
            let value = self.value(value, schema, &path, None);
            if let Some(value) = value.filter(|value| !(is_absent && value.is_null())) {
                section.insert(key.clone(), value);
            }
        }
        section
    }

    fn unknown_key_hint(&self, key: &str, schema: &'s Value) -> String {
        let known = || (schema["properties"].as_object().into_iter().flatten()).map(|it| &**it.0);
        let holds_key = |section: &'s Value| {
            let nothing = Node::new(Position::START, Content::Null);
            self.resolve(section, &nothing)["properties"]
                .get(key)
                .is_some()
        };
        let mut sections = schema["properties"].as_object().into_iter().flatten();
        if let Some((home, _)) = sections.find(|(_, section)| holds_key(section)) {
            return format!("it belongs under `{home}`: indent it there");
        }
        match nearest(key, known()) {
            Some(meant) => format!("did you mean `{meant}`?"),
            None => format!("remove it; the keys here are {}", known().join(", ")),
        }
    }

    fn dictionary(
        &mut self,
        entries: &[MapEntry],
        schema: &'s Value,
        path: &str,
    ) -> Map<String, Value> {
        let schema = &schema["additionalProperties"];
        let mut dictionary = Map::new();
        self.emptied
            .extend(entries.is_empty().then(|| path.to_owned()));
        for MapEntry { key, at, value } in entries {
            let path = join(path, key);
            self.positions.insert(path.clone(), *at);
            // A variable's or tag's value is kept to the letter, even when blank.
            let value = match (type_of(self.resolve(schema, value)), value.value.as_ref()) {
                ("string", Content::Null) if path.starts_with("environments.") => Some(Value::Null),
                ("string", Content::Empty | Content::Null) => Some("".into()),
                ("string", Content::Text(_)) => self.free_form(value, &path),
                _ => self.value(value, schema, &path, None),
            };
            dictionary.extend(value.map(|value| (key.clone(), value)));
        }
        dictionary
    }

    /// A list whose items each have a `name`, as the dictionary that it stands for.
    fn by_name(&mut self, items: &[Node]) -> Option<Vec<MapEntry>> {
        let named = |item: &Node| {
            let rest = item.entries().iter().filter(|entry| entry.key != "name");
            Some(MapEntry {
                key: item.get("name")?.text()?.to_owned(),
                at: item.at,
                value: Node::new(item.at, Content::Map(rest.cloned().collect())),
            })
        };
        let entries: Vec<MapEntry> = items.iter().map(named).collect::<Option<_>>()?;
        let mut seen = HashMap::new();
        for MapEntry { key, at, .. } in &entries {
            let first = seen.insert(key, *at);
            self.problems
                .extend(first.map(|first| duplicate(key, *at, first)));
        }
        Some(entries)
    }

    fn list(
        &mut self,
        items: &[Node],
        schema: &'s Value,
        path: &str,
        expected: Option<&'s str>,
    ) -> Option<Value> {
        if let Some(most) = schema["maxItems"].as_u64()
            && let Some(extra) = items.get(most as usize)
        {
            return self.report(
                extra.at,
                path,
                "too many items".into(),
                format!("keep at most {most}"),
            );
        }
        let mut list = Vec::new();
        for item in items {
            let path = join(path, &list.len().to_string());
            self.positions.insert(path.clone(), item.at);
            let value = self.value(item, &schema["items"], &path, expected);
            list.extend(value.filter(|value| !value.is_null()));
        }
        Some(list.into())
    }

    fn free_form(&mut self, node: &Node, path: &str) -> Option<Value> {
        match node.value.as_ref() {
            Content::Empty | Content::Null => Some(Value::Null),
            Content::Text(text) => match refuse_reserved(text) {
                Ok(()) => Some(text.as_str().into()),
                Err((what, hint)) => self.report(node.at, path, what, hint),
            },
            Content::List(items) => items
                .iter()
                .map(|item| self.free_form(item, path))
                .collect(),
            Content::Map(entries) => Some(self.dictionary(entries, &Value::Null, path).into()),
        }
    }

    fn scalar(
        &mut self,
        text: &str,
        schema: &'s Value,
        expected: Option<&str>,
    ) -> Result<Value, Refusal> {
        let refusal = |fix: &str| {
            (
                format!("`{}` is not valid here", excerpt(text)),
                format!("use {fix}"),
            )
        };
        refuse_reserved(text)?;
        if let Some(choices) = schema["enum"].as_array() {
            return choose(text, choices, schema);
        }
        let bound = |name: &str| schema[name].as_f64();
        match type_of(schema) {
            "boolean" => match text.to_lowercase().as_str() {
                "true" | "yes" | "on" | "y" | "1" => Ok(true.into()),
                "false" | "no" | "off" | "n" | "0" => Ok(false.into()),
                _ => Err(refusal("true or false")),
            },
            kind @ ("integer" | "number") => {
                let least = bound("minimum").unwrap_or(0.0);
                let most = bound("maximum").unwrap_or(i32::MAX.into());
                let whole = if kind == "integer" { "whole " } else { "" };
                match text.parse::<f64>() {
                    Ok(number) if (least..=most).contains(&number) && kind == "number" => {
                        Ok(number.into())
                    }
                    Ok(number) if (least..=most).contains(&number) && number.fract() == 0.0 => {
                        Ok((number as i64).into())
                    }
                    _ => Err(refusal(&format!("a {whole}number from {least} to {most}"))),
                }
            }
            _ => match bound("maxLength") {
                Some(most) if text.chars().count() as f64 > most => {
                    Err(refusal(&format!("at most {most} characters")))
                }
                _ if !self.matches(schema, text) => {
                    Err(refusal(expected.unwrap_or("another value")))
                }
                _ => Ok(text.into()),
            },
        }
    }

    fn matches(&mut self, schema: &'s Value, text: &str) -> bool {
        let Some(pattern) = schema["pattern"].as_str() else {
            return true;
        };
        // In JSON Schema `\w` is ASCII, which is also far quicker to compile.
        let compile = || Regex::new(&pattern.replace(r"\w", "[[:word:]]")).ok();
        let compiled = self.patterns.entry(pattern).or_insert_with(compile);
        compiled.as_ref().is_some_and(|regex| regex.is_match(text))
    }
}

/// What is wrong, and the fix.
type Refusal = (String, String);

fn refuse_reserved(text: &str) -> Result<(), Refusal> {
    match text.chars().find(|it| RESERVED.contains(it) || *it == '\0') {
        Some(found) => Err((
            format!("holds the character U+{:04X}", found as u32),
            "remove it".into(),
        )),
        None => Ok(()),
    }
}

fn choose(text: &str, choices: &[Value], schema: &Value) -> Result<Value, Refusal> {
    let spell = |choice: &Value| {
        choice
            .as_str()
            .map_or_else(|| choice.to_string(), str::to_owned)
    };
    let choices: Vec<(String, &Value)> = (choices.iter().filter(|choice| !choice.is_null()))
        .map(|choice| (spell(choice), choice))
        .collect();
    if let Some((_, choice)) = choices
        .iter()
        .find(|(name, _)| name.eq_ignore_ascii_case(text))
    {
        return Ok((*choice).clone());
    }
    let names = || choices.iter().map(|(name, _)| name.as_str());
    let all = format!("use one of {}", names().join(", "));
    let hint = match nearest(text, names()).filter(|_| type_of(schema) == "string") {
        Some(meant) => format!("did you mean `{meant}`? Otherwise {all}"),
        None => all,
    };
    Err((
        format!("`{}` is not one of the choices", excerpt(text)),
        hint,
    ))
}

/// Leaves every key that was set to nothing to its default.
pub fn without_nulls(value: Value) -> Value {
    match value {
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        Value::Object(fields) => fields
            .into_iter()
            .filter(|(_, field)| !field.is_null())
            .map(|(key, field)| (key, without_nulls(field)))
            .collect(),
        other => other,
    }
}
