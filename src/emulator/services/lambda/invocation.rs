//! Who may invoke a function, and the two Invoke operations.

use std::sync::Arc;

use axum::response::IntoResponse;
use bytes::Bytes;
use futures::{StreamExt, stream};
use http::StatusCode;
use serde::de::IgnoredAny;
use serde_json::{Value, json};

use super::instances::{self, Reply};
use super::{Function, find};
use crate::emulator::services::bedrock::event_stream;
use crate::emulator::services::iam;
use crate::emulator::{self, Call, Cloud, Error, Fields, Result, Scope};

const ACTION: &str = "lambda:InvokeFunction";
const MAX_EVENT_BYTES: usize = 6 << 20;

#[derive(Clone, Copy)]
pub enum Invoker<'a> {
    /// Allowed by the function's resource policy.
    Service {
        principal: &'a str,
        source_arn: &'a str,
    },
    /// Allowed by the policies of the role with this ARN.
    Role(&'a str),
}

fn admitted(cloud: &Cloud, arn: &str, invoker: Invoker) -> Result<(Scope, Function)> {
    let denied = |who: &str| {
        Error::new(
            "AccessDeniedException",
            format!("{who} is not authorized to perform: {ACTION} on resource: {arn}"),
        )
        .status(403)
    };
    if let Invoker::Role(role) = invoker
        && !iam::role_allows(cloud, role, ACTION, arn)
    {
        return Err(denied(role));
    }
    let (scope, function) = find(cloud, arn)?;
    match invoker {
        Invoker::Service {
            principal,
            source_arn,
        } if !iam::policy_allows_service(
            &function.policy(),
            principal,
            ACTION,
            &function.invoked_as,
            source_arn,
        ) =>
        {
            Err(denied(principal))
        }
        // A local stack's account stands in for the user's own, whichever that is.
        Invoker::Role(role) if !cloud.options.is_local_stack && !function.trusts(&scope, role) => {
            Err(denied(role))
        }
        _ => Ok((scope, function)),
    }
}

/// A dry run.
pub fn check_access(cloud: &Cloud, arn: &str, invoker: Invoker) -> Result<()> {
    admitted(cloud, arn, invoker)?.1.require_active(cloud)
}

pub async fn invoke(
    cloud: &Arc<Cloud>,
    arn: &str,
    invoker: Invoker<'_>,
    event: Bytes,
) -> Result<Reply> {
    invoke_with_context(cloud, arn, invoker, event, Value::Null).await
}

pub async fn invoke_with_context(
    cloud: &Arc<Cloud>,
    arn: &str,
    invoker: Invoker<'_>,
    event: Bytes,
    client_context: Value,
) -> Result<Reply> {
    let (scope, function) = admitted(cloud, arn, invoker)?;
    begin(cloud, scope, function, event, client_context)?.await
}

fn begin(
    cloud: &Arc<Cloud>,
    scope: Scope,
    function: Function,
    event: Bytes,
    client_context: Value,
) -> Result<impl Future<Output = Result<Reply>> + use<>> {
    function.require_active(cloud)?;
    if event.len() > MAX_EVENT_BYTES {
        return Err(Error::new("RequestTooLargeException", format!("Request must be smaller than {MAX_EVENT_BYTES} bytes for the InvokeFunction operation")).status(413));
    }
    let event = if event.is_empty() {
        Bytes::from_static(b"{}")
    } else {
        event
    };
    serde_json::from_slice::<IgnoredAny>(&event).map_err(|error| {
        Error::new(
            "InvalidRequestContentException",
            format!("Could not parse request body into json: {error}"),
        )
    })?;
    Ok(instances::run(
        cloud,
        scope,
        function,
        event,
        client_context,
    ))
}

fn begin_call(call: &Call, arn: &str) -> Result<impl Future<Output = Result<Reply>> + use<>> {
    let client_context = if call.input.has("ClientContext") {
        serde_json::from_slice(&call.input.blob("ClientContext")?).map_err(|_| {
            Error::new(
                "InvalidRequestContentException",
                "Client context must be a valid Base64-encoded JSON object.",
            )
        })?
    } else {
        Value::Null
    };
    let (scope, function) = find(&call.cloud, arn)?;
    begin(
        &call.cloud,
        scope,
        function,
        call.payload.clone(),
        client_context,
    )
}

pub(super) async fn buffered(call: &Call, arn: &str) -> Result<emulator::Reply> {
    let response = match call.text("InvocationType") {
        "DryRun" => find(&call.cloud, arn)
            .map(|_| StatusCode::NO_CONTENT)?
            .into_response(),
        "Event" => begin_call(call, arn)
            .map(|_| StatusCode::ACCEPTED)?
            .into_response(),
        _ => {
            let (_, function) = find(&call.cloud, arn)?;
            let reply = begin_call(call, arn)?.await?;
            let failed = reply.failed;
            let (failed, body) = match reply.bytes().await {
                Ok(body) => (failed, body),
                Err(error) => (
                    true,
                    json!({"errorMessage": error.to_string()})
                        .to_string()
                        .into(),
                ),
            };
            let headers = [
                ("content-type", "application/json"),
                (
                    "x-amz-executed-version",
                    function.configuration.text("Version"),
                ),
            ];
            (
                headers,
                failed.then_some([("x-amz-function-error", "Unhandled")]),
                body,
            )
                .into_response()
        }
    };
    Ok(emulator::Reply::Raw(response))
}

pub(super) async fn streamed(call: &Call, arn: &str) -> Result<emulator::Reply> {
    let complete = |error: Option<String>| {
        event_stream::event(
            "InvokeComplete",
            &error.map_or(
                json!({}),
                |details| json!({"ErrorCode": "Unhandled", "ErrorDetails": details}),
            ),
        )
    };
    let reply = begin_call(call, arn)?.await?;
    let response = if reply.failed {
        let details = String::from_utf8_lossy(&reply.bytes().await?).into_owned();
        event_stream::response(stream::iter([complete(Some(details))]))
    } else {
        event_stream::response(stream::unfold(Some(reply.body), move |body| async move {
            let mut body = body?;
            Some(match body.next().await {
                Some(Ok(chunk)) => (
                    event_stream::binary_event("PayloadChunk", chunk),
                    Some(body),
                ),
                end => (
                    complete(end.and_then(Result::err).map(|error| error.to_string())),
                    None,
                ),
            })
        }))
    };
    Ok(emulator::Reply::Raw(response))
}
