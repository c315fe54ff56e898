//! Secrets Manager.

mod client_secret_copy;

pub use client_secret_copy::ClientSecretCopy;
