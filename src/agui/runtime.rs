//! Calls an agent at its runtime's own URL, past the bridge.

use anyhow::Result;
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use super::http::Endpoint;
use super::{Events, Input, Mcp};

const SESSION_HEADER: &str = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id";

/// Takes each message of an answer as it was on the wire, and the text that it adds.
pub type OnMessage<'a> = &'a mut dyn FnMut(&Value, &str) -> Result<()>;

pub struct RuntimeClient {
    pub(super) endpoint: Endpoint,
    url: String,
    token: String,
    session: String,
    /// What the agent knows the conversation by.
    pub(super) thread: String,
}

impl RuntimeClient {
    /// Requests of one `session` reach one microVM.
    pub fn new(url: &str, token: &str, session: &str, thread: &str) -> Result<Self> {
        Ok(Self {
            endpoint: Endpoint::new(url, Some(token))?,
            url: url.to_owned(),
            token: token.to_owned(),
            session: session.to_owned(),
            thread: thread.to_owned(),
        })
    }

    pub(super) fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let request = self.endpoint.request(method, path);
        request.header(SESSION_HEADER, &self.session)
    }

    pub async fn mcp(&self) -> Result<Mcp> {
        Mcp::connect(&self.url, &self.token).await
    }

    /// Whether it starts a run when it is asked in AG-UI.
    pub async fn starts_agui_run(&self, prompt: &str) -> bool {
        let input = Input::new(&self.thread).say(prompt);
        let request = self.request(Method::POST, &[]).json(&input);
        let first = async { Events::of(&self.endpoint, request).await?.next().await };
        matches!(first.await, Ok(Some(event)) if event["type"] == "RUN_STARTED")
    }
}
