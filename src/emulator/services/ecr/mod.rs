//! Elastic Container Registry, and a stand-in for the public base images.

mod images;
mod layers;
mod lifecycle;
mod repositories;
mod stand_in;

use std::sync::Arc;

use axum::Router;
use axum::routing::get;

use crate::emulator::{Call, Cloud, Error, Fields, Permission, Reply, Result};
pub use images::image;

pub fn permissions(call: &Call) -> Vec<Permission> {
    let mut names = call.input.texts("repositoryNames");
    names.extend(call.optional("repositoryName"));
    let mut resources: Vec<_> = names
        .into_iter()
        .map(|name| repositories::arn(&call.scope, name))
        .collect();
    resources.extend(call.optional("resourceArn").map(str::to_owned));
    if resources.is_empty() {
        resources.push(repositories::arn(&call.scope, "*"));
    }
    let mut needed: Vec<_> = resources.iter().map(|resource| call.on(resource)).collect();
    if call.operation == "CreateRepository" && !call.input.list("tags").is_empty() {
        needed.push(Permission::new("ecr:TagResource", &resources[0]));
    }
    needed
}

pub async fn handle(call: &Call) -> Result<Reply> {
    if call
        .optional("registryId")
        .is_some_and(|account| account != call.scope.account)
    {
        return Err(Error::new(
            "AccessDeniedException",
            "No resource-based policy allows access to another account's registry",
        ));
    }
    let operation = match call.operation {
        "CreateRepository" => repositories::create,
        "DescribeRepositories" => repositories::describe,
        "PutImageTagMutability" | "PutImageScanningConfiguration" => repositories::configure,
        "DeleteRepository" => repositories::delete,
        "TagResource" | "UntagResource" | "ListTagsForResource" => repositories::tags,
        "PutLifecyclePolicy" => lifecycle::put,
        "GetLifecyclePolicy" => lifecycle::get,
        "DeleteLifecyclePolicy" => lifecycle::delete,
        "BatchCheckLayerAvailability" => layers::check,
        "InitiateLayerUpload" => layers::initiate,
        "UploadLayerPart" => layers::upload_part,
        "CompleteLayerUpload" => layers::complete,
        "GetDownloadUrlForLayer" => layers::download_url,
        "PutImage" => images::put,
        "BatchGetImage" => images::get,
        "BatchDeleteImage" => images::delete,
        "DescribeImages" => images::describe,
        "ListImages" => images::list,
        _ => return Err(call.unsupported()),
    };
    let whose = serde_json::json!({"registryId": call.scope.account, "repositoryName": call.input["repositoryName"]});
    Ok(whose.merged(operation(call)?).into())
}

pub fn routes() -> Router<Arc<Cloud>> {
    Router::new()
        .route("/v2/", get(stand_in::version))
        .route(
            "/v2/docker/library/{name}/manifests/{reference}",
            get(stand_in::manifest),
        )
        .route(
            "/v2/docker/library/{name}/blobs/{digest}",
            get(stand_in::blob),
        )
        .route("/_layers/{store}/{digest}", get(layers::download))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new("InvalidParameterException", message)
}
