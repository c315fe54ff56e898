//! Commands and shells in a session. A caller is admitted or refused as on AWS; nothing is run.

use std::collections::HashMap;
use std::sync::Arc;

use aws_lc_rs::digest::{SHA1_FOR_LEGACY_USE_ONLY, digest};
use axum::Router;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::{HeaderMap, StatusCode, header};

use super::invocation::{admit_token, resolve};
use crate::emulator::{Cloud, Error, Result};

/// From RFC 6455.
const WEBSOCKET_GUID: &[u8] = b"258EAFA5-E914-47DA-95CA-C5AB0DC85B11";

pub fn routes() -> Router<Arc<Cloud>> {
    Router::new()
        .route("/runtimes/{arn}/commands", post(command))
        .route("/runtimes/{arn}/ws/shells", get(shell))
}

/// Answers with a stream of no events.
async fn command(
    State(cloud): State<Arc<Cloud>>,
    Path(arn): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Result<Response> {
    let target = resolve(&cloud, &arn, query.get("qualifier").map(String::as_str))?;
    admit_token(&cloud, &target, &headers, "InvokeAgentRuntimeCommand")?;
    Ok([(header::CONTENT_TYPE, "application/vnd.amazon.eventstream")].into_response())
}

/// Completes the WebSocket handshake, after which the connection closes.
async fn shell(
    State(cloud): State<Arc<Cloud>>,
    Path(arn): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Result<Response> {
    let key = headers
        .get(header::SEC_WEBSOCKET_KEY)
        .ok_or_else(|| Error::validation("A shell is opened with a WebSocket handshake"))?;
    let target = resolve(&cloud, &arn, query.get("qualifier").map(String::as_str))?;
    admit_token(&cloud, &target, &headers, "InvokeAgentRuntimeCommandShell")?;
    let proof = digest(
        &SHA1_FOR_LEGACY_USE_ONLY,
        &[key.as_bytes(), WEBSOCKET_GUID].concat(),
    );
    Ok((
        StatusCode::SWITCHING_PROTOCOLS,
        [
            (header::CONNECTION, "upgrade"),
            (header::UPGRADE, "websocket"),
        ],
        [(header::SEC_WEBSOCKET_ACCEPT, BASE64_STANDARD.encode(proof))],
    )
        .into_response())
}
