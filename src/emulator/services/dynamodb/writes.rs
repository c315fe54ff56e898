//! Writes: single, in a batch, or as a transaction.

use itertools::Itertools;
use serde_json::{Value, json};

use super::INVALID;
use super::keys::Key;
use super::request::{Expressions, Target, Transactions, member};
use super::value::{Item, item_size, project};
use crate::emulator::core::ids;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Error, Fields, Result};

const MAX_ITEM_BYTES: usize = 400 * 1024;
const MAX_TRANSACTION_BYTES: usize = 4 * 1024 * 1024;
const MAX_BATCH: usize = 25;
const CLIENT_TOKEN_SECONDS: f64 = 600.0;
const CONDITION_FAILED: &str = "ConditionalCheckFailedException";

enum Effect {
    Put(Item),
    /// With the key's attributes, from which a missing item starts.
    Update(Item),
    Delete,
    Check,
}

struct Write {
    target: Target,
    key: Key,
    effect: Effect,
    expressions: Expressions,
    shows_item_on_failure: bool,
}

struct ItemChange {
    old: Option<Item>,
    new: Option<Item>,
}

impl Write {
    /// `kind` begins as the operation does, whether it is `PutItem`, `PutRequest` or `Put`.
    fn new(call: &Call, table: &str, kind: &str, input: &Value) -> Result<Self> {
        let expressions = Expressions::of(input)?;
        let target = Target::open(call, table)?;
        let effect = match kind.trim_end_matches("Item").trim_end_matches("Request") {
            "Put" => Effect::Put(member(input, "Item")?),
            "Update" => Effect::Update(member(input, "Key")?),
            "Delete" => Effect::Delete,
            _ => Effect::Check,
        };
        let key = match &effect {
            Effect::Put(item) => check_item(&target, item)?,
            _ => target.key(&input["Key"])?,
        };
        if let Some(name) = target.keys.names().find(|&name| {
            expressions
                .update
                .actions
                .iter()
                .any(|action| action.path.root == *name)
        }) {
            return Err(Error::validation(format!(
                "{INVALID}: Cannot update attribute {name}. This attribute is part of the key"
            )));
        }
        let shows_item_on_failure = input["ReturnValuesOnConditionCheckFailure"] == "ALL_OLD";
        Ok(Self {
            target,
            key,
            effect,
            expressions,
            shows_item_on_failure,
        })
    }

    /// From `{kind: input}`, as batches and transactions have it.
    fn tagged(call: &Call, table: Option<&str>, step: &Value) -> Result<Self> {
        let only = step
            .as_object()
            .and_then(|step| step.iter().exactly_one().ok());
        let (kind, input) =
            only.ok_or_else(|| Error::validation("Each request must hold exactly one operation"))?;
        Self::new(call, table.unwrap_or(input.text("TableName")), kind, input)
    }

    fn rehearse(&self) -> Result<ItemChange> {
        let old = self.target.get(&self.key);
        if self
            .expressions
            .condition
            .as_ref()
            .is_some_and(|condition| !condition.holds(old.as_ref().unwrap_or(&Item::new())))
        {
            let error = Error::new(CONDITION_FAILED, "The conditional request failed");
            return Err(match old {
                Some(item) if self.shows_item_on_failure => error.with("Item", json!(item)),
                _ => error,
            });
        }
        let new = match &self.effect {
            Effect::Put(item) => Some(item.clone()),
            Effect::Update(key) => {
                let item = self
                    .expressions
                    .update
                    .apply(old.as_ref().unwrap_or(key))
                    .map_err(Error::validation)?;
                check_item(&self.target, &item)?;
                Some(item)
            }
            Effect::Delete => None,
            Effect::Check => old.clone(),
        };
        Ok(ItemChange { old, new })
    }

    fn commit(&self, outcome: &ItemChange) -> Result<()> {
        let mut rows = self.target.rows.lock();
        match &outcome.new {
            new if *new == outcome.old => Ok(()),
            Some(item) => rows.put(self.key.clone(), item.clone()).map(drop),
            None => rows.remove(&self.key).map(drop),
        }
    }
}

fn check_item(target: &Target, item: &Item) -> Result<Key> {
    if item_size(item) > MAX_ITEM_BYTES {
        return Err(Error::validation(
            "Item size has exceeded the maximum allowed size",
        ));
    }
    item.values()
        .try_for_each(|value| value.check(1))
        .map_err(Error::validation)?;
    for index in target.table.indexes() {
        target
            .table
            .key_schema(index)?
            .check(item)
            .map_err(Error::validation)?;
    }
    target.keys.of_item(item).map_err(Error::validation)
}

fn touch_distinct_items(writes: &[Write]) -> bool {
    writes
        .iter()
        .map(|write| (write.target.table.definition.text("TableId"), &write.key))
        .all_unique()
}

pub fn single(call: &Call) -> Result<Value> {
    let write = Write::new(call, call.text("TableName"), call.operation, &call.input)?;
    let wanted = call.optional("ReturnValues").unwrap_or("NONE");
    if !matches!(write.effect, Effect::Update(_)) && !matches!(wanted, "NONE" | "ALL_OLD") {
        return Err(Error::validation(
            "ReturnValues can only be ALL_OLD or NONE",
        ));
    }
    let transactions = call.cloud.shared::<Transactions>();
    let _alone = transactions.0.lock();
    let outcome = write.rehearse()?;
    write.commit(&outcome)?;
    let updated = |item: Item| project(&item, &write.expressions.update.paths());
    let attributes = match wanted {
        "ALL_OLD" => outcome.old,
        "ALL_NEW" => outcome.new,
        "UPDATED_OLD" => outcome.old.map(updated),
        "UPDATED_NEW" => outcome.new.map(updated),
        _ => None,
    };
    Ok(json!({"Attributes": attributes.filter(|item| !item.is_empty())}))
}

pub fn batch(call: &Call) -> Result<Value> {
    let tables = &call.input["RequestItems"];
    let names = tables
        .as_object()
        .into_iter()
        .flat_map(|tables| tables.keys());
    let steps: Vec<_> = names
        .flat_map(|name| tables.list(name).iter().map(move |step| (name, step)))
        .collect();
    if steps.len() > MAX_BATCH {
        return Err(Error::validation(
            "Too many items requested for the BatchWriteItem call",
        ));
    }
    let writes: Vec<_> = steps
        .into_iter()
        .map(|(name, step)| Write::tagged(call, Some(name), step))
        .try_collect()?;
    if !touch_distinct_items(&writes) {
        return Err(Error::validation(
            "Provided list of item keys contains duplicates",
        ));
    }
    let transactions = call.cloud.shared::<Transactions>();
    let _alone = transactions.0.lock();
    writes
        .iter()
        .try_for_each(|write| write.commit(&write.rehearse()?))?;
    Ok(json!({"UnprocessedItems": {}}))
}

pub fn transaction(call: &Call) -> Result<Value> {
    let writes: Vec<_> = call
        .input
        .list("TransactItems")
        .iter()
        .map(|step| Write::tagged(call, None, step))
        .try_collect()?;
    if !touch_distinct_items(&writes) {
        return Err(Error::validation(
            "Transaction request cannot include multiple operations on one item",
        ));
    }
    let token = call
        .optional("ClientRequestToken")
        .map_or_else(ids::uuid, str::to_owned);
    let digest = ids::sha256_hex(call.input.to_string());
    let transactions = call.cloud.shared::<Transactions>();
    let mut made = transactions.0.lock();
    made.retain(|_, (at, _)| *at > now() - CLIENT_TOKEN_SECONDS);
    match made.get(&token) {
        Some((_, earlier)) if *earlier == digest => return Ok(json!({})),
        Some(_) => {
            return Err(Error::new(
                "IdempotentParameterMismatchException",
                "The client token was used with other parameters",
            ));
        }
        None => {}
    }
    let outcomes: Vec<_> = writes.iter().map(Write::rehearse).collect();
    if outcomes.iter().any(Result::is_err) {
        return Err(cancellation(&outcomes));
    }
    let written = outcomes
        .iter()
        .flatten()
        .filter_map(|outcome| outcome.new.as_ref());
    if written.map(item_size).sum::<usize>() > MAX_TRANSACTION_BYTES {
        return Err(Error::validation(
            "Transaction request cannot be larger than 4 MB",
        ));
    }
    writes
        .iter()
        .zip(outcomes.iter().flatten())
        .try_for_each(|(write, outcome)| write.commit(outcome))?;
    made.insert(token, (now(), digest));
    Ok(json!({}))
}

fn cancellation(outcomes: &[Result<ItemChange>]) -> Error {
    let reason = |outcome: &Result<ItemChange>| match outcome {
        Ok(_) => json!({"Code": "None"}),
        Err(error) => {
            let code = if error.code == CONDITION_FAILED {
                "ConditionalCheckFailed"
            } else {
                "ValidationError"
            };
            json!({"Code": code, "Message": error.message}).merged(error.members.clone().into())
        }
    };
    let reasons: Vec<_> = outcomes.iter().map(reason).collect();
    let codes = reasons.iter().map(|reason| reason.text("Code")).join(", ");
    let message = format!(
        "Transaction cancelled, please refer cancellation reasons for specific reasons [{codes}]"
    );
    Error::new("TransactionCanceledException", message).with("CancellationReasons", reasons)
}
