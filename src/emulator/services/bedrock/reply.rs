//! A scripted answer in the forms of Converse and ConverseStream.

use futures::StreamExt;
use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::answer::{Answer, ToolCall};
use super::event_stream::{self, Frame, event};
use super::tokens::InputTokens;
use crate::emulator::core::ids;
use crate::emulator::{Error, Fields, Reply, Result};

/// Tool input arrives in fragments that are not JSON by themselves, as from a real model.
const FRAGMENT_CHARACTERS: usize = 16;
const FINE_GRAINED: &str = "fine-grained-tool-streaming-2025-05-14";

pub(super) fn tool_use_id() -> String {
    format!("tooluse_{}", ids::random(ids::ALPHANUMERIC, 22))
}

pub fn whole(answer: &Answer, input: InputTokens) -> Result<Reply> {
    if let Some(failure) = &answer.failure {
        let code = if failure.is_throttle {
            "ThrottlingException"
        } else {
            "ModelErrorException"
        };
        return Err(Error::new(code, &failure.message));
    }
    let text = answer.text.iter().map(|text| json!({ "text": text }));
    let calls = answer.calls.iter().map(|call| {
        let input = serde_json::from_str(&call.input).unwrap_or(json!({}));
        json!({"toolUse": {"toolUseId": tool_use_id(), "name": call.name, "input": input}})
    });
    Ok(json!({
        "output": {"message": {"role": "assistant", "content": text.chain(calls).collect_vec()}},
        "stopReason": answer.stop_reason(),
        "usage": input.usage(answer.tokens()),
        "metrics": {"latencyMs": 0},
    })
    .into())
}

/// Unless it is asked not to, Claude holds each argument back until it is whole.
fn fragments(request: &Value, call: &ToolCall) -> Vec<String> {
    let betas = request["additionalModelRequestFields"].texts("anthropic_beta");
    if betas.contains(&FINE_GRAINED) || !request.text("modelId").contains("claude") {
        let characters = call.input.chars().collect_vec();
        let chunks = characters.chunks(FRAGMENT_CHARACTERS);
        return chunks.map(String::from_iter).collect();
    }
    let Ok(arguments) = serde_json::from_str::<Map<String, Value>>(&call.input) else {
        return vec![call.input.clone()];
    };
    let whole = arguments.iter().enumerate().map(|(index, (name, value))| {
        let comma = if index == 0 { "" } else { "," };
        format!("{comma}{}:{value}", json!(name))
    });
    let opened = ["{".to_owned()].into_iter().chain(whole);
    opened.chain(["}".to_owned()]).collect()
}

fn delta(index: usize, delta: &Value) -> Frame {
    event(
        "contentBlockDelta",
        &json!({"contentBlockIndex": index, "delta": delta}),
    )
}

fn stop(index: usize) -> Frame {
    event("contentBlockStop", &json!({ "contentBlockIndex": index }))
}

fn frames(request: &Value, answer: &Answer, input: InputTokens) -> Vec<Frame> {
    let mut frames = vec![event("messageStart", &json!({"role": "assistant"}))];
    if let Some(text) = &answer.text {
        let words = text.split_inclusive(' ');
        frames.extend(words.map(|word| delta(0, &json!({ "text": word }))));
        frames.extend(answer.failure.is_none().then(|| stop(0)));
    }
    if let Some(failure) = &answer.failure {
        let kind = if failure.is_throttle {
            "throttlingException"
        } else {
            "modelStreamErrorException"
        };
        frames.push(event_stream::exception(kind, &failure.message));
        return frames;
    }
    for (index, call) in (usize::from(answer.text.is_some())..).zip(&answer.calls) {
        let start = json!({"toolUse": {"toolUseId": tool_use_id(), "name": call.name}});
        frames.push(event(
            "contentBlockStart",
            &json!({"contentBlockIndex": index, "start": start}),
        ));
        for fragment in fragments(request, call) {
            frames.push(delta(index, &json!({"toolUse": {"input": fragment}})));
        }
        frames.push(stop(index));
    }
    frames.push(event(
        "messageStop",
        &json!({"stopReason": answer.stop_reason()}),
    ));
    frames.push(event(
        "metadata",
        &json!({"usage": input.usage(answer.tokens()), "metrics": {"latencyMs": 0}}),
    ));
    frames
}

pub fn streamed(request: &Value, answer: &Answer, input: InputTokens) -> Reply {
    let pace = answer.pace;
    let frames = futures::stream::iter(frames(request, answer, input));
    let paced = frames.then(move |frame| async move {
        if pace.is_zero() {
            tokio::task::yield_now().await
        } else {
            tokio::time::sleep(pace).await
        }
        frame
    });
    Reply::Raw(event_stream::response(paced))
}
