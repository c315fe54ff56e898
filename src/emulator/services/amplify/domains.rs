//! Custom domains. There is no DNS here, so one waits until a test says what became of its records.

use std::sync::Arc;

use axum::Json;
use axum::extract::State;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::apps::{App, Apps};
use super::{bad_request, not_found};
use crate::emulator::core::ids;
use crate::emulator::core::timing::{Wait, now};
use crate::emulator::{Call, Cloud, Error, Fields, Result};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Domain {
    created: f64,
    subdomains: Vec<Value>,
    /// Whether its records were found, or `None` while Amplify still looks for them.
    verified: Option<bool>,
}

fn name(call: &Call) -> &str {
    call.text("domainName")
}

fn missing(call: &Call) -> Error {
    not_found(format_args!("Domain association {}", name(call)))
}

impl Domain {
    fn description(&self, call: &Call) -> Value {
        let has_records = call
            .cloud
            .has_passed(Wait::AmplifyCertificate, self.created);
        let (status, reason) = match self.verified {
            _ if !has_records => ("REQUESTING_CERTIFICATE", None),
            None => ("PENDING_VERIFICATION", None),
            Some(true) => ("AVAILABLE", None),
            Some(false) => ("FAILED", Some("The certificate's DNS validation failed.")),
        };
        // Under `.invalid`, so that nobody takes them for records to publish.
        let digest = ids::sha256_hex(name(call));
        let certificate = format!(
            "_{}.{}. CNAME _{}.acm-validations.invalid.",
            &digest[..32],
            name(call),
            &digest[32..]
        );
        let target = if has_records {
            format!("{}.cloudfront.invalid", call.text("appId"))
        } else {
            "<pending>".to_owned()
        };
        let subdomains = self.subdomains.iter().map(|setting| {
            // The domain's own record is named `*`, and its empty prefix is left out.
            let prefix = Some(setting.text("prefix")).filter(|prefix| !prefix.is_empty());
            json!({
                "subDomainSetting": {"prefix": prefix, "branchName": setting["branchName"]},
                "verified": self.verified == Some(true),
                "dnsRecord": format!("{} CNAME {target}", prefix.unwrap_or("*")),
            })
        });
        let path = format!("apps/{}/domains/{}", call.text("appId"), name(call));
        json!({"domainAssociation": {
            "domainAssociationArn": call.arn("amplify", path),
            "domainName": name(call),
            "enableAutoSubDomain": false,
            "domainStatus": status,
            "statusReason": reason,
            "certificateVerificationDNSRecord": has_records.then_some(certificate),
            "subDomains": subdomains.collect::<Vec<_>>(),
        }})
    }
}

fn subdomains(call: &Call, app: &App) -> Result<Option<Vec<Value>>> {
    let settings = call.input["subDomainSettings"].as_array();
    let mut branches = settings
        .into_iter()
        .flatten()
        .map(|it| it.text("branchName"));
    match branches.find(|branch| !app.branches.contains_key(*branch)) {
        Some(branch) => Err(not_found(format_args!("Branch {branch}"))),
        None => Ok(settings.cloned()),
    }
}

pub fn create(call: &Call) -> Result<Value> {
    let apps = call.state::<Apps>()?;
    if apps
        .0
        .values()
        .any(|app| app.domains.contains_key(name(call)))
    {
        return Err(bad_request(format!(
            "The domain {} is already associated with an Amplify app.",
            name(call)
        )));
    }
    App::change(call, |app| {
        let domain = Domain {
            created: now(),
            subdomains: subdomains(call, app)?.unwrap_or_default(),
            verified: None,
        };
        let description = domain.description(call);
        app.domains.insert(name(call).to_owned(), domain);
        Ok(description)
    })
}

pub fn get(call: &Call) -> Result<Value> {
    let domain = App::of(call)?.domains.remove(name(call));
    Ok(domain.ok_or_else(|| missing(call))?.description(call))
}

pub fn update(call: &Call) -> Result<Value> {
    App::change(call, |app| {
        let subdomains = subdomains(call, app)?;
        let domain = app
            .domains
            .get_mut(name(call))
            .ok_or_else(|| missing(call))?;
        if let Some(subdomains) = subdomains {
            domain.subdomains = subdomains;
        }
        Ok(domain.description(call))
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    App::change(call, |app| {
        let domain = app.domains.remove(name(call));
        Ok(domain.ok_or_else(|| missing(call))?.description(call))
    })
}

#[derive(Deserialize)]
pub struct Verification {
    domain: String,
    verified: bool,
}

pub async fn verify(State(cloud): State<Arc<Cloud>>, Json(told): Json<Verification>) -> Result<()> {
    for scope in cloud.store.scopes::<Apps>()? {
        cloud.update(&scope, |apps: &mut Apps| {
            for app in apps.0.values_mut() {
                if let Some(domain) = app.domains.get_mut(&told.domain) {
                    domain.verified = Some(told.verified);
                }
            }
            Ok(())
        })?;
    }
    Ok(())
}
