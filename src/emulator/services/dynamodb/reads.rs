//! Reads: by key, by key range, or of everything.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::ops::{Bound, Range};

use itertools::Itertools;
use serde_json::{Value, json};

use super::keys::{Key, KeySchema};
use super::request::{Expressions, Target, Transactions, member};
use super::value::{Item, item_size};
use crate::emulator::{Call, Error, Fields, Result};

const PAGE_BYTES: usize = 1024 * 1024;
const MAX_BATCH: usize = 100;

fn get_one(call: &Call, input: &Value) -> Result<Value> {
    let expressions = Expressions::of(input)?;
    let target = Target::open(call, input.text("TableName"))?;
    Ok(
        json!({"Item": target.get(&target.key(&input["Key"])?).map(|item| expressions.projected(&item))}),
    )
}

pub fn get(call: &Call) -> Result<Value> {
    get_one(call, &call.input)
}

pub fn transaction(call: &Call) -> Result<Value> {
    let transactions = call.cloud.shared::<Transactions>();
    let _alone = transactions.0.lock();
    let responses: Vec<_> = call
        .input
        .list("TransactItems")
        .iter()
        .map(|step| get_one(call, &step["Get"]))
        .try_collect()?;
    Ok(json!({"Responses": responses}))
}

pub fn batch(call: &Call) -> Result<Value> {
    let tables = call.input["RequestItems"].as_object().into_iter().flatten();
    if tables
        .clone()
        .map(|(_, input)| input.list("Keys").len())
        .sum::<usize>()
        > MAX_BATCH
    {
        return Err(Error::validation(
            "Too many items requested for the BatchGetItem call",
        ));
    }
    let mut responses = BTreeMap::new();
    for (name, input) in tables {
        let (expressions, target) = (Expressions::of(input)?, Target::open(call, name)?);
        let keys: Vec<_> = input
            .list("Keys")
            .iter()
            .map(|key| target.key(key))
            .try_collect()?;
        if !keys.iter().all_unique() {
            return Err(Error::validation(
                "Provided list of item keys contains duplicates",
            ));
        }
        // DynamoDB promises no order, so do not hand callers their own.
        let items = keys.iter().rev().filter_map(|key| target.get(key));
        responses.insert(
            name,
            items.map(|item| expressions.projected(&item)).collect_vec(),
        );
    }
    Ok(json!({"Responses": responses, "UnprocessedKeys": {}}))
}

/// A table, or one of its indexes.
struct View<'a> {
    target: &'a Target,
    index: Option<(&'a Value, KeySchema)>,
}

impl<'a> View<'a> {
    fn new(call: &Call, target: &'a Target) -> Result<Self> {
        let Some(name) = call.optional("IndexName") else {
            return Ok(Self {
                target,
                index: None,
            });
        };
        let index = target
            .table
            .indexes()
            .find(|index| index["IndexName"] == name);
        let index = index.ok_or_else(|| {
            Error::validation(format!(
                "The table does not have the specified index: {name}"
            ))
        })?;
        if call.input.flag("ConsistentRead")
            && target
                .table
                .definition
                .list("GlobalSecondaryIndexes")
                .contains(index)
        {
            return Err(Error::validation(
                "Consistent reads are not supported on global secondary indexes",
            ));
        }
        Ok(Self {
            target,
            index: Some((index, target.table.key_schema(index)?)),
        })
    }

    /// The keys that order the view: an index's own, then the table's.
    fn schemas(&self) -> impl Iterator<Item = &KeySchema> {
        self.index
            .iter()
            .map(|(_, keys)| keys)
            .chain([&self.target.keys])
    }

    fn position(&self, item: &Item) -> Option<Key> {
        self.schemas().map(|keys| keys.of_item(item).ok()).collect()
    }

    fn keys_and(&self, item: &Item, others: &[&str]) -> Item {
        let names = self
            .schemas()
            .flat_map(KeySchema::names)
            .map(String::as_str)
            .chain(others.iter().copied());
        names
            .filter_map(|name| Some((name.to_owned(), item.get(name)?.clone())))
            .collect()
    }

    /// An index is worked out for each read, so that a write stays as cheap as its item.
    fn entries<'r>(&self, rows: &'r BTreeMap<Key, Item>) -> Cow<'r, BTreeMap<Key, Item>> {
        let Some((index, _)) = &self.index else {
            return Cow::Borrowed(rows);
        };
        let projection = &index["Projection"];
        let projected = |item: &Item| match projection.text("ProjectionType") {
            "ALL" => item.clone(),
            _ => self.keys_and(item, &projection.texts("NonKeyAttributes")),
        };
        Cow::Owned(
            rows.values()
                .filter_map(|item| Some((self.position(item)?, projected(item))))
                .collect(),
        )
    }

    fn page(&self, call: &Call, expressions: &Expressions, range: Range<Key>) -> Result<Value> {
        let forward = call.input["ScanIndexForward"] != false;
        let mut bounds = (
            Bound::Included(range.start.clone()),
            Bound::Excluded(range.end.clone()),
        );
        if let Some(start) = member::<Option<Item>>(&call.input, "ExclusiveStartKey")? {
            let position = self
                .position(&start)
                .filter(|_| self.keys_and(&start, &[]) == start);
            let position = position
                .ok_or_else(|| Error::validation("The provided starting key is invalid"))?;
            if !range.contains(&position) {
                return Err(Error::validation(
                    "The provided starting key does not match the range key predicate",
                ));
            }
            *(if forward {
                &mut bounds.0
            } else {
                &mut bounds.1
            }) = Bound::Excluded(position);
        }
        let segment = segment(call)?;
        let rows = self.target.rows.lock();
        let entries = self.entries(rows.rows());
        let mut entries = entries.range(bounds).filter(|(key, _)| segment(key));
        let (mut items, mut scanned, mut bytes, mut last_key) = (Vec::new(), 0, 0, None);
        while let Some((_, item)) = if forward {
            entries.next()
        } else {
            entries.next_back()
        } {
            scanned += 1;
            bytes += item_size(item);
            if expressions
                .filter
                .as_ref()
                .is_none_or(|filter| filter.holds(item))
            {
                items.push(expressions.projected(item));
            }
            // A full page has a last key even when nothing follows it.
            if call.input["Limit"] == scanned || bytes >= PAGE_BYTES {
                last_key = Some(self.keys_and(item, &[]));
                break;
            }
        }
        let shown = (call.text("Select") != "COUNT").then_some(&items);
        Ok(
            json!({"Items": shown, "Count": items.len(), "ScannedCount": scanned, "LastEvaluatedKey": last_key}),
        )
    }
}

/// Whether a key belongs to the request's share of a parallel scan.
fn segment(call: &Call) -> Result<impl Fn(&str) -> bool> {
    let (segment, total) = match (
        call.input["Segment"].as_u64(),
        call.input["TotalSegments"].as_u64(),
    ) {
        (None, None) => (0, 1),
        (Some(segment), Some(total)) if segment < total => (segment, total),
        _ => {
            return Err(Error::validation(
                "Segment and TotalSegments go together, and Segment must be less than TotalSegments",
            ));
        }
    };
    Ok(move |key: &str| {
        let (partition, _) = key.split_once('.').unwrap_or_default();
        u64::from(crc32fast::hash(partition.as_bytes())) % total == segment
    })
}

pub fn query(call: &Call) -> Result<Value> {
    let mut expressions = Expressions::of(&call.input)?;
    let condition = expressions.key_condition.take();
    let condition = condition.ok_or_else(|| Error::validation("Either the KeyConditions or KeyConditionExpression parameter must be specified in the request."))?;
    let target = Target::open(call, call.text("TableName"))?;
    let view = View::new(call, &target)?;
    let keys = view.index.as_ref().map_or(&target.keys, |(_, keys)| keys);
    if let Some(name) = keys.names().find(|name| {
        expressions
            .filter
            .as_ref()
            .is_some_and(|filter| filter.mentions(name))
    }) {
        return Err(Error::validation(format!(
            "Filter Expression can only contain non-primary key attributes: Primary key attribute: {name}"
        )));
    }
    view.page(
        call,
        &expressions,
        keys.range(condition).map_err(Error::validation)?,
    )
}

pub fn scan(call: &Call) -> Result<Value> {
    let expressions = Expressions::of(&call.input)?;
    let target = Target::open(call, call.text("TableName"))?;
    View::new(call, &target)?.page(call, &expressions, Key::new().."~".to_owned())
}
