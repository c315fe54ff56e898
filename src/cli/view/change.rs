//! Each change of a plan, with its fields.

use console::{Style, style};
use itertools::Itertools;
use serde_json::{Value, json};

use super::{permissions, printable};
use crate::deploy::Proposal;
use crate::engine::{Action, CONCEALED, Change, FieldChange};
use crate::stack::WorkloadId;

/// A new value longer than this is cut; a changed one never is.
const LONGEST_NEW_VALUE: usize = 160;
const INDENT: &str = "        ";

pub fn listing(proposal: &Proposal, is_verbose: bool) -> Vec<String> {
    let describe = |change: &Change| {
        let fields = change.fields.iter().filter_map(|field| {
            let value = match change.action {
                Action::Create => new_value(proposal, field, is_verbose)?,
                _ if !is_verbose && is_new_code(proposal, change, field) => "(new code)".into(),
                _ => changed_value(field, is_verbose),
            };
            Some((field.path.escape_debug().to_string(), value))
        });
        let fields = fields.collect_vec();
        let width = fields.iter().map(|(path, _)| path.len()).max().unwrap_or(0);
        let fields = fields.iter().map(|(path, value)| {
            if value.starts_with('\n') {
                format!("{INDENT}{path}{value}")
            } else {
                format!("{INDENT}{path:<width$}  {value}")
            }
        });
        heading(change).into_iter().chain(fields).join("\n")
    };
    proposal.plan.changes.iter().map(describe).collect()
}

fn heading(change: &Change) -> Vec<String> {
    let (sign, colour) = match change.action {
        Action::Create => ("+", Style::new().green()),
        Action::Update => ("~", Style::new().yellow()),
        Action::Replace if change.outage => ("-/+", Style::new().magenta()),
        Action::Replace => ("+/-", Style::new().magenta()),
        Action::Delete => ("-", Style::new().red()),
    };
    let action = colour.apply_to(format!("{sign:<3} {:<7}", change.action.name()));
    let reason = change.reason.as_ref();
    let reason = reason.map(|reason| format!("  ({})", printable(reason)));
    let mut lines = vec![format!(
        "  {action} {} {}{}",
        change.kind,
        style(&change.id).bold(),
        reason.unwrap_or_default()
    )];
    if let Some(data) = &change.data_loss {
        let warning = format!("DATA LOSS: {data} will be lost");
        lines.push(format!("{INDENT}{}", style(warning).red().bold()));
    }
    if change.outage {
        let warning =
            "OUTAGE: AWS cannot have both at once, so there is none until the new one is ready";
        lines.push(format!("{INDENT}{}", style(warning).yellow().bold()));
    }
    lines
}

/// Whether the field is the hash of its workload's sources, which tells a reader nothing.
fn is_new_code(proposal: &Proposal, change: &Change, field: &FieldChange) -> bool {
    let built = WorkloadId::owning(&change.id).and_then(|it| proposal.sources.parts.get(&it));
    built.is_some_and(|built| field.after == built.hash) && !field.drift
}

fn new_value(proposal: &Proposal, field: &FieldChange, is_verbose: bool) -> Option<String> {
    // What a new role may do is for review when it joins a stack that exists.
    let shows_grants = is_verbose || !proposal.plan.unchanged.is_empty();
    if shows_grants && let Some(grants) = permissions::difference(field) {
        return Some(items(grants));
    }
    // The tags are the same on every resource, and would bury the rest.
    let is_noise =
        field.path.starts_with("tags.") || field.after == json!([]) || field.after == json!({});
    (is_verbose && !is_noise).then(|| {
        console::truncate_str(&field.after.to_string(), LONGEST_NEW_VALUE, "...").into_owned()
    })
}

fn changed_value(field: &FieldChange, is_verbose: bool) -> String {
    let notes = [
        (field.known_after_apply, "known after apply"),
        (field.drift, "changed outside corelift"),
        (field.forces_replacement, "forces replacement"),
    ];
    let notes = notes.iter().filter(|(applies, _)| *applies);
    let notes = notes.map(|(_, note)| format!("  ({note})")).join("");
    let (before, after) = (&field.before, &field.after);
    let listed = match (permissions::difference(field), before, after) {
        (Some(grants), ..) => items(grants),
        (None, Value::Array(before), Value::Array(after)) => {
            let removed = before.iter().filter(|item| !after.contains(item));
            let added = after.iter().filter(|item| !before.contains(item));
            let removed = removed.map(|item| format!("- {item}"));
            items(removed.chain(added.map(|item| format!("+ {item}"))))
        }
        _ => String::new(),
    };
    if !listed.is_empty() || field.known_after_apply && after.is_string() && !is_verbose {
        format!("{}{listed}", notes.trim_start())
    } else if before == CONCEALED && after == CONCEALED {
        format!("(sensitive, changed){notes}")
    } else {
        format!("{before} -> {after}{notes}")
    }
}

fn items(lines: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let lines = lines.into_iter();
    lines.map(|line| format!("\n{INDENT}  {line}")).join("")
}
