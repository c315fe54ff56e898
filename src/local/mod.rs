//! A stack on this machine.

mod cloud;
mod data_dir;
mod remote;
mod watch;

pub use cloud::{LocalCloud, Purpose, Server};
pub use data_dir::data_dir;
pub use remote::Remote;
pub use watch::Watch;

/// What the `emulator` command and `dev` show of the emulator.
pub use crate::emulator::{
    Activity, Happening, Options as EmulatorOptions, Timing, start as start_emulator,
};
