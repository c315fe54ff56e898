//! JSON as a tree with positions. YAML is no superset: it refuses an escaped emoji, for one.

use std::collections::HashMap;
use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;

use super::problem::{Position, Problem};
use super::tree::{Content, MAX_DEPTH, MapEntry, Node, duplicate, too_deep};

/// The document, if `text` is JSON.
pub fn recognise(text: &str) -> Result<&RawValue, Problem> {
    serde_json::from_str(text).map_err(|error| {
        let at = Position {
            line: error.line().max(1),
            column: error.column().max(1),
        };
        syntax_error(at, &error)
    })
}

/// Whether a comment is what [`recognise`] stopped at. YAML would read it as a part of the next key.
pub fn starts_comment(text: &str, at: Position) -> bool {
    let line = text.lines().nth(at.line - 1).unwrap_or_default();
    // serde_json counts a column in bytes.
    let rest = line.get(at.column - 1..).unwrap_or_default();
    rest.starts_with("//") || rest.starts_with("/*")
}

/// `root` is what [`recognise`] gave for `text`.
pub fn parse(text: &str, root: &RawValue) -> Result<(Node, Vec<Problem>), Problem> {
    let mut reader = Reader {
        rest: text,
        at: Position::START,
        problems: Vec::new(),
    };
    Ok((reader.node(root, 0)?, reader.problems))
}

fn syntax_error(at: Position, error: &serde_json::Error) -> Problem {
    let said = error.to_string();
    let what = said.split(" at line ").next().unwrap_or_default();
    let hint = "check the commas, quotes and brackets";
    Problem::new(at, "", format!("not valid JSON: {what}"), hint)
}

struct Reader<'a> {
    /// The text from `at` on.
    rest: &'a str,
    at: Position,
    problems: Vec<Problem>,
}

impl Reader<'_> {
    /// Values are slices of the text, and are visited in its order.
    fn advance_to(&mut self, value: &RawValue) -> Position {
        let distance = value.get().as_ptr().addr() - self.rest.as_ptr().addr();
        let (passed, rest) = self.rest.split_at(distance);
        for character in passed.chars() {
            self.at.column += 1;
            if character == '\n' {
                (self.at.line, self.at.column) = (self.at.line + 1, 1);
            }
        }
        self.rest = rest;
        self.at
    }

    fn node(&mut self, value: &RawValue, depth: usize) -> Result<Node, Problem> {
        let (at, text) = (self.advance_to(value), value.get());
        if depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        let content = match text.as_bytes().first() {
            Some(b'"') => Content::Text(decode(value, at)?),
            Some(b'[') => {
                let items = decode::<Vec<&RawValue>>(value, at)?.into_iter();
                let items = items.map(|item| self.node(item, depth + 1));
                Content::List(items.collect::<Result<_, _>>()?)
            }
            Some(b'{') => self.map(decode(value, at)?, depth)?,
            Some(b'n') => Content::Null,
            _ => return Ok(Node::unquoted(at, text.to_owned())),
        };
        Ok(Node::new(at, content))
    }

    fn map(&mut self, Members(members): Members, depth: usize) -> Result<Content, Problem> {
        let (mut entries, mut seen) = (Vec::new(), HashMap::new());
        for (key, value) in members {
            let at = self.advance_to(key);
            let (key, value): (String, _) = (decode(key, at)?, self.node(value, depth + 1)?);
            match seen.insert(key.clone(), at) {
                Some(first) => self.problems.push(duplicate(&key, at, first)),
                None => entries.push(MapEntry { key, at, value }),
            }
        }
        Ok(Content::Map(entries))
    }
}

fn decode<'a, T: Deserialize<'a>>(value: &'a RawValue, at: Position) -> Result<T, Problem> {
    serde_json::from_str(value.get()).map_err(|error| syntax_error(at, &error))
}

/// An object's keys and values as they were written, in order.
struct Members<'a>(Vec<(&'a RawValue, &'a RawValue)>);

impl<'a> Deserialize<'a> for Members<'a> {
    fn deserialize<D: Deserializer<'a>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_map(Self(Vec::new()))
    }
}

impl<'a> Visitor<'a> for Members<'a> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
