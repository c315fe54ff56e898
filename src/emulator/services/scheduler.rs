//! EventBridge Scheduler. Schedules are checked and kept, and never fire.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::iam;
use crate::emulator::core::timing;
use crate::emulator::{Call, Error, Fields, Permission, Reply, Result, State};

const PRINCIPAL: &str = "scheduler.amazonaws.com";
const GROUP: &str = "default";
const START_GRACE_SECONDS: f64 = 300.0;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Scheduler {
    schedules: BTreeMap<String, Value>,
}

impl State for Scheduler {
    const NAME: &'static str = "scheduler";
}

fn arn(call: &Call) -> String {
    call.arn(
        "scheduler",
        format_args!("schedule/{GROUP}/{}", call.text("Name")),
    )
}

pub fn permissions(call: &Call) -> Vec<Permission> {
    let own = call.on(if call.input.has("Name") {
        arn(call)
    } else {
        "*".to_owned()
    });
    let role = call.input["Target"]["RoleArn"].as_str();
    std::iter::once(own)
        .chain(role.map(|role| Permission::pass_role(role, PRINCIPAL)))
        .collect()
}

pub fn handle(call: &Call) -> Result<Reply> {
    if let Some(group) = call.optional("GroupName").filter(|&group| group != GROUP) {
        return Err(Error::not_found(format!(
            "Schedule group {group} does not exist."
        )));
    }
    let scheduler = call.state::<Scheduler>()?;
    let name = call.text("Name");
    let output = match call.operation {
        "CreateSchedule" | "UpdateSchedule" => put(call)?,
        "GetSchedule" => scheduler
            .schedules
            .get(name)
            .cloned()
            .ok_or_else(|| not_found(name))?,
        "DeleteSchedule" => call.update(|scheduler: &mut Scheduler| {
            scheduler
                .schedules
                .remove(name)
                .ok_or_else(|| not_found(name))
        })?,
        "ListSchedules" => {
            let chosen = scheduler
                .schedules
                .clone()
                .into_iter()
                .filter(|(name, schedule)| {
                    name.starts_with(call.text("NamePrefix"))
                        && call
                            .optional("State")
                            .is_none_or(|state| schedule["State"] == state)
                });
            let page = call.page(chosen, "NextToken", "MaxResults", 50)?;
            json!({"Schedules": page.items, "NextToken": page.next})
        }
        _ => return Err(call.unsupported()),
    };
    Ok(output.into())
}

fn not_found(name: &str) -> Error {
    Error::not_found(format!("Schedule {name} does not exist."))
}

/// An update replaces the whole schedule.
fn put(call: &Call) -> Result<Value> {
    let (name, expression) = (call.text("Name"), call.text("ScheduleExpression"));
    if !is_expression(expression) {
        return Err(Error::validation(format!(
            "Invalid Schedule Expression {expression}."
        )));
    }
    if call.input["StartDate"]
        .as_f64()
        .is_some_and(|start| start < timing::now() - START_GRACE_SECONDS)
    {
        return Err(Error::validation(
            "The StartDate you specify cannot be earlier than 5 minutes ago.",
        ));
    }
    let group_arn = call.arn("scheduler", format_args!("schedule-group/{GROUP}"));
    if !iam::service_can_assume(
        &call.cloud,
        call.input["Target"].text("RoleArn"),
        PRINCIPAL,
        &group_arn,
    ) {
        return Err(Error::validation(
            "The execution role you provide must allow AWS EventBridge Scheduler to assume the role.",
        ));
    }
    let retries =
        json!({"RetryPolicy": {"MaximumEventAgeInSeconds": 86_400, "MaximumRetryAttempts": 185}});
    let defaults = json!({"GroupName": GROUP, "State": "ENABLED", "ScheduleExpressionTimezone": "UTC", "ActionAfterCompletion": "NONE"});
    call.update(|scheduler: &mut Scheduler| {
        let created = match (call.operation, scheduler.schedules.get(name)) {
            ("CreateSchedule", None) => timing::now().into(),
            ("CreateSchedule", Some(old))
                if !old.has("ClientToken") || old["ClientToken"] != call.input["ClientToken"] =>
            {
                return Err(Error::new(
                    "ConflictException",
                    format!("Schedule {name} already exists."),
                ));
            }
            (_, old) => old.ok_or_else(|| not_found(name))?["CreationDate"].clone(),
        };
        let schedule = defaults.merged(call.input.clone()).merged(json!({
            "Arn": arn(call),
            "Target": retries.merged(call.input["Target"].clone()),
            "CreationDate": created,
            "LastModificationDate": timing::now(),
        }));
        scheduler.schedules.insert(name.to_owned(), schedule);
        Ok(json!({"ScheduleArn": arn(call)}))
    })
}

fn is_expression(expression: &str) -> bool {
    let (kind, arguments) = expression
        .strip_suffix(')')
        .and_then(|call| call.split_once('('))
        .unwrap_or_default();
    match (kind, &arguments.split_whitespace().collect::<Vec<_>>()[..]) {
        ("rate", [count, unit]) => {
            count.parse::<std::num::NonZeroU32>().is_ok()
                && ["minute", "hour", "day"].contains(&unit.trim_end_matches('s'))
        }
        ("cron", [_, _, day, _, weekday, _]) => (*day == "?") != (*weekday == "?"),
        ("at", [time]) => time.parse::<jiff::civil::DateTime>().is_ok(),
        _ => false,
    }
}
