//! Admits a request to a runtime, and relays the agent's answer as it comes.

use std::collections::HashMap;
use std::sync::Arc;

use axum::body::Body;
use axum::extract::{Path, Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use bytes::Bytes;
use futures::StreamExt;
use http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use serde_json::{Value, json};

use super::sessions::{self, Target};
use super::{DEFAULT_ENDPOINT, configuration, policy};
use crate::emulator::core::ids::{self, Arn};
use crate::emulator::services::agentcore::authorizer::{self, Refusal};
use crate::emulator::services::agentcore::identity::tokens;
use crate::emulator::{Call, Cloud, Error, Fields, Reply, Result};

const SESSION_HEADER: &str = "x-amzn-bedrock-agentcore-runtime-session-id";
const ALWAYS_FORWARDED: [&str; 8] = [
    "content-type",
    "accept",
    "mcp-session-id",
    "mcp-protocol-version",
    "x-amzn-trace-id",
    "traceparent",
    "tracestate",
    "baggage",
];
const MAX_HEADER_BYTES: usize = 4096;
const AGENT_FAILED: &str = "RuntimeClientError";

pub fn routes() -> Router<Arc<Cloud>> {
    let kill = async |State(cloud): State<Arc<Cloud>>| {
        Json(json!({"killed": sessions::end_all(&cloud, "arn")}))
    };
    Router::new()
        .route("/runtimes/{arn}/invocations", post(with_token))
        .route("/runtimes/{arn}/stopruntimesession", post(stop_with_token))
        .route("/_emulator/agentcore/kill", post(kill))
}

pub(super) fn resolve(cloud: &Cloud, arn: &str, qualifier: Option<&str>) -> Result<Target> {
    let parsed =
        Arn::parse(arn).and_then(|arn| Some((arn.resource.strip_prefix("runtime/")?, arn.scope)));
    let (id, scope) = parsed
        .ok_or_else(|| Error::validation(format!("{arn} is not the ARN of an agent runtime")))?;
    Target::find(cloud, &scope, id, qualifier.unwrap_or(DEFAULT_ENDPOINT))
}

fn method_mismatch() -> Error {
    let message = "Authorization method mismatch. The agent is configured for a different authorization method than what was used in your request.";
    Error::new("AccessDeniedException", message).status(403)
}

pub(super) fn admit_token(
    cloud: &Cloud,
    target: &Target,
    headers: &HeaderMap,
    action: &str,
) -> Result<()> {
    let authorizer = authorizer::of(&target.version.body).ok_or_else(method_mismatch)?;
    authorizer::admit(cloud, authorizer, headers).map_err(
        |(Refusal::Token(why) | Refusal::Claim(why))| {
            Error::new("UnauthorizedException", why).status(401)
        },
    )?;
    policy::require(cloud, target, action)
}

fn signed_target(call: &Call) -> Result<Target> {
    let target = resolve(
        &call.cloud,
        call.text("agentRuntimeArn"),
        call.optional("qualifier"),
    )?;
    if authorizer::of(&target.version.body).is_some() {
        Err(method_mismatch())
    } else {
        Ok(target)
    }
}

fn session_id(headers: &HeaderMap) -> Result<String> {
    match headers
        .get(SESSION_HEADER)
        .map(|id| id.to_str().unwrap_or_default())
    {
        None => Ok(ids::uuid()),
        Some(id) if (33..=256).contains(&id.len()) => Ok(id.to_owned()),
        Some(_) => Err(Error::validation(
            "1 validation error detected: Value at 'runtimeSessionId' failed to satisfy constraint: Member must have length between 33 and 256",
        )),
    }
}

async fn with_token(
    State(cloud): State<Arc<Cloud>>,
    Path(arn): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response> {
    let target = resolve(&cloud, &arn, query.get("qualifier").map(String::as_str))?;
    let outcome = async {
        admit_token(&cloud, &target, &headers, "InvokeAgentRuntime")?;
        relay(&cloud, &target, &headers, body, true).await
    };
    in_protocol(&target, outcome.await)
}

pub async fn signed(call: &Call) -> Result<Reply> {
    let target = signed_target(call)?;
    let outcome = relay(
        &call.cloud,
        &target,
        &call.headers,
        call.payload.clone(),
        call.input.has("runtimeUserId"),
    )
    .await;
    in_protocol(&target, outcome).map(Reply::Raw)
}

fn protocol(target: &Target) -> &str {
    target.version.body["protocolConfiguration"].text("serverProtocol")
}

/// Under AG-UI the platform's own errors are events too.
fn in_protocol(target: &Target, outcome: Result<Response>) -> Result<Response> {
    let error = match outcome {
        Err(error) if protocol(target) == "AGUI" => error,
        other => return other,
    };
    let (status, code) = match error.code.as_str() {
        AGENT_FAILED => (StatusCode::OK, "AGENT_ERROR"),
        "UnauthorizedException" => (StatusCode::UNAUTHORIZED, "UNAUTHORIZED"),
        "AccessDeniedException" => (StatusCode::FORBIDDEN, "ACCESS_DENIED"),
        "ValidationException" => (StatusCode::BAD_REQUEST, "VALIDATION_ERROR"),
        "ServiceQuotaExceededException" => {
            (StatusCode::TOO_MANY_REQUESTS, "SERVICE_QUOTA_EXCEEDED")
        }
        _ => (StatusCode::INTERNAL_SERVER_ERROR, "INTERNAL_ERROR"),
    };
    let event = json!({"type": "RUN_ERROR", "code": code, "message": error.message});
    Ok((
        status,
        [(header::CONTENT_TYPE, "text/event-stream")],
        format!("data: {event}\n\n"),
    )
        .into_response())
}

fn forwarded(target: &Target, given: &HeaderMap) -> Result<HeaderMap> {
    let allowed = configuration::allowed_headers(&target.version.body);
    let mut headers = HeaderMap::new();
    for (name, value) in given {
        let listed = allowed
            .iter()
            .any(|allowed| allowed.eq_ignore_ascii_case(name.as_str()));
        if listed && value.len() > MAX_HEADER_BYTES {
            return Err(Error::validation(format!(
                "The header {name} is larger than 4 KB"
            )));
        }
        if listed || ALWAYS_FORWARDED.contains(&name.as_str()) {
            headers.append(name, value.clone());
        }
    }
    Ok(headers)
}

/// A request that is made `for_user` brings the agent a workload access token.
async fn relay(
    cloud: &Arc<Cloud>,
    target: &Target,
    headers: &HeaderMap,
    body: Bytes,
    for_user: bool,
) -> Result<Response> {
    if ["MCP", "A2A"].contains(&protocol(target)) {
        return Err(Error::unsupported("running MCP and A2A runtimes"));
    }
    let failed = |message: String| Error::new(AGENT_FAILED, message).status(424);
    let (session, headers) = (session_id(headers)?, forwarded(target, headers)?);
    let lease = sessions::lease(cloud, target, &session)?;
    let process = lease
        .handle
        .ready()
        .await
        .map_err(|reason| failed(format!("The agent did not start: {reason}")))?;
    let mut request = process
        .request(Method::POST, "/invocations")?
        .headers(headers)
        .header(SESSION_HEADER, &session)
        .header("x-amzn-bedrock-agentcore-runtime-request-id", ids::uuid());
    if for_user {
        request = request.header(
            "workloadaccesstoken",
            tokens::issue(cloud, &target.scope, target.id()),
        );
    }
    let Ok(answer) = request.body(body).send().await else {
        return Err(failed(format!(
            "The agent did not answer: {}",
            process.explain_silence().await
        )));
    };
    if !answer.status().is_success() {
        return Err(failed(format!(
            "Received error ({}) from runtime. Please check your CloudWatch logs for more information.",
            answer.status().as_u16()
        )));
    }
    let content_type = answer
        .headers()
        .get(header::CONTENT_TYPE)
        .cloned()
        .unwrap_or(HeaderValue::from_static("application/octet-stream"));
    let chunks = answer
        .bytes_stream()
        .take_until(cloud.stopping.clone().cancelled_owned())
        .inspect(move |_| {
            let _held_until_the_stream_ends = &lease;
        });
    Ok((
        [(header::CONTENT_TYPE, content_type)],
        [(SESSION_HEADER, session)],
        Body::from_stream(chunks),
    )
        .into_response())
}

fn stop(cloud: &Cloud, target: &Target, headers: &HeaderMap) -> Result<Value> {
    let id = session_id(headers)?;
    if sessions::stop(cloud, target, &id) {
        Ok(json!({"runtimeSessionId": id, "statusCode": 200}))
    } else {
        Err(Error::not_found(format!("Session {id} not found or has been terminated")).status(404))
    }
}

pub fn stop_signed(call: &Call) -> Result<Value> {
    stop(&call.cloud, &signed_target(call)?, &call.headers)
}

async fn stop_with_token(
    State(cloud): State<Arc<Cloud>>,
    Path(arn): Path<String>,
    Query(query): Query<HashMap<String, String>>,
    headers: HeaderMap,
) -> Result<Json<Value>> {
    let target = resolve(&cloud, &arn, query.get("qualifier").map(String::as_str))?;
    admit_token(&cloud, &target, &headers, "StopRuntimeSession")?;
    stop(&cloud, &target, &headers).map(Json)
}
