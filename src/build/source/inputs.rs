//! The files that an installer reads, from a source and from the repository around it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, anyhow};
use ignore::gitignore::Gitignore;
use itertools::Itertools;
use serde::Serialize;

use super::{File, Scanned, Tree, patterns, read};
use crate::build::CodeSource;
use crate::hint::problem;

/// Gathers them. Paths are absolute; inside the source, only the files that count are seen.
pub struct InputFinder<'a> {
    root: PathBuf,
    own: &'a Tree,
    /// A template has nothing around it.
    is_on_disk: bool,
    taken: BTreeMap<PathBuf, File>,
    outside: BTreeSet<PathBuf>,
    secrets: Vec<String>,
}

/// Serialises as its files. They keep their places, below the lowest folder that holds them all.
#[derive(Clone, Default, Serialize)]
#[serde(transparent)]
pub struct InstallerInputs {
    pub files: Tree,
    #[serde(skip)]
    top: PathBuf,
    #[serde(skip)]
    root: PathBuf,
    /// The files and folders that were read outside the source.
    #[serde(skip)]
    pub outside: Vec<PathBuf>,
    /// What was left out of those folders.
    #[serde(skip)]
    pub secrets: Vec<String>,
}

impl<'a> InputFinder<'a> {
    pub fn new(source: &CodeSource, own: &'a Tree) -> Result<Self> {
        let (root, is_on_disk) = match source {
            CodeSource::Folder(folder) => (fs::canonicalize(folder)?, true),
            CodeSource::Template(name) => (Path::new("/").join(name), false),
        };
        Ok(Self {
            root,
            own,
            is_on_disk,
            taken: BTreeMap::new(),
            outside: BTreeSet::new(),
            secrets: Vec::new(),
        })
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The folders of the source that hold its file `name`, the nearest first.
    pub fn around(&self, name: &str) -> Vec<PathBuf> {
        let file = join(&self.root, name);
        let folders = file.ancestors().skip(1);
        let inside = folders.take_while(|folder| folder.starts_with(&self.root));
        inside.map(Path::to_owned).collect()
    }

    /// `folder` and those above it, up to the top of its repository.
    pub fn upwards(&self, folder: &Path) -> Vec<PathBuf> {
        let is_top =
            |up: &&Path| up.join(".git").exists() || (!self.is_on_disk && *up == self.root);
        let folders = folder.ancestors().take_while_inclusive(|up| !is_top(up));
        folders.map(Path::to_owned).collect()
    }

    /// Where `path`, as `manifest` gives it, leads from `folder`.
    pub fn follow(&self, folder: &Path, path: &str, manifest: &Path) -> Result<PathBuf> {
        if path.starts_with(['/', '\\']) || Path::new(path).is_absolute() {
            return Err(problem(
                format!(
                    "{} names {path}, which is a path on this machine only",
                    manifest.display()
                ),
                format!("write it as {}", relative(Path::new(path), folder)),
            ));
        }
        Ok(join(folder, path))
    }

    fn find(&self, path: &Path) -> Result<Option<File>> {
        if path.starts_with(&self.root) {
            return Ok(self.own.get(&relative(path, &self.root)).cloned());
        }
        if !self.has(path) {
            return Ok(None);
        }
        let mut file = File::on_disk(path.to_owned(), fs::metadata(path)?.len());
        file.hash()?;
        Ok(Some(file))
    }

    pub fn has(&self, path: &Path) -> bool {
        if path.starts_with(&self.root) {
            self.own.has(&relative(path, &self.root))
        } else {
            self.is_on_disk && path.is_file()
        }
    }

    pub fn text(&self, path: &Path) -> Result<Option<String>> {
        let text = self.find(path)?.map(|file| file.text()).transpose();
        text.with_context(|| format!("could not read {}", path.display()))
    }

    /// Takes the file, if there is one.
    pub fn take(&mut self, path: &Path) -> Result<()> {
        if let Some(file) = self.find(path)? {
            self.taken.entry(path.to_owned()).or_insert(file);
            self.note_outside(path);
        }
        Ok(())
    }

    /// Gives the installer `text` in place of a file.
    pub fn rewrite(&mut self, path: &Path, text: String) {
        self.taken.insert(path.to_owned(), File::holding(text));
    }

    /// Takes the files that count in `folder`, if there is one, and gives them.
    pub fn take_folder(&mut self, folder: &Path) -> Result<Tree> {
        let files = if folder.starts_with(&self.root) {
            self.own.below(&relative(folder, &self.root))
        } else if self.is_on_disk && folder.is_dir() {
            let Scanned { files, secrets } = read(&CodeSource::Folder(folder.to_owned()))?;
            let from_root = |name: &String| relative(&join(folder, name), &self.root);
            self.secrets.extend(secrets.iter().map(from_root));
            self.note_outside(folder);
            files
        } else {
            Tree::default()
        };
        for (name, file) in files.iter() {
            let path = join(folder, name);
            self.taken.entry(path).or_insert_with(|| file.clone());
        }
        Ok(files)
    }

    fn note_outside(&mut self, path: &Path) {
        if !path.starts_with(&self.root) {
            self.outside.insert(path.to_owned());
        }
    }

    pub fn finish(self) -> InstallerInputs {
        let mut top = self.root.clone();
        for path in self.taken.keys() {
            while !path.starts_with(&top) && top.pop() {}
        }
        let files = self.taken.into_iter();
        InstallerInputs {
            files: files
                .map(|(path, file)| (relative(&path, &top), file))
                .collect(),
            top,
            root: self.root,
            outside: self.outside.into_iter().collect(),
            secrets: self.secrets,
        }
    }
}

impl InstallerInputs {
    /// The name of `path` among the files.
    pub fn name_of(&self, path: &Path) -> String {
        relative(path, &self.top)
    }

    /// Those that lie outside the source, by their paths from it.
    pub fn files_outside(&self) -> Tree {
        let from_root = |(name, file): (&String, &File)| {
            (relative(&join(&self.top, name), &self.root), file.clone())
        };
        let files = self.files.iter().map(from_root);
        files.filter(|(name, _)| name.starts_with("../")).collect()
    }

    /// What an installer said about the files' `copy`, as if it had read the user's own.
    pub fn in_users_paths(&self, error: &anyhow::Error, copy: &Path) -> anyhow::Error {
        with_path_replaced(error, copy, &self.top)
    }
}

pub fn with_path_replaced(error: &anyhow::Error, copy: &Path, original: &Path) -> anyhow::Error {
    let real = fs::canonicalize(copy).unwrap_or_else(|_| copy.to_owned());
    let replace = |text: String, copy: &Path| {
        text.replace(&*copy.to_string_lossy(), &original.to_string_lossy())
    };
    let mut messages = error
        .chain()
        .rev()
        .map(|link| replace(replace(link.to_string(), &real), copy));
    let innermost = anyhow!(messages.next().unwrap_or_default());
    messages.fold(innermost, |cause, message| cause.context(message))
}

/// Which folders a workspace's patterns name. One that starts with `!` takes some out again.
pub struct Members(Gitignore);

impl Members {
    pub fn new(globs: &[String]) -> Self {
        let anchored = |glob: &String| {
            let (sign, glob) = glob
                .strip_prefix('!')
                .map_or(("", glob.as_str()), |glob| ("!", glob));
            format!(
                "{sign}/{}",
                glob.trim_start_matches("./").trim_end_matches('/')
            )
        };
        let lines: Vec<_> = globs.iter().map(anchored).collect();
        Self(patterns(Path::new(""), lines.iter().map(String::as_str)))
    }

    pub fn include(&self, workspace: &Path, folder: &Path) -> bool {
        folder == workspace
            || self
                .0
                .matched(relative(folder, workspace), true)
                .is_ignore()
    }

    /// The members that hold a `manifest`, but for the workspace's own folder.
    pub fn find(&self, workspace: &Path, manifest: &str) -> Vec<PathBuf> {
        let mut walk = ignore::WalkBuilder::new(workspace);
        walk.git_global(false).git_exclude(false).ignore(false);
        walk.filter_entry(|entry| {
            entry.path().is_dir()
                && entry.file_name() != "node_modules"
                && !entry.path().join("pyvenv.cfg").exists()
        });
        let folders = walk.build().flatten().map(ignore::DirEntry::into_path);
        folders
            .filter(|folder| folder != workspace && self.include(workspace, folder))
            .filter(|folder| folder.join(manifest).is_file())
            .sorted()
            .collect()
    }
}

/// With `.` and `..` worked out, and either slash.
fn join(folder: &Path, path: &str) -> PathBuf {
    let mut joined = folder.to_owned();
    for part in path.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." => drop(joined.pop()),
            _ => joined.push(part),
        }
    }
    joined
}

/// The way from `folder` to `path`, with `/` between its parts. Empty if they are the same.
pub fn relative(path: &Path, folder: &Path) -> String {
    let pairs = path.components().zip(folder.components());
    let shared = pairs.take_while(|(ours, theirs)| ours == theirs).count();
    let up = folder
        .components()
        .skip(shared)
        .map(|_| Component::ParentDir);
    let parts = up.chain(path.components().skip(shared));
    parts
        .map(|part| part.as_os_str().to_string_lossy())
        .join("/")
}
