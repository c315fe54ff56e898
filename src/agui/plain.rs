//! Agents of AgentCore's HTTP protocol, which leaves the request and the answer to the agent.
//!
//! The forms that are known here are those of AWS's SDK and samples, and of the FAST template.

use anyhow::{Result, bail};
use itertools::Itertools;
use reqwest::Method;
use serde_json::{Value, json};

use super::frames::Frames;
use super::http::{self, excerpt};
use super::runtime::{OnMessage, RuntimeClient};
use super::{shapes, text};

const TEXT_FIELDS: [&str; 5] = ["data", "response", "output", "text", "message"];

/// The agent's answer belongs to a protocol with a name.
#[derive(Debug, thiserror::Error)]
pub enum NotPlain {
    #[error("the agent answered with AG-UI events")]
    Agui,
    #[error("the agent answered with JSON-RPC")]
    JsonRpc,
}

impl RuntimeClient {
    pub fn plain_request(&self, prompt: &str) -> Value {
        json!({"prompt": prompt, "runtimeSessionId": self.thread})
    }

    /// Gives the answer's text or, if none is found in it, its messages as they are.
    pub async fn post(&self, payload: &Value, on_message: OnMessage<'_>) -> Result<String> {
        let request = self.request(Method::POST, &[]).json(payload);
        let response = self.endpoint.send(request).await?;
        let (mut said, mut textless) = (String::new(), Vec::new());
        let mut take = |data: String| {
            let message = serde_json::from_str(&data).unwrap_or_else(|_| json!(data));
            check(&message)?;
            let piece = text_in(&message, !said.is_empty());
            on_message(&message, &piece)?;
            said += &piece;
            if said.is_empty() {
                textless.push(data);
            }
            anyhow::Ok(())
        };
        if http::content_type(&response).starts_with("text/event-stream") {
            let mut frames = Frames::of(response);
            while let Some(data) = frames.next().await? {
                take(data)?;
            }
        } else {
            take(http::body(response).await?)?;
        }
        Ok(if said.is_empty() {
            textless.join("\n")
        } else {
            said
        })
    }
}

fn check(message: &Value) -> Result<()> {
    if shapes::is_known(text(message, "type")) {
        bail!(NotPlain::Agui);
    }
    if message["jsonrpc"] == "2.0" {
        bail!(NotPlain::JsonRpc);
    }
    // Once a stream has begun, an agent can tell of an exception only in it.
    if message["status"] == "error" || message["error_type"].is_string() {
        let reason = message["error"]
            .as_str()
            .map_or_else(|| message.to_string(), String::from);
        bail!("the agent failed: {}", excerpt(&reason));
    }
    Ok(())
}

/// A Strands stream repeats its pieces as one `result`, which counts only if none came before.
fn text_in(message: &Value, has_spoken: bool) -> String {
    let blocks = |content: &Value| match content {
        Value::Array(blocks) => blocks.iter().map(|block| text(block, "text")).join(""),
        other => other.as_str().unwrap_or_default().to_owned(),
    };
    // LangChain's chunks, among which are the tools' results.
    if message.get("content").is_some() {
        let is_answer = ["AIMessageChunk", "ai"].contains(&text(message, "type"));
        return if is_answer {
            blocks(&message["content"])
        } else {
            String::new()
        };
    }
    if let Some(result) = message.get("result") {
        return if has_spoken {
            String::new()
        } else {
            blocks(result.get("content").unwrap_or(result))
        };
    }
    let mut candidates = TEXT_FIELDS
        .iter()
        .map(|field| &message[field])
        .chain([message]);
    candidates
        .find_map(Value::as_str)
        .unwrap_or_default()
        .to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_found_in_the_forms_of_the_usual_frameworks() {
        for message in [
            json!("hi"),
            json!({"data": "hi", "delta": {"text": "hi"}}),
            json!({"result": "hi"}),
            json!({"result": {"role": "assistant", "content": [{"text": "hi"}]}}),
            json!({"type": "AIMessageChunk", "content": [{"type": "text", "text": "hi"}]}),
        ] {
            assert_eq!(text_in(&message, false), "hi", "{message}");
        }
        assert_eq!(text_in(&json!({"result": "hi"}), true), "");
        assert_eq!(
            text_in(&json!({"type": "tool", "content": "42"}), false),
            ""
        );
    }
}
