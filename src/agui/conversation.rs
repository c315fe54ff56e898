//! The messages and state that a stream of events adds up to.

use std::collections::HashSet;

use itertools::Itertools;
use serde::Deserialize;
use serde_json::{Value, json};

use super::chunks::Chunks;
use super::{Event, text};

/// The piece of the answer that an event carries, if it carries one.
pub fn text_delta(event: &Event) -> Option<&str> {
    match text(event, "type") {
        "TEXT_MESSAGE_CONTENT" | "TEXT_MESSAGE_CHUNK" => event["delta"].as_str(),
        _ => None,
    }
}

#[derive(Default)]
pub struct Conversation {
    messages: Vec<Value>,
    state: Option<Value>,
    chunks: Chunks,
    error: Option<Event>,
    interrupts: Vec<Value>,
}

impl Conversation {
    /// False if the event could not be applied, which leaves the conversation as it was.
    pub fn apply(&mut self, event: &Event) -> bool {
        let expanded = self.chunks.expand(event);
        expanded.is_ok_and(|events| events.into_iter().all(|event| self.fold(event).is_some()))
    }

    /// What the last run left for the user to answer.
    pub fn interrupts(&self) -> &[Value] {
        &self.interrupts
    }

    /// The name and arguments of the call that an interrupt holds, if it holds one.
    pub fn held_call(&self, interrupt: &Value) -> Option<String> {
        let call = calls(&self.messages).find(|call| call["id"] == interrupt["toolCallId"])?;
        let (name, arguments) = (
            text(&call["function"], "name"),
            text(&call["function"], "arguments"),
        );
        Some(format!("{name} {arguments}"))
    }

    /// What the assistant has said since the user last spoke.
    pub fn answer(&self) -> String {
        let said = self.turn().iter().filter(|m| m["role"] == "assistant");
        said.map(|message| text(message, "content"))
            .filter(|content| !content.is_empty())
            .join("\n\n")
    }

    /// Why the last run failed, if it did.
    pub fn failure(&self) -> Option<String> {
        let error = self.error.as_ref()?;
        Some(match text(error, "code") {
            "" => text(error, "message").to_owned(),
            code => format!("{} ({code})", text(error, "message")),
        })
    }

    /// The tools that were called since the user last spoke and have no result: a page runs those.
    pub fn pending_calls(&self) -> Vec<String> {
        let turn = self.turn();
        let results_and_interrupts = turn.iter().chain(&self.interrupts);
        let answered: HashSet<&str> = results_and_interrupts
            .map(|it| text(it, "toolCallId"))
            .collect();
        calls(turn)
            .filter(|call| !answered.contains(text(call, "id")))
            .map(|call| text(&call["function"], "name").to_owned())
            .collect()
    }

    pub fn messages(&self) -> &[Value] {
        &self.messages
    }

    pub fn state(&self) -> Option<&Value> {
        self.state.as_ref()
    }

    /// The messages since the user last spoke.
    pub fn turn(&self) -> &[Value] {
        let mut turns = self.messages.rsplit(|message| message["role"] == "user");
        turns.next().unwrap_or_default()
    }

    fn fold(&mut self, event: Event) -> Option<()> {
        let (id, call_id) = (text(&event, "messageId"), text(&event, "toolCallId"));
        match text(&event, "type") {
            "RUN_STARTED" => {
                self.error = None;
                self.interrupts.clear();
                let known: HashSet<&str> = self.messages.iter().map(|m| text(m, "id")).collect();
                let mut new = objects(&event["input"]["messages"]);
                new.retain(|message| !known.contains(text(message, "id")));
                self.messages.extend(new);
            }
            "RUN_FINISHED" => self.interrupts = objects(&event["outcome"]["interrupts"]),
            "RUN_ERROR" => self.error = Some(event),
            "TEXT_MESSAGE_START" | "REASONING_MESSAGE_START" => {
                self.message(id, event["role"].as_str().unwrap_or("assistant"));
            }
            "TEXT_MESSAGE_CONTENT" | "REASONING_MESSAGE_CONTENT" => {
                append(&mut self.message(id, "assistant")["content"], &event);
            }
            "TOOL_CALL_START" if self.arguments(call_id).is_none() => {
                let parent = event["parentMessageId"].as_str().unwrap_or(call_id);
                let function = json!({"name": event["toolCallName"], "arguments": ""});
                let calls = &mut self.message(parent, "assistant")["toolCalls"];
                let mut all = objects(calls);
                all.push(json!({"id": call_id, "type": "function", "function": function}));
                *calls = all.into();
            }
            "TOOL_CALL_ARGS" => {
                if let Some(arguments) = self.arguments(call_id) {
                    append(arguments, &event);
                }
            }
            "TOOL_CALL_RESULT" => self.messages.push(json!({
                "id": id, "role": "tool", "toolCallId": call_id, "content": event["content"],
            })),
            "MESSAGES_SNAPSHOT" => self.messages = objects(&event["messages"]),
            "STATE_SNAPSHOT" => self.state = Some(event["snapshot"].clone()),
            "STATE_DELTA" => {
                let patch = json_patch::Patch::deserialize(&event["delta"]).ok()?;
                json_patch::patch(self.state.get_or_insert(json!({})), &patch).ok()?;
            }
            _ => {}
        }
        Some(())
    }

    /// The message with this id, which is added if it is new.
    fn message(&mut self, id: &str, role: &str) -> &mut Value {
        let found = self
            .messages
            .iter()
            .rposition(|message| message["id"] == id);
        let index = found.unwrap_or_else(|| {
            self.messages
                .push(json!({"id": id, "role": role, "content": ""}));
            self.messages.len() - 1
        });
        &mut self.messages[index]
    }

    fn arguments(&mut self, call_id: &str) -> Option<&mut Value> {
        let messages = self.messages.iter_mut().rev();
        messages
            .filter_map(|message| message.get_mut("toolCalls")?.as_array_mut())
            .flatten()
            .find(|call| call["id"] == call_id)?
            .pointer_mut("/function/arguments")
    }
}

fn calls(messages: &[Value]) -> impl Iterator<Item = &Value> {
    let lists = messages.iter().filter_map(|it| it["toolCalls"].as_array());
    lists.flatten()
}

fn objects(list: &Value) -> Vec<Value> {
    let items = list.as_array().into_iter().flatten();
    items.filter(|item| item.is_object()).cloned().collect()
}

fn append(target: &mut Value, event: &Event) {
    match target {
        Value::String(so_far) => so_far.push_str(text(event, "delta")),
        _ => *target = text(event, "delta").into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thread_is_rebuilt() {
        let events = json!([
            {"type": "MESSAGES_SNAPSHOT", "messages": [{"id": "a0", "role": "assistant", "content": "old"}]},
            {"type": "RUN_STARTED", "input": {"messages": [{"id": "u1", "role": "user", "content": "hi"}]}},
            {"type": "TEXT_MESSAGE_CHUNK", "messageId": "a1", "delta": "one "},
            {"type": "TEXT_MESSAGE_CHUNK", "delta": "two"},
            {"type": "TOOL_CALL_CHUNK", "toolCallId": "c1", "toolCallName": "query", "parentMessageId": "a1", "delta": "{}"},
            {"type": "TOOL_CALL_RESULT", "messageId": "t1", "toolCallId": "c1", "content": "42"},
            {"type": "TOOL_CALL_START", "toolCallId": "c2", "toolCallName": "scheduleTime"},
            {"type": "STATE_DELTA", "delta": [{"op": "add", "path": "/todos", "value": []}]},
            {"type": "RUN_ERROR", "message": "no", "code": "X"},
        ]);
        let mut conversation = Conversation::default();
        for event in events.as_array().unwrap() {
            assert!(conversation.apply(event));
        }
        assert_eq!(conversation.answer(), "one two");
        assert_eq!(conversation.pending_calls(), ["scheduleTime"]);
        assert_eq!(conversation.failure().unwrap(), "no (X)");
        let roles = conversation
            .messages
            .iter()
            .map(|m| text(m, "role"))
            .join(" ");
        assert_eq!(roles, "assistant user assistant tool assistant");
        let held = conversation.held_call(&json!({"toolCallId": "c1"}));
        assert_eq!(held.unwrap(), "query {}");
        assert_eq!(conversation.state, Some(json!({"todos": []})));
    }
}
