//! Brings the files that `init` and `eject` copied up to date.

use std::collections::BTreeSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Serialize;

use super::files::{self, Files, PIPELINE, PIPELINE_FOLDER, SCHEMA, SCHEMA_FOLDER};
use super::layout::Layout;
use super::merge::{Treatment, Versions};
use super::originals::Originals;
use crate::config::{self, Pattern};
use crate::deploy::{Project, agent_template};
use crate::hint::{explain, problem};
use crate::stack::{self, WorkloadSettings};

/// A folder with no record counts as a copy when at least one in so many of a template's files is
/// there untouched. Code of the user's own has none.
const RECOGNISED_BY_ONE_IN: usize = 4;

pub struct Upgrade {
    pub files: Vec<FileUpgrade>,
    folder: PathBuf,
    /// The record to keep afterwards.
    upgraded: Originals,
}

#[derive(Serialize)]
pub struct FileUpgrade {
    pub path: String,
    pub treatment: Treatment,
    #[serde(skip)]
    before: Option<Saved>,
    #[serde(skip)]
    after: Option<String>,
}

/// A project's file, whatever its editor made of the encoding and the line ends.
#[derive(Clone)]
struct Saved {
    text: String,
    has_crlf: bool,
    /// False for bytes that are no Unicode, which writing the text back would change.
    is_exact: bool,
}

impl Upgrade {
    /// Writes nothing.
    pub fn plan(project: &Project) -> Result<Self> {
        let mut upgrade = Self {
            files: Vec::new(),
            folder: project.loaded.folder.clone(),
            upgraded: Originals::default(),
        };
        let recorded = Originals::read(&upgrade.folder)?;
        let mut candidates = candidates(project);
        for (folder, template) in &recorded.copies {
            if config::resolve(&upgrade.folder, folder).is_dir() {
                candidates.retain(|(other, _)| other != folder);
                upgrade.add(folder, template, &recorded.of(template))?;
            }
        }
        if candidates.is_empty() {
            return Ok(upgrade);
        }
        // A copy may have been moved since it was recorded.
        let releases = [Originals::unrecorded()?, recorded];
        for (folder, templates) in candidates {
            let path = config::resolve(&upgrade.folder, &folder);
            let known = releases
                .iter()
                .flat_map(|release| templates.iter().map(|&name| (name, release.of(name))));
            let scored = known.filter_map(|(name, original)| {
                Some((untouched(&path, &original)?, name, original))
            });
            if let Some((_, template, original)) = scored.max_by_key(|(count, ..)| *count) {
                upgrade.add(&folder, template, &original)?;
            }
        }
        Ok(upgrade)
    }

    fn add(&mut self, folder: &str, template: &str, original: &Files) -> Result<()> {
        let current = self.upgraded.add(folder, template)?;
        let root = config::resolve(&self.folder, folder);
        let layout = Layout::new(original, &current, |name| root.join(name).exists());
        let names: BTreeSet<&String> = original.keys().chain(current.keys()).collect();
        for name in names {
            if original.get(name) == current.get(name) || layout.is_left_out(name) {
                continue;
            }
            let source = layout.source_of(name);
            let before = Saved::read(&root.join(source))?;
            let versions = Versions {
                original: text_of(original, source)?,
                own: before.as_ref().map(|saved| saved.text.as_str()),
                current: text_of(&current, name)?,
            };
            let has_moved = source != name;
            let merged = if has_moved {
                versions.merge_moved()
            } else {
                versions.merge()
            };
            let Some((treatment, after)) = merged else {
                continue;
            };
            if treatment != Treatment::Kept && before.as_ref().is_some_and(|saved| !saved.is_exact)
            {
                let path = files::within(folder, source);
                return Err(problem(
                    format!("{path} is not Unicode text, so it cannot be merged"),
                    "save it as UTF-8",
                ));
            }
            self.files.push(FileUpgrade {
                path: files::within(folder, name),
                treatment,
                before: before.clone(),
                after,
            });
            // After the new file, so that an upgrade that is cut short loses nothing.
            if has_moved {
                self.files.push(FileUpgrade {
                    path: files::within(folder, source),
                    treatment: Treatment::Removed,
                    before,
                    after: None,
                });
            }
        }
        Ok(())
    }

    /// The record goes last, so that an upgrade that is cut short can be run again.
    pub fn apply(&self) -> Result<()> {
        for file in self
            .files
            .iter()
            .filter(|file| file.treatment != Treatment::Kept)
        {
            let path = config::resolve(&self.folder, &file.path);
            match (&file.after, &file.before) {
                (None, _) => files::remove(&path)?,
                (Some(text), Some(Saved { has_crlf: true, .. })) => {
                    files::write(&path, text.replace('\n', "\r\n").as_bytes())?
                }
                (Some(text), _) => files::write(&path, text.as_bytes())?,
            }
        }
        if self.upgraded.copies.is_empty() {
            return Ok(());
        }
        self.upgraded.save(&self.folder)
    }
}

impl FileUpgrade {
    /// In the unified format.
    pub fn diff(&self) -> String {
        let before = self.before.as_ref().map_or("", |saved| &saved.text);
        diffy::DiffOptions::new()
            .set_original_filename(format!("a/{}", self.path))
            .set_modified_filename(format!("b/{}", self.path))
            .create_patch(before, self.after.as_deref().unwrap_or_default())
            .to_string()
    }
}

impl Saved {
    fn read(path: &Path) -> Result<Option<Self>> {
        let bytes = match std::fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.with_context(|| format!("could not read {}", path.display()))?,
        };
        let (text, _, had_errors) = encoding_rs::UTF_8.decode(&bytes);
        Ok(Some(Self {
            has_crlf: text.contains("\r\n"),
            text: text.replace("\r\n", "\n"),
            is_exact: !had_errors,
        }))
    }
}

fn text_of<'a>(files: &'a Files, name: &str) -> Result<Option<&'a str>> {
    let bytes = files.get(name);
    Ok(bytes.map(|bytes| str::from_utf8(bytes)).transpose()?)
}

/// What `plan` and `doctor` say when an upgrade would change the project's code.
pub fn behind(project: &Project) -> Option<String> {
    let upgrade = match Upgrade::plan(project) {
        Ok(upgrade) => upgrade,
        Err(error) => return Some(explain(&error).sentence()),
    };
    let count = upgrade.files.len();
    (count > 0).then(|| format!("{count} of the files that corelift copied here have newer versions: `corelift upgrade` brings them in"))
}

/// Each folder that could be a copy, with the templates that it could be of, the likeliest last.
fn candidates(project: &Project) -> Vec<(String, Vec<&'static str>)> {
    let mut found = vec![
        (SCHEMA_FOLDER.to_owned(), vec![SCHEMA]),
        (PIPELINE_FOLDER.to_owned(), vec![PIPELINE]),
    ];
    for workload in stack::workloads(project.config()) {
        let templates = match workload.settings {
            WorkloadSettings::Agent(backend) => [
                Pattern::Parlant,
                Pattern::LangGraph,
                Pattern::Strands,
                backend.pattern,
            ]
            .map(agent_template)
            .into(),
            WorkloadSettings::Tool(_) => vec!["tools"],
            WorkloadSettings::Bridge => vec!["bridge"],
            WorkloadSettings::Site => vec!["frontend"],
        };
        let Some(source) = workload.source else {
            continue;
        };
        let source = source.replace('\\', "/");
        let folder = source.trim_start_matches("./").trim_end_matches('/');
        if found.iter().all(|(other, _)| other != folder) {
            found.push((folder.to_owned(), templates));
        }
    }
    found.retain(|(folder, _)| config::resolve(&project.loaded.folder, folder).is_dir());
    found
}

/// How many of a template's files are in `folder` as they were written, if enough are.
fn untouched(folder: &Path, original: &Files) -> Option<usize> {
    let is_untouched = |(name, bytes): &(&String, &Vec<u8>)| {
        let saved = Saved::read(&folder.join(name)).ok().flatten();
        saved.is_some_and(|saved| saved.text.as_bytes() == bytes.as_slice())
    };
    let count = original.iter().filter(is_untouched).count();
    (count > 0 && count * RECOGNISED_BY_ONE_IN >= original.len()).then_some(count)
}
