//! The prefix domains that serve a pool's login pages and OAuth endpoints.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::invalid;
use super::pools::{Pool, Pools};
use crate::emulator::core::timing::{Phase, Transition, Wait};
use crate::emulator::{Call, Cloud, Error, Fields, Result};

const RESERVED_WORDS: [&str; 3] = ["aws", "amazon", "cognito"];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Domain {
    pub prefix: String,
    pub managed_login_version: u64,
    creation: Transition,
    deletion: Option<Transition>,
}

impl Domain {
    /// `None` once it is gone.
    fn status(&self, cloud: &Cloud) -> Option<&'static str> {
        match (&self.deletion, self.creation.phase(cloud)) {
            (Some(deletion), _) => (deletion.phase(cloud) == Phase::Busy).then_some("DELETING"),
            (None, Phase::Busy) => Some("CREATING"),
            (None, Phase::Done) => Some("ACTIVE"),
            (None, Phase::Failed) => Some("FAILED"),
        }
    }
}

impl Pool {
    pub fn live_domain(&self, cloud: &Cloud) -> Option<&Domain> {
        self.domain
            .as_ref()
            .filter(|domain| domain.status(cloud).is_some())
    }

    fn domain_named(&self, cloud: &Cloud, prefix: &str) -> Option<&Domain> {
        self.live_domain(cloud)
            .filter(|domain| domain.prefix == prefix)
    }

    /// The pool whose domain answers at this prefix.
    pub fn serving(cloud: &Cloud, region: &str, prefix: &str) -> Result<Self> {
        let serves = |pool: &Self| {
            let status = pool
                .domain_named(cloud, prefix)
                .and_then(|domain| domain.status(cloud));
            pool.region() == region && status == Some("ACTIVE")
        };
        Self::find(cloud, serves)?
            .ok_or_else(|| Error::not_found("Domain does not exist").status(404))
    }
}

fn requested_version(call: &Call, pool: &Pool) -> Result<Option<u64>> {
    if call.input.has("CustomDomainConfig") {
        return Err(Error::unsupported("custom Cognito domains"));
    }
    match call.input["ManagedLoginVersion"].as_u64() {
        Some(2) if pool.settings["UserPoolTier"] == "LITE" => Err(Error::new(
            "FeatureUnavailableInTierException",
            "Managed login is not available in the LITE tier",
        )),
        version @ (None | Some(1 | 2)) => Ok(version),
        Some(_) => Err(invalid("ManagedLoginVersion must be 1 or 2")),
    }
}

pub fn create(call: &Call) -> Result<Value> {
    let (cloud, prefix) = (&call.cloud, call.text("Domain"));
    if let Some(word) = RESERVED_WORDS.iter().find(|word| prefix.contains(**word)) {
        return Err(invalid(format!(
            "Domain cannot contain reserved word: {word}"
        )));
    }
    Pool::change(call, |pool| {
        let version = requested_version(call, pool)?.unwrap_or(1);
        if pool.live_domain(cloud).is_some() {
            return Err(invalid("User pool already has a domain configured."));
        }
        let has_it = |other: &Pool| {
            other.region() == call.scope.region && other.domain_named(cloud, prefix).is_some()
        };
        if Pool::find(cloud, has_it)?.is_some() {
            return Err(invalid("Domain already associated with another user pool."));
        }
        pool.domain = Some(Domain {
            prefix: prefix.to_owned(),
            managed_login_version: version,
            creation: call.begin(Wait::CognitoDomain),
            deletion: None,
        });
        Ok(json!({"ManagedLoginVersion": version}))
    })
}

/// An unknown prefix is no error: its description is empty.
pub fn describe(call: &Call) -> Result<Value> {
    let description = call.state::<Pools>()?.0.values().find_map(|pool| {
        let domain = pool.domain_named(&call.cloud, call.text("Domain"))?;
        Some(json!({
            "UserPoolId": pool.id(),
            "AWSAccountId": call.scope.account,
            "Domain": domain.prefix,
            "Status": domain.status(&call.cloud),
            "ManagedLoginVersion": domain.managed_login_version,
        }))
    });
    Ok(json!({"DomainDescription": description.unwrap_or_else(|| json!({}))}))
}

fn named<'a>(call: &Call, pool: &'a mut Pool) -> Result<&'a mut Domain> {
    let domain = pool
        .domain
        .as_mut()
        .filter(|domain| domain.prefix == call.text("Domain") && domain.deletion.is_none());
    domain.ok_or_else(|| invalid("No such domain or user pool exists."))
}

pub fn update(call: &Call) -> Result<Value> {
    Pool::change(call, |pool| {
        let version = requested_version(call, pool)?;
        let domain = named(call, pool)?;
        domain.managed_login_version = version.unwrap_or(domain.managed_login_version);
        Ok(json!({"ManagedLoginVersion": domain.managed_login_version}))
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    Pool::change(call, |pool| {
        named(call, pool)?.deletion = Some(call.begin(Wait::CognitoDomainDelete));
        Ok(json!({}))
    })
}
