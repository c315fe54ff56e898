//! Shows what the agent, the bridge and the tools print, and says when one cannot start.

use console::style;
use tokio::sync::broadcast::Receiver;
use tokio::sync::broadcast::error::RecvError;

use crate::cli::view::{Output, failure, printable};
use crate::hint::{explain, problem};
use crate::local::{Activity, Happening};
use crate::stack::Names;

pub async fn relay(out: Output, names: Names, mut activity: Receiver<Activity>) {
    loop {
        out.note(match activity.recv().await {
            Ok(Activity { owner, what }) => describe(&name(&names, &owner), what),
            Err(RecvError::Lagged(count)) => {
                format!("({count} lines came too fast to show; `corelift logs --local` has them)")
            }
            Err(RecvError::Closed) => return,
        });
    }
}

/// `agent`, `agent NAME`, `bridge` or `tool-NAME`.
fn name(names: &Names, arn: &str) -> String {
    let purpose = |name: &str| name.get(names.slug.len() + 1..).unwrap_or(name).to_owned();
    if let Some((_, function)) = arn.split_once(":function:") {
        return purpose(function.split(':').next().unwrap_or_default());
    }
    let Some((_, runtime)) = arn.split_once(":runtime/") else {
        return "code interpreter".into();
    };
    match purpose(runtime.split('-').next().unwrap_or_default()) {
        name if name.starts_with("agent") => name,
        name => format!("agent {name}"),
    }
}

fn describe(name: &str, what: Happening) -> String {
    match what {
        Happening::Printed(line) => {
            let label = style(format!("{name} |")).for_stderr().dim();
            format!("{label} {}", printable(&line))
        }
        Happening::Mailed {
            to,
            subject,
            mailbox,
        } => {
            let label = style("mail |").for_stderr().dim();
            let line = format!("\"{subject}\" to {to} stays on this machine: read it at {mailbox}");
            format!("{label} {}", printable(&line))
        }
        Happening::FailedToStart(reason) => failure::text(&explain(&problem(
            format!("the {name} did not start: {reason}"),
            "fix the cause and save; everything else is still being served",
        ))),
    }
}
