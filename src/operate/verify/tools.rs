//! Checks the tools' functions, and the gateway in front of them.

use anyhow::{Result, ensure};
use backon::Retryable;
use futures::{StreamExt, stream};
use serde_json::json;

use super::{Hop, Verifier};
use crate::agui::Mcp;
use crate::aws::calls;
use crate::hint::explain;
use crate::operate::direct::{PROMPT, listing};
use crate::stack::{WorkloadId, address};

/// The only tool known to be safe to call: a user's own may have side effects.
const SAMPLE_TOOL: &str = "___text_analysis";
const TOOLS_AT_ONCE: usize = 8;

impl Verifier<'_> {
    /// Loads each tool's handler and does not call it, as it may have side effects.
    pub(super) async fn tools(&self) -> Option<Hop> {
        let aws = &self.deployed.session.aws;
        let tools = self
            .running
            .iter()
            .filter(|it| matches!(it.workload, WorkloadId::Tool(_)));
        let loads = tools.map(|tool| async move {
            (
                &tool.workload,
                calls::load_tool(aws, &tool.arn, &tool.version).await,
            )
        });
        let results: Vec<_> = stream::iter(loads).buffered(TOOLS_AT_ONCE).collect().await;
        let (mut loaded, mut broken, mut reasons) = (Vec::new(), Vec::new(), Vec::new());
        for (tool, result) in results {
            match result {
                Ok(has_launcher) => loaded.extend(has_launcher.then_some(tool)),
                Err(error) => {
                    broken.push(tool.clone());
                    reasons.push(format!(
                        "the {tool} does not load: {}",
                        explain(&error).sentence()
                    ));
                }
            }
        }
        let check = async {
            ensure!(reasons.is_empty(), "{}", reasons.join("; "));
            anyhow::Ok(match loaded.len() {
                0 => None,
                1 => Some("1 function loads".to_owned()),
                count => Some(format!("{count} functions load")),
            })
        };
        self.hop("tools", &broken, check).await
    }

    pub(super) async fn gateway(&self) -> Result<Option<String>> {
        let token = (|| self.deployed.machine_token(address::GATEWAY_CLIENT))
            .retry(self.settling)
            .await?;
        let mcp = Mcp::connect(self.deployed.url("gateway_url")?, &token).await?;
        let tools = mcp.tools().await?;
        let listed = listing(tools.len());
        let Some(sample) = tools.iter().find(|tool| tool.name.ends_with(SAMPLE_TOOL)) else {
            return Ok(Some(listed));
        };
        mcp.call(&sample.name, json!({"text": PROMPT})).await?;
        Ok(Some(format!("{listed}, and {} answers", sample.name)))
    }
}
