//! Long-term memory. AWS extracts with a model and searches by meaning; here extraction goes by a
//! few phrases, and search by shared words.

use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use serde_json::{Value, json};

use super::active;
use crate::emulator::core::ids;
use crate::emulator::core::timing::{Wait, now};
use crate::emulator::{Call, Error, Fields, Result};

const REQUEST: &str = "remember that ";
const FACT_OPENINGS: [&str; 6] = ["my ", "i am ", "i'm ", "i live ", "i work ", "i have "];
const PREFERENCE_OPENINGS: [&str; 6] = [
    "i like ",
    "i love ",
    "i prefer ",
    "i dislike ",
    "i hate ",
    "my favo",
];
/// A record that shares no word with the query still passes the usual relevance thresholds, since
/// it may well share its meaning.
const LEAST_SCORE: f64 = 0.5;

pub fn table_name(memory: &Value) -> String {
    format!("{}/records", memory.text("arn"))
}

/// What a strategy of this type keeps of one sentence by the user.
fn lesson(kind: &str, sentence: &str) -> Option<String> {
    let asked = sentence
        .to_ascii_lowercase()
        .find(REQUEST)
        .map(|at| &sentence[at + REQUEST.len()..]);
    let statement = asked
        .unwrap_or(sentence)
        .trim()
        .trim_end_matches(['.', '!']);
    let opens_with = |openings: [&str; 6]| {
        openings
            .iter()
            .any(|opening| statement.to_lowercase().starts_with(opening))
    };
    match kind {
        _ if statement.is_empty() || statement.ends_with('?') => None,
        "SEMANTIC" if asked.is_some() || opens_with(FACT_OPENINGS) => Some(statement.to_owned()),
        "USER_PREFERENCE" if opens_with(PREFERENCE_OPENINGS) => Some(
            json!({"context": "Scripted extraction", "preference": statement, "categories": []})
                .to_string(),
        ),
        _ => None,
    }
}

pub fn extract(call: &Call, memory: &Value, event: &Value) -> Result<()> {
    if event["extractionMode"] == "SKIP" {
        return Ok(());
    }
    let said = event
        .list("payload")
        .iter()
        .map(|item| &item["conversational"])
        .filter(|message| message["role"] == "USER");
    let sentences = said
        .flat_map(|message| message["content"].text("text").lines())
        .flat_map(|line| line.split(". "));
    for (sentence, strategy) in sentences.cartesian_product(memory.list("strategies")) {
        let Some(text) = lesson(strategy.text("type"), sentence) else {
            continue;
        };
        let namespace = strategy
            .texts("namespaces")
            .concat()
            .replace("{actorId}", event.text("actorId"))
            .replace("{sessionId}", event.text("sessionId"))
            .replace("{memoryStrategyId}", strategy.text("strategyId"));
        let id = format!(
            "mem-{}",
            &ids::sha256_hex(format!("{namespace} {text}"))[..36]
        );
        let record = json!({"memoryRecordId": id, "content": {"text": text}, "memoryStrategyId": strategy["strategyId"], "namespaces": [namespace], "createdAt": now(), "timestamp": event["eventTimestamp"]});
        call.cloud
            .table(&table_name(memory))?
            .lock()
            .put(format!("{namespace} {id}"), record)?;
    }
    Ok(())
}

/// The records, by key, whose keys begin with `prefix` and whose extraction has had its time.
fn visible(call: &Call, prefix: &str) -> Result<Vec<(String, Value)>> {
    let memory = active(call)?;
    let table = call.cloud.table::<Value>(&table_name(&memory))?;
    let table = table.lock();
    let rows = table
        .rows()
        .range(prefix.to_owned()..)
        .take_while(|(key, _)| key.starts_with(prefix));
    let shown = rows.filter(|(_, record)| {
        memory
            .list("strategies")
            .iter()
            .any(|strategy| strategy["strategyId"] == record["memoryStrategyId"])
            && call.cloud.has_passed(
                Wait::MemoryExtraction,
                record["createdAt"].as_f64().unwrap_or_default(),
            )
    });
    Ok(shown
        .map(|(key, record)| (key.clone(), record.clone()))
        .collect())
}

fn in_namespace(call: &Call, criteria: &Value) -> Result<Vec<(String, Value)>> {
    let mut records = match (call.optional("namespace"), call.optional("namespacePath")) {
        (Some(exact), None) => visible(call, &format!("{exact} "))?,
        (None, Some(tree)) => {
            let root = tree.trim_end_matches('/');
            [
                visible(call, &format!("{root} "))?,
                visible(call, &format!("{root}/"))?,
            ]
            .concat()
        }
        _ => {
            return Err(Error::validation(
                "Give exactly one of namespace and namespacePath",
            ));
        }
    };
    records.retain(|(_, record)| {
        criteria
            .get("memoryStrategyId")
            .is_none_or(|id| record["memoryStrategyId"] == *id)
    });
    Ok(records)
}

fn paged(call: &Call, records: Vec<(String, Value)>) -> Result<Value> {
    let page = call.page(records, "nextToken", "maxResults", 20)?;
    Ok(json!({"memoryRecordSummaries": page.items, "nextToken": page.next}))
}

pub fn list(call: &Call) -> Result<Value> {
    paged(call, in_namespace(call, &call.input)?)
}

fn words(text: &str) -> HashSet<String> {
    text.split(|c: char| !c.is_alphanumeric())
        .filter(|word| word.len() > 2)
        .map(str::to_lowercase)
        .collect()
}

pub fn retrieve(call: &Call) -> Result<Value> {
    let criteria = &call.input["searchCriteria"];
    let query = words(criteria.text("searchQuery"));
    let scored = in_namespace(call, criteria)?
        .into_iter()
        .map(|(_, record)| {
            let shared = words(record["content"].text("text"))
                .intersection(&query)
                .count();
            (shared, record)
        });
    let best = scored
        .sorted_by_key(|(shared, _)| std::cmp::Reverse(*shared))
        .take(criteria["topK"].as_u64().unwrap_or(10) as usize);
    let ranked = best.enumerate().map(|(rank, (shared, record))| {
        let score = LEAST_SCORE + (1.0 - LEAST_SCORE) * shared as f64 / query.len().max(1) as f64;
        (
            format!("{rank:03}"),
            record.merged(json!({ "score": score })),
        )
    });
    paged(call, ranked.collect())
}

fn by_id(call: &Call) -> Result<(String, Value)> {
    let id = call.text("memoryRecordId");
    let found = visible(call, "")?
        .into_iter()
        .find(|(_, record)| record["memoryRecordId"] == id);
    found.ok_or_else(|| Error::not_found(format!("Memory record not found: {id}")))
}

pub fn get(call: &Call) -> Result<Value> {
    Ok(json!({"memoryRecord": by_id(call)?.1}))
}

pub fn delete(call: &Call) -> Result<Value> {
    let (key, record) = by_id(call)?;
    call.cloud
        .table::<Value>(&table_name(&active(call)?))?
        .lock()
        .remove(&key)?;
    Ok(record)
}

/// A record that cannot be deleted fails alone, inside a reply that succeeds.
pub fn delete_batch(call: &Call) -> Result<Value> {
    let mut keys: HashMap<String, String> = visible(call, "")?
        .into_iter()
        .map(|(key, record)| (record.text("memoryRecordId").to_owned(), key))
        .collect();
    let table = call.cloud.table::<Value>(&table_name(&active(call)?))?;
    let (mut successful, mut failed) = (Vec::new(), Vec::new());
    for record in call.input.list("records") {
        let id = record.text("memoryRecordId");
        if let Some(key) = keys.remove(id) {
            table.lock().remove(&key)?;
            successful.push(json!({"memoryRecordId": id, "status": "SUCCEEDED"}));
        } else {
            failed.push(json!({"memoryRecordId": id, "status": "FAILED", "errorCode": 404, "errorMessage": "Memory record not found"}));
        }
    }
    Ok(json!({"successfulRecords": successful, "failedRecords": failed}))
}
