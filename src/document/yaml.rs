//! YAML as a tree.

use std::collections::HashMap;

use saphyr_parser::{Event, Marker, Parser, ScalarStyle, ScanError, StrInput};

use super::problem::{Position, Problem, excerpt};
use super::tree::{Content, MAX_DEPTH, MapEntry, Node, duplicate, too_deep};

/// Aliases may expand a file to this, or to twice its length if that is more.
const LEAST_MAX_WEIGHT: usize = 2 << 20;

pub fn parse(text: &str) -> Result<(Node, Vec<Problem>), Problem> {
    let mut reader = Reader {
        parser: Parser::new_from_str(text),
        text,
        max_weight: LEAST_MAX_WEIGHT.max(2 * text.len()),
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
                (document, _) if document.is_nothing() => {}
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

struct Reader<'a> {
    parser: Parser<'a, StrInput<'a>>,
    text: &'a str,
    max_weight: usize,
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
        // The parser may notice the cause one line early or late.
        let nearby = self.text.lines().zip(1..).skip(at.line.saturating_sub(2));
        let first = self.text.lines().zip(1..).take(1);
        let known = first.chain(nearby.take(3)).find_map(|(text, line)| {
            let (what, hint) = pasted_mistake(text)?;
            Some(Problem::new(Position { line, column: 1 }, "", what, hint))
        });
        known.unwrap_or_else(|| {
            Problem::new(
                at,
                "",
                format!("not valid YAML: {}", error.info()),
                "check the indentation, and put quotes around text that holds `: ` or `#`",
            )
        })
    }

    fn node(&mut self, event: Event<'a>, at: Position, depth: usize) -> Result<Node, Problem> {
        if depth > MAX_DEPTH {
            return Err(too_deep(at));
        }
        let is_unquoted = matches!(event, Event::Scalar(_, ScalarStyle::Plain, _, None));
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
        let node = Node {
            is_unquoted,
            ..Node::new(at, content)
        };
        if node.height > MAX_DEPTH {
            return Err(too_deep(at));
        }
        self.weigh(&mut 0, &node)?;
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
            self.weigh(&mut weight, &item)?;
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
            self.weigh(&mut weight, &value)?;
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

    fn weigh(&self, total: &mut usize, child: &Node) -> Result<(), Problem> {
        *total += child.weight;
        if *total <= self.max_weight {
            return Ok(());
        }
        let limit = self.max_weight >> 20;
        let what = format!("its aliases expand past the limit of {limit} MiB");
        Err(Problem::new(child.at, "", what, "use fewer aliases"))
    }
}

/// What an editor or a web page puts into a line that breaks YAML, and the fix.
fn pasted_mistake(line: &str) -> Option<(&'static str, &'static str)> {
    let content = line.trim_start_matches(' ');
    if content.starts_with('\t') {
        Some(("this line is indented with a tab", "indent with spaces"))
    } else if line.starts_with("```") {
        let hint = "remove it, and the one at the other end";
        Some(("this line is a Markdown fence", hint))
    } else if content.starts_with('\u{a0}') || content.contains(":\u{a0}") {
        let hint = "type ordinary spaces in the indentation and after the `:`";
        Some(("this line has a no-break space", hint))
    } else {
        None
    }
}

fn position(marker: &Marker) -> Position {
    Position {
        line: marker.line().max(1),
        column: marker.col() + 1,
    }
}
