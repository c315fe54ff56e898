//! Which physical resource a record stands for, and who still names it.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::Value;

use super::graph::field;
use super::reference::has_unknown;
use super::{Outputs, Record, Rules};

/// The outputs that tell one resource from all others.
const IDENTIFYING: [&str; 3] = ["arn", "id", "uri"];

pub(super) fn identities(outputs: &Outputs) -> BTreeSet<&str> {
    let present = IDENTIFYING.iter().filter_map(|name| outputs.get(*name));
    present.map(String::as_str).collect()
}

/// Whether two records are of one resource, so that deleting either deletes both.
pub(super) fn is_same_resource(rules: &Rules, one: &Record, other: &Record) -> bool {
    if one.kind != other.kind {
        return false;
    }
    let (ours, theirs) = (identities(&one.outputs), identities(&other.outputs));
    if ours.is_empty() && theirs.is_empty() {
        have_same_name(rules, &one.spec, &other.spec)
    } else {
        !ours.is_disjoint(&theirs)
    }
}

/// Whether looking for either spec is sure to find the same resource.
pub(super) fn have_same_name(rules: &Rules, one: &Value, other: &Value) -> bool {
    rules.found_by.iter().all(|path| {
        let value = field(one, path);
        value == field(other, path) && !value.is_some_and(has_unknown)
    })
}

/// The text of specs, in which to look for an ARN, an id or a hash.
#[derive(Clone, Debug, Default)]
pub struct Mentions(String);

impl Mentions {
    pub(super) fn of<'a>(documents: impl IntoIterator<Item = &'a Value>) -> Self {
        Self(documents.into_iter().join("\n"))
    }

    /// `function:a` is in `function:a:live`, but not in `function:a-2`.
    pub fn include(&self, name: &str) -> bool {
        let continues = |letter: char| letter.is_alphanumeric() || matches!(letter, '-' | '_');
        !name.is_empty()
            && self.0.match_indices(name).any(|(start, _)| {
                let (before, after) = (&self.0[..start], &self.0[start + name.len()..]);
                !before.ends_with(continues) && !after.starts_with(continues)
            })
    }

    pub(super) fn include_resource(&self, rules: &Rules, outputs: &Outputs) -> bool {
        let identities = identities(outputs);
        if rules.ignores_case {
            let lower = Self(self.0.to_lowercase());
            identities
                .iter()
                .any(|name| lower.include(&name.to_lowercase()))
        } else {
            identities.iter().any(|name| self.include(name))
        }
    }
}
