//! What differs between AgentCore's four protocols: where the agent listens, which session a
//! request is for, and how errors reach the caller.

use axum::Json;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, HeaderValue, StatusCode, header};
use serde_json::{Value, json};

use crate::emulator::core::ids;
use crate::emulator::workload::Contract;
use crate::emulator::{Error, Fields, Result};

pub const SESSION_HEADER: &str = "x-amzn-bedrock-agentcore-runtime-session-id";
pub const MCP_SESSION_HEADER: &str = "mcp-session-id";
pub const AGENT_FAILED: &str = "RuntimeClientError";
const UNACCEPTABLE: &str = "McpRequestUnacceptableException";
/// From this version on MCP has no sessions of its own, and its errors have real statuses.
const SESSIONLESS_MCP: &str = "2026-07-28";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ServerProtocol {
    Http,
    Agui,
    Mcp,
    A2a,
}

impl ServerProtocol {
    pub fn of(runtime: &Value) -> Self {
        match runtime["protocolConfiguration"].text("serverProtocol") {
            "AGUI" => Self::Agui,
            "MCP" => Self::Mcp,
            "A2A" => Self::A2a,
            _ => Self::Http,
        }
    }

    fn default_port_and_path(self) -> (u16, &'static str) {
        match self {
            Self::Http | Self::Agui => (Contract::HTTP.port, "/invocations"),
            Self::Mcp => (8000, "/mcp"),
            Self::A2a => (9000, "/"),
        }
    }
}

pub fn contract(runtime: &Value) -> Contract {
    let protocol = ServerProtocol::of(runtime);
    let chosen = runtime["protocolConfiguration"]["port"].as_u64();
    Contract {
        port: chosen.map_or(protocol.default_port_and_path().0, |port| port as u16),
        needs_ping: protocol != ServerProtocol::Mcp,
    }
}

pub fn path(runtime: &Value) -> &str {
    let chosen = runtime["protocolConfiguration"]["path"].as_str();
    chosen.unwrap_or(ServerProtocol::of(runtime).default_port_and_path().1)
}

fn header_text<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(headers.get(name)?.to_str().unwrap_or_default())
}

pub fn runtime_session(headers: &HeaderMap) -> Result<String> {
    match header_text(headers, SESSION_HEADER) {
        None => Ok(ids::uuid()),
        Some(id) if (33..=256).contains(&id.len()) => Ok(id.to_owned()),
        Some(_) => Err(Error::validation(
            "1 validation error detected: Value at 'runtimeSessionId' failed to satisfy constraint: Member must have length between 33 and 256",
        )),
    }
}

/// A caller's request, as the runtime's protocol reads it.
pub struct Inbound<'a> {
    pub protocol: ServerProtocol,
    pub headers: &'a HeaderMap,
    pub body: bytes::Bytes,
}

impl Inbound<'_> {
    fn is_mcp(&self) -> bool {
        self.protocol == ServerProtocol::Mcp
    }

    fn is_sessionless_mcp(&self) -> bool {
        let version = header_text(self.headers, "mcp-protocol-version");
        let date = version.filter(|version| version.parse::<jiff::civil::Date>().is_ok());
        self.is_mcp() && date >= Some(SESSIONLESS_MCP)
    }

    fn json_rpc(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// A stateful MCP server names the session itself in its answer to this, and refuses any other id.
    pub fn opens_mcp_session(&self) -> bool {
        self.is_mcp()
            && !self.headers.contains_key(MCP_SESSION_HEADER)
            && self.json_rpc()["method"] == "initialize"
    }

    pub fn check_accept(&self) -> Result<()> {
        let accepted = header_text(self.headers, "accept").unwrap_or_default();
        let needed = ["application/json", "text/event-stream"];
        if !self.is_mcp() || needed.iter().all(|kind| accepted.contains(kind)) {
            return Ok(());
        }
        let message = "MCP protocol requires Accept header: application/json, text/event-stream";
        Err(Error::new(UNACCEPTABLE, message))
    }

    pub fn session(&self) -> Result<String> {
        let session = runtime_session(self.headers)?;
        Ok(match header_text(self.headers, MCP_SESSION_HEADER) {
            Some(id) if self.is_mcp() => id.to_owned(),
            None if self.is_mcp() && !self.is_sessionless_mcp() => ids::uuid(),
            _ => session,
        })
    }

    /// Names the session to the agent and to the caller. What the caller sent is repeated.
    pub fn session_headers(&self, session: &str) -> Result<HeaderMap> {
        let session = HeaderValue::from_str(session).map_err(Error::internal)?;
        let mut headers = HeaderMap::new();
        let names = [SESSION_HEADER].into_iter();
        for name in names.chain(self.is_mcp().then_some(MCP_SESSION_HEADER)) {
            headers.insert(name, self.headers.get(name).unwrap_or(&session).clone());
        }
        Ok(headers)
    }

    /// Whether the caller gets an answer of the agent's with this status, or else `AGENT_FAILED`.
    pub fn passes(&self, status: StatusCode) -> bool {
        match status.as_u16() {
            200 | 202 => true,
            400 | 401 | 403 | 404 => self.is_sessionless_mcp(),
            _ => status.is_success() && !self.is_mcp(),
        }
    }

    /// The platform's own error, in the protocol's form.
    pub fn refusal(&self, error: Error) -> Result<Response> {
        let (status, code) = match (self.protocol, error.code.as_str()) {
            (ServerProtocol::Http, _)
            | (ServerProtocol::A2a, "UnauthorizedException" | "AccessDeniedException") => {
                return Err(error);
            }
            (ServerProtocol::Agui, _) => return Ok(run_error(&error)),
            (ServerProtocol::Mcp, name) => mcp_error(name, self.is_sessionless_mcp()),
            (ServerProtocol::A2a, "ValidationException") => (StatusCode::BAD_REQUEST, -32052),
            (ServerProtocol::A2a, "ServiceQuotaExceededException") => {
                (StatusCode::TOO_MANY_REQUESTS, -32053)
            }
            (ServerProtocol::A2a, AGENT_FAILED) => (StatusCode::FAILED_DEPENDENCY, -32055),
            (ServerProtocol::A2a, _) => (StatusCode::INTERNAL_SERVER_ERROR, -32603),
        };
        let error = json!({"code": code, "message": error.message});
        let reply = json!({"jsonrpc": "2.0", "id": self.json_rpc()["id"], "error": error});
        Ok((status, Json(reply)).into_response())
    }
}

fn mcp_error(name: &str, is_sessionless: bool) -> (StatusCode, i32) {
    let (status, code) = match name {
        "UnauthorizedException" => return (StatusCode::UNAUTHORIZED, -32001),
        "AccessDeniedException" if is_sessionless => return (StatusCode::FORBIDDEN, -20001),
        "AccessDeniedException" => return (StatusCode::FORBIDDEN, -32002),
        UNACCEPTABLE => return (StatusCode::NOT_ACCEPTABLE, -32011),
        "ServiceQuotaExceededException" => (StatusCode::TOO_MANY_REQUESTS, -32003),
        "ValidationException" => (StatusCode::BAD_REQUEST, -32006),
        AGENT_FAILED => (StatusCode::FAILED_DEPENDENCY, -32010),
        _ => (StatusCode::INTERNAL_SERVER_ERROR, -32603),
    };
    if is_sessionless {
        (status, code)
    } else {
        (StatusCode::OK, code)
    }
}

fn run_error(error: &Error) -> Response {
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
    let stream = [(header::CONTENT_TYPE, "text/event-stream")];
    (status, stream, format!("data: {event}\n\n")).into_response()
}
