//! What a stack remembers of who deployed it, from where, and whether it is protected.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::checkout::{Checkout, Commit};
use crate::engine::State;
use crate::stack::{DEV_PORT, Mode, address};

pub(super) const VERSION: &str = env!("CARGO_PKG_VERSION");

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Provenance {
    pub project_id: Option<String>,
    pub remote: Option<String>,
    pub protect: bool,
    /// These two are of the last deploy that changed something.
    pub commit: Option<Commit>,
    pub corelift_version: Option<String>,
}

impl Provenance {
    pub fn of(state: &State, mode: &Mode) -> Result<Self> {
        if state.provenance.is_null() {
            return Ok(Self {
                protect: !mode.is_local() && refuses_laptops(state),
                ..Self::default()
            });
        }
        Self::deserialize(&state.provenance).context("the state's `provenance` is corrupt")
    }

    /// The project that deployed the stack, if it is not known to be this one.
    pub fn other_project(&self, project_id: Option<&str>, checkout: &Checkout) -> Option<String> {
        let is_same = match (self.project_id.as_deref(), project_id, &self.remote) {
            (Some(recorded), Some(ours), _) => recorded == ours,
            (_, _, Some(remote)) => checkout.remotes.contains(remote),
            (recorded, _, None) => recorded.is_none(),
        };
        let names = [
            self.project_id
                .as_ref()
                .map(|id| format!("`project_id: {id}`")),
            self.remote
                .as_ref()
                .map(|remote| format!("the git remote {remote}")),
        ];
        (!is_same).then(|| itertools::join(names.into_iter().flatten(), " and "))
    }

    /// With this project as the owner. One that says less than the record keeps the rest.
    pub fn owned_by(&self, project_id: Option<&str>, checkout: &Checkout) -> Self {
        let mut next = self.clone();
        if self.other_project(project_id, checkout).is_some() {
            (next.project_id, next.remote, next.commit) = (None, None, None);
        }
        next.project_id = project_id.map(str::to_owned).or(next.project_id);
        next.remote = next.remote.or(checkout.remotes.first().cloned());
        next
    }

    pub fn newer_version(&self) -> Option<&str> {
        let parsed = |version: &str| semver::Version::parse(version).ok();
        let recorded = self.corelift_version.as_deref();
        recorded.filter(|version| parsed(version) > parsed(VERSION))
    }
}

/// A state of format 1 shows `protect` only so: its web client has no laptop's address.
fn refuses_laptops(state: &State) -> bool {
    let laptop = Value::from(format!("http://localhost:{DEV_PORT}/"));
    let client = state.resources.get(address::WEB_CLIENT.id());
    let urls = client.and_then(|client| client.spec["callback_urls"].as_array());
    urls.is_some_and(|urls| !urls.contains(&laptop))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn checkout(remote: Option<&str>) -> Checkout {
        Checkout {
            remotes: remote.into_iter().map(str::to_owned).collect(),
            head: None,
        }
    }

    #[test]
    fn ids_decide_and_remotes_stand_in_for_them() {
        let (a, b) = (Some("a"), Some("b"));
        // The recorded id and remote, then the checkout's.
        for (recorded, ours, is_other) in [
            ((None, None), (a, a), false),
            ((a, a), (a, b), false),
            ((a, a), (b, a), true),
            ((a, a), (None, a), false),
            ((a, None), (None, a), true),
            ((None, a), (b, a), false),
            ((None, a), (None, b), true),
            ((None, a), (None, None), true),
        ] {
            let provenance = Provenance::default().owned_by(recorded.0, &checkout(recorded.1));
            let other = provenance.other_project(ours.0, &checkout(ours.1));
            assert_eq!(other.is_some(), is_other, "{recorded:?} {ours:?}");
            let next = provenance.owned_by(ours.0, &checkout(ours.1));
            assert_eq!(next.other_project(ours.0, &checkout(ours.1)), None);
        }
    }

    #[test]
    fn a_checkout_from_before_the_id_does_not_erase_it() {
        let here = checkout(Some("example.com/shop"));
        let recorded = Provenance::default().owned_by(Some("a"), &here);
        assert_eq!(recorded.owned_by(None, &here), recorded);
    }

    #[test]
    fn versions_compare_as_numbers() {
        let newer = |version: &str| {
            let corelift_version = Some(version.to_owned());
            Provenance {
                corelift_version,
                ..Provenance::default()
            }
            .newer_version()
            .is_some()
        };
        assert_eq!(
            [newer("0.0.9"), newer(VERSION), newer("100.0.0")],
            [false, false, true]
        );
    }
}
