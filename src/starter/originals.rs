//! The copied files as corelift wrote them, which a three-way merge needs as its base.
//!
//! They are kept in the project, as a zip with a folder for each template beside `copies.json`.

use std::collections::BTreeMap;
use std::io::{Cursor, ErrorKind, Read, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use super::files::{self, Files};
use crate::hint::{Hinted, problem};

pub const FILE: &str = ".corelift-originals.zip";
const MANIFEST: &str = "copies.json";
const FORMAT_VERSION: u64 = 1;
/// All the templates together take about 1 MiB.
const LARGEST_CONTENT: u64 = 64 << 20;
/// What corelift 0.1.0 wrote, whose projects keep no record of their own.
const UNRECORDED: &[u8] = include_bytes!("originals-0.1.0.zip");

#[derive(Default)]
pub struct Originals {
    /// Each copied folder, with the name of its template.
    pub copies: BTreeMap<String, String>,
    /// By the template's name, then the path within it.
    files: Files,
}

#[derive(Serialize, Deserialize)]
struct Manifest {
    format_version: u64,
    corelift: semver::Version,
    copies: BTreeMap<String, String>,
}

impl Originals {
    /// Empty for a project that has no record.
    pub fn read(project: &Path) -> Result<Self> {
        let path = project.join(FILE);
        let bytes = match std::fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Self::default()),
            read => read.with_context(|| format!("could not read {}", path.display()))?,
        };
        let open = || -> Result<(Manifest, Files)> {
            let mut files = unzip(&bytes)?;
            let manifest = files.remove(MANIFEST).context("it has no list of copies")?;
            Ok((serde_json::from_slice(&manifest)?, files))
        };
        let (manifest, files) = open()
            .with_context(|| format!("{FILE} is damaged"))
            .hint("restore it from version control")?;
        if manifest.format_version > FORMAT_VERSION || manifest.corelift > this_version()? {
            return Err(problem(
                format!(
                    "the project's files are from corelift {}, which is newer than this one",
                    manifest.corelift
                ),
                "upgrade corelift",
            ));
        }
        Ok(Self {
            copies: manifest.copies,
            files,
        })
    }

    pub fn unrecorded() -> Result<Self> {
        Ok(Self {
            copies: BTreeMap::new(),
            files: unzip(UNRECORDED)?,
        })
    }

    pub fn of(&self, template: &str) -> Files {
        let prefix = format!("{template}/");
        let within = |(name, bytes): (&String, &Vec<u8>)| {
            Some((name.strip_prefix(&prefix)?.to_owned(), bytes.clone()))
        };
        self.files.iter().filter_map(within).collect()
    }

    /// Records that `folder` now holds today's template, and gives that template.
    pub fn add(&mut self, folder: &str, template: &str) -> Result<Files> {
        let (current, prefix) = (files::current(template)?, format!("{template}/"));
        self.copies.insert(folder.to_owned(), template.to_owned());
        self.files.retain(|name, _| !name.starts_with(&prefix));
        self.files.extend(
            current
                .iter()
                .map(|(name, bytes)| (format!("{prefix}{name}"), bytes.clone())),
        );
        Ok(current)
    }

    pub fn save(&self, project: &Path) -> Result<()> {
        let manifest = serde_json::to_vec_pretty(&Manifest {
            format_version: FORMAT_VERSION,
            corelift: this_version()?,
            copies: self.copies.clone(),
        })?;
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let files = self
            .files
            .iter()
            .map(|(name, bytes)| (name.as_str(), bytes));
        for (name, bytes) in files.chain([(MANIFEST, &manifest)]) {
            zip.start_file(name, SimpleFileOptions::default())?;
            zip.write_all(bytes)?;
        }
        files::write(&project.join(FILE), zip.finish()?.get_ref())
    }
}

fn this_version() -> Result<semver::Version> {
    Ok(env!("CARGO_PKG_VERSION").parse()?)
}

fn unzip(bytes: &[u8]) -> Result<Files> {
    let mut zip = ZipArchive::new(Cursor::new(bytes))?;
    let (mut files, mut room) = (Files::new(), LARGEST_CONTENT);
    for index in 0..zip.len() {
        let entry = zip.by_index(index)?;
        let name = entry
            .enclosed_name()
            .context("a path in it leaves its folder")?;
        let mut content = Vec::new();
        room -= entry.take(room).read_to_end(&mut content)? as u64;
        ensure!(room > 0, "it holds more than 64 MiB");
        files.insert(name.to_string_lossy().replace('\\', "/"), content);
    }
    Ok(files)
}
