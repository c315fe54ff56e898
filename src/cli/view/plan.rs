//! A plan, for people and for programs.

use std::collections::BTreeMap;

use anyhow::Result;
use console::{Style, style};
use itertools::Itertools;
use serde_json::{Value, json};

use super::Output;
use crate::deploy::Place;
use crate::deploy::{Intent, Project, Proposal};
use crate::engine::{Action, Change, FieldChange};

/// A new value longer than this is cut; a changed one never is.
const LONGEST_NEW_VALUE: usize = 160;
const INDENT: &str = "        ";

/// Shows the plan as a command's whole result.
pub fn report(out: &Output, proposal: &Proposal) -> Result<()> {
    out.warn_all(&proposal.sources.warnings);
    out.text(text(proposal))?;
    out.json(json(proposal))
}

/// Shows the plan before it is applied.
pub fn preview(out: &Output, proposal: &Proposal) -> Result<()> {
    let plan = text(proposal)
        + if proposal.plan.changes.is_empty() {
            ""
        } else {
            "\n"
        };
    if out.is_json() {
        out.note(plan)
    } else {
        out.result(plan)?
    }
    out.warn_all(&proposal.sources.warnings);
    Ok(())
}

pub fn json(proposal: &Proposal) -> Value {
    let Proposal {
        project,
        place,
        plan,
        ..
    } = proposal;
    let mut summary: Value = Action::ALL
        .into_iter()
        .map(|action| (action.name(), plan.count(action)))
        .collect();
    summary["unchanged"] = plan.unchanged.len().into();
    json!({
        "stack": project.names.display,
        "environment": project.location.environment,
        "account": if proposal.offline { project.config().account.as_ref() } else { Some(&place.account) },
        "region": place.region,
        "changes": plan.changes,
        "summary": summary,
        "spared": plan.spared,
        "pending": plan.state.pending().collect::<BTreeMap<_, _>>(),
        "notices": proposal.notices,
        "warnings": proposal.sources.warnings,
    })
}

pub fn title(project: &Project, place: &Place, offline: bool) -> String {
    let account = if offline && project.config().account.is_none() {
        "any account".to_owned()
    } else {
        format!("account {}", place.account)
    };
    let mode = match &place.endpoints.url {
        _ if offline => ", offline: as if nothing existed".to_owned(),
        _ if project.location.mode.is_local() => ", on this machine".to_owned(),
        Some(url) => format!(", at {url}"),
        None => String::new(),
    };
    format!(
        "{} ({account}, {}{mode})",
        project.names.display, place.region
    )
}

fn text(proposal: &Proposal) -> String {
    let heading = style(format!(
        "Plan for {}",
        title(&proposal.project, &proposal.place, proposal.offline)
    ))
    .bold();
    let changes = proposal.plan.changes.iter().map(change).join("\n");
    [heading.to_string(), changes, summary(proposal)]
        .iter()
        .filter(|part| !part.is_empty())
        .join("\n\n")
}

pub fn summary(proposal: &Proposal) -> String {
    let plan = &proposal.plan;
    let counts = Action::ALL.map(|action| format!("{} to {}", plan.count(action), action.name()));
    let mut summary = match (plan.changes.is_empty(), proposal.intent) {
        (true, Intent::Destroy { .. }) => "No changes: there is nothing to destroy.".to_owned(),
        (true, Intent::Rollback { to }) => {
            format!("No changes: the stack is as release {to} had it.")
        }
        (true, _) => format!(
            "No changes: {} resources are as the config says.",
            plan.unchanged.len()
        ),
        (false, _) => format!("{}, {} unchanged", counts.join(", "), plan.unchanged.len()),
    };
    if let Intent::Rollback { to } = proposal.intent {
        summary +=
            &format!("\nThis returns the stack to release {to}. Users' data stays as it is.");
    }
    for notice in &proposal.notices {
        summary += &format!("\n{notice}");
    }
    if !plan.foreign.is_empty() {
        summary += &format!(
            "\nLeft alone, because they are somebody else's: {}",
            plan.foreign.iter().join(", ")
        );
    }
    for (id, reason) in &plan.spared {
        summary += &format!("\nNot deleting {id}, because {reason}");
    }
    if matches!(proposal.intent, Intent::Deploy(_)) {
        for (id, pending) in plan.state.pending() {
            summary += &format!("\nPending delete of {id}: {pending}");
        }
    }
    summary
}

pub fn change(change: &Change) -> String {
    let (sign, colour) = match change.action {
        Action::Create => ("+", Style::new().green()),
        Action::Update => ("~", Style::new().yellow()),
        Action::Replace if change.outage => ("-/+", Style::new().magenta()),
        Action::Replace => ("+/-", Style::new().magenta()),
        Action::Delete => ("-", Style::new().red()),
    };
    let action = colour.apply_to(format!("{sign:<3} {:<7}", change.action.name()));
    let reason = change
        .reason
        .as_ref()
        .map(|reason| format!("  ({})", super::printable(reason)));
    let mut lines = vec![format!(
        "  {action} {} {}{}",
        change.kind,
        style(&change.id).bold(),
        reason.unwrap_or_default()
    )];
    lines.extend(change.data_loss.iter().map(|data| {
        format!(
            "{INDENT}{}",
            style(format!("DATA LOSS: {data} will be lost"))
                .red()
                .bold()
        )
    }));
    if change.outage {
        let warning =
            "OUTAGE: AWS cannot have both at once, so there is none until the new one is ready";
        lines.push(format!("{INDENT}{}", style(warning).yellow().bold()));
    }
    let width = change
        .fields
        .iter()
        .map(|field| field.path.len())
        .max()
        .unwrap_or(0);
    for field in &change.fields {
        let value = match change.action {
            Action::Create => new_value(field),
            _ => Some(changed_value(field)),
        };
        lines.extend(value.map(|value| {
            format!(
                "{INDENT}{:<width$}  {value}",
                field.path.escape_debug().to_string()
            )
        }));
    }
    lines.join("\n")
}

/// The tags are the same on every resource, and would bury the rest.
fn new_value(field: &FieldChange) -> Option<String> {
    let is_noise =
        field.path.starts_with("tags.") || field.after == json!([]) || field.after == json!({});
    (!is_noise).then(|| {
        console::truncate_str(&field.after.to_string(), LONGEST_NEW_VALUE, "...").into_owned()
    })
}

fn changed_value(field: &FieldChange) -> String {
    let notes = [
        (field.known_after_apply, "known after apply"),
        (field.drift, "changed outside corelift"),
        (field.forces_replacement, "forces replacement"),
    ];
    let notes = notes
        .iter()
        .filter(|(applies, _)| *applies)
        .map(|(_, note)| format!("  ({note})"))
        .join("");
    let only_in = |ours: &[Value], theirs: &[Value], sign| {
        let items = ours.iter().filter(|item| !theirs.contains(item));
        items
            .map(|item| format!("\n{INDENT}  {sign} {item}"))
            .join("")
    };
    let items = match (&field.before, &field.after) {
        (Value::Array(before), Value::Array(after)) => {
            only_in(before, after, '-') + &only_in(after, before, '+')
        }
        _ => String::new(),
    };
    match items.is_empty() {
        true if field.before == field.after => format!("(sensitive, changed){notes}"),
        true => format!("{} -> {}{notes}", field.before, field.after),
        false => format!("{}{items}", notes.trim_start()),
    }
}
