//! Reads what a handler has left of a request's body, before the reply goes out.
//!
//! Otherwise the server closes the connection whenever the body comes later than the reply is ready.
//! The client then sees a reset in place of that reply, or of the next one.

use std::future::ready;
use std::sync::Arc;
use std::time::Duration;

use axum::body::{Body, HttpBody};
use axum::extract::Request;
use axum::middleware::Next;
use axum::response::Response;
use futures::{StreamExt, stream};
use parking_lot::Mutex;

/// A client that announces a body and does not send it still gets its reply.
const PATIENCE: Duration = Duration::from_secs(5);

pub async fn discard(request: Request, next: Next) -> Response {
    if request.body().is_end_stream() {
        return next.run(request).await;
    }
    let (parts, body) = request.into_parts();
    let chunks = Arc::new(Mutex::new(body.into_data_stream().fuse()));
    let lent = chunks.clone();
    let lent = stream::poll_fn(move |context| lent.lock().poll_next_unpin(context));
    let request = Request::from_parts(parts, Body::from_stream(lent));
    let response = next.run(request).await;
    // A handler that still holds the body goes on reading it.
    if let Some(rest) = Arc::into_inner(chunks).map(Mutex::into_inner) {
        let read = rest.take_while(|chunk| ready(chunk.is_ok())).count();
        let _ = tokio::time::timeout(PATIENCE, read).await;
    }
    response
}
