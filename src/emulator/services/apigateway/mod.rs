//! API Gateway's REST APIs.

mod apis;
mod authorizers;
mod gateway_responses;
mod invocation;
mod lambda_proxy;
mod patch;
mod resources;
mod stages;
mod throttle;

use std::sync::Arc;

use axum::Router;
use axum::routing::any;
use percent_encoding::percent_decode_str;

use crate::emulator::{Call, Cloud, Error, Fields, Permission, Reply, Result};

/// The action is the HTTP method, and the resource is the path.
pub fn permissions(call: &Call) -> Vec<Permission> {
    let arn = |path: &str| format!("arn:aws:apigateway:{}::{path}", call.scope.region);
    let mut needed = vec![call.on(arn(
        &percent_decode_str(call.uri.path()).decode_utf8_lossy(),
    ))];
    if call.operation == "CreateRestApi" && call.input.has("tags") {
        needed.push(Permission::new(
            "apigateway:PUT",
            arn(&format!("/tags/{}", arn("/restapis/*"))),
        ));
    }
    needed
}

pub async fn handle(call: &Call) -> Result<Reply> {
    let operation = match call.operation {
        "CreateRestApi" => apis::create,
        "GetRestApi" => apis::get,
        "UpdateRestApi" => apis::update,
        "DeleteRestApi" => apis::delete,
        "GetRestApis" => apis::list,
        "TagResource" | "UntagResource" | "GetTags" => apis::tags,
        "CreateResource" => resources::create,
        "GetResource" => resources::get,
        "DeleteResource" => resources::delete,
        "GetResources" => resources::list,
        "PutMethod" | "PutIntegration" | "PutMethodResponse" | "PutIntegrationResponse" => {
            resources::put_part
        }
        "GetMethod" | "GetIntegration" | "GetMethodResponse" | "GetIntegrationResponse" => {
            resources::get_part
        }
        "UpdateMethod" | "UpdateIntegration" => resources::update_part,
        "DeleteMethod"
        | "DeleteIntegration"
        | "DeleteMethodResponse"
        | "DeleteIntegrationResponse" => resources::delete_part,
        "CreateAuthorizer" => authorizers::create,
        "GetAuthorizer" => authorizers::get,
        "UpdateAuthorizer" => authorizers::update,
        "DeleteAuthorizer" => authorizers::delete,
        "GetAuthorizers" => authorizers::list,
        "PutGatewayResponse" => gateway_responses::put,
        "GetGatewayResponse" => gateway_responses::get,
        "DeleteGatewayResponse" => gateway_responses::delete,
        "GetGatewayResponses" => gateway_responses::list,
        "CreateDeployment" => stages::create_deployment,
        "GetDeployment" => stages::get_deployment,
        "DeleteDeployment" => stages::delete_deployment,
        "GetDeployments" => stages::list_deployments,
        "CreateStage" => stages::create,
        "GetStage" => stages::get,
        "UpdateStage" => stages::update,
        "DeleteStage" => stages::delete,
        "GetStages" => stages::list,
        _ => return Err(call.unsupported()),
    };
    operation(call).map(Reply::from)
}

pub fn routes() -> Router<Arc<Cloud>> {
    Router::new().route("/_api/{*rest}", any(invocation::invoke))
}

fn bad_request(message: impl Into<String>) -> Error {
    Error::new("BadRequestException", message)
}

fn conflict(message: impl Into<String>) -> Error {
    Error::new("ConflictException", message)
}

fn missing(what: &str) -> Error {
    Error::new(
        "NotFoundException",
        format!("Invalid {what} identifier specified"),
    )
}

/// Every list of this service has the same form.
fn page(
    call: &Call,
    items: impl IntoIterator<Item = (String, serde_json::Value)>,
) -> Result<serde_json::Value> {
    let page = call.page(items, "position", "limit", 25)?;
    Ok(serde_json::json!({"items": page.items, "position": page.next}))
}
