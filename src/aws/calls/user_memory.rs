//! All that a memory holds of one user. No call erases an actor, so each item is deleted.

use std::time::Duration;

use anyhow::{Result, ensure};
use aws_sdk_bedrockagentcore::types::{
    Content, Event, MemoryContent, MemoryRecordDeleteInput, MemoryRecordSummary, PayloadType,
};
use aws_smithy_types::{Document, Number};
use futures::{StreamExt, TryStreamExt, future, stream};
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::aws::fault::{Tolerant, present};
use crate::aws::paging::{Items, paged};
use crate::aws::retry::send;
use crate::aws::{Aws, scaled};

const ACTOR: &str = "{actorId}";
const PAGE_SIZE: i32 = 100;
/// DeleteEvent allows 5 a second for a session, and 20 for the account, which the bridge shares.
const EVENT_PAUSE: Duration = Duration::from_millis(200);
const SESSIONS_AT_ONCE: usize = 3;

#[derive(Clone, Copy)]
pub struct UserMemory<'a> {
    pub cx: &'a Aws,
    pub memory_id: &'a str,
    pub user: &'a str,
}

impl<'a> UserMemory<'a> {
    pub fn events(self) -> Items<'a, Value> {
        let events = self.sessions().map_ok(move |id| self.events_of(id, true));
        let described = events.try_flatten().map_ok(|event| {
            json!({
                "session_id": event.session_id,
                "time": event.event_timestamp.to_string(),
                "payload": event.payload.iter().map(payload).collect::<Value>(),
            })
        });
        described.boxed()
    }

    pub async fn records(self) -> Result<Items<'a, Value>> {
        let described = self.summaries().await?.map_ok(|record| {
            let text = match record.content {
                Some(MemoryContent::Text(text)) => Some(text),
                _ => None,
            };
            let time = record.created_at.to_string();
            json!({"namespaces": record.namespaces, "time": time, "text": text})
        });
        Ok(described.boxed())
    }

    /// Gives the time of the newest event, if there were any.
    pub async fn erase_events(self) -> Result<Option<Timestamp>> {
        let sessions = self.sessions().map_ok(|id| self.erase_session(id));
        let mut erased = sessions.try_buffer_unordered(SESSIONS_AT_ONCE);
        let mut newest = None;
        while let Some(time) = erased.try_next().await? {
            newest = newest.max(time);
        }
        Ok(newest)
    }

    pub async fn erase_records(self) -> Result<()> {
        // Listed first, as a page's token may not survive the deletes.
        let ids = self.summaries().await?.map_ok(|it| it.memory_record_id);
        let ids: Vec<String> = ids.try_collect().await?;
        for batch in ids.chunks(PAGE_SIZE as usize) {
            let request = self.cx.agentcore_data().batch_delete_memory_records();
            let mut request = request.memory_id(self.memory_id);
            for id in batch {
                let record = MemoryRecordDeleteInput::builder().memory_record_id(id);
                request = request.records(record.build()?);
            }
            let failed = send!(request).await?.failed_records;
            ensure!(
                failed.iter().all(|record| record.error_code == Some(404)),
                "Memory did not delete {} records: run the same command again",
                failed.len()
            );
        }
        Ok(())
    }

    async fn erase_session(self, session: String) -> Result<Option<Timestamp>> {
        // Listed first, as a page's token may not survive the deletes.
        let events: Vec<Event> = self.events_of(session, false).try_collect().await?;
        for event in &events {
            let request = self.cx.agentcore_data().delete_event();
            let request = request
                .memory_id(self.memory_id)
                .actor_id(self.user)
                .session_id(&event.session_id)
                .event_id(&event.event_id);
            send!(request).await.or_gone()?;
            tokio::time::sleep(scaled(EVENT_PAUSE)).await;
        }
        let newest = events.iter().map(|it| it.event_timestamp.secs()).max();
        Ok(newest.map(Timestamp::from_second).transpose()?)
    }

    fn sessions(self) -> Items<'a, String> {
        paged(move |token| async move {
            let request = self.cx.agentcore_data().list_sessions();
            let request = request.memory_id(self.memory_id).actor_id(self.user);
            let request = request.max_results(PAGE_SIZE).set_next_token(token);
            let page = send!(request).await.found()?;
            let (sessions, token) = page
                .map(|page| (page.session_summaries, page.next_token))
                .unwrap_or_default();
            let ids = sessions.into_iter().map(|session| session.session_id);
            Ok((ids.collect(), token))
        })
    }

    fn events_of(self, session: String, with_payloads: bool) -> Items<'a, Event> {
        let list = self.cx.agentcore_data().list_events();
        let list = list
            .memory_id(self.memory_id)
            .actor_id(self.user)
            .session_id(session)
            .include_payloads(with_payloads)
            .max_results(PAGE_SIZE);
        paged(move |token| {
            let request = list.clone().set_next_token(token);
            async move {
                let page = send!(request).await.found()?;
                Ok(page
                    .map(|page| (page.events, page.next_token))
                    .unwrap_or_default())
            }
        })
    }

    /// The records of every strategy that files them by user, the team's own strategies included.
    async fn summaries(self) -> Result<Items<'a, MemoryRecordSummary>> {
        let request = self.cx.agentcore().get_memory().memory_id(self.memory_id);
        let memory = present(send!(request).await?.memory, "memory")?;
        let mut lists = Vec::new();
        for strategy in memory.strategies() {
            let template = strategy.namespace_templates.first();
            let Some(template) = template.filter(|it| it.contains(ACTOR)) else {
                continue;
            };
            let template = template.replace("{memoryStrategyId}", &strategy.strategy_id);
            let list = self.cx.agentcore_data().list_memory_records();
            let list = list
                .memory_id(self.memory_id)
                .memory_strategy_id(&strategy.strategy_id)
                .namespace_path(path_above(&template, self.user))
                .max_results(PAGE_SIZE);
            lists.push(paged(move |token| {
                let request = list.clone().set_next_token(token);
                async move {
                    let page = send!(request).await?;
                    Ok((page.memory_record_summaries, page.next_token))
                }
            }));
        }
        let theirs = stream::iter(lists).flatten().try_filter(move |record| {
            future::ready(record.namespaces.iter().any(|it| it.contains(self.user)))
        });
        Ok(theirs.boxed())
    }
}

/// A path above all that a namespace template gives for this user. If another variable comes
/// before the user, other people's records are under it too.
fn path_above(template: &str, user: &str) -> String {
    let mut known = Vec::new();
    for segment in template.split('/') {
        let filled = segment.replace(ACTOR, user);
        if filled.contains('{') {
            break;
        }
        known.push(filled);
        if segment.contains(ACTOR) {
            break;
        }
    }
    let path = known.join("/");
    if path.is_empty() { "/".into() } else { path }
}

fn payload(item: &PayloadType) -> Value {
    match item {
        PayloadType::Conversational(said) => {
            let text = match &said.content {
                Some(Content::Text(text)) => Some(text),
                _ => None,
            };
            json!({"role": said.role.as_str(), "text": text})
        }
        PayloadType::Blob(blob) => json!({"blob": as_json(blob)}),
        other => json!({"other": format!("{other:?}")}),
    }
}

fn as_json(document: &Document) -> Value {
    match document {
        Document::Object(fields) => fields
            .iter()
            .map(|(name, value)| (name.clone(), as_json(value)))
            .collect(),
        Document::Array(items) => items.iter().map(as_json).collect(),
        Document::Number(Number::PosInt(number)) => json!(number),
        Document::Number(Number::NegInt(number)) => json!(number),
        Document::Number(Number::Float(number)) => json!(number),
        Document::String(text) => json!(text),
        Document::Bool(flag) => json!(flag),
        _ => Value::Null,
    }
}
