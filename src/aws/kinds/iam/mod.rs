//! IAM.

mod policy;
mod role;

pub use policy::MAX_POLICY_CHARACTERS;
pub use role::Role;
