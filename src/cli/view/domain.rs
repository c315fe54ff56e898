//! What `deploy` and `status` say of the site's own domain.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Output, columns};
use crate::deploy::Deployed;
use crate::hint::explain;

/// Gives the same for the JSON report.
pub async fn show(out: &Output, deployed: &Deployed) -> Result<Value> {
    let found = deployed.domain().await.unwrap_or_else(|error| {
        let reason = explain(&error).sentence();
        out.warn_all([format!("the site's domain could not be read: {reason}")]);
        None
    });
    let Some(domain) = found else {
        return Ok(Value::Null);
    };
    let name = &domain.name;
    let deploy = format!("`corelift deploy{}`", deployed.session.project.flags());
    if let Some(reason) = &domain.failure {
        out.text(format!(
            "\n{name} has failed: {reason}\n{deploy} asks for it again."
        ))?;
    } else if domain.status != "AVAILABLE" {
        let records = domain.dns_records.iter().map(|record| {
            let mut words = record.split_whitespace().map(str::to_owned);
            std::array::from_fn::<_, 3, _>(|_| words.next().unwrap_or_default())
        });
        out.text(format!(
            "\n{name} waits for these DNS records ({}):\n{}\n\
             At the top of a zone, use ALIAS or ANAME for the second. Keep the first, which renews the\n\
             certificate. When `status` says that the domain is live, run {deploy} again.",
            domain.status,
            columns(records)
        ))?;
    } else if domain.needs_deploy {
        out.text(format!(
            "\n{name} is live. {deploy} makes it the app's address."
        ))?;
    }
    Ok(json!(domain))
}
