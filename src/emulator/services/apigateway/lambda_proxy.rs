//! The Lambda proxy integration, buffered or streamed.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::response::Response;
use bytes::{Bytes, BytesMut};
use futures::stream::{self, BoxStream, StreamExt};
use http::HeaderMap;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};

use super::gateway_responses::Failure;
use crate::emulator::services::lambda::{self, Invoker};
use crate::emulator::{Cloud, Fields};

const DELIMITER: [u8; 8] = [0; 8];
const MAX_PRELUDE_BYTES: usize = 16 * 1024;
const PRELUDE_MEMBERS: [&str; 4] = ["statusCode", "headers", "multiValueHeaders", "cookies"];
const BUFFERED_MEMBERS: [&str; 5] = [
    "statusCode",
    "headers",
    "multiValueHeaders",
    "body",
    "isBase64Encoded",
];
/// These reach the client with `x-amzn-Remapped-` before their names.
const REMAPPED: [&str; 8] = [
    "authorization",
    "connection",
    "content-md5",
    "date",
    "max-forwards",
    "server",
    "user-agent",
    "www-authenticate",
];

type Chunks = BoxStream<'static, io::Result<Bytes>>;

/// The function's ARN in an integration URI, and whether the URI is the streaming one.
pub fn function_in(uri: &str) -> Option<(&str, bool)> {
    let (_, path) = uri
        .strip_prefix("arn:aws:apigateway:")?
        .split_once(":lambda:path/")?;
    let (version, rest) = path.split_once("/functions/")?;
    match (
        version,
        rest.rsplit_once('/')
            .filter(|(arn, _)| arn.starts_with("arn:aws:lambda:"))?,
    ) {
        ("2015-03-31", (arn, "invocations")) => Some((arn, false)),
        ("2021-11-15", (arn, "response-streaming-invocations")) => Some((arn, true)),
        _ => None,
    }
}

pub async fn call(
    cloud: &Arc<Cloud>,
    integration: &Value,
    source_arn: String,
    event: &Value,
    idle_limit: Duration,
) -> Result<Response, Failure> {
    // Lambda takes nothing but POST, whatever method the client used.
    let function =
        function_in(integration.text("uri")).filter(|_| integration["httpMethod"] == "POST");
    let (arn, streams) = function.ok_or(Failure::MISCONFIGURED)?;
    let deadline = Instant::now()
        + Duration::from_millis(integration["timeoutInMillis"].as_u64().unwrap_or_default());
    let (arn, event, role) = (
        arn.to_owned(),
        event.to_string(),
        integration["credentials"].as_str().map(str::to_owned),
    );
    // A task of its own, because neither a client that leaves nor a timeout stops the function.
    let running = tokio::spawn({
        let cloud = cloud.clone();
        async move {
            let service = Invoker::Service {
                principal: "apigateway.amazonaws.com",
                source_arn: &source_arn,
            };
            lambda::invoke(
                &cloud,
                &arn,
                role.as_deref().map_or(service, Invoker::Role),
                event.into(),
            )
            .await
        }
    });
    let response = async {
        let reply = match running.await {
            Ok(Ok(reply)) if reply.failed => return Err(Failure::BAD_FUNCTION_REPLY),
            Ok(Ok(reply)) => reply,
            Ok(Err(error)) if error.code == "RequestTooLargeException" => {
                return Err(Failure::TOO_LARGE);
            }
            _ => return Err(Failure::MISCONFIGURED),
        };
        if !streams && !reply.streamed {
            let output = reply
                .bytes()
                .await
                .ok()
                .and_then(|bytes| serde_json::from_slice::<Value>(&bytes).ok());
            let response = output.and_then(|output| {
                respond(
                    &output,
                    &BUFFERED_MEMBERS,
                    output.text("body").to_owned().into(),
                )
            });
            return response.ok_or(Failure::BAD_FUNCTION_REPLY);
        }
        let (prelude, chunks) = split_prelude(reply.body)
            .await
            .ok_or(Failure::MISCONFIGURED)?;
        // A buffered integration takes a streaming function's prelude, and loses its body.
        let body = if streams {
            Body::from_stream(limited(chunks, deadline, idle_limit))
        } else {
            Body::empty()
        };
        respond(&prelude, &PRELUDE_MEMBERS, body).ok_or(Failure::MISCONFIGURED)
    };
    timeout_at(deadline.min(Instant::now() + idle_limit), response)
        .await
        .map_err(|_| Failure::TIMEOUT)?
}

async fn split_prelude(mut chunks: Chunks) -> Option<(Value, Chunks)> {
    let mut start = BytesMut::new();
    while start.len() < MAX_PRELUDE_BYTES {
        start.extend_from_slice(&chunks.next().await?.ok()?);
        let searched = &start[..start.len().min(MAX_PRELUDE_BYTES)];
        if let Some(end) = searched
            .windows(DELIMITER.len())
            .position(|window| window == DELIMITER)
        {
            let first = start.split_off(end + DELIMITER.len()).freeze();
            return Some((
                serde_json::from_slice(&start[..end]).ok()?,
                stream::iter([Ok(first)]).chain(chunks).boxed(),
            ));
        }
    }
    None
}

/// Breaks the connection at the integration's timeout, or after too long a silence.
fn limited(chunks: Chunks, deadline: Instant, idle_limit: Duration) -> Chunks {
    let next = move |mut chunks: Chunks| async move {
        let chunk = timeout_at(deadline.min(Instant::now() + idle_limit), chunks.next()).await?;
        Ok(chunk.transpose()?.map(|chunk| (chunk, chunks)))
    };
    stream::try_unfold(chunks, next).boxed()
}

/// `None` for output that is malformed, as it is with a member beyond `members`.
fn respond(output: &Value, members: &[&str], body: Body) -> Option<Response> {
    if !output
        .as_object()?
        .keys()
        .all(|member| members.contains(&member.as_str()))
        || !matches!(output["body"], Value::Null | Value::String(_))
    {
        return None;
    }
    let text = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let named = |member: &str| output[member].as_object().into_iter().flatten();
    let lists = named("multiValueHeaders").flat_map(|(name, values)| {
        values
            .as_array()
            .into_iter()
            .flatten()
            .map(move |value| (name.as_str(), value))
    });
    let cookies = output
        .list("cookies")
        .iter()
        .map(|cookie| ("set-cookie", cookie));
    let mut headers = HeaderMap::new();
    for (name, value) in named("headers")
        .map(|(name, value)| (name.as_str(), value))
        .chain(lists)
        .chain(cookies)
    {
        let name = name.to_lowercase();
        let name = if REMAPPED.contains(&name.as_str()) {
            format!("x-amzn-remapped-{name}")
        } else {
            name
        };
        headers.append(
            http::HeaderName::try_from(name).ok()?,
            text(value).try_into().ok()?,
        );
    }
    headers.remove(http::header::TRANSFER_ENCODING);
    headers
        .entry(http::header::CONTENT_TYPE)
        .or_insert(http::HeaderValue::from_static("application/json"));
    let mut response = Response::new(body);
    *response.status_mut() = output
        .get("statusCode")
        .map_or("200".into(), text)
        .parse()
        .ok()?;
    *response.headers_mut() = headers;
    Some(response)
}
