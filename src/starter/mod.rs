//! The files that corelift writes into a project.

mod init;

pub use init::Starter;
