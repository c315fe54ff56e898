//! Reads an A2A agent's card and sends it a message, in version 1.0 or 0.3 of the protocol.

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use reqwest::Method;
use serde_json::{Value, json};
use uuid::Uuid;

use super::http::{self, excerpt};
use super::runtime::{OnMessage, RuntimeClient};
use super::text;

pub struct Card {
    pub name: String,
    speaks_version_1: bool,
}

fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}

impl RuntimeClient {
    pub async fn card(&self) -> Result<Card> {
        let request = self.request(Method::GET, &[".well-known", "agent-card.json"]);
        let card = async { http::json(self.endpoint.send(request).await?).await };
        let card = card.await.context("could not read the agent's card")?;
        let name = card["name"].as_str();
        let name = name.with_context(|| {
            format!(
                "the agent's card has no name: {}",
                excerpt(&card.to_string())
            )
        })?;
        Ok(Card {
            name: excerpt(name),
            speaks_version_1: items(&card["supportedInterfaces"]).any(|it| {
                it["protocolBinding"] == "JSONRPC" && text(it, "protocolVersion").starts_with("1.")
            }),
        })
    }

    /// Not to the URL in the card, which names no endpoint and so may lead to another release.
    pub async fn send(
        &self,
        card: &Card,
        prompt: &str,
        on_message: OnMessage<'_>,
    ) -> Result<String> {
        let id = Uuid::new_v4().to_string();
        let (version, method, params) = if card.speaks_version_1 {
            let parts = [json!({ "text": prompt })];
            let message = json!({"messageId": id, "contextId": self.thread, "role": "ROLE_USER", "parts": parts});
            ("1.0", "SendMessage", json!({ "message": message }))
        } else {
            let parts = [json!({"kind": "text", "text": prompt})];
            let message = json!({"kind": "message", "messageId": id, "contextId": self.thread, "role": "user", "parts": parts});
            (
                "0.3",
                "message/send",
                json!({"message": message, "configuration": {"blocking": true}}),
            )
        };
        let request = self
            .request(Method::POST, &[])
            .header("A2A-Version", version)
            .json(&json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params}));
        let reply = http::json(self.endpoint.send(request).await?).await?;
        let said = answer_in(&reply)?;
        on_message(&reply, &said)?;
        Ok(said)
    }
}

fn answer_in(reply: &Value) -> Result<String> {
    if let Some(reason) = reply["error"]["message"].as_str() {
        bail!("the agent failed: {}", excerpt(reason));
    }
    let result = &reply["result"];
    ensure!(
        result.is_object(),
        "the agent's answer is not A2A's: {}",
        excerpt(&reply.to_string())
    );
    // Version 1.0 wraps what 0.3 gives bare.
    let result = result
        .get("task")
        .or(result.get("message"))
        .unwrap_or(result);
    let words = |owner: &Value| {
        let part = |it: &Value| {
            it.get("data")
                .map_or_else(|| text(it, "text").to_owned(), Value::to_string)
        };
        items(&owner["parts"]).map(part).join("")
    };
    let status = &result["status"];
    let state = text(status, "state")
        .trim_start_matches("TASK_STATE_")
        .to_lowercase();
    let remark = words(&status["message"]);
    ensure!(
        !["failed", "rejected", "canceled"].contains(&state.as_str()),
        "the agent's task ended as {state}: {}",
        excerpt(&remark)
    );
    let said = items(&result["artifacts"]).chain([result]).map(words);
    let said = said.filter(|it| !it.is_empty()).join("\n");
    Ok(if said.is_empty() { remark } else { said })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_is_found_in_a_message_an_artifact_or_a_status_of_either_version() {
        let hi = json!({"parts": [{"text": "h"}, {"kind": "text", "text": "i"}]});
        for result in [
            json!({ "message": hi }),
            hi.clone(),
            json!({"task": {"status": {"state": "TASK_STATE_COMPLETED"}, "artifacts": [hi]}}),
            json!({"kind": "task", "status": {"state": "input-required", "message": hi}}),
        ] {
            assert_eq!(answer_in(&json!({ "result": result })).unwrap(), "hi");
        }
    }

    #[test]
    fn a_failed_task_is_no_answer() {
        for state in ["TASK_STATE_FAILED", "rejected"] {
            let reply = json!({"result": {"task": {"status": {"state": state}}}});
            assert!(answer_in(&reply).is_err(), "{state}");
        }
    }
}
