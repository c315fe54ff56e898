//! A document as a tree that remembers where each value stood and how it was spelt.
//!
//! Scalars stay text until the schema says what they are, so `3.10` and `012345678901` survive.

use std::rc::Rc;

use super::problem::{Position, Problem};

pub const MAX_DEPTH: usize = 64;

#[derive(Clone, Debug)]
pub struct Node {
    pub at: Position,
    pub value: Rc<Content>,
    /// Only such a scalar can be a number or a boolean where no schema says so.
    pub(super) is_unquoted: bool,
    /// Its size and depth with every alias written out.
    pub(super) weight: usize,
    pub(super) height: usize,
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
            is_unquoted: false,
            weight,
            height,
        }
    }

    pub(super) fn unquoted(at: Position, text: String) -> Self {
        Self {
            is_unquoted: true,
            ..Self::new(at, Content::Text(text))
        }
    }

    pub fn is_nothing(&self) -> bool {
        matches!(*self.value, Content::Empty | Content::Null)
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

pub fn duplicate(key: &str, at: Position, first: Position) -> Problem {
    let what = format!("duplicate key, first set on line {}", first.line);
    Problem::new(at, key, what, "keep one of the two")
}

pub fn too_deep(at: Position) -> Problem {
    let what = format!("nested deeper than the limit of {MAX_DEPTH} levels");
    Problem::new(at, "", what, "check that this is the right file")
}
