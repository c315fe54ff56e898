//! Setting, listing and removing the user's secrets. None of it needs a deployed stack.

use anyhow::Result;
use serde::Serialize;

use crate::aws::SecretId;
use crate::aws::calls::{self, SecretStatus};
use crate::deploy::Session;
use crate::hint::problem;
use crate::stack::secret_id;

/// Secrets Manager's limit, and that of an advanced parameter.
pub const LARGEST_SECRET: usize = 65_536;
const LARGEST_PARAMETER: usize = 8_192;
const LONGEST_NAME: usize = 512;

#[derive(Serialize)]
pub struct SecretSummary {
    pub name: String,
    /// `secret` or `parameter`.
    pub kind: &'static str,
    /// `set`, `missing` or `unreadable`.
    pub status: &'static str,
    pub used_as: Vec<String>,
}

/// A secret that this stack may change: the config names it, `secrets set` made it, or it is new.
pub struct ChosenSecret<'a> {
    session: &'a Session,
    pub id: SecretId,
    /// Whether the config names it.
    pub is_used: bool,
}

impl Session {
    pub async fn secrets(&self) -> Result<Vec<SecretSummary>> {
        let owner = &self.project.names.owner;
        let (named, made) = tokio::try_join!(
            self.named_secrets(),
            calls::secrets_set_by(&self.aws, owner)
        )?;
        let others = made
            .iter()
            .filter(|(id, is_removed)| !is_removed && named.iter().all(|it| it.id != *id));
        let mut all = Vec::new();
        for (id, _) in others {
            let providers = self.project.config().auth.providers.iter();
            let used_as = providers
                .filter(|(_, provider)| secret_id(&provider.client_secret) == *id)
                .map(|(name, _)| format!("the client secret of {name}"));
            all.push(summary(id, "set", used_as.collect()));
        }
        for secret in named {
            let status = match secret.status {
                SecretStatus::Set { .. } => "set",
                SecretStatus::Missing => "missing",
                SecretStatus::Unreadable => "unreadable",
            };
            all.push(summary(&secret.id, status, secret.used_as));
        }
        all.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(all)
    }

    pub async fn choose_secret(&self, name: &str) -> Result<ChosenSecret<'_>> {
        let named = self.project.secret_named(name)?;
        let chosen = ChosenSecret {
            session: self,
            is_used: named.is_some(),
            id: named.unwrap_or_else(|| SecretId::Secret(name.to_owned())),
        };
        let id = &chosen.id;
        if self.is_made_by_stack(id) {
            return Err(problem(
                format!("corelift itself writes {id}"),
                "choose another name",
            ));
        }
        if chosen.is_used {
            return Ok(chosen);
        }
        let is_legal = |letter: char| letter.is_ascii_alphanumeric() || "/_+=.@-".contains(letter);
        if !(1..=LONGEST_NAME).contains(&name.len()) || !name.chars().all(is_legal) {
            // It may be a value, given by mistake, so it is not repeated.
            return Err(problem(
                "that is not a secret's name",
                format!("use up to {LONGEST_NAME} letters, digits and /_+=.@-"),
            ));
        }
        // A slip of the finger must not reach another team's secret.
        if id.is_taken(&self.aws).await? {
            let made = calls::secrets_set_by(&self.aws, &self.project.names.owner).await?;
            if made.iter().all(|(made, _)| made != id) {
                return Err(problem(
                    format!(
                        "{id} exists, but the config does not name it and this stack did not make it"
                    ),
                    "choose another name, or first name it in the config as `{secret: ID}`",
                ));
            }
        }
        Ok(chosen)
    }
}

impl ChosenSecret<'_> {
    pub async fn set(&self, value: &str) -> Result<()> {
        let Self { session, id, .. } = self;
        let largest = match id {
            SecretId::Secret(_) => LARGEST_SECRET,
            SecretId::Parameter(_) => LARGEST_PARAMETER,
        };
        if value.is_empty() {
            return Err(problem(
                "the value is empty",
                "pipe it in, or type it at the prompt",
            ));
        }
        if value.len() > largest {
            return Err(problem(
                format!("the value is too long: AWS allows {largest} bytes"),
                "keep what is larger in a store",
            ));
        }
        if value.contains('\0') {
            return Err(problem(
                "the value holds a NUL character, which no environment variable can",
                "encode it first, with base64 for example",
            ));
        }
        if id.name().starts_with("arn:") && !id.is_taken(&session.aws).await? {
            return Err(problem(
                format!("{id} does not exist, and cannot be made by its ARN"),
                "write its name in the config in place of the ARN",
            ));
        }
        id.set(&session.aws, value, &session.project.names.owner)
            .await
    }

    /// Gives the days for which AWS can bring it back, if it can.
    pub async fn remove(&self) -> Result<Option<i64>> {
        let Self { session, id, .. } = self;
        if id.status(&session.aws).await? == SecretStatus::Missing {
            return Err(problem(
                format!("{id} has no value"),
                "`corelift secrets list` shows those that have",
            ));
        }
        id.remove(&session.aws).await?;
        Ok(matches!(id, SecretId::Secret(_)).then_some(calls::RECOVERY_DAYS))
    }
}

fn summary(id: &SecretId, status: &'static str, used_as: Vec<String>) -> SecretSummary {
    SecretSummary {
        name: id.name().to_owned(),
        kind: match id {
            SecretId::Secret(_) => "secret",
            SecretId::Parameter(_) => "parameter",
        },
        status,
        used_as,
    }
}
