//! The credential providers in AgentCore Identity, and the rights to use them.

use std::collections::BTreeSet;

use serde_json::Value;

use super::Stack;
use super::iam::allow;
use crate::aws::Place;
use crate::config::Config;

#[derive(Clone, Copy)]
pub(super) enum ProviderKind {
    Oauth,
    ApiKey,
}

impl ProviderKind {
    /// Its word in ARNs and in the names of secrets.
    fn folder(self) -> &'static str {
        match self {
            Self::Oauth => "oauth2",
            Self::ApiKey => "apikey",
        }
    }

    fn arn(self, place: &Place, name: &str) -> String {
        if name.starts_with("arn:") {
            return name.to_owned();
        }
        let path = format!(
            "token-vault/default/{}credentialprovider/{name}",
            self.folder()
        );
        place.arn("bedrock-agentcore", &path)
    }
}

/// The ARN of each provider that a target names.
pub fn providers(config: &Config, place: &Place) -> BTreeSet<String> {
    let mut arns = BTreeSet::new();
    for (_, target) in super::targets(config) {
        arns.extend(
            target
                .api_key
                .map(|key| ProviderKind::ApiKey.arn(place, &key.provider.0)),
        );
        arns.extend(
            target
                .oauth
                .map(|oauth| ProviderKind::Oauth.arn(place, &oauth.provider.0)),
        );
    }
    arns
}

impl Stack<'_> {
    pub(super) fn provider_arn(&self, kind: ProviderKind, name: &str) -> String {
        kind.arn(self.place, name)
    }

    /// Spelled out, because the deployer's policy would have `*` for a placeholder.
    pub(super) fn gateway_provider_arn(&self) -> String {
        self.provider_arn(ProviderKind::Oauth, &self.names.gateway_provider())
    }

    /// Lets the workloads whose names start with one of `identities` trade their tokens for what the
    /// providers hold. AgentCore reads a provider's secret with the caller's permissions.
    pub(super) fn use_providers(
        &self,
        identities: &[String],
        kind: ProviderKind,
        providers: &[String],
    ) -> Vec<Value> {
        let action = match kind {
            ProviderKind::Oauth => "bedrock-agentcore:GetResourceOauth2Token",
            ProviderKind::ApiKey => "bedrock-agentcore:GetResourceApiKey",
        };
        if providers.is_empty() {
            return Vec::new();
        }
        let vault = self.agentcore_arn("token-vault/default");
        let resources = self.identity_arns(identities).into_iter().chain([vault]);
        let secrets = providers.iter().map(|arn| self.provider_secret(kind, arn));
        vec![
            allow(&[action], resources.chain(providers.iter().cloned())),
            allow(&["secretsmanager:GetSecretValue"], secrets),
        ]
    }

    fn provider_secret(&self, kind: ProviderKind, provider_arn: &str) -> String {
        if let Some(secret) = self.inputs.external_secrets.get(provider_arn) {
            return secret.clone();
        }
        let (folder, name) = (
            kind.folder(),
            provider_arn.rsplit('/').next().unwrap_or_default(),
        );
        let secret = format!("secret:bedrock-agentcore-identity!default/{folder}/{name}*");
        self.place.arn("secretsmanager", &secret)
    }
}
