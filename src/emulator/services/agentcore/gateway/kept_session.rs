//! Calls to an MCP server whose session belongs to the gateway's caller and outlasts the call.
//! rmcp's client can neither join a session nor name its own.

use anyhow::{Context, Result, bail};
use eventsource_stream::Eventsource;
use futures::TryStreamExt;
use http::{HeaderMap, header};
use reqwest::Client;
use serde_json::{Value, json};

use super::credentials::Credential;

pub const SESSION_HEADER: &str = "mcp-session-id";
const VERSION: &str = "2025-06-18";

pub struct KeptSession<'a> {
    pub client: &'a Client,
    pub endpoint: &'a str,
    pub credential: &'a Credential,
    /// Sent with each message. The session's id joins them once the server has named it.
    pub headers: HeaderMap,
}

impl KeptSession<'_> {
    pub async fn call(&mut self, name: &str, arguments: &Value) -> Result<Value> {
        if !self.headers.contains_key(SESSION_HEADER) {
            let us = json!({"name": "agentcore-gateway", "version": "1.0.0"});
            let hello = json!({"protocolVersion": VERSION, "capabilities": {}, "clientInfo": us});
            self.request("initialize", hello).await?;
            self.post(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))
                .await?;
        }
        self.request("tools/call", json!({"name": name, "arguments": arguments}))
            .await
    }

    async fn post(&mut self, message: Value) -> Result<reqwest::Response> {
        let request = self
            .client
            .post(self.endpoint)
            .headers(self.headers.clone())
            .header(header::ACCEPT, "application/json, text/event-stream")
            .header("mcp-protocol-version", VERSION)
            .json(&message);
        let response = self.credential.send(request).await?.error_for_status();
        let response = response.map_err(reqwest::Error::without_url)?;
        if let Some(id) = response.headers().get(SESSION_HEADER) {
            self.headers.insert(SESSION_HEADER, id.clone());
        }
        Ok(response)
    }

    async fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        let id = uuid::Uuid::new_v4().to_string();
        let message = json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params});
        let response = self.post(message).await?;
        let kind = response.headers().get(header::CONTENT_TYPE);
        let is_stream = kind.is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"));
        let bytes = response.bytes_stream().map_err(reqwest::Error::without_url);
        let messages: Vec<Vec<u8>> = if is_stream {
            let events = bytes.eventsource();
            events.map_ok(|it| it.data.into()).try_collect().await?
        } else {
            vec![bytes.map_ok(Vec::from).try_concat().await?]
        };
        let answer = messages
            .iter()
            .flat_map(|data| serde_json::from_slice::<Value>(data))
            .find(|message| message["id"] == id);
        let mut answer = answer.with_context(|| format!("the server did not answer {method}"))?;
        if let Some(error) = answer.get("error") {
            bail!("the server refused {method}: {error}");
        }
        Ok(answer["result"].take())
    }
}
