//! A scripted answer in the forms of Converse and ConverseStream.

use futures::StreamExt;
use itertools::Itertools;
use serde_json::{Value, json};

use super::event_stream::{self, event};
use super::script::Answer;
use crate::emulator::core::ids;
use crate::emulator::{Error, Reply, Result};

const CHARACTERS_PER_TOKEN: usize = 4;
/// Tool input arrives in fragments that are not JSON by themselves, as from a real model.
const FRAGMENT_CHARACTERS: usize = 16;

fn stop_reason(answer: &Answer) -> &'static str {
    if answer.call.is_some() {
        "tool_use"
    } else {
        "end_turn"
    }
}

fn tool_use_id() -> String {
    format!("tooluse_{}", ids::random(ids::ALPHANUMERIC, 22))
}

fn usage(request: &Value, answer: &Answer) -> Value {
    let written = answer.text.as_ref().map_or(0, String::len)
        + answer
            .call
            .as_ref()
            .map_or(0, |(_, input)| input.to_string().len());
    let [input, output] =
        [request.to_string().len(), written].map(|length| length.div_ceil(CHARACTERS_PER_TOKEN));
    json!({"inputTokens": input, "outputTokens": output, "totalTokens": input + output})
}

pub fn whole(request: &Value, answer: &Answer) -> Result<Reply> {
    if let Some(message) = &answer.failure {
        return Err(Error::new("ModelErrorException", message));
    }
    let text = answer.text.iter().map(|text| json!({ "text": text }));
    let call = answer.call.iter().map(|(name, input)| json!({"toolUse": {"toolUseId": tool_use_id(), "name": name, "input": input}}));
    Ok(json!({
        "output": {"message": {"role": "assistant", "content": text.chain(call).collect_vec()}},
        "stopReason": stop_reason(answer),
        "usage": usage(request, answer),
        "metrics": {"latencyMs": 0},
    })
    .into())
}

pub fn streamed(request: &Value, answer: &Answer) -> Reply {
    let mut frames = vec![event("messageStart", &json!({"role": "assistant"}))];
    let delta = |index: usize, delta: Value| {
        event(
            "contentBlockDelta",
            &json!({"contentBlockIndex": index, "delta": delta}),
        )
    };
    let stop = |index: usize| event("contentBlockStop", &json!({ "contentBlockIndex": index }));
    if let Some(text) = &answer.text {
        frames.extend(
            text.split_inclusive(' ')
                .map(|word| delta(0, json!({ "text": word }))),
        );
        frames.extend(answer.failure.is_none().then(|| stop(0)));
    }
    if let Some(message) = &answer.failure {
        frames.push(event_stream::exception(
            "modelStreamErrorException",
            message,
        ));
    } else {
        if let Some((name, input)) = &answer.call {
            let index = usize::from(answer.text.is_some());
            let start = json!({"toolUse": {"toolUseId": tool_use_id(), "name": name}});
            frames.push(event(
                "contentBlockStart",
                &json!({"contentBlockIndex": index, "start": start}),
            ));
            for fragment in input
                .to_string()
                .chars()
                .collect_vec()
                .chunks(FRAGMENT_CHARACTERS)
            {
                frames.push(delta(
                    index,
                    json!({"toolUse": {"input": String::from_iter(fragment)}}),
                ));
            }
            frames.push(stop(index));
        }
        frames.push(event(
            "messageStop",
            &json!({"stopReason": stop_reason(answer)}),
        ));
        frames.push(event(
            "metadata",
            &json!({"usage": usage(request, answer), "metrics": {"latencyMs": 0}}),
        ));
    }
    let pace = answer.pace;
    let paced = futures::stream::iter(frames).then(move |frame| async move {
        if pace.is_zero() {
            tokio::task::yield_now().await
        } else {
            tokio::time::sleep(pace).await
        }
        frame
    });
    Reply::Raw(event_stream::response(paced))
}
