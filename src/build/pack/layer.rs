//! Image layers: a tar, gzipped, and the digests of both.

use std::collections::HashSet;
use std::io::{self, BufWriter, Read, Write};

use anyhow::{Context, Result};
use tar::{EntryType, Header};

use super::gzip::Gzip;
use super::{CHUNK_BYTES, mode};
use crate::build::cache::{Cache, CachedFile};
use crate::build::digest::Hashing;
use crate::build::image::{APP_FOLDER, USER_ID};
use crate::build::source::Tree;
use crate::build::work::Stop;

/// 1980-01-02. Zero would do, but Python's `zipfile` refuses files older than 1980.
const MODIFIED: u64 = 315_619_200;

pub fn write(tree: &Tree, cache: &Cache, stop: &Stop) -> Result<(CachedFile, String)> {
    store(cache, |out| {
        let mut tar = tar::Builder::new(out);
        let mut folders = HashSet::new();
        for (name, file) in tree.iter() {
            stop.check()?;
            for folder in name.match_indices('/').map(|(end, _)| &name[..=end]) {
                if folders.insert(folder) {
                    let mut header = header(folder, EntryType::Directory, 0o755, 0);
                    tar.append_data(&mut header, folder, io::empty())?;
                }
            }
            let mut header = header(name, EntryType::Regular, mode(file)?, file.size);
            tar.append_data(&mut header, name, file.open()?.take(file.size))
                .with_context(|| format!("could not pack {name}"))?;
        }
        Ok(tar.finish()?)
    })
}

/// Stores a tar that another program made.
pub fn compress_layer(mut tar: impl Read, cache: &Cache, stop: &Stop) -> Result<CachedFile> {
    let copy = |out: &mut dyn Write| {
        while io::copy(&mut tar.by_ref().take(CHUNK_BYTES as u64), out)? > 0 {
            stop.check()?;
        }
        Ok(())
    };
    Ok(store(cache, copy)?.0)
}

fn header(name: &str, kind: EntryType, mode: u32, size: u64) -> Header {
    // Agents write to their working folder; the rest stays root's.
    let is_the_agents = name.split('/').next() == Some(APP_FOLDER);
    let owner = if is_the_agents { USER_ID } else { 0 };
    let mut header = Header::new_gnu();
    header.set_entry_type(kind);
    header.set_mode(mode);
    header.set_size(size);
    header.set_mtime(MODIFIED);
    header.set_uid(owner);
    header.set_gid(owner);
    header
}

fn store(
    cache: &Cache,
    fill: impl FnOnce(&mut dyn Write) -> Result<()>,
) -> Result<(CachedFile, String)> {
    let gzip = Gzip::new(Hashing::new(cache.scratch_file()?))?;
    let mut out = BufWriter::with_capacity(64 << 10, Hashing::new(gzip));
    fill(&mut out)?;
    let (gzip, diff_id) = out
        .into_inner()
        .map_err(io::IntoInnerError::into_error)?
        .finish();
    let (file, sha256) = gzip.finish()?.finish();
    Ok((cache.keep_as(file, sha256)?, format!("sha256:{diff_id}")))
}
