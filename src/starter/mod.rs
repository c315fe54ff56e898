//! The files that corelift copies into a project: writing them, and keeping them up to date.

mod eject;
mod files;
mod init;
mod layout;
mod merge;
mod originals;
mod trust;
mod upgrade;

pub use eject::{Ejectable, eject};
pub use init::Starter;
pub use merge::Treatment;
pub use trust::trust_policy;
pub use upgrade::{Upgrade, behind};
