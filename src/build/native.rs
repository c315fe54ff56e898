//! Machine code that Linux on ARM64 could not run.

use std::collections::HashSet;

use anyhow::Result;

use super::BuildTarget;
use super::source::{File, IGNORE_FILE, Tree};
use crate::hint::problem;

const ARM64: &str = "Linux ARM64";

fn built_for(name: &str, file: &File) -> Result<Option<&'static str>> {
    // Most files of a package are of these kinds, and need not be opened.
    if [".py", ".pyi", ".js", ".ts", ".map", ".json"]
        .iter()
        .any(|end| name.ends_with(end))
    {
        return Ok(None);
    }
    Ok(match file.head()?.as_slice() {
        [0x7f, b'E', b'L', b'F', .., 183, 0] => Some(ARM64),
        [0x7f, b'E', b'L', b'F', .., 3 | 62, 0] => Some("x86"),
        [0x7f, b'E', b'L', b'F', ..] => Some("another processor"),
        [0xcf, 0xfa, 0xed, 0xfe, ..] => Some("macOS"),
        [b'M', b'Z', ..]
            if [".pyd", ".dll", ".node", ".exe"]
                .iter()
                .any(|end| name.ends_with(end)) =>
        {
            Some("Windows")
        }
        _ => None,
    })
}

/// The npm package that a file belongs to, or else the first part of its path.
pub fn package_of(name: &str) -> &str {
    let start = name
        .rfind("node_modules/")
        .map_or(0, |at| at + "node_modules/".len());
    let parts = if name[start..].starts_with('@') { 2 } else { 1 };
    let end = name[start..].match_indices('/').nth(parts - 1);
    end.map_or(name, |(end, _)| &name[..start + end])
}

/// The outermost package that a file lies in.
pub fn top_package_of(name: &str) -> &str {
    package_of(name.split("node_modules/").next().unwrap_or(name))
}

/// Refuses any binary for another platform among the user's own files.
pub fn check_code(tree: &Tree, target: BuildTarget) -> Result<()> {
    if target == BuildTarget::Host {
        return Ok(());
    }
    for (name, file) in tree.iter() {
        if let Some(platform) = built_for(name, file)?.filter(|&platform| platform != ARM64) {
            return Err(problem(
                format!("{name} is a binary for {platform}, and it would have to run on {ARM64}"),
                format!("replace it with an ARM64 build, or list it in {IGNORE_FILE}"),
            ));
        }
    }
    Ok(())
}

/// Many packages bring a binary for every platform, and AgentCore refuses a zip that holds a
/// foreign one. Those are dropped; a package whose native module exists only as such is refused.
pub fn prune_packages(tree: &mut Tree) -> Result<()> {
    let mut foreign = Vec::new();
    let mut ported = HashSet::new();
    for (name, file) in tree.iter() {
        match built_for(name, file)? {
            Some(ARM64) => drop(ported.insert(package_of(name).to_owned())),
            Some(platform) => foreign.push((name.clone(), platform)),
            None => {}
        }
    }
    for (name, platform) in foreign {
        let is_module = name.ends_with(".so") || name.ends_with(".node");
        if is_module && !ported.contains(package_of(&name)) {
            return Err(problem(
                format!("the dependency file {name} is for {platform}, and has no {ARM64} version"),
                format!(
                    "use a release built for ARM64; if the file is never loaded, list it in {IGNORE_FILE} below site-packages/ or node_modules/"
                ),
            ));
        }
        tree.remove(&name);
    }
    Ok(())
}
