//! Looks after a stack that is deployed.

pub mod doctor;
pub mod logs;
pub mod status;
mod users;
pub mod verify;
