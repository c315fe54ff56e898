//! What commands ask of AWS besides the life cycle of a resource: checks, users, logs and data.

mod checks;
mod conversations;
mod functions;
mod groups;
mod image;
mod logs;
mod memory;
mod providers;
mod secrets;
mod shells;
mod stacks;
mod tokens;
mod user_memory;
mod users;

pub use checks::{
    check_guardrail, check_subnets, denied_actions, model_access, transaction_search_enabled,
};
pub use conversations::{Conversations, Head};
pub use functions::{load_tool, proxy_request, version_exists};
pub use groups::{group_members, groups_of, has_members, join_group, leave_group, list_groups};
pub use image::ExistingImage;
pub use logs::LogReader;
pub use memory::memory_round_trip;
pub use providers::external_secret;
pub use secrets::{RECOVERY_DAYS, SecretStatus, secrets_set_by};
pub use shells::open_shells;
pub use stacks::{bucket_owner, buckets};
pub use tokens::{machine_token, signing_keys, user_token};
pub use user_memory::UserMemory;
pub use users::{
    UserSummary, add_user, find_users, invite_again, list_users, remove_user, reset_password,
    set_user_enabled,
};

pub(super) use users::new_user;
