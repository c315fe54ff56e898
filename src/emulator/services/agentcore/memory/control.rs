//! Memories and their strategies.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{events, find, path, records};
use crate::emulator::core::faults::Fault;
use crate::emulator::core::ids;
use crate::emulator::core::timing::{Wait, now};
use crate::emulator::services::agentcore::resources::{
    self, Life, Resource, Resources, Stage, Statuses, edit, receipt, settings, timestamps, variant,
};
use crate::emulator::services::agentcore::{PRINCIPAL, SERVICE, quota};
use crate::emulator::services::iam;
use crate::emulator::{Call, Error, Fields, Result};

const STATUSES: Statuses = Statuses("ACTIVE", ["FAILED"; 3]);
const MAX_MEMORIES: usize = 150;
const MAX_STRATEGIES: usize = 6;
const ACTOR_NAMESPACE: &str = "/strategies/{memoryStrategyId}/actors/{actorId}/";

fn suffixed(name: &str) -> String {
    format!("{name}-{}", ids::random(ids::ALPHANUMERIC, 10))
}

/// Sets a strategy's namespace under both of its names, if `given` has one under either.
fn set_namespace(strategy: &mut Value, given: &Value) -> Result<()> {
    let namespaces = match (given.get("namespaces"), given.get("namespaceTemplates")) {
        (Some(old), Some(new)) if old != new => {
            return Err(Error::validation(
                "Give namespaces or namespaceTemplates, not both",
            ));
        }
        (old, new) => new.or(old).unwrap_or(&strategy["namespaces"]).clone(),
    };
    if strategy["type"] == "SUMMARIZATION" && !namespaces.to_string().contains("{sessionId}") {
        return Err(Error::validation(
            "The namespace of a summary strategy must contain {sessionId}",
        ));
    }
    *strategy =
        strategy.merged(json!({"namespaces": namespaces, "namespaceTemplates": namespaces}));
    Ok(())
}

fn new_strategy(input: &Value) -> Result<Value> {
    let (kind, given) = variant(input);
    let (kind, namespace) = match kind {
        "semanticMemoryStrategy" => ("SEMANTIC", ACTOR_NAMESPACE.to_owned()),
        "userPreferenceMemoryStrategy" => ("USER_PREFERENCE", ACTOR_NAMESPACE.to_owned()),
        "summaryMemoryStrategy" => (
            "SUMMARIZATION",
            format!("{ACTOR_NAMESPACE}sessions/{{sessionId}}/"),
        ),
        other => return Err(Error::unsupported(other)),
    };
    let made = json!({"strategyId": suffixed(given.text("name")), "type": kind, "namespaces": [namespace]});
    let mut strategy = given
        .pick(&["name", "description"])
        .merged(made)
        .merged(timestamps("createdAt", "updatedAt"));
    set_namespace(&mut strategy, given).map(|()| strategy)
}

fn check(call: &Call, memory: &Value) -> Result<()> {
    let strategies = memory.list("strategies");
    if strategies.len() > MAX_STRATEGIES {
        return Err(quota("strategies in a memory", MAX_STRATEGIES));
    }
    for member in ["name", "type"] {
        if let Some(repeated) = strategies
            .iter()
            .map(|strategy| strategy.text(member))
            .duplicates()
            .next()
        {
            return Err(Error::validation(format!(
                "Only one strategy of each {member} is allowed, and {repeated} is repeated"
            )));
        }
    }
    match call.optional("memoryExecutionRoleArn") {
        Some(role)
            if !iam::service_can_assume(&call.cloud, role, PRINCIPAL, memory.text("arn")) =>
        {
            Err(Error::validation(
                "Please provide a role with a valid trust policy",
            ))
        }
        _ => Ok(()),
    }
}

/// Strategies that the latest change added are being created for as long as it lasts.
fn wrapped(memory: &Resource, mut description: Value) -> Value {
    let busy = description.text("status").ends_with("ING") && memory.life.stage != Stage::Delete;
    for strategy in description["strategies"]
        .as_array_mut()
        .into_iter()
        .flatten()
    {
        let is_new = memory
            .private
            .list("added")
            .contains(&strategy["strategyId"]);
        if busy && is_new {
            strategy["status"] = "CREATING".into();
        } else if !strategy.has("status") {
            strategy["status"] = "ACTIVE".into();
        }
    }
    json!({ "memory": description })
}

fn added(strategies: &[Value]) -> Value {
    json!({"added": strategies.iter().map(|strategy| &strategy["strategyId"]).collect_vec()})
}

pub fn create(call: &Call) -> Result<Value> {
    let name = call.text("name");
    edit(call, |resources| {
        let taken = Error::validation(format!(
            "Validation failed during CreateMemory: Memory with name {name} already exists"
        ));
        if let Some(memory) = resources.created_before(call, "memory", "name", taken)? {
            return Ok(wrapped(memory, memory.describe(&call.cloud, &STATUSES)));
        }
        if resources.list(&call.cloud, "memory").len() >= MAX_MEMORIES {
            return Err(quota("memories", MAX_MEMORIES));
        }
        let id = suffixed(name);
        let path = format!("memory/{id}");
        let strategies: Vec<Value> = call
            .input
            .list("memoryStrategies")
            .iter()
            .map(new_strategy)
            .try_collect()?;
        let made = json!({"id": id, "arn": call.arn(SERVICE, &path), "strategies": strategies, "memoryStrategies": null});
        let body = settings(call)
            .merged(made)
            .merged(timestamps("createdAt", "updatedAt"));
        check(call, &body)?;
        let memory = Resource {
            private: added(&strategies),
            ..Resource::new(
                call,
                body,
                Life::begin(call, Stage::Create, Wait::MemoryCreate),
            )?
        };
        let reply = wrapped(&memory, memory.acknowledge());
        resources.put(path, memory);
        Ok(reply)
    })
}

pub fn get(call: &Call) -> Result<Value> {
    let resources = call.state::<Resources>()?;
    let memory = find(call, &resources)?;
    Ok(wrapped(memory, memory.describe(&call.cloud, &STATUSES)))
}

fn require_settled(call: &Call, memory: &Resource) -> Result<()> {
    if memory.life.is_busy(&call.cloud) {
        Err(Error::validation(format!(
            "Validation failed during {}: Memory is in transitional state {}.",
            call.operation,
            memory.life.busy_status()
        )))
    } else {
        Ok(())
    }
}

pub fn update(call: &Call) -> Result<Value> {
    edit(call, |resources| {
        let mut memory = find(call, resources)?.clone();
        if !memory.is_replayed_by(call)? {
            require_settled(call, &memory)?;
            if !memory.life.is_in_service(&call.cloud) {
                return Err(Error::validation(
                    "Validation failed during UpdateMemory: Memory is in FAILED state",
                ));
            }
            let changes = &call.input["memoryStrategies"];
            let mut new: Vec<Value> = changes
                .list("addMemoryStrategies")
                .iter()
                .map(new_strategy)
                .try_collect()?;
            memory.private = added(&new);
            memory.life = Life::begin(call, Stage::Update, Wait::MemoryUpdate);
            // A strategy that cannot be made fails by itself, in a memory that stays active.
            if call.injected.has(Fault::FailResource) && !new.is_empty() {
                new.iter_mut()
                    .for_each(|strategy| strategy["status"] = "FAILED".into());
                memory.life = Life::default();
            }
            let strategies = [
                changed_strategies(memory.body.list("strategies"), changes)?,
                new,
            ]
            .concat();
            let given = call.input.pick(&[
                "description",
                "eventExpiryDuration",
                "memoryExecutionRoleArn",
            ]);
            memory.body = memory
                .body
                .merged(given)
                .merged(json!({"strategies": strategies, "updatedAt": now()}));
            check(call, &memory.body)?;
            memory.receipt = receipt(call);
        }
        let reply = wrapped(&memory, memory.acknowledge());
        resources.put(path(call), memory);
        Ok(reply)
    })
}

fn changed_strategies(strategies: &[Value], changes: &Value) -> Result<Vec<Value>> {
    let mut strategies = strategies.to_vec();
    let position = |strategies: &[Value], change: &Value| {
        let id = change.text("memoryStrategyId");
        strategies
            .iter()
            .position(|strategy| strategy["strategyId"] == id)
            .ok_or_else(|| Error::not_found(format!("Memory strategy not found: {id}")))
    };
    for change in changes.list("deleteMemoryStrategies") {
        strategies.remove(position(&strategies, change)?);
    }
    for change in changes.list("modifyMemoryStrategies") {
        let index = position(&strategies, change)?;
        strategies[index] = strategies[index]
            .merged(change.pick(&["description"]))
            .merged(json!({"updatedAt": now()}));
        set_namespace(&mut strategies[index], change)?;
    }
    Ok(strategies)
}

pub fn delete(call: &Call) -> Result<Value> {
    let memory = edit(call, |resources| {
        let memory = find(call, resources)?.clone();
        require_settled(call, &memory)?;
        resources.begin_delete(
            &path(call),
            &Life::begin(call, Stage::Delete, Wait::MemoryDelete),
        );
        Ok(memory.body)
    })?;
    call.cloud.delete_table(&events::table_name(&memory))?;
    call.cloud.delete_table(&records::table_name(&memory))?;
    Ok(json!({"memoryId": memory["id"], "status": "DELETING"}))
}

pub fn list(call: &Call) -> Result<Value> {
    resources::page(call, "memory", "memories", 10, |memory| {
        memory.describe(&call.cloud, &STATUSES)
    })
}
