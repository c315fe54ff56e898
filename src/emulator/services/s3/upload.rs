//! Streams a PutObject body to disk.

use std::io::Write;

use axum::body::Body;
use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use futures::TryStreamExt;
use http::HeaderMap;
use md5::{Digest, Md5};
use tempfile::NamedTempFile;
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncReadExt};
use tokio_util::io::StreamReader;

use crate::emulator::{Cloud, Error, Result};

/// AWS's limit for one PUT.
const LARGEST_OBJECT: u64 = 5 << 30;
const LONGEST_CHUNK_LINE: u64 = 1024;
const CRC32: &str = "x-amz-checksum-crc32";

/// The file is removed with this value.
pub struct Upload {
    pub(super) file: NamedTempFile,
    pub(super) size: u64,
    md5: Md5,
    crc32: crc32fast::Hasher,
}

impl Upload {
    pub async fn receive(cloud: &Cloud, headers: &HeaderMap, body: Body) -> Result<Self> {
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let decoded_length = header("x-amz-decoded-content-length");
        let length = decoded_length
            .or(header("content-length"))
            .and_then(|length| length.parse::<u64>().ok());
        let length = length.ok_or_else(|| {
            Error::new(
                "MissingContentLength",
                "You must provide the Content-Length HTTP header.",
            )
            .status(411)
        })?;
        if length > LARGEST_OBJECT {
            return Err(Error::new(
                "EntityTooLarge",
                "Your proposed upload exceeds the maximum allowed size",
            ));
        }
        let mut upload = Self {
            file: NamedTempFile::new_in(super::files(cloud)?)?,
            size: 0,
            md5: Md5::new(),
            crc32: crc32fast::Hasher::new(),
        };
        let mut body = StreamReader::new(body.into_data_stream().map_err(std::io::Error::other));
        let mut crc32 = header(CRC32).map(str::to_owned);
        if decoded_length.is_some() {
            crc32 = upload.append_chunks(&mut body, length).await?.or(crc32);
        } else {
            upload.append(&mut body, length).await?;
        }
        let differs = |sent: Option<&str>, digest: &[u8]| {
            sent.is_some_and(|sent| sent != BASE64_STANDARD.encode(digest))
        };
        if differs(
            crc32.as_deref(),
            &upload.crc32.clone().finalize().to_be_bytes(),
        ) || differs(header("content-md5"), &upload.md5.clone().finalize())
        {
            return Err(Error::new(
                "BadDigest",
                "The checksum you specified did not match the calculated checksum.",
            ));
        }
        Ok(upload)
    }

    pub(super) fn etag(&self) -> String {
        format!("\"{}\"", hex::encode(self.md5.clone().finalize()))
    }

    /// Decodes `aws-chunked`, and gives the CRC32 of its trailer.
    async fn append_chunks(
        &mut self,
        body: &mut (impl AsyncBufRead + Unpin),
        length: u64,
    ) -> Result<Option<String>> {
        loop {
            let heading = read_line(body).await?;
            let size = u64::from_str_radix(heading.split(';').next().unwrap_or_default(), 16).ok();
            match size
                .filter(|&size| size <= length - self.size)
                .ok_or_else(incomplete)?
            {
                0 if self.size == length => break,
                0 => return Err(incomplete()),
                size => self.append(body, size).await?,
            }
            read_line(body).await?;
        }
        let mut trailer = String::new();
        body.take(LONGEST_CHUNK_LINE)
            .read_to_string(&mut trailer)
            .await
            .map_err(|_| incomplete())?;
        let crc32 = trailer
            .lines()
            .find_map(|line| line.strip_prefix(CRC32)?.strip_prefix(':'));
        Ok(crc32.map(|value| value.trim().to_owned()))
    }

    async fn append(&mut self, body: &mut (impl AsyncBufRead + Unpin), length: u64) -> Result<()> {
        let mut body = body.take(length);
        while body.limit() > 0 {
            let bytes = body
                .fill_buf()
                .await
                .ok()
                .filter(|bytes| !bytes.is_empty())
                .ok_or_else(incomplete)?;
            self.file.write_all(bytes)?;
            self.md5.update(bytes);
            self.crc32.update(bytes);
            let count = bytes.len();
            body.consume(count);
        }
        self.size += length;
        Ok(())
    }
}

async fn read_line(body: &mut (impl AsyncBufRead + Unpin)) -> Result<String> {
    let mut line = String::new();
    body.take(LONGEST_CHUNK_LINE)
        .read_line(&mut line)
        .await
        .map_err(|_| incomplete())?;
    Ok(line.trim_end().to_owned())
}

fn incomplete() -> Error {
    Error::new(
        "IncompleteBody",
        "You did not provide the number of bytes specified by the Content-Length HTTP header",
    )
}
