//! State on disk: one JSON document for each service, account and region, replaced atomically.

use std::any::Any;
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Context;
use parking_lot::{Mutex, ReentrantMutex};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::emulator::{Error, Result, Scope};
use crate::hint::{Hinted, problem};

/// Covers everything in the data folder. Adding a field with a default does not raise it.
const FORMAT_VERSION: u32 = 1;
/// How long after a write a stale read can still miss it.
const STALE_WINDOW: Duration = Duration::from_secs(2);
const EVERYWHERE: &str = "all";

/// A service's resources. Each update rewrites the whole document, so what grows with use
/// belongs in a [`super::table::Table`] or in files. Give it `#[serde(default)]`.
pub trait State: Clone + Default + Serialize + DeserializeOwned + Send + Sync + 'static {
    /// The folder's name, unique to the type.
    const NAME: &'static str;
    const REACH: Reach = Reach::Region;
}

/// Who shares one document.
pub enum Reach {
    Region,
    Account,
    World,
}

#[derive(Serialize, Deserialize)]
struct Format {
    format_version: u32,
}

type Document = Arc<dyn Any + Send + Sync>;

struct Versions {
    current: Document,
    replaced: Option<(Instant, Document)>,
}

pub struct Store {
    root: PathBuf,
    documents: Mutex<HashMap<PathBuf, Versions>>,
    /// One lock for all writers, so that services that update each other cannot deadlock.
    writer: ReentrantMutex<()>,
    lock: File,
}

impl Store {
    pub fn open(root: &Path) -> anyhow::Result<Self> {
        let shown = root.display();
        fs::create_dir_all(root).with_context(|| format!("could not create {shown}"))?;
        let lock = File::create(root.join("emulator.lock"))
            .with_context(|| format!("could not write to {shown}"))?;
        lock.try_lock()
            .with_context(|| format!("another emulator is using {shown}"))
            .hint("stop it, or choose another data folder")?;
        check_format(root)?;
        Ok(Self {
            root: std::path::absolute(root)?,
            documents: Mutex::default(),
            writer: ReentrantMutex::new(()),
            lock,
        })
    }

    /// Lets another emulator open the folder, though a last request may still hold this value.
    pub fn release(&self) {
        // The lock ends with the process in any case.
        let _ = self.lock.unlock();
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    pub fn read<S: State>(&self, scope: &Scope) -> Result<Arc<S>> {
        let path = self.path::<S>(scope);
        let mut documents = self.documents.lock();
        if let Some(versions) = documents.get(&path) {
            return typed(&versions.current);
        }
        let state = Arc::new(
            load::<S>(&path)
                .map_err(Error::local_data)?
                .unwrap_or_default(),
        );
        let current = state.clone();
        documents.insert(
            path,
            Versions {
                current,
                replaced: None,
            },
        );
        Ok(state)
    }

    /// The document as it was before its latest update, if that was a moment ago.
    pub fn read_stale<S: State>(&self, scope: &Scope) -> Result<Arc<S>> {
        let path = self.path::<S>(scope);
        let replaced = self
            .documents
            .lock()
            .get(&path)
            .and_then(|versions| versions.replaced.clone());
        match replaced {
            Some((at, document)) if at.elapsed() < STALE_WINDOW => typed(&document),
            _ => self.read(scope),
        }
    }

    pub fn update<S: State, T>(
        &self,
        scope: &Scope,
        change: impl FnOnce(&mut S) -> Result<T>,
    ) -> Result<T> {
        let _writer = self.writer.lock();
        let before = self.read::<S>(scope)?;
        let mut after = S::clone(&before);
        let outcome = change(&mut after)?;
        let bytes = serde_json::to_vec(&after)?;
        if bytes != serde_json::to_vec(&*before)? {
            let path = self.path::<S>(scope);
            write_atomically(&path, &bytes)?;
            let versions = Versions {
                current: Arc::new(after),
                replaced: Some((Instant::now(), before)),
            };
            self.documents.lock().insert(path, versions);
        }
        Ok(outcome)
    }

    /// Every scope in which this state has been written.
    pub fn scopes<S: State>(&self) -> Result<Vec<Scope>> {
        let entries = match fs::read_dir(self.root.join("state").join(S::NAME)) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => entries?,
        };
        let scope_of = |entry: fs::DirEntry| {
            let name = entry.file_name();
            let (account, region) = name.to_str()?.strip_suffix(".json")?.split_once('_')?;
            Some(Scope::new(account, region))
        };
        let mut scopes: Vec<Scope> = entries.flatten().filter_map(scope_of).collect();
        scopes.sort();
        Ok(scopes)
    }

    fn path<S: State>(&self, scope: &Scope) -> PathBuf {
        let (account, region) = match S::REACH {
            Reach::Region => (scope.account.as_str(), scope.region.as_str()),
            Reach::Account => (scope.account.as_str(), EVERYWHERE),
            Reach::World => (EVERYWHERE, EVERYWHERE),
        };
        // A scope can come from an ARN that a client wrote.
        let name = format!("{account}_{region}").replace(['/', '\\', ':', '\0'], "-");
        self.root.join("state").join(S::NAME).join(name + ".json")
    }
}

fn typed<S: State>(document: &Document) -> Result<Arc<S>> {
    let state = Arc::clone(document).downcast();
    state.map_err(|_| Error::internal(format!("two types of state are named {}", S::NAME)))
}

fn check_format(root: &Path) -> anyhow::Result<()> {
    let path = root.join("format.json");
    match load::<Format>(&path).hint("restore the file, or remove the folder to start afresh")? {
        Some(Format { format_version }) if format_version > FORMAT_VERSION => Err(problem(
            format!(
                "{} holds data of format {format_version}, and this corelift reads up to {FORMAT_VERSION}",
                root.display()
            ),
            "upgrade corelift",
        )),
        Some(_) => Ok(()),
        None => {
            let format = Format {
                format_version: FORMAT_VERSION,
            };
            Ok(write_atomically(&path, &serde_json::to_vec(&format)?)?)
        }
    }
}

fn load<T: DeserializeOwned>(path: &Path) -> anyhow::Result<Option<T>> {
    let unreadable = || format!("could not read {}", path.display());
    match fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        bytes => serde_json::from_slice(&bytes.with_context(unreadable)?).with_context(unreadable),
    }
}

/// A process killed at any point leaves the old content or the new.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
