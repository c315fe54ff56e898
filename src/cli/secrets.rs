//! `corelift secrets`

use std::io::{IsTerminal, Read};

use anyhow::Result;
use console::Term;
use serde_json::json;

use super::app::App;
use super::view::columns;
use crate::config::Paths;
use crate::deploy::Session;
use crate::hint::problem;
use crate::local::Purpose;
use crate::operate::secrets::LARGEST_SECRET;

#[derive(Debug, clap::Subcommand)]
pub enum Action {
    /// Store a value, which comes from stdin or a prompt
    #[command(
        after_help = "Examples:\n  corelift secrets set shop/api-key\n  corelift secrets set shop/api-key --local < key.txt"
    )]
    Set {
        /// As in `{secret: NAME}` or `{parameter: NAME}`, or the variable that has that value
        name: String,
        /// Caught here, as a usage error would print it.
        #[arg(hide = true)]
        value: Vec<String>,
    },
    /// List the secrets that the config names or that were set, with no values
    #[command(after_help = "Examples:\n  corelift secrets list --json")]
    List,
    /// Delete a secret
    #[command(after_help = "Examples:\n  corelift secrets remove shop/api-key")]
    Remove {
        /// As `secrets list` shows it
        name: String,
    },
}

pub async fn run(app: &App, action: Action) -> Result<()> {
    let project = app.project(Paths::Ignored)?;
    match action {
        Action::Set { value, .. } if !value.is_empty() => Err(problem(
            "a value in an argument would stay in your shell's history, so nothing was set",
            "give the name alone, and pipe the value in or type it at the prompt",
        )),
        Action::Set { name, .. } => {
            set(app, &app.session(project, Purpose::Store).await?, &name).await
        }
        Action::List => list(app, &app.session(project, Purpose::Look).await?).await,
        Action::Remove { name } => {
            remove(app, &app.session(project, Purpose::Look).await?, &name).await
        }
    }
}

async fn set(app: &App, session: &Session, name: &str) -> Result<()> {
    let secret = session.choose_secret(name).await?;
    let question = format!("Value of {}: ", secret.id);
    let value = tokio::task::spawn_blocking(move || read_value(&question)).await??;
    secret.set(&value).await?;
    let name = secret.id.name();
    let next_step = if secret.is_used && app.global.local {
        "The code that uses it reads it when it next starts".to_owned()
    } else if secret.is_used {
        let flags = session.project.flags();
        format!("`corelift deploy{flags}` hands it to the code that uses it")
    } else {
        format!(
            "To use it, put `VARIABLE: {{secret: {name}}}` under an `environment` in the config"
        )
    };
    app.out.text(format!("Set {}. {next_step}.", secret.id))?;
    app.out.json(json!({"name": name, "set": true}))
}

/// Drops the line end that `echo` or an editor adds, and honours a byte-order mark.
fn read_value(question: &str) -> Result<String> {
    if std::io::stdin().is_terminal() {
        Term::stderr().write_str(question)?;
        return Ok(Term::stderr().read_secure_line()?);
    }
    let mut bytes = Vec::new();
    // Enough to see that a value is too long, in UTF-16 too.
    let limit = 2 * LARGEST_SECRET as u64 + 8;
    std::io::stdin().take(limit).read_to_end(&mut bytes)?;
    let (text, _, is_malformed) = encoding_rs::UTF_8.decode(&bytes);
    if is_malformed && (bytes.len() as u64) < limit {
        return Err(problem(
            "the value is not text",
            "encode it first, with base64 for example",
        ));
    }
    let line = text.strip_suffix("\r\n").or(text.strip_suffix('\n'));
    Ok(line.unwrap_or(&text).to_owned())
}

async fn list(app: &App, session: &Session) -> Result<()> {
    let secrets = session.secrets().await?;
    let rows = secrets.iter().map(|secret| {
        let used_as = match secret.used_as.as_slice() {
            [] => "not in the config".to_owned(),
            uses => uses.join(", "),
        };
        [secret.name.clone(), secret.status.to_owned(), used_as]
    });
    if secrets.is_empty() {
        app.out
            .note("No secrets yet; `corelift secrets set NAME` stores one.");
    } else {
        app.out.text(columns(rows))?;
    }
    app.out.json(json!({"secrets": secrets}))
}

async fn remove(app: &App, session: &Session, name: &str) -> Result<()> {
    let secret = session.choose_secret(name).await?;
    let recovery = secret.remove().await?;
    let recovery = recovery.map(|days| format!("; Secrets Manager can restore it for {days} days"));
    app.out.text(format!(
        "Removed {}{}",
        secret.id,
        recovery.unwrap_or_default()
    ))?;
    if secret.is_used {
        let warning = "the config still names it, so the code that uses it can no longer start";
        app.out.warn_all([warning]);
    }
    app.out
        .json(json!({"name": secret.id.name(), "removed": true}))
}
