//! Trees to archives: the same bytes every time, on all cores, in bounded memory.

mod gzip;
mod in_order;
mod layer;
mod zip;

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

pub use layer::compress_layer;
pub use zip::overlay;

use super::cache::{Cache, CacheEntry, CachedFile};
use super::source::{File, Tree};
use super::work::Stop;

/// Past this level deflate costs much time and saves little.
const LEVEL: u32 = 4;
/// The work handed to one thread. Fixed, so that the number of cores does not show in the result.
const CHUNK_BYTES: usize = 1 << 20;

#[derive(Clone, Copy, Serialize)]
pub enum PackFormat {
    Layer,
    Zip,
}

/// A packed tree: an image layer or a zip.
#[derive(Clone, Serialize, Deserialize)]
pub struct Packed {
    pub stored: CachedFile,
    /// For a layer, the digest before compression.
    pub diff_id: Option<String>,
    pub unpacked_bytes: u64,
    /// The largest files and folders, to name when an artifact is too large.
    pub largest: Vec<(String, u64)>,
}

impl CacheEntry for Packed {
    fn blobs(&self) -> Vec<&CachedFile> {
        vec![&self.stored]
    }
}

/// Packs `tree`. A layer puts it in `folder`; a zip has no outer folder.
pub fn pack(
    tree: Tree,
    format: PackFormat,
    folder: &str,
    cache: &Cache,
    stop: &Stop,
) -> Result<Packed> {
    let mut sizes = BTreeMap::<String, u64>::new();
    for (name, file) in tree.iter() {
        *sizes
            .entry(super::native::package_of(name).to_owned())
            .or_default() += file.size;
    }
    let (stored, diff_id) = match format {
        PackFormat::Zip => (zip::write(&tree, cache, stop)?, None),
        PackFormat::Layer => {
            let (stored, diff_id) = layer::write(&tree.under(folder), cache, stop)?;
            (stored, Some(diff_id))
        }
    };
    Ok(Packed {
        stored,
        diff_id,
        unpacked_bytes: sizes.values().sum(),
        largest: sizes
            .into_iter()
            .k_largest_by_key(5, |(_, size)| *size)
            .collect(),
    })
}

fn mode(file: &File) -> Result<u32> {
    Ok(if file.is_executable()? { 0o755 } else { 0o644 })
}
