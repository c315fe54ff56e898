//! Checks a deployed stack hop by hop, as a browser and as the agent would use it.

mod page;
mod running;

use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use async_trait::async_trait;
use backon::{ConstantBuilder, Retryable};
use futures::{StreamExt, stream};
use itertools::Itertools;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::{Value, json};

use self::running::Running;
use super::checks::{self, Suite};
use crate::agui::{self, Bridge, Checked, Input, Mcp, Transport};
use crate::aws::{CodeObject, Role, Runtime, calls};
use crate::deploy::release::Checks;
use crate::deploy::{Deployed, Intent, Proposal};
use crate::engine::{Action, Kind, Release};
use crate::hint::{Explanation, explain, problem};
use crate::stack::{WorkloadId, address};

const PROMPT: &str = "Say hello in one short sentence.";
/// The only tool known to be safe to call: a user's own may have side effects.
const SAMPLE_TOOL: &str = "___text_analysis";
const TOOLS_AT_ONCE: usize = 8;
/// A line takes some seconds to show in CloudWatch Logs.
const LOG_DELAY: Duration = Duration::from_secs(10);
/// On AWS, new host names and API stages take up to a minute or two to answer everywhere.
const SETTLING: ConstantBuilder = ConstantBuilder::new().with_delay(Duration::from_secs(5));
const SETTLING_TRIES: usize = 24;

#[derive(Clone, Debug, Serialize)]
pub struct Hop {
    pub name: &'static str,
    pub ok: bool,
    /// What was seen, if it passed.
    pub detail: Option<String>,
    pub error: Option<Explanation>,
    /// The last lines from the code behind it, if it failed.
    pub logs: Vec<String>,
}

/// Checks the stack as users have it.
pub async fn stack(deployed: &Deployed) -> Result<Vec<Hop>> {
    Verifier::new(deployed, None, false).live().await
}

/// An error that names each hop that failed.
pub fn require_all_ok(hops: &[Hop]) -> Result<()> {
    let failed = |hop: &Hop| Some(format!("{}: {}", hop.name, hop.error.as_ref()?.sentence()));
    let failures = hops.iter().filter_map(failed).join("\n  and at ");
    ensure!(failures.is_empty(), "verify failed at {failures}");
    Ok(())
}

/// The checks before and after a switch.
pub struct ReleaseChecks {
    /// The stack gets new host names, which may need a moment to answer.
    is_new: bool,
    /// The config's `release.checks`.
    suites: Vec<Suite>,
    hops: Mutex<Vec<Hop>>,
}

impl ReleaseChecks {
    pub fn of(proposal: &Proposal) -> Result<Self> {
        // They describe this checkout, and a rollback needs no sources.
        let suites = match proposal.intent {
            Intent::Rollback { .. } => Vec::new(),
            _ => Suite::of_release(&proposal.project.loaded)?,
        };
        let hosts = [
            address::DOMAIN,
            address::API,
            address::SITE,
            address::GATEWAY,
        ];
        let mut made = proposal
            .plan
            .changes
            .iter()
            .filter(|it| it.action != Action::Update);
        Ok(Self {
            suites,
            is_new: made.any(|change| hosts.iter().any(|host| host.id() == change.id)),
            hops: Mutex::default(),
        })
    }

    /// Those of the last check that was made.
    pub fn hops(&self) -> Vec<Hop> {
        self.hops.lock().clone()
    }
}

#[async_trait(?Send)]
impl Checks for ReleaseChecks {
    async fn check(&self, deployed: &Deployed, candidate: Option<&Release>) -> Result<()> {
        let verifier = Verifier::new(deployed, candidate, self.is_new);
        let hops = match candidate {
            Some(_) => verifier.staged(&self.suites).await,
            None => verifier.live().await?,
        };
        let result = require_all_ok(&hops);
        *self.hops.lock() = hops;
        result
    }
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
    /// `None` checks what users have.
    candidate: Option<&'a Release>,
    running: Vec<Running>,
    on_aws: bool,
    settling: ConstantBuilder,
}

impl<'a> Verifier<'a> {
    fn new(deployed: &'a Deployed, candidate: Option<&'a Release>, is_new: bool) -> Self {
        let on_aws = deployed.session.place().endpoints.url.is_none();
        Self {
            deployed,
            candidate,
            running: Running::all(
                deployed,
                candidate.or(deployed.state.releases.live_release()),
            ),
            on_aws,
            settling: SETTLING.with_max_times(if is_new && on_aws { SETTLING_TRIES } else { 0 }),
        }
    }

    async fn staged(&self, suites: &[Suite]) -> Vec<Hop> {
        let (page, tools, agents) = tokio::join!(
            self.hop("page", &[], self.page()),
            self.tools(),
            self.agents()
        );
        let mut hops = page.into_iter().chain(tools).chain(agents).collect_vec();
        if !suites.is_empty() && hops.iter().all(|hop| hop.ok) {
            let connect = async || self.bridge().await;
            let config = self.deployed.session.project.config();
            let passed = async { checks::require(suites, config, &connect).await.map(Some) };
            hops.extend(self.hop("checks", &[], passed).await);
        }
        hops
    }

    async fn live(&self) -> Result<Vec<Hop>> {
        self.deployed.url("bridge_url")?;
        let all_tools = self.running.iter().map(|it| it.workload.clone());
        let all_tools = all_tools
            .filter(|it| matches!(it, WorkloadId::Tool(_)))
            .collect_vec();
        let (page, refusal, shells, permissions, tools, memory, agents) = tokio::join!(
            self.hop("page", &[], self.page()),
            self.hop("anonymous call", &[WorkloadId::Bridge], self.refusal()),
            self.hop("shell access", &[], self.shells()),
            self.hop("permissions", &[], self.permissions()),
            async {
                [
                    self.tools().await,
                    self.hop("gateway", &all_tools, self.gateway()).await,
                ]
            },
            self.hop("memory", &[], self.memory()),
            self.agents(),
        );
        let hops = [page, refusal, shells, permissions]
            .into_iter()
            .chain(tools)
            .chain([memory]);
        Ok(hops.flatten().chain(agents).collect())
    }

    /// `writers` are the workloads whose logs may say why it failed.
    async fn hop(
        &self,
        name: &'static str,
        writers: &[WorkloadId],
        check: impl Future<Output = Result<Option<String>>>,
    ) -> Option<Hop> {
        let result = Box::pin(check).await.transpose()?;
        let mut logs = Vec::new();
        if result.is_err() && !writers.is_empty() {
            if self.on_aws {
                tokio::time::sleep(LOG_DELAY).await;
            }
            for writer in self
                .running
                .iter()
                .filter(|it| writers.contains(&it.workload))
            {
                match writer.last_lines(self.deployed).await {
                    Ok(lines) => logs.extend(lines),
                    Err(error) => logs.push(format!("(could not read logs: {error})")),
                }
            }
        }
        Some(Hop {
            name,
            ok: result.is_ok(),
            error: result.as_ref().err().map(explain),
            detail: result.ok(),
            logs,
        })
    }

    async fn page(&self) -> Result<Option<String>> {
        let resources = &self.deployed.state.resources;
        let Some(candidate) = self.candidate else {
            if !resources.contains_key(address::SITE.id())
                || !self.deployed.state.outputs.contains_key("app_url")
            {
                return Ok(None);
            }
            let served = || page::served(self.deployed);
            return served.retry(self.settling).await.map(Some);
        };
        let code = WorkloadId::Site.address().child("code");
        let hash = candidate
            .parts
            .values()
            .find_map(|it| it.artifacts.get(code.id()));
        let (Some(hash), Some(record)) = (hash, resources.get(code.id())) else {
            return Ok(None);
        };
        let zip = CodeObject {
            extension: None,
            source_hash: hash.clone(),
            ..serde_json::from_value(record.spec.clone())?
        };
        page::staged(self.deployed, &zip).await.map(Some)
    }

    /// Loads each tool's handler and does not call it, as it may have side effects.
    async fn tools(&self) -> Option<Hop> {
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

    async fn agents(&self) -> Vec<Hop> {
        let mut hops = Vec::new();
        for agent in self.running.iter().filter(|it| it.is_agent()) {
            let writers = [agent.workload.clone(), WorkloadId::Bridge];
            hops.extend(self.hop("agent", &writers, self.agent()).await);
        }
        hops
    }

    /// A candidate's version has no URL, and is invoked as API Gateway would.
    async fn bridge(&self) -> Result<Bridge> {
        let bridge = self
            .running
            .iter()
            .find(|it| it.workload == WorkloadId::Bridge);
        let Some(bridge) = bridge.filter(|_| self.candidate.is_some()) else {
            return self.deployed.bridge(None).await;
        };
        let target = Rc::new((
            self.deployed.session.aws.clone(),
            bridge.arn.clone(),
            bridge.version.clone(),
        ));
        let transport: Transport = Rc::new(move |request| {
            let target = target.clone();
            Box::pin(
                async move { calls::proxy_request(&target.0, &target.1, &target.2, request).await },
            )
        });
        Bridge::through(transport, &self.deployed.token(None).await?)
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
            let bridge = self.bridge().await.context("could not sign in")?;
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
