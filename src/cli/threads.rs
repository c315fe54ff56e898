//! `corelift threads`

use std::cmp::Reverse;

use anyhow::Result;
use futures::TryStreamExt;
use serde_json::{Value, json};

use super::app::App;
use super::users::email;
use super::view::{columns, printable};
use crate::agui::as_text;
use crate::hint::problem;
use crate::operate::user_data::ListedThread;

#[derive(Debug, clap::Subcommand)]
pub enum Action {
    /// List a user's conversations, newest first
    #[command(after_help = "Examples:\n  corelift threads list --user ada@example.com")]
    List(Owner),
    /// Print one conversation
    #[command(after_help = "Examples:\n  corelift threads show demo --user ada@example.com")]
    Show {
        /// The conversation's id, as `threads list` shows it
        #[arg(value_parser = clap::builder::NonEmptyStringValueParser::new())]
        thread: String,
        #[command(flatten)]
        owner: Owner,
    },
}

#[derive(Debug, clap::Args)]
pub struct Owner {
    /// Whose conversations; no password is needed [default: the operator]
    #[arg(long, value_name = "EMAIL", value_parser = email)]
    user: Option<String>,
}

pub async fn run(app: &App, action: Action) -> Result<()> {
    let deployed = app.deployed().await?;
    match action {
        Action::List(owner) => {
            let person = deployed.person(owner.user.as_deref()).await?;
            let mut threads: Vec<ListedThread> = person.listed_threads().try_collect().await?;
            threads.sort_by_key(|thread| Reverse(thread.updated_at));
            if threads.is_empty() {
                app.out.note("No conversations.");
            } else {
                app.out.text(columns(threads.iter().map(row)))?;
            }
            app.out.json(json!({"threads": threads}))
        }
        Action::Show { thread: id, owner } => {
            let person = deployed.person(owner.user.as_deref()).await?;
            let Some(thread) = person.thread(&id).await? else {
                let owner = owner.user.as_deref().unwrap_or("the operator");
                return Err(problem(
                    format!("{owner} has no conversation `{id}`"),
                    "`corelift threads list --user EMAIL` shows a user's conversations",
                ));
            };
            app.out.text(columns([row(&thread.listed)]))?;
            for paragraph in thread.messages.iter().flat_map(paragraphs) {
                app.out.text(format!("\n{}", printable(&paragraph)))?;
            }
            if thread.state.as_object().is_some_and(|it| !it.is_empty()) {
                let state = thread.state.to_string();
                app.out.text(format!("\nstate: {}", printable(&state)))?;
            }
            if !thread.unfinished_run.is_empty() {
                app.out
                    .note("Its latest run has not ended: --json shows that run's events.");
            }
            app.out.json(json!(thread))
        }
    }
}

fn row(thread: &ListedThread) -> [String; 4] {
    [
        thread.id.clone(),
        format!("{:.0}", thread.updated_at),
        printable(thread.agent.as_deref().unwrap_or("-")),
        printable(&thread.title),
    ]
}

fn paragraphs(message: &Value) -> Vec<String> {
    let (role, content) = (as_text(&message["role"]), as_text(&message["content"]));
    let said = (!content.is_empty()).then(|| format!("{role}: {content}"));
    let calls = message["toolCalls"].as_array().into_iter().flatten();
    let calls = calls.map(|call| {
        let function = &call["function"];
        let (name, arguments) = (as_text(&function["name"]), as_text(&function["arguments"]));
        format!("{role} calls {name}: {arguments}")
    });
    said.into_iter().chain(calls).collect()
}
