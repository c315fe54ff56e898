//! Condition, filter and key condition expressions, and whether an item meets them.

use std::borrow::Cow;

use super::value::{Attribute, Item, Path};

#[derive(Debug)]
pub enum Operand {
    Path(Path),
    Value(Attribute),
    Size(Path),
}

impl Operand {
    fn of<'a>(&'a self, item: &'a Item) -> Option<Cow<'a, Attribute>> {
        match self {
            Self::Path(path) => path.find(item).map(Cow::Borrowed),
            Self::Value(value) => Some(Cow::Borrowed(value)),
            Self::Size(path) => {
                let size = match path.find(item)? {
                    Attribute::S(text) => text.encode_utf16().count(),
                    Attribute::B(bytes) => bytes.0.len(),
                    Attribute::Ss(set) => set.0.len(),
                    Attribute::Ns(set) => set.0.len(),
                    Attribute::Bs(set) => set.0.len(),
                    Attribute::M(map) => map.len(),
                    Attribute::L(list) => list.len(),
                    Attribute::N(_) | Attribute::Null(_) | Attribute::Bool(_) => return None,
                };
                Some(Cow::Owned(Attribute::N((size as i64).into())))
            }
        }
    }

    fn is_under(&self, name: &str) -> bool {
        matches!(self, Self::Path(path) | Self::Size(path) if path.root == name)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparator {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    BeginsWith,
    Contains,
    HasType,
}

impl Comparator {
    /// Whether `value` may stand on the right-hand side.
    pub fn accepts(self, value: &Attribute) -> bool {
        match self {
            Self::Equal | Self::NotEqual | Self::Contains => true,
            Self::BeginsWith => matches!(value, Attribute::S(_) | Attribute::B(_)),
            Self::HasType => matches!(value, Attribute::S(_)),
            Self::Less | Self::AtMost | Self::Greater | Self::AtLeast => value.is_ordered(),
        }
    }

    /// A missing attribute differs from everything, and meets no other comparison.
    fn holds(self, left: Option<&Attribute>, right: Option<&Attribute>) -> bool {
        let (Some(left), Some(right)) = (left, right) else {
            return self == Self::NotEqual;
        };
        let ordered = left.is_ordered() && left.type_name() == right.type_name();
        match self {
            Self::Equal => left == right,
            Self::NotEqual => left != right,
            Self::Less => ordered && left < right,
            Self::AtMost => ordered && left <= right,
            Self::Greater => ordered && left > right,
            Self::AtLeast => ordered && left >= right,
            Self::BeginsWith => left.begins_with(right),
            Self::Contains => contains(left, right),
            Self::HasType => matches!(right, Attribute::S(name) if name == left.type_name()),
        }
    }
}

fn contains(whole: &Attribute, part: &Attribute) -> bool {
    match (whole, part) {
        (Attribute::S(text), Attribute::S(part)) => text.contains(part),
        (Attribute::B(bytes), Attribute::B(part)) => {
            part.0.is_empty() || bytes.0.windows(part.0.len()).any(|window| window == part.0)
        }
        (Attribute::Ss(set), Attribute::S(member)) => set.0.contains(member),
        (Attribute::Ns(set), Attribute::N(member)) => set.0.contains(member),
        (Attribute::Bs(set), Attribute::B(member)) => set.0.contains(member),
        (Attribute::L(list), element) => list.contains(element),
        _ => false,
    }
}

#[derive(Debug)]
pub enum Condition {
    Compare(Operand, Comparator, Operand),
    Between(Operand, Operand, Operand),
    In(Operand, Vec<Operand>),
    Exists(Path),
    Not(Box<Condition>),
    Group(Box<Condition>),
    All(Vec<Condition>),
    Any(Vec<Condition>),
}

impl Condition {
    pub fn holds(&self, item: &Item) -> bool {
        let compare = |left: &Operand, comparator: Comparator, right: &Operand| {
            comparator.holds(left.of(item).as_deref(), right.of(item).as_deref())
        };
        match self {
            Self::Compare(left, comparator, right) => compare(left, *comparator, right),
            Self::Between(subject, low, high) => {
                compare(subject, Comparator::AtLeast, low)
                    && compare(subject, Comparator::AtMost, high)
            }
            Self::In(subject, choices) => choices
                .iter()
                .any(|choice| compare(subject, Comparator::Equal, choice)),
            Self::Exists(path) => path.find(item).is_some(),
            Self::Not(inner) => !inner.holds(item),
            Self::Group(inner) => inner.holds(item),
            Self::All(parts) => parts.iter().all(|part| part.holds(item)),
            Self::Any(parts) => parts.iter().any(|part| part.holds(item)),
        }
    }

    pub fn mentions(&self, name: &str) -> bool {
        match self {
            Self::Compare(left, _, right) => left.is_under(name) || right.is_under(name),
            Self::Between(subject, low, high) => [subject, low, high]
                .iter()
                .any(|operand| operand.is_under(name)),
            Self::In(subject, choices) => {
                subject.is_under(name) || choices.iter().any(|choice| choice.is_under(name))
            }
            Self::Exists(path) => path.root == name,
            Self::Not(inner) | Self::Group(inner) => inner.mentions(name),
            Self::All(parts) | Self::Any(parts) => parts.iter().any(|part| part.mentions(name)),
        }
    }

    /// The conditions that `AND` joins, whatever their parentheses.
    pub fn conjuncts(self) -> Vec<Self> {
        match self {
            Self::Group(inner) => inner.conjuncts(),
            Self::All(parts) => parts.into_iter().flat_map(Self::conjuncts).collect(),
            single => vec![single],
        }
    }
}
