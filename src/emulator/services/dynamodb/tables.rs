//! Tables and their life cycle.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::INVALID;
use super::keys::KeySchema;
use super::value::Item;
use crate::emulator::core::ids;
use crate::emulator::core::table::Table as Rows;
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::{Phase, Transition, Wait, now};
use crate::emulator::{Call, Cloud, Error, Fields, Result, State};

const INDEX_LISTS: [&str; 2] = ["GlobalSecondaryIndexes", "LocalSecondaryIndexes"];

/// By ARN.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Tables(BTreeMap<String, Table>);

impl State for Tables {
    const NAME: &'static str = "dynamodb";
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Table {
    pub definition: Value,
    pub tags: Tags,
    /// The tags before their last change, and when that was.
    pub earlier_tags: (Tags, f64),
    pub ttl_attribute: Option<String>,
    pub ttl_changed: f64,
    pub recovery_days: Option<u64>,
    /// The status for as long as the transition lasts.
    busy_status: String,
    transition: Transition,
}

/// Most operations take a table's ARN in place of its name.
pub fn arn(call: &Call, name: &str) -> String {
    if name.starts_with("arn:") {
        name.to_owned()
    } else {
        call.arn("dynamodb", format_args!("table/{name}"))
    }
}

pub fn missing(name: &str) -> Error {
    Error::not_found(format!(
        "Requested resource not found: Table: {name} not found"
    ))
}

fn invalid(problem: &str) -> Error {
    Error::validation(format!("{INVALID}: {problem}"))
}

fn in_use(call: &Call, why: &str) -> Error {
    let name = call.text("TableName");
    Error::new(
        "ResourceInUseException",
        format!("Attempt to change a resource which is still in use: {why}: {name}"),
    )
}

impl Table {
    /// `None` once it is gone.
    pub fn status(&self, cloud: &Cloud) -> Option<&str> {
        match self.transition.phase(cloud) {
            Phase::Busy => Some(&self.busy_status),
            _ if self.busy_status == "DELETING" => None,
            Phase::Done | Phase::Failed => Some("ACTIVE"),
        }
    }

    pub fn is_usable(&self, cloud: &Cloud) -> bool {
        matches!(self.status(cloud), Some("ACTIVE" | "UPDATING"))
    }

    pub fn tags_are_changing(&self, cloud: &Cloud) -> bool {
        !cloud.has_passed(Wait::TableTags, self.earlier_tags.1)
    }

    pub fn named(call: &Call, name: &str) -> Result<Self> {
        let table = call.state::<Tables>()?.0.get(&arn(call, name)).cloned();
        table
            .filter(|table| table.status(&call.cloud).is_some())
            .ok_or_else(|| missing(name))
    }

    pub fn change(
        call: &Call,
        name: &str,
        change: impl FnOnce(&mut Self) -> Result<Value>,
    ) -> Result<Value> {
        call.update(|tables: &mut Tables| {
            let table = tables
                .0
                .get_mut(&arn(call, name))
                .filter(|table| table.status(&call.cloud).is_some());
            change(table.ok_or_else(|| missing(name))?)
        })
    }

    fn rows_name(&self) -> String {
        format!("dynamodb/{}", self.definition.text("TableId"))
    }

    pub fn rows(&self, cloud: &Cloud) -> Result<Arc<Mutex<Rows<Item>>>> {
        cloud.table(&self.rows_name())
    }

    pub fn indexes(&self) -> impl Iterator<Item = &Value> {
        INDEX_LISTS
            .iter()
            .flat_map(|list| self.definition.list(list))
    }

    /// Of the table's definition, or of one of its indexes.
    pub fn key_schema(&self, owner: &Value) -> Result<KeySchema> {
        KeySchema::new(
            &owner["KeySchema"],
            &self.definition["AttributeDefinitions"],
        )
        .map_err(Error::validation)
    }

    fn check(&self) -> Result<()> {
        let mut used = BTreeSet::new();
        for owner in self.indexes().chain([&self.definition]) {
            used.extend(self.key_schema(owner)?.names().cloned());
        }
        if used.len() != self.definition.list("AttributeDefinitions").len() {
            return Err(invalid(
                "Number of attributes in KeySchema does not exactly match number of attributes defined in AttributeDefinitions",
            ));
        }
        match (
            self.is_on_demand(),
            self.definition.has("ProvisionedThroughput"),
        ) {
            (true, true) => Err(invalid(
                "Neither ReadCapacityUnits nor WriteCapacityUnits can be specified when BillingMode is PAY_PER_REQUEST",
            )),
            (false, false) => Err(invalid(
                "ReadCapacityUnits and WriteCapacityUnits must both be specified when BillingMode is PROVISIONED",
            )),
            _ => Ok(()),
        }
    }

    fn is_on_demand(&self) -> bool {
        self.definition["BillingMode"] == "PAY_PER_REQUEST"
    }

    fn begin(&mut self, call: &Call, status: &str, wait: Wait) -> Result<Value> {
        match self.status(&call.cloud) {
            Some("CREATING") => return Err(in_use(call, "Table is being created")),
            Some("UPDATING") => return Err(in_use(call, "Table is being updated")),
            Some("DELETING") => return Err(in_use(call, "Table is being deleted")),
            _ => {}
        }
        self.busy_status = status.to_owned();
        self.transition = call.begin(wait);
        Ok(json!({"TableDescription": self.description(status)}))
    }

    /// DynamoDB refreshes its counts only every six hours, so zero is what a caller must expect.
    fn description(&self, status: &str) -> Value {
        let definition = &self.definition;
        let throughput = |owner: &Value| {
            json!({"NumberOfDecreasesToday": 0, "ReadCapacityUnits": 0, "WriteCapacityUnits": 0})
                .merged(owner["ProvisionedThroughput"].clone())
        };
        let mut description = definition.merged(json!({
            "TableStatus": status,
            "ItemCount": 0,
            "TableSizeBytes": 0,
            "DeletionProtectionEnabled": definition.flag("DeletionProtectionEnabled"),
            "ProvisionedThroughput": throughput(definition),
            "WarmThroughput": (status != "CREATING").then(|| json!({"ReadUnitsPerSecond": 12_000, "WriteUnitsPerSecond": 4000, "Status": "ACTIVE"})),
            "BillingModeSummary": self.is_on_demand().then(|| definition.pick(&["BillingMode"])),
            "TableClassSummary": definition.has("TableClass").then(|| definition.pick(&["TableClass"])),
            "SSEDescription": definition["SSESpecification"].flag("Enabled").then(|| json!({"Status": "ENABLED", "SSEType": "KMS"})),
        }));
        for list in INDEX_LISTS {
            for index in description[list].as_array_mut().into_iter().flatten() {
                let arn = format!(
                    "{}/index/{}",
                    definition.text("TableArn"),
                    index.text("IndexName")
                );
                *index = index.merged(json!({"IndexArn": arn, "IndexStatus": status, "ProvisionedThroughput": throughput(index)}));
            }
        }
        description
    }
}

pub fn create(call: &Call) -> Result<Value> {
    let name = call.text("TableName");
    if !(3..=255).contains(&name.len())
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "_.-".contains(c))
    {
        return Err(Error::validation(
            "TableName must be 3 to 255 characters of a-z, A-Z, 0-9, '_', '-' and '.'",
        ));
    }
    let arn = arn(call, name);
    let mut table = Table {
        definition: call
            .input
            .merged(json!({"TableArn": arn, "TableId": ids::uuid(), "CreationDateTime": now()})),
        tags: Tags::parse(&call.input["Tags"])?,
        ..Table::default()
    };
    table.check()?;
    let reply = table.begin(call, "CREATING", Wait::TableCreate)?;
    call.update(|tables: &mut Tables| {
        tables
            .0
            .retain(|_, table| table.status(&call.cloud).is_some());
        match tables.0.insert(arn, table) {
            Some(_) => Err(Error::new(
                "ResourceInUseException",
                format!("Table already exists: {name}"),
            )),
            None => Ok(reply),
        }
    })
}

pub fn describe(call: &Call) -> Result<Value> {
    let table = Table::named(call, call.text("TableName"))?;
    Ok(json!({"Table": table.description(table.status(&call.cloud).unwrap_or("DELETING"))}))
}

pub fn update(call: &Call) -> Result<Value> {
    if call.input.has("GlobalSecondaryIndexUpdates") || call.input.has("ReplicaUpdates") {
        return Err(Error::unsupported(
            "changes to a table's indexes or replicas",
        ));
    }
    let changes = call.input.pick(&[
        "BillingMode",
        "ProvisionedThroughput",
        "OnDemandThroughput",
        "DeletionProtectionEnabled",
        "SSESpecification",
        "StreamSpecification",
        "TableClass",
    ]);
    Table::change(call, call.text("TableName"), |table| {
        if changes == json!({}) {
            return Err(Error::validation(
                "At least one of ProvisionedThroughput, BillingMode, UpdateStreamEnabled, GlobalSecondaryIndexUpdates or SSESpecification or ReplicaUpdates is required",
            ));
        }
        if changes.has("ProvisionedThroughput")
            && changes["ProvisionedThroughput"] == table.definition["ProvisionedThroughput"]
        {
            return Err(Error::validation(
                "The provisioned throughput for the table will not change. The requested value equals the current value.",
            ));
        }
        if changes["BillingMode"] == "PAY_PER_REQUEST" {
            table.definition["ProvisionedThroughput"] = Value::Null;
        }
        table.definition = table.definition.merged(changes);
        table.check()?;
        table.begin(call, "UPDATING", Wait::TableUpdate)
    })
}

/// The API reference says that a second delete succeeds; DynamoDB was measured to refuse it.
pub fn delete(call: &Call) -> Result<Value> {
    Table::change(call, call.text("TableName"), |table| {
        if table.definition.flag("DeletionProtectionEnabled") {
            return Err(Error::validation(
                "Resource cannot be deleted as it is currently protected against deletion. Disable deletion protection first.",
            ));
        }
        if table.tags_are_changing(&call.cloud) {
            return Err(in_use(call, "Table tags are being updated"));
        }
        let reply = table.begin(call, "DELETING", Wait::TableDelete)?;
        call.cloud.delete_table(&table.rows_name()).map(|()| reply)
    })
}

pub fn list(call: &Call) -> Result<Value> {
    let tables = call.state::<Tables>()?;
    let live = tables
        .0
        .values()
        .filter(|table| table.status(&call.cloud).is_some());
    let mut names = live
        .map(|table| table.definition.text("TableName"))
        .filter(|&name| name > call.text("ExclusiveStartTableName"));
    let page: Vec<_> = names
        .by_ref()
        .take(call.input["Limit"].as_u64().unwrap_or(100) as usize)
        .collect();
    Ok(json!({"TableNames": page, "LastEvaluatedTableName": names.next().and(page.last())}))
}
