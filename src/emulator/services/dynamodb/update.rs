//! Update expressions, and the item that they produce.

use std::collections::BTreeSet;

use super::value::{Attribute, Item, Members, Path, Step};

const WRONG_TYPE: &str = "An operand in the update expression has an incorrect data type";
const MISSING: &str =
    "The provided expression refers to an attribute that does not exist in the item";
const BAD_PATH: &str = "The document path provided in the update expression is invalid for update";

pub enum Term {
    Path(Path),
    Value(Attribute),
    IfNotExists(Path, Box<Term>),
    Append(Box<[Term; 2]>),
    Sum(Box<[Term; 2]>),
    Difference(Box<[Term; 2]>),
}

impl Term {
    fn of(&self, item: &Item) -> Result<Attribute, String> {
        use Attribute::{L, N};
        match self {
            Self::Path(path) => Ok(path.find(item).ok_or(MISSING)?.clone()),
            Self::Value(value) => Ok(value.clone()),
            Self::IfNotExists(path, default) => path
                .find(item)
                .cloned()
                .map_or_else(|| default.of(item), Ok),
            Self::Append(pair) | Self::Sum(pair) | Self::Difference(pair) => {
                match (self, pair[0].of(item)?, pair[1].of(item)?) {
                    (Self::Append(_), L(head), L(tail)) => Ok(L([head, tail].concat())),
                    (Self::Sum(_), N(left), N(right)) => left.plus(right).map(N),
                    (Self::Difference(_), N(left), N(right)) => left.plus(right.negated()).map(N),
                    _ => Err(WRONG_TYPE.into()),
                }
            }
        }
    }
}

pub enum Change {
    Set(Term),
    Remove,
    Add(Attribute),
    Delete(Attribute),
}

pub struct Action {
    pub path: Path,
    pub change: Change,
}

impl Action {
    /// What the path holds afterwards.
    fn outcome(&self, item: &Item) -> Result<Option<Attribute>, String> {
        use Attribute::{Bs, N, Ns, Ss};
        let adding = matches!(self.change, Change::Add(_));
        match (&self.change, self.path.find(item)) {
            (Change::Set(term), _) => term.of(item).map(Some),
            (Change::Remove, _) | (Change::Delete(_), None) => Ok(None),
            (Change::Add(value), None) => Ok(Some(value.clone())),
            (Change::Add(value) | Change::Delete(value), Some(old)) => match (old, value) {
                (N(old), N(value)) => Ok(Some(N(old.plus(*value)?))),
                (Ss(old), Ss(value)) => Ok(combine(&old.0, &value.0, adding).map(Ss)),
                (Ns(old), Ns(value)) => Ok(combine(&old.0, &value.0, adding).map(Ns)),
                (Bs(old), Bs(value)) => Ok(combine(&old.0, &value.0, adding).map(Bs)),
                _ => Err(WRONG_TYPE.into()),
            },
        }
    }
}

fn combine<T: Ord + Clone>(
    old: &BTreeSet<T>,
    given: &BTreeSet<T>,
    adding: bool,
) -> Option<Members<T>> {
    let members = if adding { old | given } else { old - given };
    (!members.is_empty()).then_some(Members(members))
}

#[derive(Default)]
pub struct Update {
    pub actions: Vec<Action>,
}

impl Update {
    pub fn paths(&self) -> Vec<Path> {
        self.actions
            .iter()
            .map(|action| action.path.clone())
            .collect()
    }

    /// Every operand and list index refers to the item as it was before.
    pub fn apply(&self, before: &Item) -> Result<Item, String> {
        let mut item = before.clone();
        let mut removals = Vec::new();
        for action in &self.actions {
            match action.outcome(before)? {
                None => removals.push(&action.path),
                value => write(&mut item, &action.path, value)?,
            }
        }
        // From the back, so that one removal does not move the element that the next names.
        removals.sort();
        for path in removals.into_iter().rev() {
            write(&mut item, path, None)?;
        }
        Ok(item)
    }
}

fn write(item: &mut Item, path: &Path, value: Option<Attribute>) -> Result<(), String> {
    let put = |map: &mut Item, name: &String, value: Option<Attribute>| match value {
        Some(value) => drop(map.insert(name.clone(), value)),
        None => drop(map.remove(name)),
    };
    let Some((last, steps)) = path.steps.split_last() else {
        put(item, &path.root, value);
        return Ok(());
    };
    let root = item.get_mut(&path.root).ok_or(BAD_PATH)?;
    match (steps.iter().try_fold(root, Attribute::child_mut), last) {
        (Some(Attribute::M(map)), Step::Name(name)) => put(map, name, value),
        (Some(Attribute::L(list)), &Step::Index(index)) => {
            let end = list.len();
            list.splice(index.min(end)..index.saturating_add(1).min(end), value);
        }
        _ => return Err(BAD_PATH.into()),
    }
    Ok(())
}
