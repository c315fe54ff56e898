//! As much of MCP over streamable HTTP as it takes to list a gateway's tools and call one.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use reqwest::header::{self, HeaderMap};
use reqwest::{Method, Response};
use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::frames::Frames;
use super::http::{self, Endpoint, excerpt};
use super::text;

/// The version that an AgentCore gateway speaks unless it is told otherwise.
const PROTOCOL_VERSION: &str = "2025-03-26";
const SESSION_HEADER: &str = "mcp-session-id";
/// Ends the listing of a server whose cursors never do.
const MAX_PAGES: usize = 1_000;

#[derive(Clone, Debug, Deserialize)]
pub struct ListedTool {
    pub name: String,
}

pub struct Mcp {
    endpoint: Endpoint,
    /// The session and protocol version that the server chose.
    headers: HeaderMap,
}

impl Mcp {
    pub async fn connect(url: &str, token: &str) -> Result<Self> {
        let mut mcp = Self {
            endpoint: Endpoint::new(url, Some(token))?,
            headers: HeaderMap::new(),
        };
        let hello = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "capabilities": {},
            "clientInfo": {"name": "corelift", "version": env!("CARGO_PKG_VERSION")},
        });
        let (headers, server) = mcp.request("initialize", hello).await?;
        if let Some(session) = headers.get(SESSION_HEADER) {
            mcp.headers.insert(SESSION_HEADER, session.clone());
        }
        let version = text(&server, "protocolVersion").parse()?;
        mcp.headers.insert("mcp-protocol-version", version);
        mcp.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
            .await?;
        Ok(mcp)
    }

    pub async fn tools(&self) -> Result<Vec<ListedTool>> {
        let mut tools = Vec::new();
        let mut params = json!({});
        for _ in 0..MAX_PAGES {
            let (_, page) = self.request("tools/list", params).await?;
            tools.extend(
                Vec::<ListedTool>::deserialize(&page["tools"]).context("bad list of tools")?,
            );
            match text(&page, "nextCursor") {
                "" => return Ok(tools),
                cursor => params = json!({"cursor": cursor}),
            }
        }
        bail!("the list of tools has more than {MAX_PAGES} pages")
    }

    /// The text of the tool's result.
    pub async fn call(&self, name: &str, arguments: Value) -> Result<String> {
        let params = json!({"name": name, "arguments": arguments});
        let (_, result) = self.request("tools/call", params).await?;
        let parts = result["content"].as_array().into_iter().flatten();
        let output = parts.filter_map(|part| part["text"].as_str()).join("\n");
        ensure!(
            result["isError"] != true,
            "tool `{name}` failed: {}",
            excerpt(&output)
        );
        Ok(output)
    }

    async fn request(&self, method: &str, params: Value) -> Result<(HeaderMap, Value)> {
        let id = Uuid::new_v4().to_string();
        let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let response = self.post(&message).await?;
        let headers = response.headers().clone();
        let mut reply = reply_to(&id, response).await?;
        if let Some(error) = reply.get("error") {
            bail!("MCP {method} failed: {}", excerpt(text(error, "message")));
        }
        let result = reply.get_mut("result").map(Value::take);
        let result = result.with_context(|| format!("the answer to MCP {method} has no result"))?;
        Ok((headers, result))
    }

    async fn post(&self, message: &Value) -> Result<Response> {
        let request = self
            .endpoint
            .request(Method::POST, &[])
            .header(header::ACCEPT, "application/json, text/event-stream")
            .headers(self.headers.clone())
            .json(message);
        self.endpoint.send(request).await
    }
}

/// A server may answer with JSON, or with a stream that has notifications ahead of the reply.
async fn reply_to(id: &str, response: Response) -> Result<Value> {
    if !http::content_type(&response).starts_with("text/event-stream") {
        return http::json(response).await;
    }
    let mut frames = Frames::of(response);
    while let Some(data) = frames.next().await? {
        let message: Value = serde_json::from_str(&data).unwrap_or_default();
        if message["id"] == id {
            return Ok(message);
        }
    }
    bail!("the MCP server's stream ended with no reply")
}
