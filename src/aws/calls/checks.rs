//! Checks of the account that find a deploy's likely failures before it starts.

use std::collections::BTreeSet;

use anyhow::Result;
use aws_sdk_iam::types::{ContextEntry, ContextKeyTypeEnum, PolicyEvaluationDecisionType};
use futures::stream::{self, StreamExt, TryStreamExt};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use reqwest::Method;
use serde_json::Value;

use crate::aws::fault::{DENIED, Tolerant};
use crate::aws::http::Signed;
use crate::aws::retry::{list, send};
use crate::aws::xml::Element;
use crate::aws::{Aws, ec2, regions};
use crate::hint::problem;

/// IAM throttles an account at a few tens of calls a second.
const SIMULATIONS_AT_ONCE: usize = 4;
const MODEL_ID: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.');
const PROFILE_SCOPES: &[&str] = &["global", "us", "us-gov", "eu", "apac", "au", "jp", "ca"];

async fn json_call(cx: &Aws, operation: &str, method: Method, path: &str) -> Result<Value> {
    let request = Signed::new(
        cx,
        operation,
        method,
        path,
        ("application/json", String::new()),
    )
    .await?;
    Ok(serde_json::from_str(&send!(request).await?)?)
}

/// Whether the account may call a model, given by its id or by an inference profile's.
pub async fn model_access(cx: &Aws, model_id: &str) -> Result<()> {
    let id = model_id.rsplit('/').next().unwrap_or(model_id);
    let behind_profile = id
        .split_once('.')
        .filter(|(scope, _)| PROFILE_SCOPES.contains(scope));
    let model = behind_profile.map_or(id, |(_, model)| model);
    let path = format!(
        "/foundation-model-availability/{}",
        utf8_percent_encode(model, MODEL_ID)
    );
    let reply = json_call(
        cx,
        "bedrock:GetFoundationModelAvailability",
        Method::GET,
        &path,
    )
    .await;
    let reply = reply.unless(&[("ResourceNotFound", ""), ("Validation", "")])?;
    // A profile sends requests to other regions, so its model need not be in this one.
    let offered =
        |reply: &Value| behind_profile.is_some() || reply["regionAvailability"] == "AVAILABLE";
    let Some(reply) = reply.filter(offered) else {
        return Err(problem(
            format!(
                "Bedrock does not offer the model `{model_id}` in {}",
                cx.place.region
            ),
            "set `backend.model` to an id from `aws bedrock list-inference-profiles`",
        ));
    };
    let granted = reply["authorizationStatus"] == "AUTHORIZED"
        && reply["entitlementAvailability"] == "AVAILABLE"
        && reply["agreementAvailability"]["status"] == "AVAILABLE";
    if granted {
        return Ok(());
    }
    Err(problem(
        format!("this account has no access to the model `{model_id}` yet"),
        "open the model in the Bedrock console's playground, submit the use case form if asked, and send one message",
    ))
}

/// Without its guardrail, an agent would fail every turn.
pub async fn check_guardrail(cx: &Aws, id: &str, version: &str) -> Result<()> {
    let encoded = utf8_percent_encode(id, MODEL_ID);
    let path = format!("/guardrails/{encoded}?guardrailVersion={version}");
    let reply = json_call(cx, "bedrock:GetGuardrail", Method::GET, &path).await;
    let found = reply.unless(&[("ResourceNotFound", ""), ("Validation", "")])?;
    let flaw = match found {
        Some(guardrail) if guardrail["status"] == "READY" => return Ok(()),
        Some(_) => "is not ready",
        None => "does not exist",
    };
    Err(problem(
        format!(
            "version {version} of the guardrail `{id}` {flaw} in {}",
            cx.place.region
        ),
        "correct `backend.guardrail`; `aws bedrock list-guardrails` shows what there is",
    ))
}

/// AgentCore's traces show only once X-Ray sends spans to CloudWatch Logs.
pub async fn transaction_search_enabled(cx: &Aws) -> Result<bool> {
    let reply = json_call(
        cx,
        "xray:GetTraceSegmentDestination",
        Method::POST,
        "/GetTraceSegmentDestination",
    )
    .await?;
    Ok(reply["Destination"] == "CloudWatchLogs" && reply["Status"] == "ACTIVE")
}

/// The actions of a `deployer_policy` that IAM's simulator refuses the caller.
pub async fn denied_actions(cx: &Aws, policy: &Value) -> Result<Vec<String>> {
    // No policy binds an account's root user, and the simulator does not take one.
    if cx.caller_arn.ends_with(":root") {
        return Ok(Vec::new());
    }
    let principal = principal_arn(cx).await?;
    let mut simulations = Vec::new();
    for statement in policy["Statement"].as_array().into_iter().flatten() {
        let actions = statement["Action"].as_array().into_iter().flatten();
        simulations.extend(
            actions
                .filter_map(Value::as_str)
                .map(|action| refused(cx, &principal, statement, action)),
        );
    }
    let denied: BTreeSet<_> = stream::iter(simulations)
        .buffer_unordered(SIMULATIONS_AT_ONCE)
        .try_collect()
        .await?;
    Ok(denied.into_iter().flatten().collect())
}

/// The action, if it is refused. The simulator turns down many a pair of actions in one request,
/// as they "require different authorization information".
async fn refused(
    cx: &Aws,
    principal: &str,
    statement: &Value,
    action: &str,
) -> Result<Option<String>> {
    let mut request = cx
        .iam()
        .simulate_principal_policy()
        .policy_source_arn(principal)
        .action_names(action)
        .set_resource_arns(serde_json::from_value(statement["Resource"].clone())?);
    for (key, value) in statement["Condition"]["StringEquals"]
        .as_object()
        .into_iter()
        .flatten()
    {
        let entry = ContextEntry::builder()
            .context_key_name(key)
            .context_key_type(ContextKeyTypeEnum::String);
        request = request.context_entries(
            entry
                .context_key_values(value.as_str().unwrap_or_default())
                .build(),
        );
    }
    let results = list!(request, evaluation_results, marker => set_marker).await?;
    let allowed = results
        .iter()
        .all(|result| result.eval_decision == PolicyEvaluationDecisionType::Allowed);
    Ok((!allowed).then(|| action.to_owned()))
}

/// The user or role behind the caller. A session's ARN leaves out its role's path.
async fn principal_arn(cx: &Aws) -> Result<String> {
    let Some((_, session)) = cx.caller_arn.split_once(":assumed-role/") else {
        return Ok(cx.caller_arn.clone());
    };
    let name = session.split('/').next().unwrap_or(session);
    let reply = send!(cx.iam().get_role().role_name(name))
        .await
        .unless(DENIED)?;
    let role = reply.and_then(|reply| reply.role);
    Ok(role.map_or_else(
        || cx.place.arn("iam", &format!("role/{name}")),
        |role| role.arn,
    ))
}

/// Whether a runtime can be put into these subnets and security groups. Names every problem.
pub async fn check_subnets(
    cx: &Aws,
    vpc_id: &str,
    subnet_ids: &[String],
    group_ids: &[String],
) -> Result<()> {
    let region = &cx.place.region;
    let mut problems = Vec::new();
    let lookups = [
        (ec2::SUBNETS, "subnet-id", "subnetId", subnet_ids),
        (ec2::SECURITY_GROUPS, "group-id", "groupId", group_ids),
    ];
    for (listing, filter, field, ids) in lookups.into_iter().filter(|(.., ids)| !ids.is_empty()) {
        let found = ec2::describe(cx, listing, &[(filter, ids)]).await?;
        for id in ids {
            match found.iter().find(|item| item.text(field) == id) {
                None => problems.push(format!("`{id}` does not exist in {region}")),
                Some(item) if item.text("vpcId") != vpc_id => {
                    problems.push(format!(
                        "`{id}` is in `{}`, not in `{vpc_id}`",
                        item.text("vpcId")
                    ));
                }
                Some(item) => problems.extend(zone_problem(region, item)),
            }
        }
    }
    if problems.is_empty() {
        return Ok(());
    }
    Err(problem(
        format!("the agent cannot use this VPC: {}", problems.join("; ")),
        "correct `backend.vpc` in the config",
    ))
}

fn zone_problem(region: &str, subnet: &Element) -> Option<String> {
    let (zones, zone) = (
        regions::runtime_zones(region)?,
        subnet.text("availabilityZoneId"),
    );
    (!zone.is_empty() && !zones.contains(&zone)).then(|| {
        format!(
            "`{}` is in the zone {zone}, and AgentCore runs only in {}",
            subnet.text("subnetId"),
            zones.join(", ")
        )
    })
}
