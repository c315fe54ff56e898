//! A gateway's MCP endpoint: stateless JSON-RPC over POST.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::response::{IntoResponse, Response};
use axum::routing::post;
use axum::{Json, Router};
use bytes::Bytes;
use http::{HeaderMap, StatusCode, header};
use itertools::Itertools;
use serde_json::{Value, json};

use super::backend::{Backend, text_result};
use super::{MCP_VERSIONS, path, targets_folder};
use crate::emulator::core::paging::{decode_token, encode_token};
use crate::emulator::services::agentcore::authorizer::{self, Refusal};
use crate::emulator::services::agentcore::resources::Resources;
use crate::emulator::{Cloud, Error, Fields, Result, Scope};

const TOOLS_PER_PAGE: usize = 30;
const NAME_SEPARATOR: &str = "___";

const PARSE_ERROR: i32 = -32700;
const INVALID_REQUEST: i32 = -32600;
const UNKNOWN_METHOD: i32 = -32601;
const INVALID_PARAMS: i32 = -32602;
const NOT_ADMITTED: i32 = -32001;

type Outcome = Result<Value, (i32, String)>;

struct Gateway<'a> {
    cloud: &'a Arc<Cloud>,
    scope: &'a Scope,
    resources: &'a Resources,
    body: &'a Value,
}

pub fn routes() -> Router<Arc<Cloud>> {
    Router::new().route("/_gateway/{id}/mcp", post(serve))
}

fn respond(status: StatusCode, id: &Value, outcome: Outcome) -> Response {
    let answer = match outcome {
        Ok(result) => json!({"jsonrpc": "2.0", "id": id, "result": result}),
        Err((code, message)) => {
            json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
        }
    };
    let challenge =
        (status == StatusCode::UNAUTHORIZED).then_some([(header::WWW_AUTHENTICATE, "Bearer")]);
    (status, challenge, Json(answer)).into_response()
}

async fn serve(
    State(cloud): State<Arc<Cloud>>,
    Path(id): Path<String>,
    headers: HeaderMap,
    body: Bytes,
) -> Result<Response> {
    let found = cloud.find(|scope, resources: &Resources| {
        let gateway = resources
            .get(&cloud, &path(&id))
            .filter(|gateway| gateway.life.is_in_service(&cloud))?;
        Some((scope.clone(), gateway.body.clone()))
    })?;
    let (scope, gateway) = found
        .ok_or_else(|| Error::not_found(format!("No gateway {id} is in service")).status(404))?;
    let message = serde_json::from_slice::<Value>(&body);
    let message_id = message
        .as_ref()
        .map_or(&Value::Null, |message| &message["id"]);
    let refuse = |status, code, why: String| Ok(respond(status, message_id, Err((code, why))));
    match authorizer::of(&gateway).map(|authorizer| authorizer::admit(&cloud, authorizer, &headers))
    {
        Some(Err(Refusal::Token(why))) => {
            return refuse(StatusCode::UNAUTHORIZED, NOT_ADMITTED, why);
        }
        Some(Err(Refusal::Claim(why))) => return refuse(StatusCode::FORBIDDEN, NOT_ADMITTED, why),
        None if gateway["authorizerType"] != "NONE" => {
            return Err(Error::unsupported(
                "calls to gateways that take IAM signatures",
            ));
        }
        _ => {}
    }
    let message = match &message {
        Ok(message) if message["jsonrpc"] == "2.0" => message,
        Ok(_) => {
            return refuse(
                StatusCode::BAD_REQUEST,
                INVALID_REQUEST,
                "Not a JSON-RPC 2.0 message".into(),
            );
        }
        Err(error) => return refuse(StatusCode::BAD_REQUEST, PARSE_ERROR, error.to_string()),
    };
    let resources = cloud.state::<Resources>(&scope)?;
    let gateway = Gateway {
        cloud: &cloud,
        scope: &scope,
        resources: &resources,
        body: &gateway,
    };
    let (method, params) = (message.text("method"), &message["params"]);
    let spoken = headers
        .get("mcp-protocol-version")
        .and_then(|version| version.to_str().ok());
    if let Some(version) =
        spoken.filter(|version| method != "initialize" && !gateway.versions().contains(version))
    {
        return refuse(
            StatusCode::BAD_REQUEST,
            INVALID_REQUEST,
            format!("Unsupported protocol version: {version}"),
        );
    }
    let mut returned = HeaderMap::new();
    let outcome = match method {
        _ if message_id.is_null() => return Ok(StatusCode::ACCEPTED.into_response()),
        "initialize" => Ok(gateway.initialize(params)),
        "ping" => Ok(json!({})),
        "tools/list" => gateway.list(params),
        "tools/call" => Box::pin(gateway.call(params, message_id, &headers, &mut returned)).await,
        _ => Err((UNKNOWN_METHOD, format!("Method not found: {method}"))),
    };
    Ok((returned, respond(StatusCode::OK, message_id, outcome)).into_response())
}

impl Gateway<'_> {
    fn settings(&self) -> &Value {
        &self.body["protocolConfiguration"]["mcp"]
    }

    fn versions(&self) -> Vec<&str> {
        Some(self.settings().texts("supportedVersions"))
            .filter(|versions| !versions.is_empty())
            .unwrap_or(vec![MCP_VERSIONS[0]])
    }

    fn initialize(&self, params: &Value) -> Value {
        let (asked, versions) = (params.text("protocolVersion"), self.versions());
        let version = versions
            .iter()
            .find(|version| **version == asked)
            .or(versions.iter().max());
        let greeting = json!({"protocolVersion": version, "capabilities": {"tools": {"listChanged": false}}, "serverInfo": {"name": self.body["name"], "version": "1.0.0"}});
        greeting.merged(self.settings().pick(&["instructions"]))
    }

    /// Each tool's public name, its target and its definition, by name.
    fn tools(&self) -> impl Iterator<Item = (String, &Value, &Value)> {
        let targets = self
            .resources
            .list(self.cloud, &targets_folder(self.body.text("gatewayId")));
        let in_service = targets
            .into_iter()
            .map(|(_, target)| target)
            .filter(|target| target.life.is_in_service(self.cloud));
        let tools = in_service.flat_map(|target| {
            target.private.list("tools").iter().map(move |tool| {
                (
                    format!(
                        "{}{NAME_SEPARATOR}{}",
                        target.body.text("name"),
                        tool.text("name")
                    ),
                    &target.body,
                    tool,
                )
            })
        });
        tools.sorted_by(|a, b| a.0.cmp(&b.0))
    }

    fn list(&self, params: &Value) -> Outcome {
        let after = params["cursor"]
            .as_str()
            .map(decode_token)
            .transpose()
            .map_err(|error| (INVALID_PARAMS, error.message))?;
        let size = if self.settings().flag("disableMcpListToolsPagination") {
            usize::MAX
        } else {
            TOOLS_PER_PAGE
        };
        let mut rest = self
            .tools()
            .filter(|(name, ..)| Some(name) > after.as_ref());
        let shown = |(name, _, tool): (String, &Value, &Value)| {
            tool.pick(&["description", "inputSchema", "outputSchema"])
                .merged(json!({ "name": name }))
        };
        let tools = rest.by_ref().take(size).map(shown).collect_vec();
        let cursor = rest
            .next()
            .and(tools.last())
            .map(|last| json!({"nextCursor": encode_token(last.text("name"))}));
        Ok(json!({ "tools": tools }).merged(cursor.unwrap_or_default()))
    }

    async fn call(
        &self,
        params: &Value,
        message_id: &Value,
        headers: &HeaderMap,
        returned: &mut HeaderMap,
    ) -> Outcome {
        let (name, arguments) = (
            params.text("name"),
            json!({}).merged(params["arguments"].clone()),
        );
        let (_, target, tool) = self
            .tools()
            .find(|(other, ..)| other == name)
            .ok_or_else(|| (INVALID_PARAMS, format!("Unknown tool: {name}")))?;
        if let Some(flaw) = mismatch(&arguments, &tool["inputSchema"], "arguments") {
            return Ok(text_result(
                format!("ValidationException - Parameter validation failed: {flaw}"),
                true,
            ));
        }
        let backend = Backend {
            cloud: self.cloud,
            scope: self.scope,
            gateway: self.body,
            target,
        };
        Ok(backend
            .call(tool, name, &arguments, message_id, headers, returned)
            .await
            .unwrap_or_else(|error| {
                if self.body["exceptionLevel"] == "DEBUG" {
                    text_result(format!("{error:#}"), true)
                } else {
                    tracing::warn!("the gateway's tool {name} failed: {error:#}");
                    text_result("An internal error occurred. Please retry later.", true)
                }
            }))
    }
}

/// The first place where `value` lacks a required member or has the wrong type.
fn mismatch(value: &Value, schema: &Value, path: &str) -> Option<String> {
    let fits = match schema.text("type") {
        "string" => value.is_string(),
        "number" => value.is_number(),
        "integer" => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        "boolean" => value.is_boolean(),
        "array" => value.is_array(),
        "object" => value.is_object(),
        _ => true,
    };
    match value {
        _ if !fits => Some(format!("{path} must be of type {}", schema.text("type"))),
        Value::Array(items) => items
            .iter()
            .find_map(|item| mismatch(item, &schema["items"], &format!("{path}[]"))),
        Value::Object(members) => {
            let missing = schema
                .texts("required")
                .into_iter()
                .find(|name| !members.contains_key(*name));
            let missing = missing.map(|name| format!("{path}.{name} is required"));
            missing.or_else(|| {
                members.iter().find_map(|(name, member)| {
                    mismatch(
                        member,
                        &schema["properties"][name],
                        &format!("{path}.{name}"),
                    )
                })
            })
        }
        _ => None,
    }
}
