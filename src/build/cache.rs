//! The folder that builds share, between projects and between processes.
//!
//! Everything is made under `tmp/` and renamed into place, so a killed build leaves nothing half
//! done. Locks belong to the operating system and end with their process. Anything may be deleted
//! at any time: a record whose blobs are gone or damaged counts as missing.

use std::collections::HashSet;
use std::fs::{self, TryLockError};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tempfile::{NamedTempFile, TempDir};

use super::digest::{sha256, sha256_of};
use super::{Archive, Blob};
use crate::hint::Hinted;

const LAYOUT_VERSION: &str = "v1";
const DAY: Duration = Duration::from_secs(24 * 60 * 60);
/// Each area, and the days that an entry stays after its last use.
const AREAS: [(&str, u32); 6] = [
    ("blobs", 30),
    ("records", 30),
    ("npm", 30),
    ("tools", 365),
    ("locks", 365),
    ("tmp", 1),
];
const LOCK_POLL: Duration = Duration::from_millis(50);
const OTHER_PLACE: &str = "set CORELIFT_CACHE_DIR to a folder that you can write to";

pub fn default_cache_dir() -> Result<PathBuf> {
    let chosen = std::env::var_os("CORELIFT_CACHE_DIR").filter(|path| !path.is_empty());
    let folder = chosen
        .map(PathBuf::from)
        .or_else(|| Some(dirs::cache_dir()?.join("corelift")));
    Ok(std::path::absolute(
        folder
            .context("this user has no cache folder")
            .hint(OTHER_PLACE)?,
    )?)
}

/// A file in the cache, named by its content.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CachedFile {
    pub sha256: String,
    pub size: u64,
}

impl CachedFile {
    pub fn digest(&self) -> String {
        format!("sha256:{}", self.sha256)
    }
}

/// The result of a piece of work, which is only as good as the files it names.
pub trait CacheEntry: Serialize + DeserializeOwned {
    fn blobs(&self) -> Vec<&CachedFile>;
}

#[derive(Clone)]
pub struct Cache {
    root: PathBuf,
    /// The blobs that this run has written, or has found to match their names.
    sound: Arc<Mutex<HashSet<String>>>,
}

impl Cache {
    pub fn new(folder: &Path) -> Self {
        Self {
            root: folder.join(LAYOUT_VERSION),
            sound: Arc::default(),
        }
    }

    /// Makes the folders, and once a day removes what has long been unused.
    pub fn prepare(&self) -> Result<()> {
        // Backup programs skip a folder with this file, and so does a scan for sources.
        let tag = self.root.join("CACHEDIR.TAG");
        let due = !tag.exists() || unused_for(&tag, DAY);
        for (area, days) in AREAS {
            let area = self.root.join(area);
            fs::create_dir_all(&area)
                .with_context(|| format!("could not create the cache at {}", self.root.display()))
                .hint(OTHER_PLACE)?;
            if due {
                let entries = fs::read_dir(area)?.flatten().map(|entry| entry.path());
                entries
                    .filter(|path| unused_for(path, DAY * days))
                    .for_each(|path| self.discard(&path));
            }
        }
        if due {
            fs::write(tag, "Signature: 8a477f597d28d172789f06886806bc55\n").hint(OTHER_PLACE)?;
        }
        Ok(())
    }

    fn discard(&self, path: &Path) {
        if let Ok(bin) = self.scratch() {
            let _ = fs::rename(path, bin.path().join("old"));
        }
    }

    pub fn entry(&self, area: &str, name: &str) -> PathBuf {
        self.root.join(area).join(name)
    }

    pub fn scratch(&self) -> Result<TempDir> {
        TempDir::new_in(self.root.join("tmp")).hint(OTHER_PLACE)
    }

    pub fn scratch_file(&self) -> Result<NamedTempFile> {
        NamedTempFile::new_in(self.root.join("tmp")).hint(OTHER_PLACE)
    }

    pub fn path(&self, stored: &CachedFile) -> PathBuf {
        self.entry("blobs", &stored.sha256)
    }

    pub fn blob(&self, stored: &CachedFile) -> Blob {
        Blob {
            digest: stored.digest(),
            path: self.path(stored),
            size: stored.size,
        }
    }

    pub fn archive(&self, stored: CachedFile) -> Archive {
        Archive {
            path: self.path(&stored),
            size: stored.size,
            sha256: stored.sha256,
        }
    }

    fn has_size(&self, stored: &CachedFile) -> bool {
        fs::metadata(self.path(stored)).is_ok_and(|file| file.len() == stored.size)
    }

    /// Whether the blob is there, with the content that its name promises.
    pub async fn holds(&self, stored: &CachedFile) -> bool {
        let path = self.path(stored);
        if !self.has_size(stored) || !mark_used(&path) {
            return false;
        }
        if self.sound.lock().contains(&stored.sha256) {
            return true;
        }
        let found = tokio::task::spawn_blocking(move || sha256_of(fs::File::open(path)?)).await;
        let is_sound = matches!(found, Ok(Ok(digest)) if digest == stored.sha256);
        if is_sound {
            self.sound.lock().insert(stored.sha256.clone());
        }
        is_sound
    }

    pub fn keep(&self, file: NamedTempFile) -> Result<CachedFile> {
        let sha256 = sha256_of(file.reopen()?)?;
        self.keep_as(file, sha256)
    }

    pub fn keep_as(&self, file: NamedTempFile, sha256: String) -> Result<CachedFile> {
        let stored = CachedFile {
            sha256,
            size: file.as_file().metadata()?.len(),
        };
        file.persist(self.path(&stored))?;
        self.sound.lock().insert(stored.sha256.clone());
        Ok(stored)
    }

    pub fn keep_bytes(&self, bytes: &[u8]) -> Result<CachedFile> {
        let mut file = self.scratch_file()?;
        file.write_all(bytes)?;
        self.keep_as(file, sha256(bytes))
    }

    fn read<R: CacheEntry>(&self, key: &str) -> Option<R> {
        serde_json::from_slice(&fs::read(self.entry("records", key)).ok()?).ok()
    }

    /// Whether `find` will succeed, unless a blob is damaged. It reads none of them.
    pub fn lists<R: CacheEntry>(&self, key: &str) -> bool {
        let is_whole = |record: R| record.blobs().into_iter().all(|blob| self.has_size(blob));
        self.read(key).is_some_and(is_whole)
    }

    pub async fn find<R: CacheEntry>(&self, key: &str) -> Option<R> {
        let record: R = self.read(key)?;
        for blob in record.blobs() {
            if !self.holds(blob).await {
                return None;
            }
        }
        mark_used(&self.entry("records", key)).then_some(record)
    }

    pub fn save(&self, key: &str, record: &impl CacheEntry) -> Result<()> {
        let mut file = self.scratch_file()?;
        file.write_all(&serde_json::to_vec(record)?)?;
        file.persist(self.entry("records", key))?;
        Ok(())
    }

    /// The record under `key`. Of all who ask at once, one makes it and the others wait.
    pub async fn once<R: CacheEntry>(
        &self,
        key: &str,
        make: impl Future<Output = Result<R>>,
    ) -> Result<R> {
        if let Some(record) = self.find(key).await {
            return Ok(record);
        }
        let _lock = self.lock(key).await?;
        if let Some(record) = self.find(key).await {
            return Ok(record);
        }
        let record = make.await?;
        self.save(key, &record)?;
        Ok(record)
    }

    /// Held until the file is dropped. Polled, because a blocked thread could not be cancelled.
    pub async fn lock(&self, key: &str) -> Result<fs::File> {
        let file = fs::File::create(self.entry("locks", key)).hint(OTHER_PLACE)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => tokio::time::sleep(LOCK_POLL).await,
                Err(TryLockError::Error(error)) => {
                    return Err(error)
                        .context("could not lock a file in the cache")
                        .hint(OTHER_PLACE);
                }
            }
        }
    }
}

fn mark_used(path: &Path) -> bool {
    let file = fs::File::options().write(true).open(path);
    file.and_then(|file| file.set_modified(SystemTime::now()))
        .is_ok()
}

fn unused_for(path: &Path, time: Duration) -> bool {
    let modified = fs::metadata(path).and_then(|metadata| metadata.modified());
    modified.is_ok_and(|modified| modified.elapsed().is_ok_and(|age| age > time))
}
