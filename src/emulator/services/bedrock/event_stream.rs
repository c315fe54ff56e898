//! AWS's binary framing of streamed replies.

use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use bytes::Bytes;
use serde_json::{Value, json};

pub const CONTENT_TYPE: &str = "application/vnd.amazon.eventstream";

pub type Frame = Result<Bytes, aws_smithy_eventstream::error::Error>;

pub fn event(kind: &'static str, body: &Value) -> Frame {
    frame(
        "event",
        (":event-type", kind),
        "application/json",
        body.to_string().into(),
    )
}

pub fn binary_event(kind: &'static str, body: Bytes) -> Frame {
    frame(
        "event",
        (":event-type", kind),
        "application/octet-stream",
        body,
    )
}

pub fn exception(kind: &'static str, message: &str) -> Frame {
    let body = json!({ "message": message }).to_string();
    frame(
        "exception",
        (":exception-type", kind),
        "application/json",
        body.into(),
    )
}

fn frame(
    message_type: &'static str,
    kind: (&'static str, &'static str),
    content_type: &'static str,
    body: Bytes,
) -> Frame {
    let headers = [
        (":message-type", message_type),
        kind,
        (":content-type", content_type),
    ];
    let headers = headers.map(|(name, value)| Header::new(name, HeaderValue::String(value.into())));
    let mut bytes = Vec::new();
    aws_smithy_eventstream::frame::write_message_to(
        &Message::new_from_parts(headers.into(), body),
        &mut bytes,
    )?;
    Ok(bytes.into())
}

pub fn response(
    frames: impl futures::Stream<Item = Frame> + Send + 'static,
) -> axum::response::Response {
    use axum::response::IntoResponse;
    (
        [(http::header::CONTENT_TYPE, CONTENT_TYPE)],
        axum::body::Body::from_stream(frames),
    )
        .into_response()
}
