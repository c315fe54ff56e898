//! SSM Parameter Store.

mod parameter;

pub use parameter::Parameter;
