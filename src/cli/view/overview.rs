//! What a plan does to each part of the app, in a few lines.

use console::style;
use itertools::Itertools;

use super::{columns, permissions};

use crate::deploy::{ChangedFiles, Proposal};
use crate::engine::{Action, Change};
use crate::stack::{Address, Part, WorkloadId};

/// These are listed even when nothing happens to them.
const MAIN_PARTS: [&str; 5] = ["sign-in", "agent", "tools", "bridge", "page"];
const NAMED_FILES: usize = 12;

pub fn overview(proposal: &Proposal) -> String {
    let plan = &proposal.plan;
    if plan.changes.is_empty() {
        return String::new();
    }
    let changed = plan.changes.iter().map(|change| heading(&change.id));
    let unchanged = plan.unchanged.iter().map(|id| heading(id));
    let listed = changed.chain(unchanged.filter(|part| rank(part) < MAIN_PARTS.len()));
    let parts = listed
        .unique()
        .sorted_by_key(|part| (rank(part), part.clone()));
    let rows = parts.flat_map(|part| {
        let lines = lines(proposal, &part);
        let labels = std::iter::once(part).chain(std::iter::repeat(String::new()));
        labels.zip(lines).map(|(label, line)| [label, line])
    });
    columns(rows)
}

/// Each agent's heading starts with `agent`.
fn rank(part: &str) -> usize {
    let main = MAIN_PARTS.iter().position(|main| part.starts_with(main));
    main.unwrap_or(MAIN_PARTS.len())
}

fn heading(id: &str) -> String {
    let heading = match Address::of(id).map(|address| address.part) {
        Some(Part::SignIn) => "sign-in",
        Some(Part::Memory | Part::Parameters | Part::Secrets) => "agent",
        Some(Part::Workload(agent @ WorkloadId::Agent(_))) => return agent.to_string(),
        Some(Part::Gateway | Part::Workload(WorkloadId::Tool(_))) => "tools",
        Some(Part::Workload(WorkloadId::Bridge)) => "bridge",
        Some(Part::Workload(WorkloadId::Site)) => "page",
        Some(Part::Stores) => "stores",
        Some(Part::Bucket) | None => "state",
    };
    heading.to_owned()
}

fn lines(proposal: &Proposal, part: &str) -> Vec<String> {
    let changes = proposal.plan.changes.iter();
    let changes: Vec<&Change> = changes.filter(|it| heading(&it.id) == part).collect();
    if changes.is_empty() {
        return vec!["no change".into()];
    }
    let counts = Action::ALL.into_iter().filter_map(|action| {
        let count = changes.iter().filter(|it| it.action == action).count();
        (count > 0).then(|| format!("{count} to {}", action.name()))
    });
    let mut lines = vec![counts.collect_vec().join(", ")];
    let losses = changes.iter().filter_map(|it| it.data_loss.as_ref());
    lines.extend(losses.unique().map(|lost| {
        let line = format!("DATA LOSS: {lost}");
        style(line).red().bold().to_string()
    }));
    for (workload, files) in &proposal.changed_files {
        if heading(workload.address().id()) == part {
            lines.extend(file_lines(workload, files));
        }
    }
    let edited = changes.iter().filter(|it| it.action != Action::Create);
    let fields = edited.flat_map(|change| &change.fields);
    let permissions = fields.filter_map(permissions::difference).flatten();
    let (added, removed): (Vec<_>, Vec<_>) = permissions.partition(|it| it.is_added);
    if !(added.is_empty() && removed.is_empty()) {
        let count = |grants: &[permissions::Grant]| -> usize {
            grants.iter().map(|grant| grant.actions.len()).sum()
        };
        let (added, removed) = (count(&added), count(&removed));
        lines.push(format!("IAM actions: {added} added, {removed} removed"));
    }
    lines
}

fn file_lines(workload: &WorkloadId, files: &ChangedFiles) -> Vec<String> {
    let owner = match workload {
        WorkloadId::Tool(name) => format!(" in {name}"),
        _ => String::new(),
    };
    if *files == ChangedFiles::default() {
        return vec![format!("the same files{owner}, built another way")];
    }
    let line = |(verb, names): (&str, &Vec<String>)| {
        let shown = names.iter().take(NAMED_FILES);
        let mut shown = shown.map(|name| name.replace('\n', "\\n")).collect_vec();
        if names.len() > NAMED_FILES {
            shown.push(format!("and {} more", names.len() - NAMED_FILES));
        }
        (!names.is_empty()).then(|| format!("{verb}{owner}: {}", shown.join(", ")))
    };
    let lists = [
        ("changed", &files.changed),
        ("added", &files.added),
        ("removed", &files.removed),
    ];
    lists.into_iter().filter_map(line).collect()
}
