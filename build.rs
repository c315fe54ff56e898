//! Embeds `templates/`, by the same ignore rules that apply to a user's folder.

#[path = "src/build/source/rules.rs"]
#[allow(dead_code)]
mod rules;

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use rules::{IgnoreRules, Inclusion};

/// Every agent template holds a copy of this folder.
const SHARED: &str = "agents/shared";
/// The demo of each agent template that has none of its own.
const DEMO: &str = "agents/demo";

struct Embedded {
    name: String,
    path: PathBuf,
    shipped: bool,
}

fn main() -> Result<(), Box<dyn Error>> {
    let root = Path::new("templates");
    let mut files = Vec::new();
    for name in subfolders(root)? {
        if name != "agents" {
            let folder = root.join(&name);
            collect(&folder, &name, &IgnoreRules::at(&folder), true, &mut files)?;
        }
    }
    for name in subfolders(&root.join("agents"))? {
        let name = format!("agents/{name}");
        if name != SHARED && name != DEMO {
            let mut parts = vec![
                (name.as_str(), name.clone()),
                (SHARED, format!("{name}/shared")),
            ];
            let demo = format!("{name}/features/demo");
            if !root.join(&demo).is_dir() {
                parts.push((DEMO, demo));
            }
            for (folder, name) in parts {
                let folder = root.join(folder);
                collect(&folder, &name, &IgnoreRules::at(&folder), true, &mut files)?;
            }
        }
    }
    files.sort_by(|a, b| a.name.cmp(&b.name));

    let mut table = String::from("&[\n");
    for Embedded {
        name,
        path,
        shipped,
    } in files
    {
        // Not an absolute path: checkouts that share a target folder also share this table.
        let bytes =
            format!(r#"include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/", {path:?}))"#);
        writeln!(
            table,
            "Embedded {{ name: {name:?}, bytes: {bytes}, shipped: {shipped} }},"
        )?;
    }
    table.push(']');
    fs::write(Path::new(&env::var("OUT_DIR")?).join("templates.rs"), table)?;
    // A folder is watched with all that is in it, so that a new file is noticed.
    println!("cargo::rerun-if-changed=templates");
    Ok(())
}

/// For `rules`. Our own ignore files are plain UTF-8.
fn decode(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

fn subfolders(folder: &Path) -> Result<Vec<String>, Box<dyn Error>> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    let mut names = Vec::new();
    for entry in entries {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.path().is_dir() && !name.starts_with('.') {
            names.push(name);
        }
    }
    Ok(names)
}

fn collect(
    folder: &Path,
    prefix: &str,
    rules: &IgnoreRules,
    shipped: bool,
    files: &mut Vec<Embedded>,
) -> Result<(), Box<dyn Error>> {
    for entry in fs::read_dir(folder).into_iter().flatten() {
        let entry = entry?;
        let path = entry.path();
        let name = format!("{prefix}/{}", entry.file_name().to_string_lossy());
        let verdict = rules.judge(&path, path.is_dir());
        let shipped = shipped && verdict == Inclusion::Ship;
        if verdict == Inclusion::Ignore {
            continue;
        } else if path.is_dir() {
            collect(&path, &name, &rules.enter(&path), shipped, files)?;
        } else {
            files.push(Embedded {
                name,
                path,
                shipped,
            });
        }
    }
    Ok(())
}
