//! Looks after a stack that is deployed.

pub mod doctor;
pub mod status;
pub mod verify;
