//! AgentCore.

mod common;
mod gateway;
mod gateway_target;
mod jwt_authorizer;
mod memory;
mod oauth_provider;
mod runtime;
mod runtime_endpoint;
mod runtime_policy;
mod runtime_settings;
mod target_settings;
mod tool_schema;

pub use gateway::Gateway;
pub use gateway_target::{GatewayTarget, USER_HEADER};
pub use jwt_authorizer::JwtAuthorizer;
pub use memory::{Memory, Strategy};
pub use oauth_provider::OauthProvider;
pub use runtime::Runtime;
pub use runtime_endpoint::RuntimeEndpoint;
pub use runtime_policy::RuntimePolicy;
pub use runtime_settings::{RuntimeArtifact, Vpc};
pub use target_settings::{TargetBackend, TargetCredentials};
pub use tool_schema::GatewayTool;
