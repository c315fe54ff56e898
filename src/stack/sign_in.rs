//! What the app needs to know of Cognito, and where `dev --remote` finds that.

use super::address::{self, Address};
use crate::engine::{Outputs, State};

/// Placeholders for a stack's own pool, or the values of a deployed stack's.
#[derive(Clone, Debug)]
pub struct SignIn {
    pub pool_arn: String,
    pub issuer: String,
    pub discovery_url: String,
    pub login_url: String,
    pub web_client_id: String,
    pub operator_client_id: String,
    pub operator_scope: String,
}

impl SignIn {
    /// What a tool checks a user's token against.
    pub(super) fn token_variables(&self) -> [(&'static str, String); 2] {
        [
            ("COGNITO_ISSUER", self.issuer.clone()),
            ("COGNITO_CLIENT_IDS", self.callers().join(",")),
        ]
    }

    /// The clients whose tokens reach the agent.
    pub(super) fn callers(&self) -> Vec<String> {
        vec![self.web_client_id.clone(), self.operator_client_id.clone()]
    }
}

/// The parts of a deployed stack that one on a laptop uses in place of its own. The agent finds
/// the gateway by the stack's name.
#[derive(Clone, Debug)]
pub struct Borrowed {
    pub sign_in: SignIn,
    /// The stack's, which name its memory and its stores.
    pub outputs: Outputs,
}

impl Borrowed {
    /// `None` if the stack is not deployed in full.
    pub fn from_state(state: &State) -> Option<Self> {
        let output = |resource: Address, name| state.output(resource.id(), name).map(str::to_owned);
        let operator = &state.resources.get(address::OPERATOR_CLIENT.id())?.spec;
        let sign_in = SignIn {
            pool_arn: output(address::POOL, "arn")?,
            issuer: output(address::POOL, "issuer")?,
            discovery_url: output(address::POOL, "discovery_url")?,
            login_url: output(address::DOMAIN, "url")?,
            web_client_id: output(address::WEB_CLIENT, "id")?,
            operator_client_id: output(address::OPERATOR_CLIENT, "id")?,
            operator_scope: operator["scopes"][0].as_str()?.to_owned(),
        };
        let outputs = state.outputs.clone();
        Some(Self { sign_in, outputs })
    }
}
