//! Which files a newer template has moved, and which of its files belong to a folder that the user deleted.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use itertools::Itertools;

use super::files::Files;

pub struct Layout<'a> {
    /// The old path of each file that has a new one.
    moved_from: BTreeMap<&'a str, &'a str>,
    left_out: BTreeSet<&'a str>,
}

impl<'a> Layout<'a> {
    /// A file has moved if it is the only one of its name among those dropped, and among those added.
    pub fn new(original: &'a Files, current: &'a Files, exists: impl Fn(&str) -> bool) -> Self {
        let (dropped, added) = (only_in(original, current), only_in(current, original));
        let mut moved_from = BTreeMap::new();
        for (file_name, new) in &added {
            if let ([new], Some([old])) = (&new[..], dropped.get(file_name).map(Vec::as_slice))
                && !exists(new)
            {
                moved_from.insert(*new, *old);
            }
        }

        // Each file that the project was given: its path in the newer template, and in the project.
        let staying = original.keys().filter(|name| current.contains_key(*name));
        let given: Vec<(&str, &str)> = staying
            .map(|name| (name.as_str(), name.as_str()))
            .chain(moved_from.iter().map(|(new, old)| (*new, *old)))
            .collect();
        let is_in_deleted_folder = |name: &&str| {
            let folders = Path::new(name).ancestors().skip(1);
            let mut neighbours = folders.map(|folder| {
                let inside = given
                    .iter()
                    .filter(|(new, _)| Path::new(new).starts_with(folder));
                inside.map(|(_, old)| *old).collect_vec()
            });
            let nearest = neighbours.find(|files| !files.is_empty());
            nearest.is_some_and(|files| !files.into_iter().any(&exists))
        };
        let unwanted = added.into_values().flatten().filter(is_in_deleted_folder);
        Self {
            left_out: unwanted.chain(moved_from.values().copied()).collect(),
            moved_from,
        }
    }

    /// Where the project has this file of the newer template.
    pub fn source_of(&self, name: &'a str) -> &'a str {
        self.moved_from.get(name).copied().unwrap_or(name)
    }

    /// True of a new file in a deleted folder, and of a moved file's old path.
    pub fn is_left_out(&self, name: &str) -> bool {
        self.left_out.contains(name)
    }
}

/// The paths that `other` lacks, by their last part.
fn only_in<'a>(files: &'a Files, other: &Files) -> BTreeMap<&'a str, Vec<&'a str>> {
    let mut found: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for path in files.keys().filter(|path| !other.contains_key(*path)) {
        let file_name = path.rsplit('/').next().unwrap_or(path);
        found.entry(file_name).or_default().push(path);
    }
    found
}
