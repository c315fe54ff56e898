//! A read-only registry with tiny stand-ins for the official `python` and `node` images.
//!
//! Any tag gives a multi-platform index. The images hold no interpreter: the host's runs instead.

use std::io::Write;
use std::sync::Arc;

use axum::Json;
use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use http::{StatusCode, header};
use serde_json::{Value, json};

use crate::emulator::core::ids;
use crate::emulator::core::store::write_atomically;
use crate::emulator::{Cloud, Fields, Result};

const INDEX: &str = "application/vnd.oci.image.index.v1+json";
const MANIFEST: &str = "application/vnd.oci.image.manifest.v1+json";
const CONFIG: &str = "application/vnd.oci.image.config.v1+json";
const LAYER: &str = "application/vnd.oci.image.layer.v1.tar+gzip";
const FOLDER: &str = "ecr/stand-in";

/// Keeps the bytes under their digest, so that a pinned digest still answers after a restart.
fn store(cloud: &Cloud, media_type: &str, bytes: &[u8]) -> Result<Value> {
    let hex = ids::sha256_hex(bytes);
    write_atomically(&cloud.folder(FOLDER)?.join(&hex), bytes)?;
    Ok(json!({"mediaType": media_type, "digest": format!("sha256:{hex}"), "size": bytes.len()}))
}

fn stored(cloud: &Cloud, digest: &str) -> Option<Vec<u8>> {
    let hex = digest
        .strip_prefix("sha256:")
        .filter(|hex| hex.chars().all(|c| ids::HEX.contains(c)))?;
    std::fs::read(cloud.folder(FOLDER).ok()?.join(hex)).ok()
}

fn image(cloud: &Cloud, name: &str, tag: &str, architecture: &str) -> Result<Value> {
    let note = format!("The corelift emulator's stand-in for {name}:{tag} on {architecture}.\n");
    let mut header = tar::Header::new_ustar();
    header.set_size(note.len() as u64);
    header.set_mode(0o644);
    let mut archive = tar::Builder::new(Vec::new());
    archive.append_data(&mut header, "corelift-stand-in", note.as_bytes())?;
    let archive = archive.into_inner()?;
    let mut compressed = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    compressed.write_all(&archive)?;

    let platform = json!({"architecture": architecture, "os": "linux"});
    let version = tag.split('-').next().unwrap_or_default();
    let config = platform.merged(json!({
        "config": {
            "Env": ["PATH=/usr/local/bin:/usr/local/sbin:/usr/sbin:/usr/bin:/sbin:/bin", format!("{}_VERSION={version}", name.to_uppercase())],
            "Cmd": [name],
        },
        "rootfs": {"type": "layers", "diff_ids": [format!("sha256:{}", ids::sha256_hex(&archive))]},
        "history": [{"created_by": "corelift emulator"}],
    }));
    let manifest = json!({
        "schemaVersion": 2,
        "mediaType": MANIFEST,
        "config": store(cloud, CONFIG, config.to_string().as_bytes())?,
        "layers": [store(cloud, LAYER, &compressed.finish()?)?],
    });
    Ok(store(cloud, MANIFEST, manifest.to_string().as_bytes())?
        .merged(json!({"platform": platform})))
}

fn content(media_type: &str, bytes: Vec<u8>) -> Response {
    let digest = format!("sha256:{}", ids::sha256_hex(&bytes));
    (
        [
            (header::CONTENT_TYPE.as_str(), media_type),
            ("docker-content-digest", &digest),
        ],
        bytes,
    )
        .into_response()
}

fn unknown(code: &str) -> Response {
    let message = "the emulator's registry has only stand-ins for docker/library/python and docker/library/node";
    (
        StatusCode::NOT_FOUND,
        Json(json!({"errors": [{"code": code, "message": message}]})),
    )
        .into_response()
}

pub async fn version() -> impl IntoResponse {
    (
        [("docker-distribution-api-version", "registry/2.0")],
        Json(json!({})),
    )
}

pub async fn manifest(
    State(cloud): State<Arc<Cloud>>,
    Path((name, reference)): Path<(String, String)>,
) -> Result<Response> {
    if !["python", "node"].contains(&name.as_str()) {
        return Ok(unknown("NAME_UNKNOWN"));
    }
    if reference.contains(':') {
        let bytes = stored(&cloud, &reference).unwrap_or_default();
        let document: Value = serde_json::from_slice(&bytes).unwrap_or_default();
        return Ok(document["mediaType"]
            .as_str()
            .map_or_else(|| unknown("MANIFEST_UNKNOWN"), |kind| content(kind, bytes)));
    }
    let images = [
        image(&cloud, &name, &reference, "amd64")?,
        image(&cloud, &name, &reference, "arm64")?,
    ];
    let index = json!({"schemaVersion": 2, "mediaType": INDEX, "manifests": images}).to_string();
    store(&cloud, INDEX, index.as_bytes())?;
    Ok(content(INDEX, index.into_bytes()))
}

pub async fn blob(
    State(cloud): State<Arc<Cloud>>,
    Path((_, digest)): Path<(String, String)>,
) -> Response {
    stored(&cloud, &digest).map_or_else(
        || unknown("BLOB_UNKNOWN"),
        |bytes| content("application/octet-stream", bytes),
    )
}
