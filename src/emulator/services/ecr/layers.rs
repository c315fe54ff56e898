//! Blobs. Each part of an upload goes to disk as it arrives.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use parking_lot::Mutex;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tempfile::NamedTempFile;

use super::invalid;
use super::repositories::{Registry, Repository};
use crate::emulator::core::ids;
use crate::emulator::{Call, Cloud, Error, Fields, Result};

const MIB: u64 = 1024 * 1024;
const PART_SIZE: u64 = 10 * MIB;
const SMALLEST_PART: u64 = 5 * MIB;

struct Upload {
    file: NamedTempFile,
    hash: Sha256,
    received: u64,
    last_part: Option<u64>,
    has_small_inner_part: bool,
}

/// By the repository's store and the upload's id.
#[derive(Default)]
struct Uploads(Mutex<HashMap<(String, String), Upload>>);

impl Repository {
    /// Where the blob is or would be; `None` for a malformed digest.
    fn blob_path(&self, cloud: &Cloud, digest: &str) -> Result<Option<PathBuf>> {
        let hex = digest
            .strip_prefix("sha256:")
            .filter(|hex| hex.len() == 64 && hex.chars().all(|c| ids::HEX.contains(c)));
        let folder = self.folder(cloud)?;
        Ok(hex.map(|hex| folder.join(hex)))
    }

    pub fn blob(&self, cloud: &Cloud, digest: &str) -> Result<Option<PathBuf>> {
        Ok(self.blob_path(cloud, digest)?.filter(|path| path.exists()))
    }
}

pub fn missing(digests: &str) -> Error {
    Error::new(
        "LayersNotFoundException",
        format!("Layers with digests '[{digests}]' do not exist in the repository"),
    )
}

pub fn check(call: &Call) -> Result<Value> {
    let repository = Repository::of(call)?;
    let (mut layers, mut failures) = (Vec::new(), Vec::new());
    for digest in call.input.texts("layerDigests") {
        match repository.blob_path(&call.cloud, digest)?.map(std::fs::metadata) {
            Some(Ok(file)) => layers.push(json!({"layerDigest": digest, "layerAvailability": "AVAILABLE", "layerSize": file.len()})),
            Some(Err(_)) => layers.push(json!({"layerDigest": digest, "layerAvailability": "UNAVAILABLE"})),
            None => failures.push(json!({"layerDigest": digest, "failureCode": "InvalidLayerDigest", "failureReason": "Invalid layer digest"})),
        }
    }
    Ok(json!({"layers": layers, "failures": failures}))
}

pub fn initiate(call: &Call) -> Result<Value> {
    let (repository, id) = (Repository::of(call)?, ids::uuid());
    let file = NamedTempFile::new_in(repository.folder(&call.cloud)?)?;
    let upload = Upload {
        file,
        hash: Sha256::new(),
        received: 0,
        last_part: None,
        has_small_inner_part: false,
    };
    call.cloud
        .shared::<Uploads>()
        .0
        .lock()
        .insert((repository.store, id.clone()), upload);
    Ok(json!({"uploadId": id, "partSize": PART_SIZE}))
}

fn unknown_upload(id: &str) -> Error {
    Error::new(
        "UploadNotFoundException",
        format!("The upload with id '{id}' does not exist in the repository"),
    )
}

pub fn upload_part(call: &Call) -> Result<Value> {
    let (id, part) = (call.text("uploadId"), call.input.blob("layerPartBlob")?);
    let key = (Repository::of(call)?.store, id.to_owned());
    let uploads = call.cloud.shared::<Uploads>();
    let mut uploads = uploads.0.lock();
    let upload = uploads.get_mut(&key).ok_or_else(|| unknown_upload(id))?;
    let end = upload.received + part.len() as u64;
    if part.is_empty()
        || call.input["partFirstByte"] != upload.received
        || call.input["partLastByte"] != end - 1
    {
        let message = "The layer part's size is not valid, or its first byte does not follow the last byte of the previous part";
        let error = Error::new("InvalidLayerPartException", message).with("uploadId", id);
        return Err(error.with("lastValidByteReceived", upload.received.saturating_sub(1)));
    }
    upload.file.write_all(&part)?;
    upload.hash.update(&part);
    upload.received = end;
    upload.has_small_inner_part |= upload
        .last_part
        .replace(part.len() as u64)
        .is_some_and(|size| size < SMALLEST_PART);
    Ok(json!({"uploadId": id, "lastByteReceived": end - 1}))
}

pub fn complete(call: &Call) -> Result<Value> {
    let (repository, id) = (Repository::of(call)?, call.text("uploadId"));
    let [claimed] = call.input.texts("layerDigests")[..] else {
        return Err(invalid("layerDigests must hold exactly one digest"));
    };
    let upload = call
        .cloud
        .shared::<Uploads>()
        .0
        .lock()
        .remove(&(repository.store.clone(), id.to_owned()));
    let upload = upload.ok_or_else(|| unknown_upload(id))?;
    if upload.received == 0 {
        return Err(Error::new(
            "EmptyUploadException",
            "The upload does not contain any layer parts",
        ));
    }
    if upload.has_small_inner_part {
        return Err(Error::new(
            "LayerPartTooSmallException",
            "Layer parts, except the last, must be at least 5 MiB in size",
        ));
    }
    let digest = format!("sha256:{}", hex::encode(upload.hash.finalize()));
    let path = repository
        .blob_path(&call.cloud, &digest)?
        .filter(|_| digest == claimed);
    let mismatch = || {
        Error::new(
            "InvalidLayerException",
            format!("The calculated digest '{digest}' does not match '{claimed}'"),
        )
    };
    let path = path.ok_or_else(mismatch)?;
    if path.exists() {
        return Err(Error::new(
            "LayerAlreadyExistsException",
            format!("Layer with digest '{digest}' already exists in the repository"),
        ));
    }
    upload.file.persist(path).map_err(Error::internal)?;
    Ok(json!({"uploadId": id, "layerDigest": digest}))
}

pub fn download_url(call: &Call) -> Result<Value> {
    let (repository, digest) = (Repository::of(call)?, call.text("layerDigest"));
    repository
        .blob(&call.cloud, digest)?
        .ok_or_else(|| missing(digest))?;
    Ok(
        json!({"downloadUrl": format!("{}/_layers/{}/{digest}", call.origin, repository.store), "layerDigest": digest}),
    )
}

pub async fn download(
    State(cloud): State<Arc<Cloud>>,
    Path((store, digest)): Path<(String, String)>,
) -> Result<Response> {
    let blob = cloud.find(|_, registry: &Registry| {
        registry
            .0
            .values()
            .find(|repository| repository.store == store)?
            .blob(&cloud, &digest)
            .transpose()
    })?;
    let file = tokio::fs::File::open(
        blob.transpose()?
            .ok_or_else(|| missing(&digest).status(404))?,
    )
    .await?;
    let length = [(http::header::CONTENT_LENGTH, file.metadata().await?.len())];
    Ok((
        length,
        Body::from_stream(tokio_util::io::ReaderStream::with_capacity(file, 1 << 16)),
    )
        .into_response())
}
