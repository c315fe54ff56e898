//! The shared folders that an agent in the FAST template's layout imports from outside its own.

use anyhow::Result;

use super::Draft;
use crate::build::CodeSource;
use crate::build::source::Tree;

/// The name that an agent imports, and where it lies from the agent's folder.
const SHARED: [(&str, &str); 4] = [
    ("utils", "../utils"),
    ("agentcore_tools", "../../agentcore_tools"),
    ("agentcore_tools", "../../tools"),
    ("gateway", "../../gateway"),
];

impl Draft<'_> {
    /// Adds each folder that `files` import and do not hold, and says whether there was one.
    pub(super) fn add_siblings(&mut self, source: &CodeSource, files: &mut Tree) -> Result<bool> {
        let CodeSource::Folder(folder) = source else {
            return Ok(false);
        };
        let mut has_added = false;
        for (module, place) in SHARED {
            let Ok(place) = folder.join(place).canonicalize() else {
                continue;
            };
            let holds_it = files.keys().any(|name| {
                name.trim_start_matches("src/").split(['/', '.']).next() == Some(module)
            });
            if place.is_dir() && !holds_it && imports(files, module)? {
                files.append(&mut self.read(&CodeSource::Folder(place))?.under(module));
                has_added = true;
            }
        }
        Ok(has_added)
    }
}

pub(super) fn imports(files: &Tree, module: &str) -> Result<bool> {
    let is_import = |line: &str| {
        let mut words = line.trim_start().split([' ', '.', ',']);
        matches!(words.next(), Some("from" | "import")) && words.next() == Some(module)
    };
    for (_, file) in files.iter().filter(|(name, _)| name.ends_with(".py")) {
        if file.text()?.lines().any(is_import) {
            return Ok(true);
        }
    }
    Ok(false)
}
