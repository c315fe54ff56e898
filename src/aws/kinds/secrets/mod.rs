//! Secrets Manager.

mod client_secret_copy;
mod secret_link;

pub use client_secret_copy::ClientSecretCopy;
pub use secret_link::SecretLink;
