//! What a table has beside its definition: time to live, point-in-time recovery and tags.
//!
//! Expired items stay readable, as they can on AWS for days, and no backup is really taken.

use serde_json::{Value, json};

use super::tables::{Table, missing};
use crate::emulator::core::timing::{Wait, now};
use crate::emulator::{Call, Error, Fields, Result};

pub fn time_to_live(call: &Call) -> Result<Value> {
    let table = Table::named(call, call.text("TableName"))?;
    if let Some(state @ ("CREATING" | "DELETING")) = table.status(&call.cloud) {
        return Err(Error::validation(format!(
            "Cannot describe time to live while table is in {state} state: Current table state is {state}"
        )));
    }
    let attribute = table.ttl_attribute;
    Ok(
        json!({"TimeToLiveDescription": {"TimeToLiveStatus": status(attribute.is_some()), "AttributeName": attribute}}),
    )
}

fn status(enabled: bool) -> &'static str {
    if enabled { "ENABLED" } else { "DISABLED" }
}

pub fn update_time_to_live(call: &Call) -> Result<Value> {
    let wanted = &call.input["TimeToLiveSpecification"];
    let (enable, attribute) = (wanted.flag("Enabled"), wanted.text("AttributeName"));
    Table::change(call, call.text("TableName"), |table| {
        if !table.is_usable(&call.cloud) {
            return Err(Error::new(
                "ResourceInUseException",
                "The table is not active",
            ));
        }
        let problem = match (table.ttl_attribute.as_deref(), enable) {
            (Some(active), _) if active != attribute => {
                "TimeToLive is active on a different AttributeName"
            }
            (Some(_), true) => "TimeToLive is already enabled",
            (None, false) => "TimeToLive is already disabled",
            _ if !call
                .cloud
                .has_passed(Wait::TimeToLiveChange, table.ttl_changed) =>
            {
                "Time to live has been modified multiple times within a fixed interval"
            }
            _ => {
                table.ttl_attribute = enable.then(|| attribute.to_owned());
                table.ttl_changed = now();
                return Ok(json!({"TimeToLiveSpecification": wanted}));
            }
        };
        Err(Error::validation(problem))
    })
}

fn backups_of(table: &Table) -> Value {
    json!({"ContinuousBackupsDescription": {
        "ContinuousBackupsStatus": "ENABLED",
        "PointInTimeRecoveryDescription": {
            "PointInTimeRecoveryStatus": status(table.recovery_days.is_some()),
            "RecoveryPeriodInDays": table.recovery_days,
        },
    }})
}

/// The backup operations have a code of their own for a missing table.
fn table_not_found(error: Error) -> Error {
    match error.code.as_str() {
        "ResourceNotFoundException" => Error::new("TableNotFoundException", error.message),
        _ => error,
    }
}

pub fn backups(call: &Call) -> Result<Value> {
    Ok(backups_of(
        &Table::named(call, call.text("TableName")).map_err(table_not_found)?,
    ))
}

pub fn update_backups(call: &Call) -> Result<Value> {
    let wanted = &call.input["PointInTimeRecoverySpecification"];
    let changed = Table::change(call, call.text("TableName"), |table| {
        let created = table.definition["CreationDateTime"]
            .as_f64()
            .unwrap_or_default();
        if !table.is_usable(&call.cloud) || !call.cloud.has_passed(Wait::TableBackups, created) {
            return Err(Error::new(
                "ContinuousBackupsUnavailableException",
                "Backups are being enabled for the table. Please retry later",
            ));
        }
        let days = wanted["RecoveryPeriodInDays"].as_u64().unwrap_or(35);
        table.recovery_days = wanted.flag("PointInTimeRecoveryEnabled").then_some(days);
        Ok(backups_of(table))
    });
    changed.map_err(table_not_found)
}

/// To the tag calls, a table that is being created or deleted does not exist.
fn tagged(call: &Call) -> Result<Table> {
    let arn = call.text("ResourceArn");
    if !arn.starts_with("arn:") {
        return Err(Error::validation("Invalid TableArn"));
    }
    let table = Some(Table::named(call, arn)?).filter(|table| table.is_usable(&call.cloud));
    table.ok_or_else(|| missing(arn))
}

pub fn tags(call: &Call) -> Result<Value> {
    let table = tagged(call)?;
    let shown = if table.tags_are_changing(&call.cloud) {
        table.earlier_tags.0
    } else {
        table.tags
    };
    Ok(json!({"Tags": shown.to_list()}))
}

pub fn change_tags(call: &Call) -> Result<Value> {
    tagged(call)?;
    Table::change(call, call.text("ResourceArn"), |table| {
        let mut tags = table.tags.clone();
        tags.remove(&call.input["TagKeys"]);
        tags.add(&call.input["Tags"])?;
        if tags != table.tags {
            if table.tags_are_changing(&call.cloud) {
                let name = table.definition.text("TableName");
                return Err(Error::new(
                    "LimitExceededException",
                    format!("Subscriber limit exceeded: Table tags are being updated: {name}"),
                ));
            }
            table.earlier_tags = (std::mem::replace(&mut table.tags, tags), now());
        }
        Ok(json!({}))
    })
}
