//! Short-term memory. An event's key is its actor, session and id, and ids sort by time.

use std::collections::BTreeMap;
use std::sync::Arc;

use itertools::Itertools;
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::{active, records};
use crate::emulator::core::ids;
use crate::emulator::core::paging::{decode_token, encode_token};
use crate::emulator::core::table::Table;
use crate::emulator::{Call, Error, Fields, Result};

/// Sorts before every character of an id, so that one id's rows are never among another's.
const SEPARATOR: char = ' ';
const DEFAULT_PAGE: usize = 20;

pub fn table_name(memory: &Value) -> String {
    format!("{}/events", memory.text("arn"))
}

fn table(call: &Call, memory: &Value) -> Result<Arc<Mutex<Table<Value>>>> {
    call.cloud.table(&table_name(memory))
}

fn prefix(parts: &[&str]) -> String {
    parts
        .iter()
        .flat_map(|part| part.chars().chain([SEPARATOR]))
        .collect()
}

fn session_prefix(call: &Call) -> String {
    prefix(&[call.text("actorId"), call.text("sessionId")])
}

fn end_of(prefix: &str) -> String {
    format!("{prefix}~")
}

fn under<'a>(
    rows: &'a BTreeMap<String, Value>,
    prefix: &str,
) -> impl Iterator<Item = &'a Value> + use<'a> {
    rows.range(prefix.to_owned()..end_of(prefix))
        .map(|(_, event)| event)
}

pub fn create(call: &Call) -> Result<Value> {
    let memory = active(call)?;
    let session = call
        .optional("sessionId")
        .map_or_else(ids::uuid, String::from);
    let moment = format!(
        "{:019}#",
        (call.input["eventTimestamp"].as_f64().unwrap_or_default() * 1000.0) as u64
    );
    let start = prefix(&[call.text("actorId"), &session]);
    let table = table(call, &memory)?;
    let mut table = table.lock();
    let token = call.input.get("clientToken");
    if let Some(repeated) = under(table.rows(), &format!("{start}{moment}"))
        .find(|event| token.is_some() && event.get("clientToken") == token)
    {
        return Ok(json!({ "event": repeated }));
    }
    // The clock orders events that carry the same timestamp.
    let id = format!("{moment}{:016x}", jiff::Timestamp::now().as_nanosecond());
    let event = call
        .input
        .merged(json!({"memoryId": memory["id"], "sessionId": session, "eventId": id}));
    table.put(start + &id, event.clone())?;
    drop(table);
    records::extract(call, &memory, &event)?;
    Ok(json!({ "event": event }))
}

fn missing(call: &Call) -> Error {
    Error::not_found(format!("Event not found: {}", call.text("eventId")))
}

pub fn get(call: &Call) -> Result<Value> {
    let event = table(call, &active(call)?)?
        .lock()
        .rows()
        .get(&(session_prefix(call) + call.text("eventId")))
        .cloned();
    Ok(json!({"event": event.ok_or_else(|| missing(call))?}))
}

pub fn delete(call: &Call) -> Result<Value> {
    let removed = table(call, &active(call)?)?
        .lock()
        .remove(&(session_prefix(call) + call.text("eventId")))?;
    removed.ok_or_else(|| missing(call))
}

fn passes(event: &Value, filter: &Value) -> bool {
    let branch = event["branch"]["name"].as_str().unwrap_or("main");
    let wanted = &filter["branch"];
    let on_branch = wanted.is_null()
        || wanted["name"] == branch
        || (wanted.flag("includeParentBranches") && branch == "main");
    on_branch
        && filter.list("eventMetadata").iter().all(|test| {
            let value = event["metadata"].get(test["left"].text("metadataKey"));
            match test.text("operator") {
                "EXISTS" => value.is_some(),
                "NOT_EXISTS" => value.is_none(),
                _ => value == Some(&test["right"]["metadataValue"]),
            }
        })
}

/// Newest first.
pub fn list(call: &Call) -> Result<Value> {
    let start = session_prefix(call);
    let before = call.optional("nextToken").map(decode_token).transpose()?;
    let end = before.map_or_else(|| end_of(&start), |id| format!("{start}{id}"));
    let limit = call.input["maxResults"]
        .as_u64()
        .map_or(DEFAULT_PAGE, |limit| limit as usize);
    let table = table(call, &active(call)?)?;
    let table = table.lock();
    let mut matching = table
        .rows()
        .range(start..end)
        .rev()
        .map(|(_, event)| event)
        .filter(|event| passes(event, &call.input["filter"]));
    let hidden = if call.input["includePayloads"] == false {
        json!({"payload": []})
    } else {
        Value::Null
    };
    let events = matching
        .by_ref()
        .take(limit)
        .map(|event| event.merged(hidden.clone()))
        .collect_vec();
    let next = matching
        .next()
        .and(events.last())
        .map(|last| encode_token(last.text("eventId")));
    Ok(json!({"events": events, "nextToken": next}))
}

/// The first event of each actor, or of each session, under `prefix`.
fn summaries(call: &Call, prefix: &str, by: &str, member: &str) -> Result<Value> {
    let table = table(call, &active(call)?)?;
    let table = table.lock();
    let firsts = under(table.rows(), prefix).dedup_by(|a, b| a[by] == b[by]);
    let all = firsts.map(|event| {
        (
            event.text(by),
            event
                .pick(&["actorId", "sessionId"])
                .merged(json!({"createdAt": event["eventTimestamp"]})),
        )
    });
    let page = call.page(all, "nextToken", "maxResults", DEFAULT_PAGE)?;
    Ok(json!({member: page.items, "nextToken": page.next}))
}

pub fn list_sessions(call: &Call) -> Result<Value> {
    summaries(
        call,
        &prefix(&[call.text("actorId")]),
        "sessionId",
        "sessionSummaries",
    )
}

pub fn list_actors(call: &Call) -> Result<Value> {
    summaries(call, "", "actorId", "actorSummaries")
}
