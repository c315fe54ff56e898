//! A set of files by name, whether embedded, on disk or made up on the spot.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Cursor, Read};
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bytes::Bytes;
use serde::Serialize;

use crate::build::digest::{self, sha256};
use crate::hint::problem;

/// Manifests and lock files are read whole; real ones stay far below this.
const MAX_TEXT_BYTES: u64 = 32 << 20;

/// Serialises as its content's hash: neither its place, nor its time, nor its mode counts.
#[derive(Clone, Debug, Serialize)]
#[serde(transparent)]
pub struct File {
    #[serde(skip)]
    content: FileContent,
    #[serde(skip)]
    pub size: u64,
    /// Absent for what a build generated, which is never part of a key.
    sha256: Option<String>,
    /// A `!` line asks for it as it is.
    #[serde(skip)]
    pub(super) is_brought_back: bool,
}

#[derive(Clone, Debug)]
enum FileContent {
    Memory(Bytes),
    Disk(PathBuf),
}

impl File {
    pub fn holding(bytes: impl Into<Bytes>) -> Self {
        let bytes = bytes.into();
        Self {
            size: bytes.len() as u64,
            sha256: Some(sha256(&bytes)),
            content: FileContent::Memory(bytes),
            is_brought_back: false,
        }
    }

    pub(super) fn on_disk(path: PathBuf, size: u64) -> Self {
        let (content, sha256) = (FileContent::Disk(path), None);
        Self {
            content,
            size,
            sha256,
            is_brought_back: false,
        }
    }

    pub(super) fn hash(&mut self) -> Result<()> {
        self.sha256 = Some(digest::sha256_of(self.open()?)?);
        Ok(())
    }

    pub fn open(&self) -> Result<Box<dyn Read + Send>> {
        Ok(match &self.content {
            FileContent::Memory(bytes) => Box::new(Cursor::new(bytes.clone())),
            FileContent::Disk(path) => Box::new(
                fs::File::open(path)
                    .with_context(|| format!("could not read {}", path.display()))?,
            ),
        })
    }

    /// Enough of the start to tell a script or a binary, and the binary's processor.
    pub fn head(&self) -> Result<Vec<u8>> {
        let mut head = Vec::with_capacity(20);
        self.open()?.take(20).read_to_end(&mut head)?;
        Ok(head)
    }

    /// Decided by content, since a checkout on Windows has no modes to go by.
    pub fn is_executable(&self) -> Result<bool> {
        const MAGIC: [&[u8]; 3] = [b"#!", b"\x7fELF", b"\xcf\xfa\xed\xfe"];
        let head = self.head()?;
        Ok(MAGIC.iter().any(|magic| head.starts_with(magic)))
    }

    pub fn is_script_with_crlf(&self) -> Result<bool> {
        let mut start = Vec::new();
        self.open()?.take(256).read_to_end(&mut start)?;
        let first_line = start.split(|&byte| byte == b'\n').next();
        Ok(first_line.is_some_and(|line| line.starts_with(b"#!") && line.ends_with(b"\r")))
    }

    pub fn text(&self) -> Result<String> {
        anyhow::ensure!(self.size <= MAX_TEXT_BYTES, "it is larger than 32 MiB");
        let mut bytes = Vec::new();
        self.open()?.read_to_end(&mut bytes)?;
        Ok(super::decode(&bytes))
    }
}

/// Names are relative, with `/` between their parts.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Tree(BTreeMap<String, File>);

impl Deref for Tree {
    type Target = BTreeMap<String, File>;

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl DerefMut for Tree {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl FromIterator<(String, File)> for Tree {
    fn from_iter<I: IntoIterator<Item = (String, File)>>(files: I) -> Self {
        Self(files.into_iter().collect())
    }
}

impl Tree {
    pub fn has(&self, name: &str) -> bool {
        self.contains_key(name)
    }

    pub fn brings_back(&self, name: &str) -> bool {
        self.get(name).is_some_and(|file| file.is_brought_back)
    }

    pub fn digests(&self) -> impl Iterator<Item = (String, String)> {
        self.iter()
            .filter_map(|(name, file)| Some((name.clone(), file.sha256.clone()?)))
    }

    pub fn text(&self, name: &str) -> Result<Option<String>> {
        let text = self.get(name).map(File::text).transpose();
        text.with_context(|| format!("could not read {name}"))
    }

    pub fn only(&self, keep: impl Fn(&str) -> bool) -> Self {
        let kept = self.iter().filter(|(name, _)| keep(name));
        kept.map(|(name, file)| (name.clone(), file.clone()))
            .collect()
    }

    /// The files in `folder`, by their names within it.
    pub fn below(&self, folder: &str) -> Self {
        let prefix = if folder.is_empty() {
            String::new()
        } else {
            format!("{folder}/")
        };
        let from = self.range(prefix.clone()..);
        from.map_while(|(name, file)| Some((name.strip_prefix(&prefix)?.to_owned(), file.clone())))
            .collect()
    }

    /// The same files inside `folder`.
    pub fn under(self, folder: &str) -> Self {
        let files = self.0.into_iter();
        files
            .map(|(name, file)| (format!("{folder}/{name}"), file))
            .collect()
    }

    pub fn write_to(&self, folder: &Path) -> Result<()> {
        for (name, file) in self.iter() {
            let path = folder.join(name);
            fs::create_dir_all(path.parent().unwrap_or(folder))?;
            io::copy(&mut file.open()?, &mut fs::File::create(&path)?)
                .with_context(|| format!("could not write {}", path.display()))?;
            if file.is_executable()? {
                crate::platform::make_executable(&path)?;
            }
        }
        self.ensure_unchanged()
    }

    /// Called after the files were used, so that nothing is cached under a key it does not match.
    pub fn ensure_unchanged(&self) -> Result<()> {
        for file in self.values() {
            if let (FileContent::Disk(path), Some(planned)) = (&file.content, &file.sha256)
                && digest::sha256_of(file.open()?)? != *planned
            {
                let what = format!("{} changed after the plan was made", path.display());
                return Err(problem(what, "run the command again"));
            }
        }
        Ok(())
    }
}
