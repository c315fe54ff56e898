//! Resource kinds, the state store and the other calls to AWS. Knows nothing of config or terminals.

mod access;
mod bucket;
pub mod calls;
mod client_secret;
mod connection;
mod console;
mod context;
mod create;
mod ec2;
mod fault;
mod http;
mod kinds;
mod paging;
mod place;
mod policy_parts;
pub mod regions;
mod retry;
mod secret_id;
mod store;
mod tags;
mod wait;
mod xml;

pub use crate::build::TOOL_LAUNCHER;
pub use access::deployer_policy;
pub use calls::ExistingImage;
pub use connection::{Connection, configured_region};
pub use console::{console_link, traces_link};
pub use context::Aws;
pub use fault::refuses_role;
pub use kinds::*;
pub use place::{Endpoints, Place};
pub use policy_parts::SplitPolicy;
pub use retry::scaled;
pub use secret_id::SecretId;
pub use store::S3Store;
pub use tags::{OWNER_TAG, Tags};
