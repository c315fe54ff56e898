//! Checks a deployed stack hop by hop, as a browser and as the agent would use it.

use std::collections::{BTreeSet, VecDeque};
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use backon::{ConstantBuilder, Retryable};
use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::logs::LogSource;
use crate::agui::{self, Bridge, Checked, Input, Mcp};
use crate::aws::{Role, Runtime, calls};
use crate::deploy::Deployed;
use crate::engine::Kind;
use crate::hint::{Explanation, explain, problem};
use crate::stack::address;

const PROMPT: &str = "Say hello in one short sentence.";
/// The only tool known to be safe to call: a user's own may have side effects.
const SAMPLE_TOOL: &str = "___text_analysis";
const LOG_LINES: usize = 20;
/// An agent that crashes at import has done so during the deploy.
const LOGS_SINCE: Duration = Duration::from_secs(600);
/// On AWS, new host names and API stages take up to a minute or two to answer everywhere.
const SETTLING: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::from_secs(5));
const SETTLING_TRIES: usize = 24;

#[derive(Debug, Serialize)]
pub struct Hop {
    pub name: &'static str,
    pub ok: bool,
    /// What was seen, if it passed.
    pub detail: Option<String>,
    pub error: Option<Explanation>,
    /// The last lines from the code behind it, if it failed.
    pub logs: Vec<String>,
}

/// `is_new` says that the stack has just been created, and may need a moment to answer.
pub async fn stack(deployed: &Deployed, is_new: bool) -> Result<Vec<Hop>> {
    deployed.url("bridge_url")?;
    let on_aws = deployed.session.place().endpoints.url.is_none();
    let verifier = Verifier {
        deployed,
        settling: SETTLING.with_max_times(if is_new && on_aws { SETTLING_TRIES } else { 0 }),
    };
    let (page, refusal, agent, gateway, memory, permissions, shells) = tokio::join!(
        verifier.hop("page", &[], verifier.page()),
        verifier.hop("anonymous call", &[LogSource::Bridge], verifier.refusal()),
        verifier.hop(
            "agent",
            &[LogSource::Agent, LogSource::Bridge],
            verifier.agent()
        ),
        verifier.hop("gateway", &[LogSource::Tools], verifier.gateway()),
        verifier.hop("memory", &[], verifier.memory()),
        verifier.hop("permissions", &[], verifier.permissions()),
        verifier.hop("shell access", &[], verifier.shells()),
    );
    Ok([page, refusal, shells, permissions, gateway, memory, agent]
        .into_iter()
        .flatten()
        .collect())
}

/// Runs any AG-UI endpoint once.
pub async fn endpoint(url: &str, token: Option<&str>) -> Result<Checked> {
    let input = Input::new(&uuid::Uuid::new_v4().to_string()).say(PROMPT);
    succeeded(agui::check(agui::post(url, token, &input).await?).await?)
}

fn succeeded(checked: Checked) -> Result<Checked> {
    match checked.conversation.failure() {
        Some(reason) => bail!("the run ended with RUN_ERROR: {reason}"),
        None => Ok(checked),
    }
}

/// Each check says what it saw, or gives `None` where the stack has no such part.
struct Verifier<'a> {
    deployed: &'a Deployed,
    settling: ConstantBuilder,
}

impl Verifier<'_> {
    async fn hop(
        &self,
        name: &'static str,
        workloads: &[LogSource],
        check: impl Future<Output = Result<Option<String>>>,
    ) -> Option<Hop> {
        let result = Box::pin(check).await.transpose()?;
        let mut logs = Vec::new();
        for &workload in workloads.iter().filter(|_| result.is_err()) {
            let lines = self.last_lines(workload).await;
            logs.extend(
                lines.unwrap_or_else(|error| [format!("(could not read logs: {error})")].into()),
            );
        }
        Some(Hop {
            name,
            ok: result.is_ok(),
            error: result.as_ref().err().map(explain),
            detail: result.ok(),
            logs,
        })
    }

    async fn last_lines(&self, workload: LogSource) -> Result<VecDeque<String>> {
        let since = Timestamp::now().checked_sub(LOGS_SINCE)?.as_millisecond();
        let mut reader = self.deployed.logs(&[workload], since, None);
        let mut last = VecDeque::new();
        while let Some(event) = reader.next().await? {
            last.extend(event.message.lines().map(str::to_owned));
            last.drain(..last.len().saturating_sub(LOG_LINES));
        }
        Ok(last)
    }

    async fn page(&self) -> Result<Option<String>> {
        if !self
            .deployed
            .state
            .resources
            .contains_key(address::SITE.id())
        {
            return Ok(None);
        }
        let (url, bridge_url) = (
            self.deployed.url("app_url")?,
            self.deployed.url("bridge_url")?,
        );
        let http = self.deployed.session.aws.http()?;
        let get = async |path: &str| {
            let request = http
                .get(format!("{url}/{path}"))
                .timeout(Duration::from_secs(30));
            request.send().await?.error_for_status()
        };
        let load = async || {
            get("").await?;
            let settings: Value = get("aws-exports.json")
                .await?
                .json()
                .await
                .context("its aws-exports.json is not JSON")?;
            ensure!(
                settings["copilotKitRuntimeUrl"] == bridge_url,
                "its aws-exports.json does not name the bridge"
            );
            Ok(())
        };
        (|| load()).retry(self.settling).await?;
        Ok(Some("loads, with its settings".to_owned()))
    }

    async fn refusal(&self) -> Result<Option<String>> {
        let url = self.deployed.url("bridge_url")?;
        let refused = async || {
            let status = Bridge::anonymous_status(url).await?;
            ensure!(
                status == 401,
                "the bridge answered a call that had no token with {status}, not 401"
            );
            Ok(())
        };
        (|| refused()).retry(self.settling).await?;
        Ok(Some("refused with 401".to_owned()))
    }

    /// The operator's token stands for a user's: a runtime's authorizer admits both alike.
    async fn shells(&self) -> Result<Option<String>> {
        let Deployed { session, state } = self.deployed;
        let runtimes = state
            .resources
            .values()
            .filter(|record| record.kind == Runtime::RULES.name)
            .filter_map(|record| record.outputs.get("arn"))
            .collect_vec();
        let try_all = async || {
            let token = self.deployed.token(None).await?;
            let mut open = Vec::new();
            for runtime in &runtimes {
                open.extend(calls::open_shells(&session.aws, runtime, &token).await?);
            }
            if open.is_empty() {
                return Ok(());
            }
            Err(problem(
                format!(
                    "any signed-in user can act under the agent's role: a token opens {}",
                    open.join(", ")
                ),
                "`corelift deploy` writes the resource policy that denies it",
            ))
        };
        (|| try_all()).retry(self.settling).await?;
        Ok(Some("a token opens no command and no shell".to_owned()))
    }

    async fn agent(&self) -> Result<Option<String>> {
        let connect = async || {
            let bridge = self
                .deployed
                .bridge(None)
                .await
                .context("could not sign in")?;
            bridge.info().await.context("the bridge does not answer")?;
            anyhow::Ok(bridge)
        };
        let bridge = (|| connect()).retry(self.settling).await?;
        let thread = format!("verify-{}", uuid::Uuid::new_v4());
        let run = async {
            succeeded(agui::check(bridge.run(&Input::new(&thread).say(PROMPT)).await?).await?)
        };
        let (checked, removed) = (run.await, bridge.delete_thread(&thread).await);
        let Checked {
            events,
            conversation,
            ..
        } = checked?;
        removed.context("could not remove the check's thread")?;
        Ok(Some(match conversation.answer() {
            silence if silence.is_empty() => {
                format!("sent {events} valid AG-UI events, and no text")
            }
            answer => format!("answered: {answer}"),
        }))
    }

    async fn gateway(&self) -> Result<Option<String>> {
        let token = (|| self.deployed.machine_token(address::GATEWAY_CLIENT))
            .retry(self.settling)
            .await?;
        let mcp = Mcp::connect(self.deployed.url("gateway_url")?, &token).await?;
        let tools = mcp.tools().await?;
        let listed = format!(
            "lists {} tool{}",
            tools.len(),
            if tools.len() == 1 { "" } else { "s" }
        );
        let Some(sample) = tools.iter().find(|tool| tool.name.ends_with(SAMPLE_TOOL)) else {
            return Ok(Some(listed));
        };
        mcp.call(&sample.name, json!({"text": PROMPT})).await?;
        Ok(Some(format!("{listed}, and {} answers", sample.name)))
    }

    async fn memory(&self) -> Result<Option<String>> {
        let Some(memory) = self.deployed.state.outputs.get("memory_id") else {
            return Ok(None);
        };
        calls::memory_round_trip(&self.deployed.session.aws, memory).await?;
        Ok(Some("stores and returns an event".to_owned()))
    }

    /// One run cannot show that the agent has what it needs for every other run.
    async fn permissions(&self) -> Result<Option<String>> {
        let roles = self
            .deployed
            .inspect(|record| record.kind == Role::RULES.name)
            .await?;
        let mut faults = Vec::new();
        for role in &roles {
            let deployed = role.drift.iter().flat_map(|field| grants(&field.after));
            let live: BTreeSet<_> = role
                .drift
                .iter()
                .flat_map(|field| grants(&field.before))
                .collect();
            let lost = deployed
                .filter(|grant| !live.contains(grant))
                .map(|(action, _)| action)
                .unique()
                .join(", ");
            if role.health.is_none() {
                faults.push(format!("`{}` was deleted", role.id));
            } else if !lost.is_empty() {
                faults.push(format!("`{}` has lost {lost}", role.id));
            }
        }
        if faults.is_empty() {
            Ok((!roles.is_empty()).then(|| "every role has all that it was given".to_owned()))
        } else {
            Err(problem(
                faults.join("; "),
                "`corelift deploy` puts that right",
            ))
        }
    }
}

/// Each action and resource that a policy, or any part of one, allows.
fn grants(value: &Value) -> Vec<(String, String)> {
    let texts = |value: &Value| -> Vec<String> {
        let items = value
            .as_array()
            .map_or(std::slice::from_ref(value), Vec::as_slice);
        items
            .iter()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect()
    };
    match value {
        Value::Object(_) if value["Effect"] == "Allow" => texts(&value["Action"])
            .into_iter()
            .cartesian_product(texts(&value["Resource"]))
            .collect(),
        Value::Object(fields) => fields.values().flat_map(grants).collect(),
        Value::Array(items) => items.iter().flat_map(grants).collect(),
        _ => Vec::new(),
    }
}
