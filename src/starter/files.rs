//! The built-in templates as a project receives them, and how a file is written there.

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

use crate::build::templates;
use crate::config;

/// By path, with forward slashes.
pub type Files = BTreeMap<String, Vec<u8>>;

/// Two single files that are kept up to date as the folders are.
pub const PIPELINE: &str = "ci";
pub const PIPELINE_FOLDER: &str = ".github/workflows";
pub const SCHEMA: &str = "schema";
pub const SCHEMA_FOLDER: &str = ".";

/// A template as this corelift writes it.
pub fn current(template: &str) -> Result<Files> {
    let single = |name: &str, text: String| [(name.to_owned(), text.into_bytes())].into();
    Ok(match template {
        PIPELINE => single("corelift.yml", text("ci/github.yml")?.to_owned()),
        SCHEMA => single("corelift.schema.json", format!("{:#}\n", config::schema())),
        _ => {
            let files = templates::files(template).into_iter();
            files
                .map(|(name, bytes)| (name.to_owned(), bytes.to_vec()))
                .collect()
        }
    })
}

pub fn text(path: &str) -> Result<&'static str> {
    let bytes =
        templates::file(path).with_context(|| format!("the template {path} is not built in"))?;
    Ok(str::from_utf8(bytes)?)
}

/// The path from the project's folder to a file of a copy.
pub fn within(folder: &str, name: &str) -> String {
    if folder == "." {
        name.to_owned()
    } else {
        format!("{folder}/{name}")
    }
}

/// Fails if the file exists.
pub fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::File::create_new(path)?.write_all(bytes))
        .with_context(|| format!("could not write {}", path.display()))
}

/// Its folder goes too, if that leaves it empty.
pub fn remove(path: &Path) -> Result<()> {
    fs::remove_file(path).with_context(|| format!("could not remove {}", path.display()))?;
    let _ = fs::remove_dir(path.parent().unwrap_or(path));
    Ok(())
}

/// An existing file is replaced whole or not at all, and keeps its mode and any link to it.
pub fn write(path: &Path, bytes: &[u8]) -> Result<()> {
    let Ok(real) = path.canonicalize() else {
        return create(path, bytes);
    };
    let replace = || -> std::io::Result<()> {
        let mut draft = tempfile::NamedTempFile::new_in(real.parent().unwrap_or(&real))?;
        draft.write_all(bytes)?;
        draft
            .as_file()
            .set_permissions(real.metadata()?.permissions())?;
        draft.as_file().sync_all()?;
        draft.persist(&real)?;
        Ok(())
    };
    replace().with_context(|| format!("could not write {}", path.display()))
}
