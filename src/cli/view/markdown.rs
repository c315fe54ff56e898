//! A plan for a pull request's comment or a job's summary.

use itertools::Itertools;

use super::plan;
use crate::deploy::Proposal;

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST_LISTING: usize = 55_000;

pub fn plan(proposal: &Proposal) -> String {
    let changes = &proposal.plan.changes;
    let title = plan::title(&proposal.project, &proposal.place, proposal.offline);
    let mut parts = vec![
        format!("### Plan for {title}"),
        format!("**{}**", plan::summary(proposal).replace('\n', " ")),
    ];
    let losses = changes
        .iter()
        .filter_map(|it| Some(format!("> - `{}`: {}", it.id, it.data_loss.as_ref()?)))
        .join("\n");
    if !losses.is_empty() {
        parts.push(format!(
            "> [!CAUTION]\n> This plan loses data for good:\n{losses}"
        ));
    }
    if !proposal.sources.warnings.is_empty() {
        parts.push(format!(
            "Warnings:\n{}",
            fenced("text", &proposal.sources.warnings.join("\n"))
        ));
    }
    if !changes.is_empty() {
        // In the first column, a change's sign gets GitHub's colours.
        let listing = changes
            .iter()
            .map(|it| {
                console::strip_ansi_codes(&plan::change(it))
                    .trim_start()
                    .to_owned()
            })
            .join("\n");
        let listing = console::truncate_str(
            &listing,
            LONGEST_LISTING,
            "\n(cut; `corelift plan` shows the rest)",
        );
        parts.push(format!(
            "<details><summary>Changes</summary>\n\n{}\n\n</details>",
            fenced("diff", &listing)
        ));
    }
    parts.join("\n\n")
}

/// With a fence longer than any run of backticks in `text`, which therefore stays text.
fn fenced(language: &str, text: &str) -> String {
    let longest = text
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{text}\n{fence}")
}
