//! From a folder to a tree.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};

use super::rules::{IGNORE_FILE, IgnoreRules, Inclusion};
use super::{File, Tree, secrets, templates};
use crate::build::CodeSource;
use crate::hint::{Hinted, problem};

/// No service takes more, and a source this large is nearly always the wrong folder.
const MAX_SOURCE_FILES: usize = 100_000;
const MAX_SOURCE_BYTES: u64 = 2 << 30;

pub struct Scanned {
    /// The files that count, each with its hash.
    pub files: Tree,
    /// Those left out as secrets, though no ignore file lists them.
    pub secrets: Vec<String>,
}

pub fn read(source: &CodeSource) -> Result<Scanned> {
    let folder = match source {
        CodeSource::Template(name) => {
            let (files, secrets) = (templates::shipped(name)?, Vec::new());
            return Ok(Scanned { files, secrets });
        }
        CodeSource::Folder(folder) => folder,
    };
    let root = fs::canonicalize(folder)
        .and_then(|root| fs::read_dir(&root).map(|_| root))
        .with_context(|| format!("could not open the source folder {source}"))
        .hint("paths in the config are relative to the config file")?;
    let mut scan = Scan::inside(&root);
    scan.folder(&root, "", Some(&IgnoreRules::at(&root)))?;
    scan.tree.values_mut().try_for_each(File::hash)?;
    scan.secrets.sort();
    Ok(Scanned {
        files: scan.tree,
        secrets: scan.secrets,
    })
}

/// What a tool left in `folder`, but for the names to `skip`. Links may lead anywhere in `within`.
pub fn generated(folder: &Path, within: &Path, skip: &dyn Fn(&str) -> bool) -> Result<Tree> {
    let mut scan = Scan::inside(&fs::canonicalize(within)?);
    scan.skip = Some(skip);
    if folder.is_dir() {
        scan.folder(&fs::canonicalize(folder)?, "", None)?;
    }
    Ok(scan.tree)
}

#[derive(Default)]
struct Scan<'a> {
    boundary: PathBuf,
    skip: Option<&'a dyn Fn(&str) -> bool>,
    open_folders: Vec<PathBuf>,
    entries: usize,
    bytes: u64,
    tree: Tree,
    secrets: Vec<String>,
}

impl Scan<'_> {
    fn inside(boundary: &Path) -> Self {
        let boundary = boundary.to_owned();
        Self {
            boundary,
            ..Self::default()
        }
    }

    fn folder(&mut self, folder: &Path, prefix: &str, rules: Option<&IgnoreRules>) -> Result<()> {
        let unreadable = || format!("could not read {}", folder.display());
        self.open_folders.push(folder.to_owned());
        for entry in fs::read_dir(folder).with_context(unreadable)? {
            let entry = entry.with_context(unreadable)?;
            let mut path = entry.path();
            let is_link = entry.file_type()?.is_symlink();
            let is_folder = if is_link {
                path.is_dir()
            } else {
                entry.file_type()?.is_dir()
            };
            let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
            let is_brought_back = rules.is_some_and(|rules| brings_back(rules, &path));
            if let Some(rules) = rules {
                if rules.lists(&path, is_folder) {
                    continue;
                }
                if !is_folder && !is_brought_back && secrets::has_secret_name(&name) {
                    self.secrets.push(name);
                    continue;
                }
                if rules.judge(&path, is_folder) != Inclusion::Ship {
                    continue;
                }
            }
            if entry.file_name().to_str().is_none() {
                let what = format!("the name of {} is not UTF-8", path.display());
                return Err(problem(
                    what,
                    format!("rename it, or list it in {IGNORE_FILE}"),
                ));
            }
            if self.skip.is_some_and(|skip| skip(&name)) {
                continue;
            }
            if is_link {
                path = self.follow(&path)?;
            }
            if is_folder {
                let rules = rules.map(|rules| rules.enter(&path));
                self.folder(&path, &format!("{name}/"), rules.as_ref())?;
            } else {
                let metadata = fs::metadata(&path).with_context(unreadable)?;
                if metadata.is_file() {
                    let is_secret = |file: &File| {
                        anyhow::Ok(
                            (is_link && self.is_secret_by_name(&path))
                                || secrets::holds_a_key(&name, file)?,
                        )
                    };
                    let mut file = File::on_disk(path.clone(), metadata.len());
                    file.is_brought_back = is_brought_back;
                    if rules.is_some() && !is_brought_back && is_secret(&file)? {
                        self.secrets.push(name);
                    } else {
                        self.bytes += file.size;
                        self.tree.insert(name, file);
                    }
                }
            }
            self.entries += 1;
            if rules.is_some() && (self.entries > MAX_SOURCE_FILES || self.bytes > MAX_SOURCE_BYTES)
            {
                return Err(problem(
                    format!(
                        "{} holds more than a source may: {MAX_SOURCE_FILES} files or 2 GiB",
                        self.boundary.display()
                    ),
                    format!("list what need not be deployed in {IGNORE_FILE}"),
                ));
            }
        }
        self.open_folders.pop();
        Ok(())
    }

    fn is_secret_by_name(&self, path: &Path) -> bool {
        let within = path.strip_prefix(&self.boundary).unwrap_or(path);
        secrets::has_secret_name(&within.to_string_lossy().replace('\\', "/"))
    }

    /// A link is shipped as a copy of what it leads to.
    fn follow(&self, link: &Path) -> Result<PathBuf> {
        let fault = match fs::canonicalize(link) {
            Err(_) => "leads nowhere".to_owned(),
            Ok(to) if !to.starts_with(&self.boundary) => {
                format!("leaves the source folder for {}", to.display())
            }
            Ok(to) if self.open_folders.contains(&to) => {
                "leads to a folder that holds it".to_owned()
            }
            Ok(to) => return Ok(to),
        };
        Err(problem(
            format!("the link {} {fault}", link.display()),
            format!("put the real file in its place, or list the link in {IGNORE_FILE}"),
        ))
    }
}

/// A `!` line names the file, or a folder of secrets that it lies in.
fn brings_back(rules: &IgnoreRules, file: &Path) -> bool {
    let is_asked_for = |folder: &Path| {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        secrets::is_secret_folder(&name) && rules.brings_back(folder, true)
    };
    rules.brings_back(file, false) || file.ancestors().skip(1).any(is_asked_for)
}

/// Tells a watcher which changes cannot matter to a build.
pub struct Ignored {
    given: PathBuf,
    real: PathBuf,
}

impl Ignored {
    pub fn new(folder: &Path) -> Self {
        Self {
            given: std::path::absolute(folder).unwrap_or_else(|_| folder.to_owned()),
            real: fs::canonicalize(folder).unwrap_or_else(|_| folder.to_owned()),
        }
    }

    /// A path outside the folder is ignored too. The rules are read afresh, as they may be edited.
    pub fn contains(&self, path: &Path) -> bool {
        let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
        let Ok(relative) = path
            .strip_prefix(&self.real)
            .or(path.strip_prefix(&self.given))
        else {
            return true;
        };
        let mut rules = IgnoreRules::at(&self.real);
        let mut current = self.real.clone();
        let mut parts = relative.components().peekable();
        while let Some(part) = parts.next() {
            current.push(part);
            if rules.judge(&current, parts.peek().is_some() || current.is_dir()) != Inclusion::Ship
            {
                return true;
            }
            rules = rules.enter(&current);
        }
        false
    }
}
