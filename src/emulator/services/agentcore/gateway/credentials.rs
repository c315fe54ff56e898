//! How a gateway proves itself to a target.

use reqwest::RequestBuilder;
use serde_json::Value;

use super::backend::Backend;
use crate::emulator::services::agentcore::identity::{Provider, tokens};
use crate::emulator::services::agentcore::resources::variant;
use crate::emulator::{Error, Fields, Result};

pub enum Credential {
    None,
    Header(String, String),
    Query(String, String),
}

/// The credential's type, the member that configures it, and that member's value.
fn configured<'a>(backend: &Backend<'a>) -> (&'a str, (&'a str, &'a Value)) {
    let first = &backend.target["credentialProviderConfigurations"][0];
    (
        first.text("credentialProviderType"),
        variant(&first["credentialProvider"]),
    )
}

impl Credential {
    /// `kind` is the member of the target's `mcp` configuration.
    pub fn check(backend: &Backend, kind: &str) -> Result<()> {
        let (credential, (member, _)) = configured(backend);
        match (kind, credential, member) {
            ("lambda", "GATEWAY_IAM_ROLE", _) => Ok(()),
            ("lambda", ..) => Err(Error::validation(
                "A Lambda target needs the credential provider type GATEWAY_IAM_ROLE",
            )),
            (_, "", _)
            | (_, "OAUTH", "oauthCredentialProvider")
            | (_, "API_KEY", "apiKeyCredentialProvider") => Ok(()),
            (_, "OAUTH" | "API_KEY", _) | (_, "GATEWAY_IAM_ROLE", "") => {
                Err(Error::validation(format!(
                    "The credential provider type {credential} needs its credentialProvider for this target"
                )))
            }
            _ => Err(Error::unsupported(format_args!(
                "{credential} credentials for this kind of target"
            ))),
        }
    }

    pub async fn fetch(backend: &Backend<'_>) -> Result<Self> {
        let (credential, (_, settings)) = configured(backend);
        let unlock = |kind| {
            tokens::unlocked_for_gateway(
                backend.cloud,
                backend.scope,
                backend.gateway,
                kind,
                settings.text("providerArn"),
            )
        };
        Ok(match credential {
            "OAUTH" if !["", "CLIENT_CREDENTIALS"].contains(&settings.text("grantType")) => {
                return Err(Error::unsupported("grants other than CLIENT_CREDENTIALS"));
            }
            "OAUTH" => {
                let (provider, secret) = unlock(Provider::Oauth2)?;
                let token = tokens::machine_token(
                    backend.cloud,
                    &provider,
                    &secret,
                    &settings.texts("scopes"),
                )
                .await?;
                Self::Header("Authorization".into(), format!("Bearer {token}"))
            }
            "API_KEY" => {
                let name = settings["credentialParameterName"]
                    .as_str()
                    .unwrap_or("Authorization")
                    .to_owned();
                let value = format!(
                    "{} {}",
                    settings.text("credentialPrefix"),
                    unlock(Provider::ApiKey)?.1
                )
                .trim_start()
                .to_owned();
                if settings["credentialLocation"] == "QUERY_PARAMETER" {
                    Self::Query(name, value)
                } else {
                    Self::Header(name, value)
                }
            }
            _ => Self::None,
        })
    }

    pub async fn send(&self, request: RequestBuilder) -> reqwest::Result<reqwest::Response> {
        let request = match self {
            Self::None => request,
            Self::Header(name, value) => request.header(name, value),
            Self::Query(name, value) => request.query(&[(name, value)]),
        };
        // The URL may hold the key, so no error may repeat it.
        request.send().await.map_err(reqwest::Error::without_url)
    }
}
