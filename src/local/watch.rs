//! Notices when a file that goes into the stack is saved.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use notify::{ErrorKind, Event, RecommendedWatcher, RecursiveMode, Watcher};
use tokio::sync::mpsc;
use walkdir::WalkDir;

use crate::build::Ignored;
use crate::deploy::Project;
use crate::hint::Hinted;
use crate::{config, stack};

/// An editor saves in several steps, and git changes many files.
const QUIET: Duration = Duration::from_millis(30);
const RAISE_LIMIT: &str = "close other programs that watch files, or raise the system's limit (on Linux, fs.inotify.max_user_watches and max_user_instances)";

pub struct Watch {
    watcher: RecommendedWatcher,
    events: mpsc::UnboundedReceiver<notify::Result<Event>>,
    files: BTreeSet<PathBuf>,
    folders: BTreeSet<PathBuf>,
}

impl Watch {
    pub fn new() -> Result<Self> {
        let (sender, events) = mpsc::unbounded_channel();
        let watcher = notify::recommended_watcher(move |event: notify::Result<Event>| {
            // Hashing the sources reads them.
            if !event.as_ref().is_ok_and(|event| event.kind.is_access()) {
                let _ = sender.send(event);
            }
        });
        Ok(Self {
            watcher: watcher.context("could not watch files").hint(RAISE_LIMIT)?,
            events,
            files: BTreeSet::new(),
            folders: BTreeSet::new(),
        })
    }

    /// Watches the config and all that it names, whether or not that exists yet.
    pub fn follow(&mut self, project: &Project) -> Result<()> {
        let config = project.config();
        let targets = || config.gateway.targets.iter().flat_map(|all| all.values());
        let resolve = |path: &String| config::resolve(&project.loaded.folder, path);
        let workloads = stack::workloads(config);
        let sources = workloads.iter().map(|workload| &workload.source);
        let described = targets().flat_map(|target| [&target.schema, &target.openapi]);
        self.files = described.flatten().map(resolve).map(real).collect();
        self.files
            .insert(real(std::path::absolute(&project.loaded.file)?));
        // Only a plan finds what lies around the sources, and the mistake that stops one may be there.
        let known = std::mem::take(&mut self.folders);
        let files = self.files.clone();
        files.iter().try_for_each(|file| self.watch_parent(file))?;
        self.add(sources.flatten().map(resolve).chain(known))
    }

    /// Folder by folder, so that `node_modules` and its like use none of the system's watches.
    pub fn add(&mut self, sources: impl IntoIterator<Item = PathBuf>) -> Result<()> {
        for source in sources.into_iter().map(real) {
            if !self.folders.insert(source.clone()) {
                continue;
            }
            self.watch_parent(&source)?;
            let ignored = Ignored::new(&source);
            let tree = WalkDir::new(&source).into_iter();
            let shipped =
                tree.filter_entry(|it| it.file_type().is_dir() && !ignored.contains(it.path()));
            for folder in shipped.flatten() {
                self.watch(folder.path())?;
            }
        }
        Ok(())
    }

    /// What is replaced, as editors and git do, would take a watch of its own with it.
    fn watch_parent(&mut self, path: &Path) -> Result<()> {
        let parent = path.ancestors().skip(1).find(|folder| folder.exists());
        parent.map_or(Ok(()), |parent| self.watch(parent))
    }

    fn watch(&mut self, folder: &Path) -> Result<()> {
        match self.watcher.watch(folder, RecursiveMode::NonRecursive) {
            Err(error) if matches!(error.kind, ErrorKind::MaxFilesWatch) => Err(error)
                .with_context(|| format!("could not watch {}", folder.display()))
                .hint(RAISE_LIMIT),
            // A folder that has just gone, or cannot be read, is for the plan to report.
            _ => Ok(()),
        }
    }

    /// Resolves once something that matters has changed since the last time, and all is still again.
    pub async fn changed(&mut self) {
        let mut is_changed = false;
        let mut still_at = tokio::time::Instant::now();
        loop {
            tokio::select! {
                biased;
                Some(event) = self.events.recv() => if self.matters(event) {
                    is_changed = true;
                    still_at = tokio::time::Instant::now() + QUIET;
                },
                () = tokio::time::sleep_until(still_at), if is_changed => return,
            }
        }
    }

    fn matters(&self, event: notify::Result<Event>) -> bool {
        let is_input = |path: &PathBuf| {
            let mut named = self.files.iter().chain(&self.folders);
            named.any(|named| named.starts_with(path))
                || self
                    .folders
                    .iter()
                    .any(|folder| !Ignored::new(folder).contains(path))
        };
        // After an error or an overflow, anything may have changed.
        event.map_or(true, |event| {
            event.need_rescan() || event.paths.iter().any(is_input)
        })
    }
}

/// The path as the system names it in events.
fn real(path: PathBuf) -> PathBuf {
    let through_parent = || Some(real(path.parent()?.to_owned()).join(path.file_name()?));
    path.canonicalize()
        .ok()
        .or_else(through_parent)
        .unwrap_or(path)
}
