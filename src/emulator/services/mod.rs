//! A module for each AWS service, and which of them serves which API.

pub mod agentcore;
pub mod amplify;
pub mod apigateway;
pub mod bedrock;
pub mod cognito;
pub mod dynamodb;
pub mod ec2;
pub mod ecr;
pub mod iam;
pub mod lambda;
pub mod logs;
pub mod s3;
pub mod scheduler;
pub mod secrets;
pub mod ssm;
pub mod sts;
pub mod xray;

use std::sync::Arc;

use axum::Router;

use crate::emulator::dev::{live, remote};
use crate::emulator::{Call, Cloud, Permission, Reply, Result};

/// What the caller must be allowed before the call is handled.
pub fn permissions(call: &Call) -> Vec<Permission> {
    match call.service {
        "amplify" => amplify::permissions(call),
        "apigateway" => apigateway::permissions(call),
        "bedrock" | "bedrock-runtime" => bedrock::permissions(call),
        "bedrock-agentcore" | "bedrock-agentcore-control" => agentcore::permissions(call),
        "cognito-idp" => cognito::permissions(call),
        "dynamodb" => dynamodb::permissions(call),
        "ecr" => ecr::permissions(call),
        "lambda" => lambda::permissions(call),
        "ec2" => ec2::permissions(call),
        "iam" => iam::permissions(call),
        "logs" => logs::permissions(call),
        "s3" => s3::permissions(call),
        "scheduler" => scheduler::permissions(call),
        "secretsmanager" => secrets::permissions(call),
        "ssm" => ssm::permissions(call),
        "sts" => sts::permissions(call),
        _ => vec![call.on("*")],
    }
}

pub async fn handle(call: &Call) -> Result<Reply> {
    match call.service {
        "amplify" => Box::pin(amplify::handle(call)).await,
        "apigateway" => Box::pin(apigateway::handle(call)).await,
        "bedrock" | "bedrock-runtime" => Box::pin(bedrock::handle(call)).await,
        "bedrock-agentcore" | "bedrock-agentcore-control" => {
            Box::pin(agentcore::handle(call)).await
        }
        "cognito-idp" => Box::pin(cognito::handle(call)).await,
        "dynamodb" => Box::pin(dynamodb::handle(call)).await,
        "ecr" => Box::pin(ecr::handle(call)).await,
        "lambda" => Box::pin(lambda::handle(call)).await,
        "ec2" => ec2::handle(call),
        "iam" => iam::handle(call),
        "logs" => logs::handle(call),
        "s3" => s3::handle(call),
        "scheduler" => scheduler::handle(call),
        "secretsmanager" => secrets::handle(call),
        "ssm" => ssm::handle(call),
        "sts" => sts::handle(call),
        "xray" => xray::handle(call),
        _ => Err(call.unsupported()),
    }
}

/// For requests under `/_`, and for those with neither a signature nor an `X-Amz-Target`.
pub fn routes() -> Router<Arc<Cloud>> {
    Router::new()
        .merge(agentcore::routes())
        .merge(amplify::routes())
        .merge(apigateway::routes())
        .merge(bedrock::routes())
        .merge(cognito::routes())
        .merge(ecr::routes())
        .merge(lambda::routes())
        .merge(live::routes())
        .merge(remote::routes())
        .fallback(live::serve_site)
}
