//! `corelift users`

use anyhow::Result;
use serde_json::json;

use super::app::App;
use super::view::columns;
use super::{prompt, user_access, user_data};
use crate::deploy::Deployed;

#[derive(Debug, clap::Subcommand)]
pub enum Action {
    /// Invite a user by email, or give them the permanent password in CORELIFT_PASSWORD
    #[command(after_help = "Examples:\n  CORELIFT_PASSWORD=... corelift users add ada@example.com")]
    Add {
        #[arg(value_parser = email)]
        email: String,
        /// Put the user in this group; can be repeated
        #[arg(long = "group", value_name = "NAME")]
        groups: Vec<String>,
    },
    /// List the groups and their members, or show or change a user's groups
    #[command(
        after_help = "Examples:\n  corelift users groups\n  corelift users groups ada@example.com --add support"
    )]
    Groups(user_access::GroupArgs),
    /// Send a user's invitation again, or make them choose a new password
    #[command(after_help = "Examples:\n  corelift users reset ada@example.com")]
    Reset {
        #[arg(value_parser = email)]
        email: String,
    },
    /// List every user
    #[command(after_help = "Examples:\n  corelift users list --json")]
    List,
    /// Lock a user out at once, and keep their data
    #[command(after_help = "Examples:\n  corelift users disable ada@example.com")]
    Disable {
        #[arg(value_parser = email)]
        email: String,
    },
    /// Let a disabled user in again
    #[command(after_help = "Examples:\n  corelift users enable ada@example.com")]
    Enable {
        #[arg(value_parser = email)]
        email: String,
    },
    /// Print a user's account, conversations and memories as JSON
    #[command(after_help = "Examples:\n  corelift users export ada@example.com > ada.json")]
    Export {
        #[arg(value_parser = email)]
        email: String,
    },
    /// Erase a user's account, conversations and memories
    #[command(after_help = "Examples:\n  corelift users remove ada@example.com")]
    Remove {
        #[arg(value_parser = email)]
        email: String,
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
}

pub(super) fn email(text: &str) -> Result<String, &'static str> {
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
        Action::Groups(args) => user_access::groups(app, &deployed, args).await,
        Action::Reset { email } => user_access::reset(app, &deployed, &email).await,
        Action::Add { email, groups } => add(app, &deployed, &email, &groups).await,
        Action::List => list(app, &deployed).await,
        Action::Disable { email } => user_data::set_enabled(app, &deployed, &email, false).await,
        Action::Enable { email } => user_data::set_enabled(app, &deployed, &email, true).await,
        Action::Export { email } => user_data::export(app, &deployed, &email).await,
        Action::Remove { email, yes } => user_data::remove(app, &deployed, &email, yes).await,
    }
}

async fn add(app: &App, deployed: &Deployed, email: &str, groups: &[String]) -> Result<()> {
    deployed.check_groups(groups).await?;
    let password = prompt::given_password();
    let is_new = deployed.add_user(email, password.as_deref()).await?;
    app.out.text(match (is_new, &password) {
        (true, Some(_)) => format!("Added {email}"),
        (false, Some(_)) => format!("Set the password of {email}"),
        (true, None) => format!("Invited {email}"),
        (false, None) => format!("{email} is already a user"),
    })?;
    if is_new && password.is_none() {
        user_access::note_local_mail(app);
    }
    if !groups.is_empty() {
        deployed.change_groups(email, groups, &[]).await?;
        app.out
            .text(format!("Put {email} in {}", groups.join(", ")))?;
    }
    app.out.json(json!({"email": email, "created": is_new}))
}

async fn list(app: &App, deployed: &Deployed) -> Result<()> {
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
            .note("No users yet; `corelift users add EMAIL` adds one.");
    } else {
        app.out.text(columns(rows))?;
    }
    app.out.json(json!({"users": users}))
}
