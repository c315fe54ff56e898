//! OAuth2 and API-key credential providers, whose secrets are kept in Secrets Manager.

use serde_json::{Value, json};

use super::VAULT;
use crate::emulator::core::ids;
use crate::emulator::core::timing::now;
use crate::emulator::services::agentcore::resources::{
    self, Life, Resource, Resources, edit, timestamps, variant,
};
use crate::emulator::services::agentcore::{SERVICE, authorizer, local_advice, quota};
use crate::emulator::services::secrets;
use crate::emulator::{Call, Cloud, Error, Fields, Result, Scope};

const MAX_PROVIDERS: usize = 50;
const SECRET_OWNER: &str = "bedrock-agentcore-identity";

#[derive(Clone, Copy, PartialEq)]
pub enum Provider {
    Oauth2,
    ApiKey,
}

impl Provider {
    /// The kind's word in ARNs and secret names, the stem of its secret's members in the API, and
    /// the key within a managed secret.
    fn words(self) -> (&'static str, &'static str, &'static str) {
        match self {
            Self::Oauth2 => ("oauth2", "clientSecret", "client_secret"),
            Self::ApiKey => ("apikey", "apiKeySecret", "api_key_value"),
        }
    }

    fn folder(self) -> String {
        format!("{VAULT}/{}credentialprovider", self.words().0)
    }

    pub fn path(self, name: &str) -> String {
        format!("{}/{name}", self.folder())
    }

    fn member(self, ending: &str) -> String {
        format!("{}{ending}", self.words().1)
    }

    pub fn find(self, cloud: &Cloud, resources: &Resources, name: &str) -> Result<Value> {
        let found = resources
            .get(cloud, &self.path(name))
            .map(|provider| provider.body.clone());
        let advice = local_advice(cloud);
        found.ok_or_else(|| {
            Error::not_found(format!("CredentialProvider not found for {name}{advice}"))
        })
    }

    pub fn secret_arn(self, provider: &Value) -> &str {
        provider[self.member("Arn")].text("secretArn")
    }

    pub fn secret(self, cloud: &Cloud, scope: &Scope, provider: &Value) -> Result<String> {
        let (arn, key) = (
            self.secret_arn(provider),
            provider.text(&self.member("JsonKey")),
        );
        let document = secrets::value(cloud, scope, arn)?
            .and_then(|text| serde_json::from_str::<Value>(&text).ok());
        let value = document.and_then(|document| document[key].as_str().map(String::from));
        value.ok_or_else(|| {
            Error::validation(format!(
                "The secret {arn} does not exist or has no JSON key {key}"
            ))
        })
    }

    /// The provider's description after this call, with its secret stored. `before` may be null.
    fn configured(self, call: &Call, before: &Value) -> Result<Value> {
        let (given, own) = match self {
            Self::ApiKey => (&call.input, json!({})),
            Self::Oauth2 => (
                variant(&call.input["oauth2ProviderConfigInput"]).1,
                oauth2_description(call)?,
            ),
        };
        let (name, (word, _, key)) = (call.text("name"), self.words());
        let value = given.text(if self == Self::ApiKey {
            "apiKey"
        } else {
            "clientSecret"
        });
        let source = given[self.member("Source")].as_str().unwrap_or("MANAGED");
        if before[self.member("Source")]
            .as_str()
            .is_some_and(|kept| kept != source)
        {
            return Err(Error::validation(
                "The source of a credential provider's secret cannot be changed",
            ));
        }
        let (arn, key) = match (source, given.get(self.member("Config"))) {
            ("EXTERNAL", Some(reference)) if value.is_empty() => {
                let id = reference.text("secretId");
                let arn = secrets::arn(&call.cloud, &call.scope, id)?
                    .ok_or_else(|| Error::validation(format!("The secret {id} does not exist")))?;
                call.authorize("secretsmanager:GetSecretValue", &arn)?;
                (arn, reference.text("jsonKey"))
            }
            ("MANAGED", None) if !value.is_empty() => {
                let secret = format!("{SECRET_OWNER}!default/{word}/{name}");
                let action = if before.is_null() {
                    "secretsmanager:CreateSecret"
                } else {
                    "secretsmanager:PutSecretValue"
                };
                call.authorize(
                    action,
                    &call.arn(
                        "secretsmanager",
                        format!("secret:{secret}-{}", ids::random(ids::ALPHANUMERIC, 6)),
                    ),
                )?;
                (
                    secrets::put_managed(
                        &call.cloud,
                        &call.scope,
                        SECRET_OWNER,
                        &secret,
                        &json!({ key: value }).to_string(),
                    )?,
                    key,
                )
            }
            _ => {
                return Err(Error::validation(
                    "Give either the secret's value, or the source EXTERNAL and a reference to a secret",
                ));
            }
        };
        let body = before.merged(own).merged(json!({
            "name": name,
            "credentialProviderArn": call.arn(SERVICE, self.path(name)),
            self.member("Arn"): {"secretArn": arn},
            self.member("JsonKey"): key,
            self.member("Source"): source,
            "lastUpdatedTime": now(),
        }));
        self.secret(&call.cloud, &call.scope, &body).map(|_| body)
    }

    pub fn create(self, call: &Call) -> Result<Value> {
        let name = call.text("name");
        edit(call, |resources| {
            if self.find(&call.cloud, resources, name).is_ok() {
                return Err(Error::validation(format!(
                    "Credential provider with name: {name} already exists"
                )));
            }
            if resources.list(&call.cloud, &self.folder()).len() >= MAX_PROVIDERS {
                return Err(quota("credential providers", MAX_PROVIDERS));
            }
            let provider = Resource::new(call, Value::Null, Life::default())?;
            let callback = format!(
                "https://{SERVICE}.{}.amazonaws.com/identities/oauth2/callback/{}",
                call.scope.region,
                ids::uuid()
            );
            let body = self
                .configured(call, &Value::Null)?
                .merged(timestamps("createdTime", "lastUpdatedTime"))
                .merged(json!({"callbackUrl": callback}));
            resources.put(
                self.path(name),
                Resource {
                    body: body.clone(),
                    ..provider
                },
            );
            Ok(body)
        })
    }

    pub fn get(self, call: &Call) -> Result<Value> {
        self.find(&call.cloud, &*call.state()?, call.text("name"))
    }

    pub fn update(self, call: &Call) -> Result<Value> {
        edit(call, |resources| {
            let body =
                self.configured(call, &self.find(&call.cloud, resources, call.text("name"))?)?;
            if let Some(provider) = resources.get_mut(&self.path(call.text("name"))) {
                provider.body = body.clone();
            }
            Ok(body)
        })
    }

    pub fn delete(self, call: &Call) -> Result<Value> {
        edit(call, |resources| {
            let provider = self.find(&call.cloud, resources, call.text("name"))?;
            if provider[self.member("Source")] == "MANAGED" {
                call.authorize("secretsmanager:DeleteSecret", self.secret_arn(&provider))?;
                secrets::delete_managed(&call.cloud, &call.scope, self.secret_arn(&provider))?;
            }
            resources.remove(&self.path(call.text("name")));
            Ok(json!({}))
        })
    }

    pub fn list(self, call: &Call) -> Result<Value> {
        resources::page(
            call,
            &self.folder(),
            "credentialProviders",
            10,
            |provider| provider.body.clone(),
        )
    }
}

fn oauth2_description(call: &Call) -> Result<Value> {
    let vendor = call.text("credentialProviderVendor");
    let (kind, given) = variant(&call.input["oauth2ProviderConfigInput"]);
    if (vendor == "CustomOauth2") != (kind == "customOauth2ProviderConfig") {
        return Err(Error::validation(format!(
            "{kind} is not the configuration of the vendor {vendor}"
        )));
    }
    if vendor != "CustomOauth2" {
        return Err(Error::unsupported("OAuth2 vendors other than CustomOauth2"));
    }
    if given.text("clientId").is_empty() {
        return Err(Error::validation("clientId is required"));
    }
    authorizer::check_discovery(&call.cloud, given["oauthDiscovery"].text("discoveryUrl"))?;
    let shown = given.pick(&["oauthDiscovery", "clientId", "clientAuthenticationMethod"]);
    Ok(
        json!({"credentialProviderVendor": vendor, "oauth2ProviderConfigOutput": {kind: shown}, "status": "READY"}),
    )
}
