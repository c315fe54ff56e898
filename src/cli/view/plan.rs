//! A plan, for people and for programs.

use std::collections::BTreeMap;

use anyhow::Result;
use console::style;
use itertools::Itertools;
use serde_json::{Value, json};

use super::Output;
use super::change::listing;
use super::overview::overview;
use crate::deploy::Place;
use crate::deploy::{Intent, Project, Proposal};
use crate::engine::Action;

/// Shows the plan as a command's whole result.
pub fn report(out: &Output, proposal: &Proposal) -> Result<()> {
    out.warn_all(&proposal.sources.warnings);
    out.text(text(out, proposal))?;
    out.json(json(proposal))
}

/// Shows the plan before it is applied.
pub fn preview(out: &Output, proposal: &Proposal) -> Result<()> {
    let plan = text(out, proposal)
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
        "changed_files": proposal.changed_files.iter().map(|(workload, files)| (workload.address().id().to_owned(), json!(files))).collect::<Value>(),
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

fn text(out: &Output, proposal: &Proposal) -> String {
    let heading = style(format!(
        "Plan for {}",
        title(&proposal.project, &proposal.place, proposal.offline)
    ))
    .bold();
    let changes = listing(proposal, out.is_verbose).join("\n");
    [
        heading.to_string(),
        overview(proposal),
        changes,
        summary(proposal),
    ]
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
