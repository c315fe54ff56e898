//! What commands other than plan, deploy and destroy ask of AWS.

mod checks;
mod image;
mod logs;
mod memory;
mod shells;
mod tokens;
mod users;

pub use checks::{check_subnets, denied_actions, model_access, transaction_search_enabled};
pub use image::ExistingImage;
pub use logs::LogReader;
pub use memory::memory_round_trip;
pub use shells::open_shells;
pub use tokens::{machine_token, signing_keys, user_token};
pub use users::{UserSummary, add_user, list_users, remove_user};

pub(super) use tokens::client_secret;
pub(super) use users::new_user;
