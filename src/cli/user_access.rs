//! `corelift users groups` and `corelift users reset`

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::app::App;
use super::users::email;
use super::view::columns;
use crate::deploy::Deployed;

#[derive(Debug, clap::Args)]
pub struct GroupArgs {
    /// Show or change this user's groups [default: list every group and its members]
    #[arg(value_parser = email)]
    email: Option<String>,
    /// Put the user in this group; can be repeated
    #[arg(long, value_name = "GROUP", requires = "email")]
    add: Vec<String>,
    /// Take the user out of this group; can be repeated
    #[arg(long, value_name = "GROUP", requires = "email")]
    remove: Vec<String>,
}

pub async fn groups(app: &App, deployed: &Deployed, args: GroupArgs) -> Result<()> {
    let Some(email) = args.email else {
        return list_groups(app, deployed).await;
    };
    let changed = [args.add.as_slice(), &args.remove].concat();
    deployed.check_groups(&changed).await?;
    let groups = deployed
        .change_groups(&email, &args.add, &args.remove)
        .await?;
    if groups.is_empty() {
        app.out.text(format!("{email} is in no group"))?;
    } else {
        app.out
            .text(format!("{email} is in {}", groups.iter().join(", ")))?;
    }
    if !changed.is_empty() {
        app.out
            .note("The app sees that when their token is next renewed, within an hour.");
    }
    app.out.json(json!({"email": email, "groups": groups}))
}

async fn list_groups(app: &App, deployed: &Deployed) -> Result<()> {
    let groups = deployed.groups().await?;
    if groups.is_empty() {
        app.out
            .note("No groups yet; `auth.groups` in the config adds them.");
    } else {
        let rows = groups
            .iter()
            .map(|(name, members)| [name.clone(), members.join(", ")]);
        app.out.text(columns(rows))?;
    }
    let described = groups
        .iter()
        .map(|(name, members)| json!({"name": name, "members": members}));
    app.out.json(json!({"groups": described.collect_vec()}))
}

pub async fn reset(app: &App, deployed: &Deployed, email: &str) -> Result<()> {
    let invited = deployed.reset_user(email).await?;
    if invited {
        app.out.text(format!(
            "Invited {email} again, with a new temporary password"
        ))?;
    } else {
        app.out.text(format!(
            "Ended the password of {email}, and mailed a code with which to choose another"
        ))?;
    }
    note_local_mail(app);
    app.out
        .json(json!({"email": email, "sent": if invited { "invitation" } else { "code" }}))
}

pub fn note_local_mail(app: &App) {
    if app.global.local {
        app.out.note(
            "No mail leaves this machine: read it at /_emulator/mail while `corelift dev` runs. \
             `users add` sends none if CORELIFT_PASSWORD is set.",
        );
    }
}
