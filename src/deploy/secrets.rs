//! The secrets that a config names: whether they exist, and the values that a local stack gets.

use std::collections::BTreeMap;
use std::fmt;

use anyhow::Result;
use futures::future::try_join_all;
use itertools::Itertools;

use super::{Project, Proposal, Session};
use crate::aws::calls::SecretStatus;
use crate::aws::{SecretId, SecretLink};
use crate::config::without_arn;
use crate::engine::Kind;
use crate::hint::problem;
use crate::stack::{Mode, SecretUse, is_own_setting, secret_id, secret_uses};

/// A secret that the config names, as it is now.
pub struct NamedSecret {
    pub id: SecretId,
    pub status: SecretStatus,
    /// Such as `API_KEY of the agent`.
    pub used_as: Vec<String>,
}

impl fmt::Display for NamedSecret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({})", self.id, self.used_as.join(", "))
    }
}

impl Project {
    /// The secret that the config knows by this name, or else as this variable.
    pub fn secret_named(&self, name: &str) -> Result<Option<SecretId>> {
        let uses = secret_uses(self.config());
        let name = if matches!(self.location.mode, Mode::Local) {
            without_arn(name)
        } else {
            name.to_owned()
        };
        let providers = self.config().auth.providers.values();
        let of_providers = providers
            .map(|it| secret_id(&it.client_secret))
            .collect_vec();
        let named = uses.iter().map(|it| &it.id).chain(&of_providers);
        let by_name = named.filter(|id| id.name() == name);
        let mut ids = by_name.sorted().dedup().collect_vec();
        if ids.is_empty() {
            let by_variable = uses.iter().filter(|it| it.variable == name);
            ids = by_variable.map(|it| &it.id).sorted().dedup().collect();
        }
        if ids.len() > 1 {
            return Err(problem(
                format!("`{name}` could mean {}", ids.iter().join(" or ")),
                "give the one that you mean by a name that only it has",
            ));
        }
        Ok(ids.pop().cloned())
    }

    /// The secrets in `local.secrets` that the config names, each with the variable that holds it.
    fn local_secrets(&self) -> Result<BTreeMap<SecretId, &str>> {
        let mut found = BTreeMap::new();
        for (name, variable) in &self.config().local.secrets {
            found.extend(self.secret_named(name)?.map(|id| (id, variable.as_str())));
        }
        Ok(found)
    }
}

impl Session {
    pub async fn named_secrets(&self) -> Result<Vec<NamedSecret>> {
        let mut by_id = BTreeMap::<_, Vec<_>>::new();
        for SecretUse {
            workload,
            variable,
            id,
        } in secret_uses(self.project.config())
        {
            let used_as = format!("{variable} of the {workload}");
            by_id.entry(id).or_default().push(used_as);
        }
        let lookups = by_id.into_iter().map(|(id, used_as)| async move {
            let status = id.status(&self.aws).await?;
            anyhow::Ok(NamedSecret {
                id,
                status,
                used_as,
            })
        });
        try_join_all(lookups).await
    }

    /// Names every secret that a workload could not fetch when it starts. Gives a warning for each
    /// that could not be looked up.
    pub async fn require_secrets(&self) -> Result<Vec<String>> {
        // Under `dev --remote` the agent reads the deployed stack's.
        if self.project.location.mode.borrowed().is_some() {
            return Ok(Vec::new());
        }
        let mut secrets = self.named_secrets().await?;
        secrets.retain(|secret| !self.is_made_by_stack(&secret.id));
        let that_are = |status| secrets.iter().filter(move |secret| secret.status == status);
        let missing = that_are(SecretStatus::Missing).collect_vec();
        let Some(first) = missing.first() else {
            let doubt = |it| {
                format!(
                    "these credentials may not look up {it}, so a deploy does not notice a new value"
                )
            };
            return Ok(that_are(SecretStatus::Unreadable).map(doubt).collect());
        };
        let (name, flags) = (shell_words::quote(first.id.name()), self.project.flags());
        let mut hint = format!("run `corelift secrets set {name}{flags}`");
        if self.project.location.mode.is_local() {
            hint += &match self.project.local_secrets()?.get(&first.id) {
                Some(variable) => format!(", or set {variable}, which `local.secrets` names for it"),
                None => ", name a variable that holds it under `local.secrets`, or give a stand-in under `local.environment`".to_owned(),
            };
        }
        Err(problem(
            format!("there is no value for {}", missing.iter().join(", ")),
            hint,
        ))
    }

    /// A kept release may read a secret that the config no longer names.
    pub(super) async fn require_restored_secrets(&self, proposal: &Proposal) -> Result<()> {
        let changes = proposal.plan.changes.iter();
        let nodes = changes.filter_map(|change| proposal.graph.get(&change.id));
        for node in nodes.filter(|node| node.kind == SecretLink::RULES.name) {
            let SecretLink { to } = serde_json::from_value(node.spec.clone())?;
            if to.status(&self.aws).await? == SecretStatus::Missing {
                let (name, flags) = (shell_words::quote(to.name()), self.project.flags());
                return Err(problem(
                    format!("that release reads {to}, which has no value"),
                    format!(
                        "run `corelift secrets set {name}{flags}`, or roll back to another release"
                    ),
                ));
            }
        }
        Ok(())
    }

    pub fn is_made_by_stack(&self, id: &SecretId) -> bool {
        is_own_setting(&self.project.names, id)
    }

    /// Stores in the local cloud each value of `local.secrets` whose variable is set.
    pub async fn store_local_secrets(&self) -> Result<()> {
        if !matches!(self.project.location.mode, Mode::Local) {
            return Ok(());
        }
        for (id, variable) in self.project.local_secrets()? {
            if let Some(value) = std::env::var(variable).ok().filter(|it| !it.is_empty()) {
                id.set(&self.aws, &value, &self.project.names.owner).await?;
            }
        }
        Ok(())
    }
}
