//! Looks after a stack that is deployed.

pub mod checks;
pub mod direct;
pub mod doctor;
mod domain;
mod groups;
pub mod logs;
mod runs;
pub mod secrets;
pub mod status;
pub mod user_data;
mod users;
pub mod verify;
