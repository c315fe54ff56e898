//! Which files of a folder count. `build.rs` applies the same rules to the templates.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::Match;
use ignore::gitignore::{Gitignore, GitignoreBuilder};

pub const IGNORE_FILE: &str = ".coreliftignore";

const NEVER_SOURCE: &[&str] = &[
    ".DS_Store",
    ".corelift",
    ".env",
    ".git",
    ".idea",
    ".mypy_cache",
    ".pytest_cache",
    ".ruff_cache",
    ".terraform",
    ".venv",
    ".vscode",
    "Thumbs.db",
    "__pycache__",
    "node_modules",
];
const NEVER_SOURCE_SUFFIXES: &[&str] = &[".egg-info", ".pyc", ".swp", "~"];
/// Virtual environments and caches, whatever they are called.
const GENERATED_FOLDER_MARKS: &[&str] = &["pyvenv.cfg", "CACHEDIR.TAG"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inclusion {
    Ship,
    /// Part of the project, but not of what is deployed.
    KeepBack,
    Ignore,
}

/// The rules in force in one folder. Each list runs from the outermost file inwards.
#[derive(Clone)]
pub struct IgnoreRules {
    root: PathBuf,
    ours: Vec<Arc<Gitignore>>,
    gits: Vec<Arc<Gitignore>>,
}

impl IgnoreRules {
    /// Includes the `.gitignore` files between `root` and the top of its repository, so that a
    /// working copy and a fresh checkout have the same files. Personal git settings do not count.
    pub fn at(root: &Path) -> Self {
        let mut gits = Vec::new();
        if let Some(top) = root.ancestors().position(|up| up.join(".git").exists()) {
            let above = root.ancestors().take(top + 1).skip(1);
            let any_file = root.join("any file");
            // A folder that git ignores wholly was still named as a source.
            gits.extend(
                above
                    .filter_map(|folder| load(folder, ".gitignore"))
                    .filter(|file| !file.matched(&any_file, false).is_ignore()),
            );
            gits.reverse();
        }
        let (root, ours) = (root.to_owned(), Vec::new());
        let outside = Self { root, ours, gits };
        outside.enter(&outside.root)
    }

    pub fn enter(&self, folder: &Path) -> Self {
        let mut rules = self.clone();
        rules.ours.extend(load(folder, IGNORE_FILE));
        rules.gits.extend(load(folder, ".gitignore"));
        rules
    }

    /// Whether a `!` line of ours asks for it.
    pub fn brings_back(&self, path: &Path, is_folder: bool) -> bool {
        says(&self.ours, path, is_folder).is_whitelist()
    }

    /// Whether an ignore file leaves it out.
    pub fn lists(&self, path: &Path, is_folder: bool) -> bool {
        let ours = says(&self.ours, path, is_folder);
        ours.or(says(&self.gits, path, is_folder)).is_ignore()
    }

    pub fn judge(&self, path: &Path, is_folder: bool) -> Inclusion {
        let ours = says(&self.ours, path, is_folder);
        if ours.is_whitelist() {
            Inclusion::Ship
        } else if never_source(path, is_folder) || says(&self.gits, path, is_folder).is_ignore() {
            Inclusion::Ignore
        } else if ours.is_ignore() || (is_folder && path == self.root.join("tests")) {
            Inclusion::KeepBack
        } else {
            Inclusion::Ship
        }
    }
}

/// The innermost file with a matching line decides.
fn says(files: &[Arc<Gitignore>], path: &Path, is_folder: bool) -> Match<()> {
    let matches = files
        .iter()
        .rev()
        .map(|file| file.matched(path, is_folder).map(drop));
    matches.fold(Match::None, Match::or)
}

fn never_source(path: &Path, is_folder: bool) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    NEVER_SOURCE.contains(&name.as_ref())
        || name.starts_with(".env.")
        || name.starts_with(".#")
        || NEVER_SOURCE_SUFFIXES.iter().any(|end| name.ends_with(end))
        || (is_folder
            && GENERATED_FOLDER_MARKS
                .iter()
                .any(|mark| path.join(mark).exists()))
}

fn load(folder: &Path, name: &str) -> Option<Arc<Gitignore>> {
    let bytes = fs::read(folder.join(name)).ok()?;
    let text = super::decode(&bytes);
    Some(Arc::new(patterns(folder, text.lines())))
}

/// As in git, a line that is no valid pattern matches nothing.
pub fn patterns<'a>(folder: &Path, lines: impl Iterator<Item = &'a str>) -> Gitignore {
    let mut builder = GitignoreBuilder::new(folder);
    for line in lines {
        let _ = builder.add_line(None, line);
    }
    builder.build().unwrap_or_else(|_| Gitignore::empty())
}
