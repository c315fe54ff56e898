//! `corelift users`

use anyhow::Result;
use serde_json::json;

use super::app::App;
use super::prompt;
use super::view::columns;
use crate::hint::problem;

#[derive(Debug, clap::Subcommand)]
pub enum Action {
    /// Invite a user by email, or give them the permanent password in CORELIFT_PASSWORD
    #[command(after_help = "Examples:\n  CORELIFT_PASSWORD=... corelift users add ada@example.com")]
    Add {
        #[arg(value_parser = email)]
        email: String,
    },
    /// List every user
    #[command(after_help = "Examples:\n  corelift users list --json")]
    List,
    /// Delete a user's account
    #[command(after_help = "Examples:\n  corelift users remove ada@example.com")]
    Remove {
        #[arg(value_parser = email)]
        email: String,
        /// Accepted for scripts; this command never asks
        #[arg(short, long, hide = true)]
        yes: bool,
    },
}

fn email(text: &str) -> Result<String, &'static str> {
    let text = text.trim().to_lowercase();
    let parts = text
        .split_once('@')
        .filter(|(name, host)| !name.is_empty() && !host.is_empty());
    if parts.is_some() && !text.contains(char::is_whitespace) {
        Ok(text)
    } else {
        Err("give an email address, such as ada@example.com")
    }
}

pub async fn run(app: &App, action: Action) -> Result<()> {
    let deployed = app.deployed().await?;
    match action {
        Action::Add { email } => {
            let password = prompt::given_password();
            let is_new = deployed.add_user(&email, password.as_deref()).await?;
            app.out.text(match (is_new, password) {
                (true, Some(_)) => format!("Added {email}"),
                (false, Some(_)) => format!("Set the password of {email}"),
                (true, None) if app.global.local => format!("Invited {email}. No mail leaves this machine: run this again with CORELIFT_PASSWORD set"),
                (true, None) => format!("Invited {email}"),
                (false, None) => format!("{email} is already a user"),
            })?;
            app.out.json(json!({"email": email, "created": is_new}))
        }
        Action::List => {
            let users = deployed.users().await?;
            let rows = users.iter().map(|user| {
                let status = if user.enabled {
                    &user.status
                } else {
                    "DISABLED"
                };
                [user.email.clone(), status.to_owned(), user.created.clone()]
            });
            if users.is_empty() {
                app.out
                    .note("No users yet; `corelift users add EMAIL` adds one.")
            } else {
                app.out.text(columns(rows))?
            }
            app.out.json(json!({"users": users}))
        }
        Action::Remove { email, .. } => {
            if !deployed.remove_user(&email).await? {
                return Err(problem(
                    format!("there is no user {email}"),
                    "`corelift users list` shows who there is",
                ));
            }
            app.out.text(format!("Removed {email}"))?;
            app.out.json(json!({"email": email, "removed": true}))
        }
    }
}
