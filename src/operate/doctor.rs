//! Finds what would stop a deploy, or the app after it.

use std::path::Path;

use anyhow::{Result, anyhow};
use itertools::Itertools;
use serde::Serialize;

use crate::aws::calls;
use crate::build::Prerequisite;
use crate::config::{Agent, NetworkMode, Paths};
use crate::deploy::{Location, Project, Selection, Session, Sources, in_words_of};
use crate::hint::{Explanation, explain, problem};
use crate::stack::secret_uses;
use crate::starter;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Ok,
    /// A deploy can go ahead.
    Warning,
    Failed,
}

#[derive(Debug, Serialize)]
pub struct Finding {
    pub name: &'static str,
    pub status: Verdict,
    pub detail: Option<String>,
    pub error: Option<Explanation>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, name: &'static str, on_error: Verdict, result: Result<String>) {
        self.0.push(Finding {
            name,
            status: if result.is_ok() {
                Verdict::Ok
            } else {
                on_error
            },
            error: result.as_ref().err().map(explain),
            detail: result.ok(),
        });
    }

    fn require(&mut self, name: &'static str, result: Result<String>) {
        self.add(name, Verdict::Failed, result);
    }

    fn require_of(&mut self, agent: Agent, name: &'static str, result: Result<String>) {
        self.require(
            name,
            result.map_err(|error| in_words_of(&agent.into(), error)),
        );
    }

    /// Records a check whose value the later ones need.
    fn keep<T>(
        &mut self,
        name: &'static str,
        result: Result<T>,
        detail: impl Fn(&T) -> String,
    ) -> Option<T> {
        match result {
            Ok(value) => {
                self.require(name, Ok(detail(&value)));
                Some(value)
            }
            Err(error) => {
                self.require(name, Err(error));
                None
            }
        }
    }
}

pub async fn examine(file: &Path, location: Location) -> Vec<Finding> {
    let mut findings = Findings::default();
    let (python, node) = tokio::join!(Prerequisite::Python.check(), Prerequisite::Node.check());
    findings.require("python", python);
    findings.require("node", node);
    let project = match Project::load(file, location.clone(), Paths::Needed) {
        Ok(project) => {
            findings.require("config", Ok(format!("stack {}", project.names.display)));
            if let Some(behind) = starter::behind(&project) {
                findings.add("starter files", Verdict::Warning, Err(anyhow!(behind)));
            }
            project
        }
        Err(error) => {
            let verdict = if file.exists() {
                Verdict::Failed
            } else {
                Verdict::Warning
            };
            findings.add("config", verdict, Err(error));
            Project::unconfigured(location)
        }
    };
    if let Ok(place) = project.offline_place().await {
        let sources = Sources::read(&project, &place, &Selection::default());
        let sources = findings.keep("sources", sources, |it| {
            format!("{} parts can be built", it.parts.len())
        });
        let mut parts = sources.iter().flat_map(|sources| sources.parts.values());
        if parts.any(|part| part.prerequisites.contains(&Prerequisite::ContainerEngine)) {
            findings.require(
                "container engine",
                Prerequisite::ContainerEngine.check().await,
            );
        }
    }
    if project.location.mode.is_local()
        || findings
            .keep(
                "region",
                project.connection().checked_region().await,
                String::clone,
            )
            .is_none()
    {
        return findings.0;
    }
    let session = Session::open(project, None).await;
    if let Some(session) = findings.keep("credentials", session, |it| it.aws.caller_arn.clone()) {
        examine_account(&session, &mut findings).await;
    }
    findings.0
}

async fn examine_account(session: &Session, findings: &mut Findings) {
    let (aws, agents) = (&session.aws, session.project.config().agents());
    let callers = agents.clone().filter(|it| it.settings.may_call_model());
    for agent in callers.unique_by(|it| it.settings.model()) {
        let model = agent.settings.model();
        let access = calls::model_access(aws, model).await;
        findings.require_of(agent, "model access", access.map(|()| model.to_owned()));
    }

    match session.require_secrets().await {
        Err(error) => findings.require("secrets", Err(error)),
        Ok(doubts) if !doubts.is_empty() => {
            findings.add(
                "secrets",
                Verdict::Warning,
                Err(anyhow::anyhow!(doubts.join("; "))),
            );
        }
        Ok(_) if secret_uses(session.project.config()).is_empty() => {}
        Ok(_) => findings.require("secrets", Ok("all that the config names exist".into())),
    }

    let denied = async {
        let secrets = session.external_secrets().await?;
        let policy = session
            .project
            .deployer_policy(session.place(), secrets, false)?;
        calls::denied_actions(aws, &policy).await
    };
    match denied.await {
        Ok(denied) if denied.is_empty() => {
            findings.require("permissions", Ok("enough to deploy and destroy".into()))
        }
        Ok(denied) => {
            let hint = "attach the policy that `corelift iam-policy` prints";
            findings.require(
                "permissions",
                Err(problem(format!("denied: {}", denied.join(", ")), hint)),
            );
        }
        Err(error) => findings.add(
            "permissions",
            Verdict::Warning,
            Err(error.context("could not be checked")),
        ),
    }

    for agent in agents.clone() {
        let vpc = &agent.settings.vpc;
        if let (NetworkMode::Vpc, Some(id)) = (agent.settings.network_mode, &vpc.vpc_id) {
            let checked =
                calls::check_subnets(aws, id, &vpc.subnet_ids, &vpc.security_group_ids).await;
            findings.require_of(
                agent,
                "subnets",
                checked.map(|()| format!("usable, in {id}")),
            );
        }
    }
    if let Some(agent) = agents.clone().find(|it| it.settings.traces()) {
        let result = match calls::transaction_search_enabled(aws).await {
            Ok(true) => Ok("Transaction Search is on".to_owned()),
            Ok(false) => Err(problem(
                "Transaction Search is off, so the agent's traces will not show",
                format!(
                    "turn it on once per region in CloudWatch's settings, or set `{}: false`",
                    agent.key("tracing")
                ),
            )),
            Err(error) => Err(error.context("Transaction Search could not be checked")),
        };
        findings.add("traces", Verdict::Warning, result);
    }
}
