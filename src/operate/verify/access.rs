//! Checks that callers are refused what they must not have, and that roles have what they need.

use std::collections::BTreeSet;

use anyhow::{Result, ensure};
use backon::Retryable;
use futures::future::try_join_all;
use itertools::Itertools;
use serde_json::Value;

use super::Verifier;
use crate::agui::Bridge;
use crate::aws::{Role, Runtime, calls};
use crate::deploy::Deployed;
use crate::engine::Kind;
use crate::hint::problem;

impl Verifier<'_> {
    pub(super) async fn refusal(&self) -> Result<Option<String>> {
        let url = self.deployed.url("bridge_url")?;
        let refused = async || {
            let status = Bridge::anonymous_status(url).await?;
            ensure!(
                status == 401,
                "the bridge answered a call that had no token with {status}, not 401"
            );
            Ok(())
        };
        (|| refused()).retry(self.settling).await?;
        Ok(Some("refused with 401".to_owned()))
    }

    /// The operator's token stands for a user's: a runtime's authorizer admits both alike.
    pub(super) async fn shells(&self) -> Result<Option<String>> {
        let Deployed { session, state } = self.deployed;
        let runtimes = state
            .resources
            .values()
            .filter(|record| record.kind == Runtime::RULES.name)
            .filter_map(|record| record.outputs.get("arn"))
            .collect_vec();
        let try_all = async || {
            let token = self.deployed.token(None).await?;
            let tried = runtimes.iter().map(async |arn| {
                let open = calls::open_shells(&session.aws, arn, &token).await?;
                let id = arn.rsplit('/').next().unwrap_or_default();
                anyhow::Ok(
                    open.iter()
                        .map(|what| format!("{what} of {id}"))
                        .collect_vec(),
                )
            });
            let open = try_join_all(tried).await?.concat();
            if open.is_empty() {
                return Ok(());
            }
            Err(problem(
                format!(
                    "any signed-in user can act under the agent's role: a token opens {}",
                    open.join(", ")
                ),
                "`corelift deploy` writes the resource policy that denies it",
            ))
        };
        (|| try_all()).retry(self.settling).await?;
        Ok(Some("a token opens no command and no shell".to_owned()))
    }

    /// One run cannot show that the agent has what it needs for every other run.
    pub(super) async fn permissions(&self) -> Result<Option<String>> {
        let roles = self
            .deployed
            .inspect(|record| record.kind == Role::RULES.name)
            .await?;
        let mut faults = Vec::new();
        for role in &roles {
            let deployed = role.drift.iter().flat_map(|field| grants(&field.after));
            let live: BTreeSet<_> = role
                .drift
                .iter()
                .flat_map(|field| grants(&field.before))
                .collect();
            let lost = deployed
                .filter(|grant| !live.contains(grant))
                .map(|(action, _)| action)
                .unique()
                .join(", ");
            if role.health.is_none() {
                faults.push(format!("`{}` was deleted", role.id));
            } else if !lost.is_empty() {
                faults.push(format!("`{}` has lost {lost}", role.id));
            }
        }
        if faults.is_empty() {
            Ok((!roles.is_empty()).then(|| "every role has all that it was given".to_owned()))
        } else {
            Err(problem(
                faults.join("; "),
                "`corelift deploy` puts that right",
            ))
        }
    }
}

/// Each action and resource that a policy, or any part of one, allows.
fn grants(value: &Value) -> Vec<(String, String)> {
    let texts = |value: &Value| -> Vec<String> {
        let items = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        items
            .iter()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect()
    };
    match value {
        Value::Object(_) if value["Effect"] == "Allow" => texts(&value["Action"])
            .into_iter()
            .cartesian_product(texts(&value["Resource"]))
            .collect(),
        Value::Object(fields) => fields.values().flat_map(grants).collect(),
        Value::Array(items) => items.iter().flat_map(grants).collect(),
        _ => Vec::new(),
    }
}
