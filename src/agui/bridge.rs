//! The routes of a deployed bridge.

use anyhow::{Result, bail};
use reqwest::Method;
use serde_json::Value;

use super::http::{self, Endpoint, Transport};
use super::{Conversation, Events, Input};

const AGENT: &str = "default";

pub struct Bridge(Endpoint);

impl Bridge {
    pub fn new(url: &str, token: &str) -> Result<Self> {
        Endpoint::new(url, Some(token)).map(Self)
    }

    /// A bridge that has no URL of its own.
    pub fn through(transport: Transport, token: &str) -> Result<Self> {
        let mut endpoint = Endpoint::new("http://candidate.invalid/copilotkit", Some(token))?;
        endpoint.transport = Some(transport);
        Ok(Self(endpoint))
    }

    /// The status that a caller gets who asks for a thread with no token.
    pub async fn anonymous_status(url: &str) -> Result<u16> {
        let endpoint = Endpoint::new(url, None)?;
        let request = endpoint
            .request(Method::POST, &["agent", AGENT, "connect"])
            .json(&Input::new("anonymous"));
        Ok(endpoint.reach(request).await?.status().as_u16())
    }

    pub async fn info(&self) -> Result<Value> {
        http::json(self.0.send(self.0.request(Method::GET, &["info"])).await?).await
    }

    pub async fn run(&self, input: &Input) -> Result<Events> {
        Events::open(&self.0, &["agent", AGENT, "run"], input).await
    }

    /// The thread's history, then its run in progress if it has one.
    pub async fn connect(&self, thread: &str) -> Result<Events> {
        Events::open(&self.0, &["agent", AGENT, "connect"], &Input::new(thread)).await
    }

    /// Waits for a run in progress to end.
    pub async fn history(&self, thread: &str) -> Result<Conversation> {
        let mut events = self.connect(thread).await?;
        let mut conversation = Conversation::default();
        let mut started = false;
        while let Some(event) = events.next().await? {
            started |= event["type"] == "RUN_STARTED";
            conversation.apply(&event);
        }
        if !started {
            let reason = conversation.failure();
            let reason = reason.as_deref().unwrap_or("the bridge sent nothing");
            bail!("could not read thread `{thread}`: {reason}");
        }
        Ok(conversation)
    }

    /// The reply ends when the thread is erased from Memory too.
    pub async fn delete_thread(&self, thread: &str) -> Result<()> {
        let request = self.0.request(Method::DELETE, &["threads", thread]);
        http::body(self.0.send(request).await?).await.map(drop)
    }
}
