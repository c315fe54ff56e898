//! EC2.

mod security_group;

pub use security_group::SecurityGroup;
