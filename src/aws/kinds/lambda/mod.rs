//! Lambda.

mod alias;
mod function;
mod permission;
mod versions;

pub use alias::Alias;
pub use function::{Function, FunctionCode};
pub use permission::Permission;
pub use versions::LATEST;
pub(in crate::aws) use versions::get as function_version;
