//! Attribute values, in their wire form, and the paths that lead into them.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::INVALID;
use super::number::Number;

const MAX_NESTING: usize = 32;

pub type Item = BTreeMap<String, Attribute>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Binary(pub Vec<u8>);

impl TryFrom<String> for Binary {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

impl From<Binary> for String {
    fn from(binary: Binary) -> Self {
        BASE64_STANDARD.encode(binary.0)
    }
}

/// The members of a set: never none, and never one twice.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "Vec<T>")]
pub struct Members<T: Ord>(pub BTreeSet<T>);

impl<T: Ord> TryFrom<Vec<T>> for Members<T> {
    type Error = String;

    fn try_from(list: Vec<T>) -> Result<Self, String> {
        let sent = list.len();
        let members = BTreeSet::from_iter(list);
        match members.len() {
            0 => Err(format!("{INVALID}: A set may not be empty")),
            kept if kept < sent => Err(format!("{INVALID}: Input collection contains duplicates")),
            _ => Ok(Self(members)),
        }
    }
}

/// Scalars of one type sort as DynamoDB sorts them: strings and binaries by their bytes.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "UPPERCASE")]
pub enum Attribute {
    S(String),
    N(Number),
    B(Binary),
    Ss(Members<String>),
    Ns(Members<Number>),
    Bs(Members<Binary>),
    M(Item),
    L(Vec<Attribute>),
    Null(bool),
    Bool(bool),
}

impl Attribute {
    pub fn type_name(&self) -> &'static str {
        match self {
            Self::S(_) => "S",
            Self::N(_) => "N",
            Self::B(_) => "B",
            Self::Ss(_) => "SS",
            Self::Ns(_) => "NS",
            Self::Bs(_) => "BS",
            Self::M(_) => "M",
            Self::L(_) => "L",
            Self::Null(_) => "NULL",
            Self::Bool(_) => "BOOL",
        }
    }

    pub fn is_ordered(&self) -> bool {
        matches!(self, Self::S(_) | Self::N(_) | Self::B(_))
    }

    pub fn begins_with(&self, prefix: &Self) -> bool {
        match (self, prefix) {
            (Self::S(text), Self::S(prefix)) => text.starts_with(prefix),
            (Self::B(bytes), Self::B(prefix)) => bytes.0.starts_with(&prefix.0),
            _ => false,
        }
    }

    /// The bytes that count towards the item and page limits.
    pub fn size(&self) -> usize {
        let number = |number: &Number| number.digits().div_ceil(2) as usize + 1;
        match self {
            Self::S(text) => text.len(),
            Self::N(value) => number(value),
            Self::B(bytes) => bytes.0.len(),
            Self::Ss(set) => set.0.iter().map(String::len).sum(),
            Self::Ns(set) => set.0.iter().map(number).sum(),
            Self::Bs(set) => set.0.iter().map(|bytes| bytes.0.len()).sum(),
            Self::M(map) => 3 + map.len() + item_size(map),
            Self::L(list) => 3 + list.len() + list.iter().map(Self::size).sum::<usize>(),
            Self::Null(_) | Self::Bool(_) => 1,
        }
    }

    /// Checks what the types cannot, for a value that stands `depth` levels into an item.
    pub fn check(&self, depth: usize) -> Result<(), String> {
        match self {
            _ if depth > MAX_NESTING => Err("Nesting Levels have exceeded supported limits".into()),
            Self::Null(false) => Err(format!(
                "{INVALID}: Null attribute value types must have the value of true"
            )),
            Self::M(map) => map.values().try_for_each(|value| value.check(depth + 1)),
            Self::L(list) => list.iter().try_for_each(|value| value.check(depth + 1)),
            _ => Ok(()),
        }
    }

    fn child(&self, step: &Step) -> Option<&Self> {
        match (self, step) {
            (Self::M(map), Step::Name(name)) => map.get(name),
            (Self::L(list), Step::Index(index)) => list.get(*index),
            _ => None,
        }
    }

    pub fn child_mut(&mut self, step: &Step) -> Option<&mut Self> {
        match (self, step) {
            (Self::M(map), Step::Name(name)) => map.get_mut(name),
            (Self::L(list), Step::Index(index)) => list.get_mut(*index),
            _ => None,
        }
    }
}

pub fn item_size(item: &Item) -> usize {
    item.iter()
        .map(|(name, value)| name.len() + value.size())
        .sum()
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Step {
    Name(String),
    Index(usize),
}

/// A top-level attribute, then steps into its maps and lists.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Path {
    pub root: String,
    pub steps: Vec<Step>,
}

impl Path {
    pub fn find<'a>(&self, item: &'a Item) -> Option<&'a Attribute> {
        self.steps
            .iter()
            .try_fold(item.get(&self.root)?, Attribute::child)
    }

    pub fn overlaps(&self, other: &Self) -> bool {
        self.root == other.root && self.steps.iter().zip(&other.steps).all(|(a, b)| a == b)
    }
}

/// The parts of an item that the paths lead to, inside their enclosing maps and lists.
pub fn project(item: &Item, paths: &[Path]) -> Item {
    let roots = paths.iter().map(|path| (&path.root, path.steps.as_slice()));
    let parts = roots.into_group_map().into_iter();
    parts
        .filter_map(|(root, rests)| Some((root.clone(), pick(item.get(root)?, &rests)?)))
        .collect()
}

fn pick(value: &Attribute, paths: &[&[Step]]) -> Option<Attribute> {
    if paths.iter().any(|steps| steps.is_empty()) {
        return Some(value.clone());
    }
    let mut branches: BTreeMap<&Step, Vec<&[Step]>> = BTreeMap::new();
    for (first, rest) in paths.iter().filter_map(|steps| steps.split_first()) {
        branches.entry(first).or_default().push(rest);
    }
    let (mut map, mut list) = (Item::new(), Vec::new());
    for (step, rests) in branches {
        match (
            step,
            value.child(step).and_then(|child| pick(child, &rests)),
        ) {
            (Step::Name(name), Some(part)) => drop(map.insert(name.clone(), part)),
            (Step::Index(_), Some(part)) => list.push(part),
            (_, None) => {}
        }
    }
    match (map.is_empty(), list.is_empty()) {
        (false, _) => Some(Attribute::M(map)),
        (_, false) => Some(Attribute::L(list)),
        _ => None,
    }
}
