//! YAML, or JSON, as a tree that remembers where each value stood and how it was spelt.
//!
//! Scalars stay text until the schema says what they are, so `3.10` and `012345678901` survive.

use std::collections::HashMap;
use std::io::Read;
use std::path::Path;
use std::rc::Rc;

use anyhow::{Context, Result};
use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, StrInput};

use super::problem::{Position, Problem, excerpt};
use crate::hint::problem;

const MAX_BYTES: u64 = 1 << 20;
const MAX_DEPTH: usize = 64;
/// What aliases may expand a file to: twice what the largest file can hold without them.
const MAX_WEIGHT: usize = 2 * MAX_BYTES as usize;

pub fn read(path: &Path) -> Result<String> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(MAX_BYTES + 1).read_to_end(&mut bytes))
        .with_context(|| format!("could not read {}", path.display()))?;
    if bytes.len() as u64 > MAX_BYTES {
        let what = format!("{} is larger than the limit of 1 MiB", path.display());
        return Err(problem(what, "check that this is the right file"));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Position,
    pub value: Rc<Content>,
    /// Its size and depth with every alias written out.
    weight: usize,
    height: usize,
}

#[derive(Debug)]
pub enum Content {
    /// Nothing was written.
    Empty,
    /// `null` or `~`.
    Null,
    Text(String),
    List(Vec<Node>),
    Map(Vec<MapEntry>),
}

#[derive(Clone, Debug)]
pub struct MapEntry {
    pub key: String,
    pub at: Position,
    pub value: Node,
}

impl Node {
    pub fn new(at: Position, content: Content) -> Self {
        let (weight, height) = match &content {
            Content::Empty | Content::Null => (1, 0),
            Content::Text(text) => (1 + text.len(), 0),
            Content::List(items) => measure(items.iter().map(|item| (0, item))),
            Content::Map(entries) => measure(entries.iter().map(|it| (it.key.len(), &it.value))),
        };
        Self {
            at,
            value: Rc::new(content),
            weight,
            height,
        }
    }

    pub fn entries(&self) -> &[MapEntry] {
        match self.value.as_ref() {
            Content::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn items(&self) -> &[Node] {
        match self.value.as_ref() {
            Content::List(items) => items,
            _ => &[],
        }
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        let entry = self.entries().iter().find(|entry| entry.key == key)?;
        Some(&entry.value)
    }

    pub fn text(&self) -> Option<&str> {
        match self.value.as_ref() {
            Content::Text(text) => Some(text),
            _ => None,
        }
    }
}

fn measure<'a>(children: impl Iterator<Item = (usize, &'a Node)>) -> (usize, usize) {
    children.fold((1, 1), |(weight, height), (key, child)| {
        (weight + key + child.weight, height.max(child.height + 1))
    })
}

/// The tree, and the problems that did not stop it from being read.
pub fn parse(text: &str) -> Result<(Node, Vec<Problem>), Problem> {
    refuse_undecodable(text)?;
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        text,
        anchors: HashMap::new(),
        problems: Vec::new(),
    };
    let mut root = Node::new(Position::START, Content::Null);
    loop {
        match reader.next()? {
            (Event::StreamEnd, _) => return Ok((root, reader.problems)),
            (Event::StreamStart | Event::DocumentStart(_) | Event::DocumentEnd, _) => {}
            (event, at) => match (reader.node(event, at, 0)?, root.value.as_ref()) {
                (document, Content::Empty | Content::Null) => root = document,
                (document, _) if matches!(*document.value, Content::Empty | Content::Null) => {}
                _ => {
                    return Err(Problem::new(
                        at,
                        "",
                        "a second YAML document",
                        "remove the `---`",
                    ));
                }
            },
        }
    }
}

fn refuse_undecodable(text: &str) -> Result<(), Problem> {
    for (index, line) in text.lines().enumerate() {
        let content = line.split(" #").next().unwrap_or_default();
        let unreadable = |character| matches!(character, '\0' | char::REPLACEMENT_CHARACTER);
        if !line.starts_with('#') && content.contains(unreadable) || line.contains('\0') {
            let at = Position {
                line: index + 1,
                column: 1,
            };
            let what = "this line is neither UTF-8 nor UTF-16 with a byte-order mark";
            return Err(Problem::new(at, "", what, "save the file as UTF-8"));
        }
    }
    Ok(())
}

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    anchors: HashMap<usize, Node>,
    problems: Vec<Problem>,
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Result<(Event<'a>, Position), Problem> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, position(&span.start))),
            Some(Err(error)) => Err(self.syntax_error(&error)),
            None => Ok((Event::StreamEnd, Position::START)),
        }
    }

    fn syntax_error(&self, error: &ScanError) -> Problem {
        let at = position(error.marker());
        // The parser may notice a tab one line early or late.
        let nearby = self.text.lines().zip(1..).skip(at.line.saturating_sub(2));
        let is_tabbed = |line: &str| line.trim_start_matches(' ').starts_with('\t');
        match nearby.take(3).find(|(line, _)| is_tabbed(line)) {
            Some((_, line)) => {
                let at = Position { line, column: 1 };
                Problem::new(
                    at,
                    "",
                    "this line is indented with a tab",
                    "indent with spaces",
                )
            }
            None => Problem::new(
                at,
                "",
                format!("not valid YAML: {}", error.info()),
                "check the indentation, and put quotes around text that holds `: ` or `#`",
            ),
        }
    }

    fn node(&mut self, event: Event<'a>, at: Position, depth: usize) -> Result<Node, Problem> {
        let too_deep = || {
            let what = format!("nested deeper than the limit of {MAX_DEPTH} levels");
            Problem::new(at, "", what, "check that this is the right file")
        };
        if depth > MAX_DEPTH {
            return Err(too_deep());
        }
        let (content, anchor) = match event {
            Event::Alias(anchor) => {
                let looped = || Problem::new(at, "", "an alias inside its own anchor", "remove it");
                return self.anchors.get(&anchor).cloned().ok_or_else(looped);
            }
            Event::Scalar(text, style, anchor, tag) => {
                if let Some(tag) = tag.filter(|tag| !tag.is_yaml_core_schema()) {
                    let what = format!("the YAML tag `!{}` is not supported", excerpt(&tag.suffix));
                    self.problems
                        .push(Problem::new(at, "", what, "write the value itself"));
                }
                let content = match (style, text.to_lowercase().as_str()) {
                    (ScalarStyle::Plain, "") => Content::Empty,
                    (ScalarStyle::Plain, "~" | "null") => Content::Null,
                    _ => Content::Text(text.into_owned()),
                };
                (content, anchor)
            }
            Event::SequenceStart(anchor, _) => (self.list(depth)?, anchor),
            Event::MappingStart(anchor, _) => (self.map(depth)?, anchor),
            _ => (Content::Null, 0),
        };
        let node = Node::new(at, content);
        if node.height > MAX_DEPTH {
            return Err(too_deep());
        }
        if node.weight > MAX_WEIGHT {
            return Err(too_many_aliases(at));
        }
        if anchor != 0 {
            self.anchors.insert(anchor, node.clone());
        }
        Ok(node)
    }

    fn list(&mut self, depth: usize) -> Result<Content, Problem> {
        let (mut items, mut weight) = (Vec::new(), 0);
        loop {
            let item = match self.next()? {
                (Event::SequenceEnd | Event::StreamEnd, _) => return Ok(Content::List(items)),
                (event, at) => self.node(event, at, depth + 1)?,
            };
            weigh(&mut weight, &item)?;
            items.push(item);
        }
    }

    fn map(&mut self, depth: usize) -> Result<Content, Problem> {
        let (mut entries, mut merged, mut weight) = (Vec::new(), Vec::new(), 0);
        let mut seen: HashMap<String, Position> = HashMap::new();
        loop {
            let (key, at) = match self.next()? {
                (Event::MappingEnd | Event::StreamEnd, _) => break,
                (event, at) => (self.node(event, at, depth + 1)?, at),
            };
            let (event, value_at) = self.next()?;
            let value = self.node(event, value_at, depth + 1)?;
            weigh(&mut weight, &value)?;
            let Some(key) = key.text().map(str::to_owned) else {
                self.problems.push(Problem::new(
                    at,
                    "",
                    "a key must be text",
                    "put it in quotes",
                ));
                continue;
            };
            if key == "<<" {
                let sources = std::iter::once(&value).chain(value.items());
                merged.extend(sources.flat_map(Node::entries).cloned());
            } else if let Some(first) = seen.get(&key) {
                self.problems.push(duplicate(&key, at, *first));
            } else {
                seen.insert(key.clone(), at);
                entries.push(MapEntry { key, at, value });
            }
        }
        merged.retain(|entry: &MapEntry| seen.insert(entry.key.clone(), entry.at).is_none());
        entries.extend(merged);
        Ok(Content::Map(entries))
    }
}

fn weigh(total: &mut usize, child: &Node) -> Result<(), Problem> {
    *total += child.weight;
    if *total > MAX_WEIGHT {
        Err(too_many_aliases(child.at))
    } else {
        Ok(())
    }
}

fn too_many_aliases(at: Position) -> Problem {
    Problem::new(
        at,
        "",
        "its aliases expand past the limit of 2 MiB",
        "use fewer aliases",
    )
}

pub fn duplicate(key: &str, at: Position, first: Position) -> Problem {
    let what = format!("duplicate key, first set on line {}", first.line);
    Problem::new(at, key, what, "keep one of the two")
}

fn position(marker: &Marker) -> Position {
    Position {
        line: marker.line().max(1),
        column: marker.col() + 1,
    }
}
