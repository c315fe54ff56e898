//! Lists the tools of a gateway or an MCP agent, and calls one.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use rmcp::model::{
    CallToolRequestParams, ClientCapabilities, ClientConfig, Implementation, ProtocolVersion, Tool,
};
use rmcp::service::RunningService;
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;
use rmcp::{RoleClient, ServiceExt};
use serde_json::Value;

use super::http::{self, excerpt};

/// Ends the listing of a server whose cursors never do.
const MAX_PAGES: usize = 1_000;
const SILENCE_TIMEOUT: Duration = Duration::from_secs(120);

pub struct Mcp(RunningService<RoleClient, ClientConfig>);

impl Mcp {
    pub async fn connect(url: &str, token: &str) -> Result<Self> {
        let parsed: reqwest::Url = url.parse()?;
        let mut client = reqwest::Client::builder().read_timeout(SILENCE_TIMEOUT);
        if parsed.scheme() == "http" {
            client = client.tls_certs_only([]).no_proxy();
        }
        let settings = StreamableHttpClientTransportConfig::with_uri(url).auth_header(token);
        let transport = StreamableHttpClientTransport::with_client(client.build()?, settings);
        let us = Implementation::new("corelift", env!("CARGO_PKG_VERSION"));
        // The version that an AgentCore gateway speaks unless it is told otherwise.
        let hello = ClientConfig::new(ClientCapabilities::default(), us)
            .with_protocol_version(ProtocolVersion::V_2025_03_26);
        let session = Box::pin(hello.serve(transport)).await;
        Ok(Self(session.with_context(|| {
            format!("could not open an MCP session at {}", http::shown(&parsed))
        })?))
    }

    pub async fn tools(&self) -> Result<Vec<Tool>> {
        // A server may have only prompts or resources.
        if self
            .0
            .peer_info()
            .is_some_and(|it| it.capabilities.tools.is_none())
        {
            return Ok(Vec::new());
        }
        let listed = self.0.list_all_tools_with_max_pages(MAX_PAGES).await;
        Ok(listed.context("could not list the tools")?.items)
    }

    /// The text of the tool's result.
    pub async fn call(&self, name: &str, arguments: Value) -> Result<String> {
        let request = CallToolRequestParams::new(name.to_owned())
            .with_arguments(serde_json::from_value(arguments)?);
        let result = self.0.call_tool(request).await;
        let result = result.with_context(|| format!("could not call the tool `{name}`"))?;
        let texts = result.content.iter().filter_map(|part| part.as_text());
        let output = texts.map(|part| &part.text).join("\n");
        ensure!(
            result.is_error != Some(true),
            "tool `{name}` failed: {}",
            excerpt(&output)
        );
        Ok(output)
    }
}
