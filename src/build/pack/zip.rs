//! Zips, as AgentCore, Lambda and Amplify take them.

use std::collections::HashSet;
use std::io::{self, BufReader, BufWriter};
use std::{fs, mem};

use anyhow::Result;
use tempfile::NamedTempFile;
use zip::write::{SimpleFileOptions, ZipFileBuilder};
use zip::{CompressionMethod, PreparedZipFile, System, ZipArchive, ZipWriter};

use super::in_order::InOrder;
use super::{CHUNK_BYTES, LEVEL, Packed, mode};
use crate::build::cache::{Cache, CachedFile};
use crate::build::source::{File, Tree};
use crate::build::work::Stop;

/// A thread holds its result in memory, so a larger file goes straight into the archive.
const MAX_THREADED_BYTES: u64 = 8 << 20;

type Writer = ZipWriter<BufWriter<NamedTempFile>>;

pub fn write(tree: &Tree, cache: &Cache, stop: &Stop) -> Result<CachedFile> {
    let mut zip = ZipWriter::new(BufWriter::new(cache.scratch_file()?));
    let (large, small): (Vec<_>, Vec<_>) = tree
        .iter()
        .partition(|(_, file)| file.size > MAX_THREADED_BYTES);
    let mut deflating = InOrder::new();
    let (mut batch, mut batch_bytes) = (Vec::new(), 0);
    for (index, &(name, file)) in small.iter().enumerate() {
        stop.check()?;
        batch.push((name.clone(), file.clone()));
        batch_bytes += file.size;
        if batch_bytes >= CHUNK_BYTES as u64 || index + 1 == small.len() {
            let batch = mem::take(&mut batch);
            batch_bytes = 0;
            if let Some(prepared) = deflating.push(move || deflate(batch))? {
                zip.add_prepared_files(prepared?)?;
            }
        }
    }
    while let Some(prepared) = deflating.pop()? {
        zip.add_prepared_files(prepared?)?;
    }
    for (name, file) in large {
        stop.check()?;
        zip.start_file(name, options(file)?)?;
        io::copy(&mut file.open()?, &mut zip)?;
    }
    finish(zip, cache)
}

/// One zip from two, with nothing compressed again. Where both have a file, `top` wins.
pub fn overlay(bottom: Packed, top: Packed, cache: &Cache, stop: &Stop) -> Result<Packed> {
    let mut zip = ZipWriter::new(BufWriter::new(cache.scratch_file()?));
    let mut seen = HashSet::new();
    for part in [&top, &bottom] {
        let mut archive =
            ZipArchive::new(BufReader::new(fs::File::open(cache.path(&part.stored))?))?;
        for index in 0..archive.len() {
            stop.check()?;
            let file = archive.by_index_raw(index)?;
            if seen.insert(file.name_raw().to_vec()) {
                zip.raw_copy_file(file)?;
            }
        }
    }
    Ok(Packed {
        stored: finish(zip, cache)?,
        diff_id: None,
        unpacked_bytes: bottom.unpacked_bytes + top.unpacked_bytes,
        largest: [bottom.largest, top.largest].concat(),
    })
}

fn deflate(files: Vec<(String, File)>) -> Result<Vec<PreparedZipFile>> {
    let one = |(name, file): (String, File)| {
        let mut builder = ZipFileBuilder::new(name, options(&file)?)?;
        io::copy(&mut file.open()?, &mut builder)?;
        Ok(builder.finish()?)
    };
    files.into_iter().map(one).collect()
}

fn options(file: &File) -> Result<SimpleFileOptions> {
    Ok(SimpleFileOptions::DEFAULT
        .system(System::Unix)
        .compression_method(CompressionMethod::Deflated)
        .compression_level(Some(LEVEL.into()))
        .unix_permissions(mode(file)?))
}

fn finish(zip: Writer, cache: &Cache) -> Result<CachedFile> {
    cache.keep(
        zip.finish()?
            .into_inner()
            .map_err(io::IntoInnerError::into_error)?,
    )
}
