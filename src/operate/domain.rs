//! What is still to be done for the site's own domain.

use anyhow::Result;
use serde::Serialize;

use crate::aws::AmplifyDomain;
use crate::deploy::Deployed;
use crate::engine::{Health, Inspection, Kind};

#[derive(Serialize)]
pub struct Domain {
    pub name: String,
    /// Amplify's own word, such as `PENDING_VERIFICATION`.
    pub status: String,
    pub failure: Option<String>,
    pub dns_records: Vec<String>,
    /// It answers, but the deployed page does not know that yet.
    pub needs_deploy: bool,
}

impl Deployed {
    /// As it is now, or `None` if the site has no domain.
    pub async fn domain(&self) -> Result<Option<Domain>> {
        let found = self.inspect(|record| {
            record.kind == AmplifyDomain::RULES.name && record.replaced_by.is_none()
        });
        let Some(Inspection {
            health: Some(health),
            mut outputs,
            ..
        }) = found.await?.pop()
        else {
            return Ok(None);
        };
        let mut take = |name| outputs.remove(name).unwrap_or_default();
        Ok(Some(Domain {
            name: take("name"),
            status: take("status"),
            failure: match health {
                Health::Failed(reason, _) => Some(reason),
                _ => None,
            },
            dns_records: take("dns_records").lines().map(Into::into).collect(),
            needs_deploy: self.state.outputs.get("app_url") != Some(&take("url")),
        }))
    }
}
