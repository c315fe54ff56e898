//! Tries what a token must not open: a command and a shell in a runtime's session.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use futures::future::try_join_all;
use reqwest::{RequestBuilder, StatusCode, Url, header};
use serde_json::json;
use uuid::Uuid;

use crate::aws::Aws;
use crate::aws::retry::list;

const SESSION_HEADER: &str = "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id";
/// A request that is admitted waits for a session to start.
const TIMEOUT: Duration = Duration::from_secs(120);

/// What the token opens on any ready endpoint of the runtime, such as "a shell on DEFAULT".
pub async fn open_shells(cx: &Aws, runtime_arn: &str, token: &str) -> Result<Vec<String>> {
    let id = runtime_arn.rsplit('/').next().unwrap_or_default();
    let request = cx.agentcore().list_agent_runtime_endpoints();
    let mut endpoints = list!(request.agent_runtime_id(id), runtime_endpoints).await?;
    endpoints.retain(|endpoint| endpoint.status.as_str() == "READY");
    // A WebSocket handshake is HTTP/1.1.
    let mut client = reqwest::Client::builder().http1_only().timeout(TIMEOUT);
    let invocations = Url::parse(&cx.place.endpoints.invocation(runtime_arn))?;
    if invocations.scheme() == "http" {
        client = client.tls_certs_only([]).no_proxy();
    }
    let client = client.build()?;
    let (commands, shells) = (
        invocations.join("commands")?,
        invocations.join("ws/shells")?,
    );

    let mut attempts = Vec::new();
    for endpoint in &endpoints {
        let command = client
            .post(commands.clone())
            .json(&json!({"command": "true"}));
        let shell = client
            .get(shells.clone())
            .header(header::CONNECTION, "Upgrade")
            .header(header::UPGRADE, "websocket")
            .header(header::SEC_WEBSOCKET_VERSION, "13")
            .header(
                header::SEC_WEBSOCKET_KEY,
                BASE64_STANDARD.encode(Uuid::new_v4().as_bytes()),
            );
        for (what, request) in [("a command", command), ("a shell", shell)] {
            let request = request
                .query(&[("qualifier", &endpoint.name)])
                .header(SESSION_HEADER, Uuid::new_v4().to_string())
                .bearer_auth(token);
            attempts.push(admitted(format!("{what} on {}", endpoint.name), request));
        }
    }
    Ok(try_join_all(attempts)
        .await?
        .into_iter()
        .flatten()
        .collect())
}

/// Gives `what` back if the request was admitted.
async fn admitted(what: String, request: RequestBuilder) -> Result<Option<String>> {
    let response = request.send().await;
    let status = response
        .with_context(|| format!("could not ask for {what}"))?
        .status();
    if status.is_success() || status == StatusCode::SWITCHING_PROTOCOLS {
        return Ok(Some(what));
    }
    if !matches!(status, StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN) {
        bail!("a request for {what} was answered with {status}, and not refused");
    }
    Ok(None)
}
