//! The bodies of a layer's `UploadLayerPart` requests, written into one buffer that is used again.
//!
//! The SDK would hold each part as bytes, as base64 and as JSON, and the allocator keeps such large
//! blocks for every thread that frees one: together several times the rest of the process.

use std::path::Path;

use anyhow::{Context, Result};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;
use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use serde_json::json;
use tokio::io::AsyncReadExt;

/// A multiple of three, so that only the last piece of a part is padded.
const PIECE_BYTES: u64 = 3 << 16;

pub struct LayerParts<'a> {
    repository: &'a str,
    upload_id: &'a str,
    file: tokio::fs::File,
    offset: u64,
    body: Bytes,
}

impl<'a> LayerParts<'a> {
    pub async fn open(path: &Path, repository: &'a str, upload_id: &'a str) -> Result<Self> {
        let file = tokio::fs::File::open(path).await;
        Ok(Self {
            repository,
            upload_id,
            file: file.with_context(|| format!("could not open {}", path.display()))?,
            offset: 0,
            body: Bytes::new(),
        })
    }

    /// Reads the next `size` bytes, and gives what makes them a request's body.
    pub async fn next(&mut self, size: u64) -> Result<impl Fn(&mut HttpRequest) + Clone + use<>> {
        let end = self.offset + size;
        let head = format!(
            r#"{{"repositoryName":{},"uploadId":{},"partFirstByte":{},"partLastByte":{},"layerPartBlob":""#,
            json!(self.repository),
            json!(self.upload_id),
            self.offset,
            end - 1,
        );
        let tail = r#""}"#;
        let mut body = (std::mem::take(&mut self.body).try_into_mut()).unwrap_or_default();
        body.clear();
        // Rounded up, so that the longer offsets of later parts fit too.
        let length = head.len() + size.div_ceil(3) as usize * 4 + tail.len();
        body.reserve(length.next_multiple_of(1 << 16));
        body.extend_from_slice(head.as_bytes());
        while self.offset < end {
            let mut piece = vec![0; PIECE_BYTES.min(end - self.offset) as usize];
            self.offset += self.file.read_exact(&mut piece).await? as u64;
            body.extend_from_slice(BASE64_STANDARD.encode(piece).as_bytes());
        }
        body.extend_from_slice(tail.as_bytes());
        self.body = body.freeze();
        let body = self.body.clone();
        Ok(move |request: &mut HttpRequest| {
            let length = body.len().to_string();
            request.headers_mut().insert("content-length", length);
            *request.body_mut() = body.clone().into();
        })
    }
}
