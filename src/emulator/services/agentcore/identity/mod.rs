//! AgentCore Identity: credential providers in the token vault, and the workloads that use them.

mod providers;
pub mod tokens;
pub mod workloads;

use serde_json::{Value, json};

pub use providers::Provider;

use crate::emulator::{Call, Error, Result};

pub const VAULT: &str = "token-vault/default";
pub const DIRECTORY: &str = "workload-identity-directory/default";

pub fn vault(call: &Call) -> Result<Value> {
    match call.optional("tokenVaultId") {
        None | Some("default") => Ok(
            json!({"tokenVaultId": "default", "kmsConfiguration": {"keyType": "ServiceManagedKey"}, "lastModifiedDate": 0}),
        ),
        Some(other) => Err(Error::not_found(format!("Token vault {other} not found"))),
    }
}
