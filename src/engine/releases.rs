//! The releases that a stack keeps, as part of its state.

use std::collections::BTreeMap;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

const KEPT: usize = 5;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct History {
    /// Oldest first.
    pub kept: Vec<Release>,
    /// The release that users were last switched to.
    pub live: Option<u32>,
    /// That switch began and did not end, so some parts may still be those of another release.
    pub switching: bool,
    /// That switch was a rollback, and no deploy has begun since.
    pub rolled_back: bool,
    last_number: u32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Release {
    pub number: u32,
    pub time: Timestamp,
    pub commit: Option<String>,
    pub who: String,
    /// The parts that differ from the release that was live before it.
    pub changed: Vec<String>,
    pub check: Check,
    /// The last release that served in whole before it, which is where a rollback goes.
    pub follows: Option<u32>,
    /// By the name that people know each part by.
    pub parts: BTreeMap<String, ReleasedPart>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Check {
    Unchecked,
    Passed,
    Failed,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct ReleasedPart {
    /// Of its specs, with private values concealed.
    pub fingerprint: String,
    pub version: Option<Version>,
    /// The endpoint that holds an agent's version.
    pub endpoint: Option<String>,
    /// What an agent's version speaks.
    pub protocol: Option<String>,
    /// The hash of each artifact's sources, by the resource that holds it.
    pub artifacts: BTreeMap<String, String>,
}

/// A version of a runtime or a function, in which AWS has frozen its code and variables.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Version {
    pub resource: String,
    pub arn: String,
    pub number: String,
    /// The ids or ARNs of what it refers to. Once one of them is gone, the version no longer works.
    pub uses: Vec<String>,
}

impl History {
    pub fn get(&self, number: u32) -> Option<&Release> {
        self.kept.iter().find(|release| release.number == number)
    }

    pub fn live_release(&self) -> Option<&Release> {
        self.get(self.live?)
    }

    pub fn next_number(&self) -> u32 {
        self.last_number + 1
    }

    /// What a new release follows: the live one, unless that never served in whole.
    pub fn last_sound(&self) -> Option<u32> {
        let live = self.live_release()?;
        if live.check == Check::Failed || (self.switching && !self.rolled_back) {
            live.follows
        } else {
            Some(live.number)
        }
    }

    /// Where a rollback goes unless it is told.
    pub fn previous(&self) -> Option<&Release> {
        let live = self.live_release();
        let is_earlier = |it: &&Release| live.is_none_or(|live| it.number < live.number);
        let mut earlier = self.kept.iter().rev().filter(is_earlier);
        let followed = live.and_then(|live| self.get(live.follows?));
        followed.or_else(|| earlier.find(|it| it.check != Check::Failed))
    }

    /// Recorded before the first write that users can see, so that a crash loses no release.
    pub fn begin_switch(&mut self, release: Release, is_rollback: bool) {
        (self.live, self.switching, self.rolled_back) = (Some(release.number), true, is_rollback);
        self.last_number = self.last_number.max(release.number);
        self.kept.retain(|it| it.number != release.number);
        self.kept.push(release);
        self.kept.sort_by_key(|it| it.number);
    }

    /// Gives the releases that are no longer kept. With no check made, an earlier result stands.
    pub fn end_switch(&mut self, check: Check) -> Vec<u32> {
        self.switching = false;
        let number = self.live;
        let live = self.kept.iter_mut().find(|it| Some(it.number) == number);
        if let Some(live) = live.filter(|_| check != Check::Unchecked) {
            live.check = check;
        }
        if check == Check::Failed {
            return Vec::new();
        }
        let surplus = self.surplus(0);
        self.kept.retain(|it| !surplus.contains(&it.number));
        surplus
    }

    /// Those that go to make room for `added` more: first the failed ones, then the oldest.
    pub fn surplus(&self, added: usize) -> Vec<u32> {
        let needed = match self.live_release() {
            Some(live) if added == 0 => [Some(live.number), live.follows],
            _ => [self.last_sound(), None],
        };
        let mut others: Vec<_> = self.kept.iter().collect();
        others.retain(|it| !needed.contains(&Some(it.number)));
        others.sort_by_key(|it| (it.check != Check::Failed, it.number));
        others.truncate((self.kept.len() + added).saturating_sub(KEPT));
        others.into_iter().map(|it| it.number).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn begin(history: &mut History) {
        let release = Release {
            number: history.next_number(),
            time: Timestamp::UNIX_EPOCH,
            commit: None,
            who: String::new(),
            changed: Vec::new(),
            check: Check::Unchecked,
            follows: history.last_sound(),
            parts: BTreeMap::new(),
        };
        history.begin_switch(release, false);
    }

    fn after(checks: &[Check]) -> History {
        let mut history = History::default();
        for &check in checks {
            begin(&mut history);
            history.end_switch(check);
        }
        history
    }

    fn roll_back(history: &mut History, to: u32) {
        history.begin_switch(history.kept[to as usize - 1].clone(), true);
        history.end_switch(Check::Passed);
    }

    fn previous(history: &History) -> Option<u32> {
        history.previous().map(|it| it.number)
    }

    #[test]
    fn a_rollback_does_not_return_to_what_was_rolled_back() {
        let mut history = after(&[Check::Passed; 3]);
        roll_back(&mut history, 2);
        assert_eq!(previous(&history), Some(1));
        begin(&mut history);
        assert_eq!((history.live, previous(&history)), (Some(4), Some(2)));
    }

    #[test]
    fn a_rollback_passes_over_releases_that_failed_or_were_cut_short() {
        let mut history = after(&[Check::Passed, Check::Failed]);
        begin(&mut history);
        begin(&mut history);
        assert_eq!(previous(&history), Some(1));
        assert_eq!(previous(&after(&[Check::Failed, Check::Passed])), None);
    }

    #[test]
    fn what_a_plan_expects_to_go_is_what_goes() {
        let mut history = after(&[Check::Passed; 5]);
        roll_back(&mut history, 1);
        assert_eq!(history.surplus(1), [2]);
        begin(&mut history);
        assert_eq!(history.end_switch(Check::Passed), [2]);
        assert_eq!(previous(&history), Some(1));
    }

    #[test]
    fn a_failed_release_pushes_no_sound_one_out() {
        let mut history = after(&[Check::Passed; 5]);
        begin(&mut history);
        assert!(history.end_switch(Check::Failed).is_empty());
        history.begin_switch(history.kept[4].clone(), true);
        assert_eq!(history.end_switch(Check::Unchecked), [6]);
        assert_eq!(history.next_number(), 7);
    }
}
