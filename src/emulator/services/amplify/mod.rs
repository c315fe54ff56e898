//! Amplify Hosting, for sites that are uploaded as a zip.

mod apps;
mod branches;
mod domains;
mod hosting;
mod jobs;
mod rules;

use std::sync::Arc;

use axum::Router;
use axum::routing::{get, post, put};

use crate::emulator::{Call, Cloud, Error, Fields, Permission, Reply, Result};
pub use hosting::serve_latest_site;

pub fn permissions(call: &Call) -> Vec<Permission> {
    let mut resource = call.arn(
        "amplify",
        format_args!("apps/{}", call.optional("appId").unwrap_or("*")),
    );
    if call.input.has("branchName") || call.operation == "ListBranches" {
        let existing = call
            .optional("branchName")
            .filter(|_| call.operation != "CreateBranch");
        resource += &format!("/branches/{}", existing.unwrap_or("*"));
    }
    match call.operation {
        "ListJobs" => resource += "/jobs/*",
        "GetJob" | "StopJob" => resource += &format!("/jobs/{}", call.text("jobId")),
        "CreateDeployment" => resource += "/deployments/*",
        "StartDeployment" => resource += "/deployments/start",
        "CreateDomainAssociation" => resource += "/domains/*",
        _ if call.input.has("domainName") => {
            resource += &format!("/domains/{}", call.text("domainName"));
        }
        _ => {}
    }
    let mut needed = vec![call.on(call.optional("resourceArn").unwrap_or(&resource))];
    if call.operation.starts_with("Create") && call.input.has("tags") {
        needed.push(Permission::new("amplify:TagResource", resource));
    }
    needed
}

pub async fn handle(call: &Call) -> Result<Reply> {
    let operation = match call.operation {
        "CreateApp" => apps::create,
        "GetApp" => apps::get,
        "UpdateApp" => apps::update,
        "DeleteApp" => apps::delete,
        "ListApps" => apps::list,
        "TagResource" | "UntagResource" | "ListTagsForResource" => apps::tags,
        "CreateBranch" => branches::create,
        "GetBranch" => branches::get,
        "UpdateBranch" => branches::update,
        "DeleteBranch" => branches::delete,
        "ListBranches" => branches::list,
        "CreateDomainAssociation" => domains::create,
        "GetDomainAssociation" => domains::get,
        "UpdateDomainAssociation" => domains::update,
        "DeleteDomainAssociation" => domains::delete,
        "CreateDeployment" => jobs::create,
        "StartDeployment" => jobs::start,
        "GetJob" => jobs::get,
        "StopJob" => jobs::stop,
        "ListJobs" => jobs::list,
        _ => return Err(call.unsupported()),
    };
    operation(call).map(Reply::from)
}

pub fn routes() -> Router<Arc<Cloud>> {
    Router::new()
        .route("/_upload/{archive}", put(jobs::upload))
        .route("/_emulator/amplify/domain", post(domains::verify))
        .route("/_site/{*rest}", get(hosting::serve_site))
}

fn bad_request(message: impl Into<String>) -> Error {
    Error::new("BadRequestException", message)
}

fn not_found(what: std::fmt::Arguments) -> Error {
    Error::new("NotFoundException", format!("{what} not found."))
}
