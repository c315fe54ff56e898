//! DynamoDB.

mod condition;
mod keys;
mod number;
mod parser;
mod reads;
mod request;
mod settings;
mod tables;
mod update;
mod value;
mod writes;

use serde_json::Value;

use crate::emulator::{Call, Fields, Permission, Reply, Result};

const INVALID: &str = "One or more parameter values were invalid";

pub fn permissions(call: &Call) -> Vec<Permission> {
    let arn = |name: &str| tables::arn(call, name);
    if let Some(tables) = call.input["RequestItems"].as_object() {
        return tables.keys().map(|name| call.on(arn(name))).collect();
    }
    if call.input.has("TransactItems") {
        let steps = call
            .input
            .list("TransactItems")
            .iter()
            .filter_map(Value::as_object)
            .flatten();
        return steps
            .map(|(kind, step)| {
                Permission::new(format!("dynamodb:{kind}Item"), arn(step.text("TableName")))
            })
            .collect();
    }
    let table = arn(call
        .optional("TableName")
        .or(call.optional("ResourceArn"))
        .unwrap_or("*"));
    match call.optional("IndexName") {
        Some(index) => vec![call.on(format!("{table}/index/{index}"))],
        None if call.operation == "CreateTable" && !call.input.list("Tags").is_empty() => {
            vec![
                call.on(&table),
                Permission::new("dynamodb:TagResource", table),
            ]
        }
        None => vec![call.on(table)],
    }
}

pub async fn handle(call: &Call) -> Result<Reply> {
    let operation = match call.operation {
        "CreateTable" => tables::create,
        "DescribeTable" => tables::describe,
        "UpdateTable" => tables::update,
        "DeleteTable" => tables::delete,
        "ListTables" => tables::list,
        "DescribeTimeToLive" => settings::time_to_live,
        "UpdateTimeToLive" => settings::update_time_to_live,
        "DescribeContinuousBackups" => settings::backups,
        "UpdateContinuousBackups" => settings::update_backups,
        "TagResource" | "UntagResource" => settings::change_tags,
        "ListTagsOfResource" => settings::tags,
        "GetItem" => reads::get,
        "BatchGetItem" => reads::batch,
        "TransactGetItems" => reads::transaction,
        "Query" => reads::query,
        "Scan" => reads::scan,
        "PutItem" | "UpdateItem" | "DeleteItem" => writes::single,
        "BatchWriteItem" => writes::batch,
        "TransactWriteItems" => writes::transaction,
        _ => return Err(call.unsupported()),
    };
    operation(call).map(Reply::from)
}
