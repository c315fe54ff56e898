//! IAM.

mod policy;
mod role;

pub(in crate::aws) use policy::one_or_many;
pub use policy::{MAX_POLICY_CHARACTERS, policy_document};
pub use role::Role;
