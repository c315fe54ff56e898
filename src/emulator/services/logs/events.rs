//! A group's events: one file that is only appended to, and an index by time kept in memory.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::{BufRead, BufReader, Seek, SeekFrom, Write};
use std::path::PathBuf;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Group, invalid, now_ms};
use crate::emulator::core::table::{json_line, open_for_append, remove_if_present};
use crate::emulator::{Call, Cloud, Fields, Result};

/// Of a batch that is put and of a page that is read.
pub const LARGEST_BATCH: usize = 1 << 20;
const EVENT_OVERHEAD: usize = 26;
const HOUR: i64 = 3_600_000;

#[derive(Serialize, Deserialize)]
pub struct Event {
    pub timestamp: i64,
    pub ingested: i64,
    pub stream: String,
    pub message: String,
}

impl Event {
    pub fn new(timestamp: i64, stream: &str, message: &str) -> Self {
        Self {
            timestamp,
            ingested: now_ms(),
            stream: stream.to_owned(),
            message: message.to_owned(),
        }
    }

    pub fn size(&self) -> usize {
        self.message.len() + EVENT_OVERHEAD
    }
}

/// An event's timestamp and its offset in the file.
pub type Position = (i64, u64);

#[derive(Default)]
struct Index {
    positions: BTreeSet<Position>,
    indexed_bytes: u64,
}

#[derive(Default)]
struct Indexes(Mutex<HashMap<String, Index>>);

fn path(cloud: &Cloud, group: &Group) -> Result<PathBuf> {
    Ok(cloud.folder("logs")?.join(format!("{}.jsonl", group.id)))
}

pub fn append(cloud: &Cloud, group: &Group, events: &[Event]) -> Result<()> {
    let lines: Vec<_> = events.iter().map(json_line).collect::<Result<_, _>>()?;
    Ok(open_for_append(&path(cloud, group)?)?.write_all(&lines.concat())?)
}

pub fn delete(cloud: &Cloud, group: &Group) -> Result<()> {
    cloud.shared::<Indexes>().0.lock().remove(&group.id);
    Ok(remove_if_present(&path(cloud, group)?)?)
}

pub fn put(call: &Call, group: &Group) -> Result<Value> {
    let event = |given: &Value| {
        Event::new(
            given["timestamp"].as_i64().unwrap_or_default(),
            call.text("logStreamName"),
            given.text("message"),
        )
    };
    let events: Vec<Event> = call.input.list("logEvents").iter().map(event).collect();
    if !events.is_sorted_by_key(|event| event.timestamp) {
        return Err(invalid(
            "Log events in a single PutLogEvents request must be in chronological order.",
        ));
    }
    if events.iter().map(Event::size).sum::<usize>() > LARGEST_BATCH {
        return Err(invalid(format!(
            "Upload too large: exceeds limit of {LARGEST_BATCH} bytes"
        )));
    }
    let first = events.partition_point(|event| event.timestamp < now_ms() - 14 * 24 * HOUR);
    let end = events.partition_point(|event| event.timestamp <= now_ms() + 2 * HOUR);
    append(&call.cloud, group, &events[first..end])?;
    let rejected = json!({"tooOldLogEventEndIndex": (first > 0).then_some(first), "tooNewLogEventStartIndex": (end < events.len()).then_some(end)});
    Ok(json!({"rejectedLogEventsInfo": (end - first < events.len()).then_some(rejected)}))
}

pub struct Reader {
    file: BufReader<File>,
    offset: u64,
    line: Vec<u8>,
}

impl Reader {
    /// None for a line that a killed process left unfinished.
    pub fn read(&mut self, offset: u64) -> Result<Option<Event>> {
        self.file
            .seek_relative(offset as i64 - self.offset as i64)?;
        self.line.clear();
        self.offset = offset + self.file.read_until(b'\n', &mut self.line)? as u64;
        Ok(serde_json::from_slice(&self.line).ok())
    }
}

/// Brings the index up to date, and lends it with a reader.
pub fn search<T>(
    cloud: &Cloud,
    group: &Group,
    search: impl FnOnce(&BTreeSet<Position>, &mut Reader) -> Result<T>,
) -> Result<T> {
    let indexes = cloud.shared::<Indexes>();
    let mut indexes = indexes.0.lock();
    let index = indexes.entry(group.id.clone()).or_default();
    let mut file = BufReader::new(open_for_append(&path(cloud, group)?)?);
    let offset = file.seek(SeekFrom::Start(index.indexed_bytes))?;
    let mut reader = Reader {
        file,
        offset,
        line: Vec::new(),
    };
    loop {
        let event = reader.read(index.indexed_bytes)?;
        if !reader.line.ends_with(b"\n") {
            return search(&index.positions, &mut reader);
        }
        index
            .positions
            .extend(event.map(|event| (event.timestamp, index.indexed_bytes)));
        index.indexed_bytes = reader.offset;
    }
}
