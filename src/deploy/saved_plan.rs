//! The file of `plan --out`: the reviewed changes, and fingerprints of all that they came from.
//!
//! Nothing is applied from it. `deploy --plan` plans again, and goes on only if the result is the same.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sha2::{Digest, Sha256};

use super::{Intent, Proposal};
use crate::engine::Change;
use crate::hint::problem;

const FORMAT_VERSION: u64 = 1;
/// A plan for a hundred gateway targets takes about 1 MiB.
const LARGEST_FILE: u64 = 64 << 20;
const PLAN_AGAIN: &str = "make a new plan with `corelift plan --out FILE`, and review it";

#[derive(Debug, Serialize, Deserialize)]
pub struct SavedPlan {
    format_version: u64,
    stack: String,
    account: String,
    region: String,
    local: bool,
    pub intent: Intent,
    config_hash: String,
    source_hashes: BTreeMap<String, String>,
    state_revision: Option<String>,
    changes: Vec<Change>,
}

impl SavedPlan {
    pub fn of(proposal: &Proposal) -> Result<Self> {
        let parts = proposal.sources.parts.iter();
        Ok(Self {
            format_version: FORMAT_VERSION,
            stack: proposal.project.names.owner.clone(),
            account: proposal.place.account.clone(),
            region: proposal.place.region.clone(),
            local: proposal.project.location.mode.is_local(),
            intent: proposal.intent,
            config_hash: hash(&serde_json::to_value(proposal.project.config())?),
            source_hashes: parts
                .map(|(name, part)| (name.to_string(), part.hash.clone()))
                .collect(),
            state_revision: proposal.snapshot.revision.clone(),
            changes: proposal.plan.changes.clone(),
        })
    }

    pub fn write(&self, file: &Path) -> Result<()> {
        let mut document = serde_json::to_value(self)?;
        document["checksum"] = hash(&document).into();
        std::fs::write(file, format!("{document:#}\n"))
            .with_context(|| format!("could not write the plan to {}", file.display()))
    }

    pub fn read(file: &Path) -> Result<Self> {
        let name = file.display();
        let refuse = |why: &str| problem(format!("the plan file {name} {why}"), PLAN_AGAIN);
        let mut bytes = Vec::new();
        std::fs::File::open(file)
            .and_then(|opened| opened.take(LARGEST_FILE + 1).read_to_end(&mut bytes))
            .with_context(|| format!("could not read the plan file {name}"))?;
        if bytes.len() as u64 > LARGEST_FILE {
            return Err(refuse("is over 64 MiB, so it is not a plan"));
        }
        let mut document: Value = match serde_json::from_str(&encoding_rs::UTF_8.decode(&bytes).0) {
            Ok(document) => document,
            Err(error) if error.is_eof() => return Err(refuse("is truncated")),
            Err(error) => return Err(refuse(&format!("is damaged, or not a plan ({error})"))),
        };
        if let Some(version) = document["format_version"]
            .as_u64()
            .filter(|it| *it > FORMAT_VERSION)
        {
            return Err(problem(
                format!("the plan file {name} has format version {version}, from a newer corelift"),
                "upgrade corelift, or plan again with this one",
            ));
        }
        match document
            .as_object_mut()
            .and_then(|fields| fields.remove("checksum"))
        {
            None => Err(refuse(
                "was edited, or not written by `plan --out`: it has no checksum",
            )),
            Some(checksum) if checksum != hash(&document) => {
                Err(refuse("was edited: its checksum does not match"))
            }
            Some(_) => serde_json::from_value(document)
                .map_err(|error| refuse(&format!("is damaged ({error})"))),
        }
    }

    /// Refuses a proposal that is not the one that was reviewed, and says why.
    pub fn confirm(&self, proposal: &Proposal) -> Result<()> {
        match self.differences(&Self::of(proposal)?).join("; ") {
            none if none.is_empty() => Ok(()),
            differences => Err(problem(
                format!("the saved plan is stale, so nothing was changed: {differences}"),
                PLAN_AGAIN,
            )),
        }
    }

    fn differences(&self, now: &Self) -> Vec<String> {
        let mode = |local| if local { "local" } else { "AWS" };
        let mut found: Vec<String> = [
            ("stack", self.stack.as_str(), now.stack.as_str()),
            ("account", &self.account, &now.account),
            ("region", &self.region, &now.region),
            ("mode", mode(self.local), mode(now.local)),
        ]
        .into_iter()
        .filter(|(_, planned, actual)| planned != actual)
        .map(|(what, planned, actual)| format!("it is for {what} {planned}, not {actual}"))
        .collect();
        // Elsewhere, all the rest differs as a matter of course.
        if !found.is_empty() {
            return found;
        }
        if self.config_hash != now.config_hash {
            found.push("the config changed".to_owned());
        }
        let hashes = self.source_hashes.iter();
        let edited = hashes
            .filter(|(part, hash)| now.source_hashes.get(*part).is_some_and(|it| it != *hash));
        found.extend(edited.map(|(part, _)| format!("the sources of the {part} changed")));
        if self.state_revision != now.state_revision {
            found.push("the state changed".to_owned());
        }
        if found.is_empty() && self.changes != now.changes {
            let added = now
                .changes
                .iter()
                .filter(|change| !self.changes.contains(change));
            let dropped = self
                .changes
                .iter()
                .filter(|change| !now.changes.contains(change));
            let ids = added
                .chain(dropped)
                .map(|change| &change.id)
                .unique()
                .join(", ");
            found.push(format!("live resources changed ({ids})"));
        }
        found
    }
}

fn hash(value: &Value) -> String {
    let mut value = value.clone();
    value.sort_all_objects();
    hex::encode(Sha256::digest(value.to_string()))
}
