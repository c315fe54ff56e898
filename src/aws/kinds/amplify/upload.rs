//! The zip that Amplify is given: the built page, its settings, and what open pages still need.

use std::fs::File;
use std::io::Write;

use anyhow::Result;
use tempfile::NamedTempFile;
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

const SETTINGS_FILE: &str = "aws-exports.json";
/// What a page loads on demand. Other files that were removed are meant to be gone.
const CARRIED: [&str; 6] = [".js", ".mjs", ".css", ".wasm", ".woff", ".woff2"];

/// Amplify serves only the latest upload, so the `previous` page's scripts are carried along.
pub(super) fn assemble(
    page: File,
    previous: Option<File>,
    settings: &[u8],
) -> Result<NamedTempFile> {
    let mut page = ZipArchive::new(page)?;
    let mut zip = ZipWriter::new(NamedTempFile::new()?);
    let stale_settings = page.index_for_name(SETTINGS_FILE);
    for index in (0..page.len()).filter(|index| Some(*index) != stale_settings) {
        zip.raw_copy_file(page.by_index_raw(index)?)?;
    }
    // An old zip that somebody has spoilt must not hold up the new page.
    if let Some(Ok(mut previous)) = previous.map(ZipArchive::new) {
        for index in 0..previous.len() {
            let file = previous.by_index_raw(index)?;
            let name = String::from_utf8_lossy(file.name_raw()).into_owned();
            if CARRIED.iter().any(|end| name.ends_with(end)) && page.index_for_name(&name).is_none()
            {
                zip.raw_copy_file(file)?;
            }
        }
    }
    let readable = SimpleFileOptions::default().unix_permissions(0o644);
    zip.start_file(SETTINGS_FILE, readable)?;
    zip.write_all(settings)?;
    Ok(zip.finish()?)
}
