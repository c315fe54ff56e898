//! Cognito.

mod app_client;
mod identity_provider;
mod invitation;
mod login_branding;
mod resource_server;
mod user;
mod user_group;
mod user_pool;
mod user_pool_domain;

pub use app_client::AppClient;
pub use identity_provider::IdentityProvider;
pub use invitation::Invitation;
pub use login_branding::LoginBranding;
pub use resource_server::ResourceServer;
pub use user::User;
pub use user_group::UserGroup;
pub use user_pool::UserPool;
pub use user_pool_domain::UserPoolDomain;
