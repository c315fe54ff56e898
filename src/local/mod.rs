//! A stack on this machine.

mod cloud;
mod remote;
mod watch;

pub use cloud::{LocalCloud, Purpose, Server};
pub use remote::Remote;
pub use watch::Watch;
