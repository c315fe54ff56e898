//! What commands other than plan, deploy and destroy ask of AWS.

mod checks;
mod conversations;
mod functions;
mod image;
mod logs;
mod memory;
mod references;
mod shells;
mod tokens;
mod user_memory;
mod users;

pub use checks::{
    check_guardrail, check_subnets, denied_actions, model_access, transaction_search_enabled,
};
pub use conversations::{Conversations, Head};
pub use functions::{load_tool, proxy_request, version_exists};
pub use image::ExistingImage;
pub use logs::LogReader;
pub use memory::memory_round_trip;
pub use references::{parameter_exists, secret_exists};
pub use shells::open_shells;
pub use tokens::{machine_token, signing_keys, user_token};
pub use user_memory::UserMemory;
pub use users::{UserSummary, add_user, find_users, list_users, remove_user, set_user_enabled};

pub(super) use tokens::client_secret;
pub(super) use users::new_user;
