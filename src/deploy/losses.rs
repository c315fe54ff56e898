//! The losses that the planner cannot tell from a resource's being deleted.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::Session;
use crate::aws::{
    self, AmplifyApp, IdentityProvider, LogGroup, Memory, OWNER_TAG, Table, UserGroup, calls,
};
use crate::engine::{Action, Change, FieldChange, Graph, Health, Kind, Plan, Record, State};
use crate::stack::address;

/// Fills in the `data_loss` of a deploy's changes. `saved` is the state that it was planned from.
pub(super) fn mark(plan: &mut Plan, graph: &Graph, saved: &State, memberless: &BTreeSet<String>) {
    for change in &mut plan.changes {
        let record = saved
            .resources
            .get(&change.id)
            .filter(|record| record.was_ready);
        let health = plan.observed.get(&change.id).map(|live| &live.health);
        change.data_loss = if memberless.contains(&change.id) {
            None
        } else {
            let planned = change.data_loss.take();
            planned.or_else(|| loss(change, record, health))
        };
    }
    // A deploy that skips it must not make the next one forget that it vanished.
    for (id, record) in &saved.resources {
        let is_planned =
            plan.observed.contains_key(id) || plan.changes.iter().any(|it| it.id == *id);
        if !is_planned && graph.get(id).is_some() && record.was_ready && own_data(record).is_some()
        {
            plan.state.resources.insert(id.clone(), record.clone());
        }
    }
}

/// What is deleted on purpose has not vanished, even if the run ends before it can say so.
pub(super) fn expect_deletes(plan: &mut Plan) {
    for change in plan
        .changes
        .iter()
        .filter(|change| change.action == Action::Delete)
    {
        if let Some(record) = plan.state.resources.get_mut(&change.id)
            && own_data(record).is_some()
        {
            record.was_ready = false;
        }
    }
}

/// What it holds, unless it is a part of another resource.
fn own_data(record: &Record) -> Option<&'static str> {
    let kind = aws::kinds()
        .into_iter()
        .find(|kind| kind.rules.name == record.kind)?;
    kind.rules.data.filter(|_| record.parents.is_empty())
}

/// `record` is there only if the resource has been ready.
fn loss(change: &Change, record: Option<&Record>, health: Option<&Health>) -> Option<String> {
    let is = |kind: &str| change.kind == kind;
    match (change.action, health) {
        (Action::Create, _) | (Action::Replace, Some(Health::Deleting)) => Some(format!(
            "{}: it was deleted outside corelift, and a new, empty one would take its place",
            own_data(record?)?
        )),
        (Action::Delete, _) if is(AmplifyApp::RULES.name) => {
            Some("the app's URL, as a later frontend gets another".into())
        }
        (Action::Update, Some(Health::Failed(..)))
            if is(Memory::RULES.name) && record.is_some() =>
        {
            Some("the long-term records of the failed strategy, which has to be made again".into())
        }
        (Action::Update, _) if is(IdentityProvider::RULES.name) => field(change, "issuer")
            .map(|_| "the accounts of those who sign in at the old issuer".into()),
        (Action::Update, _) => shorter_retention(change, record.is_some()),
        _ => None,
    }
}

fn field<'a>(change: &'a Change, path: &str) -> Option<&'a FieldChange> {
    change.fields.iter().find(|field| field.path == path)
}

fn shorter_retention(change: &Change, was_ready: bool) -> Option<String> {
    let (path, what) = if change.kind == LogGroup::RULES.name {
        ("retention_days", "logs")
    } else if change.kind == Memory::RULES.name {
        ("event_expiry_days", "the memory's events")
    } else if change.kind == Table::RULES.name {
        ("retention_days", "conversations")
    } else if change.id == address::BRIDGE_FUNCTION.id() {
        ("environment.RETENTION_DAYS", "conversations")
    } else {
        return None;
    };
    let FieldChange { before, after, .. } = field(change, path)?;
    // A log group has no retention while it is being set up, or when its service has made it anew.
    let is_untagged = field(change, &format!("tags.{OWNER_TAG}")).is_some();
    if before.is_null() && (change.kind != LogGroup::RULES.name || !was_ready || is_untagged) {
        return None;
    }
    let kept = days(after)?;
    let is_shorter = days(before).is_none_or(|days| kept < days);
    is_shorter.then(|| format!("{what} older than {kept} days"))
}

/// `None` is for ever.
fn days(value: &Value) -> Option<u64> {
    let days = value.as_u64().or_else(|| value.as_str()?.parse().ok());
    days.filter(|days| *days > 0)
}

/// The recorded groups and identity providers that the graph drops or moves, and that are empty.
pub(super) async fn memberless(
    session: &Session,
    graph: &Graph,
    state: &State,
) -> Result<BTreeSet<String>> {
    let mut found = BTreeSet::new();
    for (id, record) in &state.resources {
        let has_members =
            [UserGroup::RULES.name, IdentityProvider::RULES.name].contains(&record.kind.as_str());
        let stays = graph
            .get(id)
            .is_some_and(|node| node.spec["issuer"] == record.spec["issuer"]);
        if has_members
            && !stays
            && let (Some(pool_id), Some(group)) =
                (record.spec["pool_id"].as_str(), record.outputs.get("group"))
            && !calls::has_members(&session.aws, pool_id, group).await?
        {
            found.insert(id.clone());
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn update(id: &str, kind: &str, path: &str, before: Value, after: Value) -> Change {
        let field = json!({
            "path": path, "before": before, "after": after,
            "known_after_apply": false, "drift": false, "forces_replacement": false,
        });
        let change =
            json!({"id": id, "kind": kind, "action": "update", "drift": false, "fields": [field]});
        serde_json::from_value(change).unwrap()
    }

    #[test]
    fn only_a_shorter_retention_loses_anything() {
        let logs =
            |before, after| update("agent.logs", "log_group", "retention_days", before, after);
        let threads = |before: &str, after: &str| {
            update(
                "bridge.function",
                "function",
                "environment.RETENTION_DAYS",
                before.into(),
                after.into(),
            )
        };
        for (change, was_ready, loses) in [
            (logs(json!(30), json!(7)), true, true),
            (logs(json!(30), json!(7)), false, true),
            (logs(json!(null), json!(3653)), true, true),
            (logs(json!(null), json!(30)), false, false),
            (logs(json!(7), json!(30)), true, false),
            (logs(json!(7), json!(null)), true, false),
            (threads("90", "100"), true, false),
            (threads("100", "90"), true, true),
            (threads("0", "36500"), true, true),
            (threads("90", "0"), true, false),
        ] {
            assert_eq!(
                shorter_retention(&change, was_ready).is_some(),
                loses,
                "{change:?}"
            );
        }
    }
}
