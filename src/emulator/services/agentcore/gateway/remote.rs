//! The client for a target that is itself an MCP server.

use anyhow::{Context, Result, bail, ensure};
use eventsource_stream::Eventsource;
use futures::StreamExt;
use http::{HeaderMap, header};
use serde_json::{Value, json};

use super::MCP_VERSIONS;
use super::credentials::Credential;
use crate::emulator::Fields;
use crate::emulator::workload::outbound_client;

const MAX_TOOLS: usize = 1000;

struct Connection<'a> {
    endpoint: &'a str,
    credential: &'a Credential,
    /// The session id and protocol version, once they are agreed.
    headers: HeaderMap,
    last_id: u64,
}

impl<'a> Connection<'a> {
    async fn open(endpoint: &'a str, credential: &'a Credential) -> Result<Self> {
        let mut connection = Self {
            endpoint,
            credential,
            headers: HeaderMap::new(),
            last_id: 0,
        };
        let hello = json!({"protocolVersion": MCP_VERSIONS[1], "capabilities": {}, "clientInfo": {"name": "agentcore-gateway", "version": "1.0.0"}});
        let agreed = connection.ask("initialize", hello).await?;
        connection.headers.insert(
            "mcp-protocol-version",
            agreed.text("protocolVersion").parse()?,
        );
        connection
            .post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
            .await?;
        Ok(connection)
    }

    async fn post(&mut self, message: &Value) -> Result<reqwest::Response> {
        let request = outbound_client()?
            .post(self.endpoint)
            .header(header::ACCEPT, "application/json, text/event-stream")
            .headers(self.headers.clone());
        let reply = self.credential.send(request.json(message)).await?;
        ensure!(
            reply.status().is_success(),
            "the server answered {}",
            reply.status()
        );
        if let Some(session) = reply.headers().get("mcp-session-id") {
            self.headers.insert("mcp-session-id", session.clone());
        }
        Ok(reply)
    }

    async fn ask(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        let id = self.last_id;
        let reply = self
            .post(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}))
            .await?;
        let streamed = reply
            .headers()
            .get(header::CONTENT_TYPE)
            .is_some_and(|kind| kind.as_bytes().starts_with(b"text/event-stream"));
        let mut answer: Value = if streamed {
            let mut events = reply.bytes_stream().eventsource();
            loop {
                let event = events
                    .next()
                    .await
                    .and_then(Result::ok)
                    .context("the stream ended without an answer")?;
                match serde_json::from_str::<Value>(&event.data) {
                    Ok(message) if message["id"] == id && !message.has("method") => break message,
                    _ => {}
                }
            }
        } else {
            reply.json().await.map_err(reqwest::Error::without_url)?
        };
        if !answer["result"].is_object() {
            bail!("{method} failed: {}", answer["error"].text("message"));
        }
        Ok(answer["result"].take())
    }
}

pub async fn tools(endpoint: &str, credential: &Credential) -> Result<Vec<Value>> {
    let mut connection = Connection::open(endpoint, credential).await?;
    let (mut tools, mut params) = (Vec::new(), json!({}));
    for _ in 0..MAX_TOOLS {
        let page = connection.ask("tools/list", params).await?;
        tools.extend_from_slice(page.list("tools"));
        match page["nextCursor"].as_str() {
            _ if tools.len() > MAX_TOOLS => break,
            Some(cursor) => params = json!({ "cursor": cursor }),
            None => return Ok(tools),
        }
    }
    bail!("the server has more than {MAX_TOOLS} tools")
}

pub async fn call(
    endpoint: &str,
    credential: &Credential,
    name: &str,
    arguments: &Value,
) -> Result<Value> {
    Connection::open(endpoint, credential)
        .await?
        .ask("tools/call", json!({"name": name, "arguments": arguments}))
        .await
}
