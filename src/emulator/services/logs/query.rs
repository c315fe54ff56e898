//! Reading events in pages.

use std::ops::Bound;

use serde_json::{Value, json};

use super::events::{self, Event, LARGEST_BATCH, Position};
use super::pattern::Pattern;
use super::{Group, invalid};
use crate::emulator::{Call, Fields, Result};

const MOST_EVENTS: u64 = 10_000;
/// A search stops after this many, so that, as on AWS, a page can be empty and not the last.
const MOST_SCANNED: usize = 20_000;

#[derive(Clone, Copy, PartialEq)]
enum Direction {
    Forward,
    Backward,
}

/// Events in the order of the search, and where it stopped if more may follow.
struct Found {
    events: Vec<(Position, Event)>,
    stopped_at: Option<Position>,
}

pub fn filter(call: &Call, group: &Group) -> Result<Value> {
    let pattern = Pattern::parse(call.text("filterPattern"))?;
    let (streams, prefix) = (
        call.input.texts("logStreamNames"),
        call.text("logStreamNamePrefix"),
    );
    let (direction, from) = cursor(call, true)?;
    let found = search(call, group, direction, from, &|event| {
        event.stream.starts_with(prefix)
            && (streams.is_empty() || streams.contains(&event.stream.as_str()))
            && pattern.matches(&event.message)
    })?;
    Ok(json!({
        "events": found.events.iter().map(describe).collect::<Value>(),
        "searchedLogStreams": [],
        "nextToken": found.stopped_at.map(|position| token(direction, position)),
    }))
}

/// At the end of the stream, the token that was sent comes back.
pub fn get(call: &Call, group: &Group) -> Result<Value> {
    let (direction, from) = cursor(call, false)?;
    let mut found = search(call, group, direction, from, &|event| {
        event.stream == call.text("logStreamName")
    })?;
    found.events.sort_by_key(|(position, _)| *position);
    let seen = || {
        found
            .events
            .iter()
            .map(|(position, _)| *position)
            .chain(found.stopped_at)
    };
    let fallback = from.unwrap_or_default();
    Ok(json!({
        "events": found.events.iter().map(describe).collect::<Value>(),
        "nextForwardToken": token(Direction::Forward, seen().max().unwrap_or(fallback)),
        "nextBackwardToken": token(Direction::Backward, seen().min().unwrap_or(fallback)),
    }))
}

fn token(direction: Direction, (timestamp, offset): Position) -> String {
    format!(
        "{}/{timestamp}/{offset}",
        if direction == Direction::Forward {
            'f'
        } else {
            'b'
        }
    )
}

fn cursor(call: &Call, starts_from_head: bool) -> Result<(Direction, Option<Position>)> {
    let direction = |is_forward| {
        if is_forward {
            Direction::Forward
        } else {
            Direction::Backward
        }
    };
    let Some(token) = call.optional("nextToken") else {
        return Ok((
            direction(
                call.input["startFromHead"]
                    .as_bool()
                    .unwrap_or(starts_from_head),
            ),
            None,
        ));
    };
    let parsed = match token.split('/').collect::<Vec<_>>()[..] {
        [letter, timestamp, offset] => timestamp
            .parse()
            .ok()
            .zip(offset.parse().ok())
            .map(|position| (direction(letter == "f"), Some(position))),
        _ => None,
    };
    parsed.ok_or_else(|| invalid("The specified nextToken is invalid."))
}

fn search(
    call: &Call,
    group: &Group,
    direction: Direction,
    from: Option<Position>,
    wanted: &dyn Fn(&Event) -> bool,
) -> Result<Found> {
    let limit = call.page_size(call.input["limit"].as_u64().unwrap_or(MOST_EVENTS) as usize);
    let times = call.input["startTime"].as_i64().unwrap_or(0)
        ..=call.input["endTime"].as_i64().unwrap_or(i64::MAX);
    events::search(&call.cloud, group, |index, reader| {
        let start = |default| from.map_or(Bound::Included(default), Bound::Excluded);
        let positions: Box<dyn Iterator<Item = &Position>> = match direction {
            Direction::Forward => {
                Box::new(index.range((start((*times.start(), 0)), Bound::Unbounded)))
            }
            Direction::Backward => Box::new(
                index
                    .range((Bound::Unbounded, start((*times.end(), u64::MAX))))
                    .rev(),
            ),
        };
        let (mut events, mut size, mut last) = (Vec::new(), 0, None);
        for (scanned, &position) in positions
            .take_while(|(timestamp, _)| times.contains(timestamp))
            .enumerate()
        {
            if events.len() == limit || size >= LARGEST_BATCH || scanned == MOST_SCANNED {
                return Ok(Found {
                    events,
                    stopped_at: last,
                });
            }
            last = Some(position);
            if let Some(event) = reader.read(position.1)?.filter(wanted) {
                size += event.size();
                events.push((position, event));
            }
        }
        Ok(Found {
            events,
            stopped_at: None,
        })
    })
}

fn describe(((timestamp, offset), event): &(Position, Event)) -> Value {
    json!({
        "eventId": format!("{timestamp:020}{offset:020}"),
        "logStreamName": event.stream,
        "timestamp": timestamp,
        "ingestionTime": event.ingested,
        "message": event.message,
    })
}
