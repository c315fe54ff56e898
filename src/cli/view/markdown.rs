//! A plan for a pull request's comment or a job's summary.

use itertools::Itertools;

use super::change::listing;
use super::overview::overview;
use super::plan;
use crate::deploy::Proposal;

/// GitHub refuses a comment of more than 65,536 characters, and a plan has three blocks.
const LONGEST_LISTING: usize = 45_000;
const LONGEST_BLOCK: usize = 7_000;

pub fn plan(proposal: &Proposal, is_verbose: bool) -> String {
    let changes = &proposal.plan.changes;
    let title = plan::title(&proposal.project, &proposal.place, proposal.offline);
    let mut parts = vec![format!("### Plan for {title}")];
    let losses = changes
        .iter()
        .filter_map(|it| Some(format!("> - `{}`: {}", it.id, it.data_loss.as_ref()?)))
        .join("\n");
    if !losses.is_empty() {
        parts.push(format!(
            "> [!CAUTION]\n> This plan loses data for good:\n{losses}"
        ));
    }
    let summary = plan::summary(proposal);
    let (counts, remarks) = summary.split_once('\n').unwrap_or((&summary, ""));
    parts.push(format!("**{counts}**"));
    let by_part = [overview(proposal).as_str(), remarks].join("\n\n");
    if !by_part.trim().is_empty() {
        parts.push(fenced("text", by_part.trim_matches('\n'), LONGEST_BLOCK));
    }
    if !proposal.sources.warnings.is_empty() {
        let warnings = proposal.sources.warnings.join("\n");
        parts.push(format!(
            "Warnings:\n{}",
            fenced("text", &warnings, LONGEST_BLOCK)
        ));
    }
    if !changes.is_empty() {
        // In the first column, a change's sign gets GitHub's colours.
        let listing = listing(proposal, is_verbose);
        let listing = listing.iter().map(|it| it.trim_start()).join("\n");
        parts.push(format!(
            "<details><summary>Changes</summary>\n\n{}\n\n</details>",
            fenced("diff", &listing, LONGEST_LISTING)
        ));
    }
    parts.join("\n\n")
}

/// With a fence longer than any run of backticks in `text`, which therefore stays text.
fn fenced(language: &str, text: &str, limit: usize) -> String {
    let text = console::strip_ansi_codes(text);
    let text = console::truncate_str(&text, limit, "\n(cut; `corelift plan` shows the rest)");
    let longest = text
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}
