//! The credential providers that gateway targets name.

use anyhow::Result;
use aws_sdk_bedrockagentcorecontrol::types::SecretSourceType;

use crate::aws::Aws;
use crate::aws::fault::Tolerant;
use crate::aws::retry::send;

/// The ARN of the provider's secret, if that is the team's own and not in AgentCore's folder.
pub async fn external_secret(cx: &Aws, provider_arn: &str) -> Result<Option<String>> {
    let (folder, name) = provider_arn.rsplit_once('/').unwrap_or_default();
    let found = if folder.ends_with("apikeycredentialprovider") {
        let request = cx.agentcore().get_api_key_credential_provider().name(name);
        let reply = send!(request).await.found()?;
        reply.map(|reply| (reply.api_key_secret_source, reply.api_key_secret_arn))
    } else {
        let request = cx.agentcore().get_oauth2_credential_provider().name(name);
        let reply = send!(request).await.found()?;
        reply.map(|reply| (reply.client_secret_source, reply.client_secret_arn))
    };
    Ok(match found {
        Some((Some(SecretSourceType::External), Some(secret))) => Some(secret.secret_arn),
        _ => None,
    })
}
