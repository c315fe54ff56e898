//! Bedrock AgentCore, both its control plane and its data plane.

mod authorizer;
mod code_interpreter;
mod gateway;
mod identity;
mod memory;
mod permissions;
mod resources;
mod runtime;

use std::sync::Arc;

use axum::Router;
use axum::extract::DefaultBodyLimit;
use http::Method;
use serde_json::{Value, json};

pub use permissions::permissions;
pub use runtime::warm_up;

use self::identity::Provider;
use self::resources::Resources;
use crate::emulator::core::ids::Arn;
use crate::emulator::{Call, Cloud, Error, Reply, Result};

const SERVICE: &str = "bedrock-agentcore";
const PRINCIPAL: &str = "bedrock-agentcore.amazonaws.com";

fn conflict(message: impl Into<String>) -> Error {
    Error::new("ConflictException", message)
}

fn quota(what: &str, limit: usize) -> Error {
    Error::new(
        "ServiceQuotaExceededException",
        format!("The limit of {limit} {what} has been reached"),
    )
    .status(402)
}

/// Follows "not found" for what a local stack's config names, and its user has only on AWS.
fn local_advice(cloud: &Cloud) -> &'static str {
    if cloud.options.is_local_stack {
        ". This is the local emulator, so it has to be made here too: see docs/local-mode.md"
    } else {
        ""
    }
}

pub async fn handle(call: &Call) -> Result<Reply> {
    let output = match call.operation {
        "CreateAgentRuntime" => runtime::control::create(call),
        "GetAgentRuntime" => runtime::control::get(call),
        "UpdateAgentRuntime" => runtime::control::update(call),
        "DeleteAgentRuntime" => runtime::control::delete(call),
        "ListAgentRuntimes" => runtime::control::list(call),
        "ListAgentRuntimeVersions" => runtime::control::list_versions(call),
        "CreateAgentRuntimeEndpoint" => runtime::endpoints::create(call),
        "GetAgentRuntimeEndpoint" => runtime::endpoints::get(call),
        "UpdateAgentRuntimeEndpoint" => runtime::endpoints::update(call),
        "DeleteAgentRuntimeEndpoint" => runtime::endpoints::delete(call),
        "ListAgentRuntimeEndpoints" => runtime::endpoints::list(call),
        "PutResourcePolicy" => runtime::policy::put(call),
        "GetResourcePolicy" => runtime::policy::get(call),
        "DeleteResourcePolicy" => runtime::policy::delete(call),
        "InvokeAgentRuntime" => return runtime::invocation::signed(call, Method::POST).await,
        "GetAgentCard" => return runtime::invocation::signed(call, Method::GET).await,
        "StopRuntimeSession" => runtime::invocation::stop_signed(call),

        "CreateGateway" => gateway::control::create(call),
        "GetGateway" => gateway::control::get(call),
        "UpdateGateway" => gateway::control::update(call),
        "DeleteGateway" => gateway::control::delete(call),
        "ListGateways" => gateway::control::list(call),
        "CreateGatewayTarget" => gateway::targets::create(call).await,
        "GetGatewayTarget" => gateway::targets::get(call),
        "UpdateGatewayTarget" => gateway::targets::update(call).await,
        "DeleteGatewayTarget" => gateway::targets::delete(call),
        "ListGatewayTargets" => gateway::targets::list(call),
        "SynchronizeGatewayTargets" => gateway::targets::synchronize(call).await,

        "CreateMemory" => memory::control::create(call),
        "GetMemory" => memory::control::get(call),
        "UpdateMemory" => memory::control::update(call),
        "DeleteMemory" => memory::control::delete(call),
        "ListMemories" => memory::control::list(call),
        "CreateEvent" => memory::events::create(call),
        "GetEvent" => memory::events::get(call),
        "DeleteEvent" => memory::events::delete(call),
        "ListEvents" => memory::events::list(call),
        "ListSessions" => memory::events::list_sessions(call),
        "ListActors" => memory::events::list_actors(call),
        "RetrieveMemoryRecords" => memory::records::retrieve(call),
        "ListMemoryRecords" => memory::records::list(call),
        "GetMemoryRecord" => memory::records::get(call),
        "BatchDeleteMemoryRecords" => memory::records::delete_batch(call),
        "DeleteMemoryRecord" => memory::records::delete(call),

        "CreateOauth2CredentialProvider" => Provider::Oauth2.create(call),
        "GetOauth2CredentialProvider" => Provider::Oauth2.get(call),
        "UpdateOauth2CredentialProvider" => Provider::Oauth2.update(call),
        "DeleteOauth2CredentialProvider" => Provider::Oauth2.delete(call),
        "ListOauth2CredentialProviders" => Provider::Oauth2.list(call),
        "CreateApiKeyCredentialProvider" => Provider::ApiKey.create(call),
        "GetApiKeyCredentialProvider" => Provider::ApiKey.get(call),
        "UpdateApiKeyCredentialProvider" => Provider::ApiKey.update(call),
        "DeleteApiKeyCredentialProvider" => Provider::ApiKey.delete(call),
        "ListApiKeyCredentialProviders" => Provider::ApiKey.list(call),
        "GetTokenVault" => identity::vault(call),
        "CreateWorkloadIdentity" => identity::workloads::create(call),
        "GetWorkloadIdentity" => identity::workloads::get(call),
        "UpdateWorkloadIdentity" => identity::workloads::update(call),
        "DeleteWorkloadIdentity" => identity::workloads::delete(call),
        "ListWorkloadIdentities" => identity::workloads::list(call),
        "GetWorkloadAccessToken"
        | "GetWorkloadAccessTokenForJWT"
        | "GetWorkloadAccessTokenForUserId" => identity::tokens::for_workload(call),
        "GetResourceOauth2Token" => identity::tokens::oauth2(call).await,
        "GetResourceApiKey" => identity::tokens::api_key(call),

        "StartCodeInterpreterSession" => code_interpreter::start(call),
        "GetCodeInterpreterSession" => code_interpreter::get(call),
        "StopCodeInterpreterSession" => code_interpreter::stop(call),
        "InvokeCodeInterpreter" => return code_interpreter::invoke(call).await,

        "ListTagsForResource" | "TagResource" | "UntagResource" => tags(call),
        _ => Err(call.unsupported()),
    };
    output.map(Reply::from)
}

fn tags(call: &Call) -> Result<Value> {
    let text = call.text("resourceArn");
    let missing = || Error::not_found(format!("Resource not found: {text}"));
    let path = Arn::parse(text)
        .filter(|arn| arn.scope == call.scope)
        .ok_or_else(missing)?
        .resource;
    if call.operation == "ListTagsForResource" {
        return Ok(
            json!({"tags": call.state::<Resources>()?.get(&call.cloud, path).ok_or_else(missing)?.tags}),
        );
    }
    resources::edit(call, |resources| {
        let tags = &mut resources.get_mut(path).ok_or_else(missing)?.tags;
        tags.remove(&call.input["tagKeys"]);
        tags.add(&call.input["tags"]).map(|()| json!({}))
    })
}

pub fn routes() -> Router<Arc<Cloud>> {
    let runtimes = runtime::invocation::routes()
        .merge(runtime::commands::routes())
        .layer(DefaultBodyLimit::max(100_000_000));
    runtimes.merge(gateway::server::routes().layer(DefaultBodyLimit::max(6 << 20)))
}
