//! Questions for a person at a terminal. Without a terminal, nothing prompts.

use std::io::IsTerminal;

use anyhow::Result;
use console::Term;

use crate::deploy::Login;
use crate::hint::problem;

const PASSWORD_VARIABLE: &str = "CORELIFT_PASSWORD";

fn is_attended() -> bool {
    std::io::stdin().is_terminal() && std::io::stderr().is_terminal()
}

/// Leave to go ahead: given by `--yes`, or to be asked for.
pub struct Consent {
    given: bool,
}

impl Consent {
    /// Fails before any work is done if there will be nobody to ask.
    pub fn new(yes: bool, command: &str) -> Result<Self> {
        if !yes && !is_attended() {
            return Err(problem(
                format!("`{command}` needs confirmation, and there is no terminal to ask on"),
                "pass --yes",
            ));
        }
        Ok(Self { given: yes })
    }

    pub async fn ask(&self, question: &str) -> Result<()> {
        if self.given {
            return Ok(());
        }
        Term::stderr().write_str(&format!("{question} [y/N] "))?;
        let read = || std::io::stdin().lines().next().transpose();
        let answer = tokio::task::spawn_blocking(read)
            .await??
            .unwrap_or_default();
        anyhow::ensure!(
            matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"),
            "cancelled; nothing was changed"
        );
        Ok(())
    }
}

pub fn given_password() -> Option<String> {
    std::env::var(PASSWORD_VARIABLE)
        .ok()
        .filter(|password| !password.is_empty())
}

/// The sign-in of `--user`, if that was given.
pub fn login(email: Option<String>) -> Result<Option<Login>> {
    let Some(email) = email else {
        return Ok(None);
    };
    let password = match given_password() {
        Some(password) => password,
        None if is_attended() => {
            Term::stderr().write_str(&format!("Password for {email}: "))?;
            Term::stderr().read_secure_line()?
        }
        None => {
            return Err(problem(
                "--user needs that user's password",
                format!("put it in {PASSWORD_VARIABLE}"),
            ));
        }
    };
    Ok(Some(Login {
        email: email.to_lowercase(),
        password,
    }))
}
