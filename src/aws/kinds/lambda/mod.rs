//! Lambda.

mod function;
mod permission;

pub use function::{Function, FunctionCode};
pub use permission::Permission;
