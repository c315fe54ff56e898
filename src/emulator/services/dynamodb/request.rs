//! What every request about items has: a table, and expressions.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Deserialize;
use serde_json::Value;

use super::condition::Condition;
use super::keys::{Key, KeySchema};
use super::parser::Placeholders;
use super::tables::Table;
use super::update::Update;
use super::value::{Item, Path, project};
use crate::emulator::core::table::Table as Rows;
use crate::emulator::{Call, Error, Fields, Result};

const LEGACY_MEMBERS: [&str; 6] = [
    "Expected",
    "AttributeUpdates",
    "AttributesToGet",
    "KeyConditions",
    "QueryFilter",
    "ScanFilter",
];

/// Held by every write and by transactional reads. It guards the transactions that were made,
/// by client token: each has the time and the digest of its request.
#[derive(Default)]
pub struct Transactions(pub Mutex<HashMap<String, (f64, String)>>);

pub fn member<'a, T: Deserialize<'a>>(input: &'a Value, name: &str) -> Result<T> {
    T::deserialize(&input[name]).map_err(|error| Error::validation(format!("{name}: {error}")))
}

pub struct Target {
    pub table: Table,
    pub keys: KeySchema,
    pub rows: Arc<Mutex<Rows<Item>>>,
}

impl Target {
    pub fn open(call: &Call, name: &str) -> Result<Self> {
        let table = Table::named(call, name)?;
        if !table.is_usable(&call.cloud) {
            return Err(super::tables::missing(name));
        }
        Ok(Self {
            keys: table.key_schema(&table.definition)?,
            rows: table.rows(&call.cloud)?,
            table,
        })
    }

    pub fn key(&self, key: &Value) -> Result<Key> {
        let key = Item::deserialize(key).map_err(|error| Error::validation(error.to_string()))?;
        self.keys.of_key(&key).map_err(Error::validation)
    }

    pub fn get(&self, key: &Key) -> Option<Item> {
        self.rows.lock().rows().get(key).cloned()
    }
}

pub struct Expressions {
    pub key_condition: Option<Condition>,
    pub condition: Option<Condition>,
    pub filter: Option<Condition>,
    pub update: Update,
    pub projection: Option<Vec<Path>>,
}

impl Expressions {
    pub fn of(input: &Value) -> Result<Self> {
        if let Some(legacy) = LEGACY_MEMBERS.iter().find(|name| input.has(name)) {
            return Err(Error::unsupported(format_args!(
                "the legacy parameter {legacy}; use an expression"
            )));
        }
        let placeholders = Placeholders::new(
            member(input, "ExpressionAttributeNames")?,
            member(input, "ExpressionAttributeValues")?,
        );
        placeholders
            .and_then(|placeholders| Self::parse(input, placeholders))
            .map_err(Error::validation)
    }

    fn parse(input: &Value, mut placeholders: Placeholders) -> Result<Self, String> {
        let mut condition = |field: &str| {
            input[field]
                .as_str()
                .map(|text| placeholders.condition(field, text))
                .transpose()
        };
        let expressions = Self {
            key_condition: condition("KeyConditionExpression")?,
            condition: condition("ConditionExpression")?,
            filter: condition("FilterExpression")?,
            update: input["UpdateExpression"]
                .as_str()
                .map(|text| placeholders.update(text))
                .transpose()?
                .unwrap_or_default(),
            projection: input["ProjectionExpression"]
                .as_str()
                .map(|text| placeholders.projection(text))
                .transpose()?,
        };
        placeholders.all_used().map(|()| expressions)
    }

    pub fn projected(&self, item: &Item) -> Item {
        self.projection
            .as_ref()
            .map_or_else(|| item.clone(), |paths| project(item, paths))
    }
}
