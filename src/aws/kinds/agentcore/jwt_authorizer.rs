//! Who may call a runtime or a gateway.

use aws_sdk_bedrockagentcorecontrol::types::{
    AuthorizerConfiguration, CustomJwtAuthorizerConfiguration,
};

use crate::aws::kinds::prelude::*;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JwtAuthorizer {
    pub discovery_url: String,
    pub allowed_clients: Vec<String>,
}

impl JwtAuthorizer {
    /// Any other way of authorizing reads as an authorizer that lets nobody in.
    pub(super) fn of(live: Option<&AuthorizerConfiguration>) -> Self {
        let jwt = live.and_then(|live| live.as_custom_jwt_authorizer().ok());
        Self {
            discovery_url: text(jwt.map(|jwt| jwt.discovery_url())),
            allowed_clients: jwt
                .and_then(|jwt| jwt.allowed_clients.clone())
                .unwrap_or_default(),
        }
    }

    /// Keeps the other checks of the `live` authorizer, such as scopes and claims.
    pub(super) fn over(
        &self,
        live: Option<AuthorizerConfiguration>,
    ) -> Result<AuthorizerConfiguration> {
        let mut jwt = match live {
            Some(AuthorizerConfiguration::CustomJwtAuthorizer(jwt)) => jwt,
            _ => CustomJwtAuthorizerConfiguration::builder()
                .discovery_url("")
                .build()?,
        };
        jwt.discovery_url.clone_from(&self.discovery_url);
        jwt.allowed_clients = Some(self.allowed_clients.clone());
        // A read may give an empty list where a write refuses one.
        jwt.allowed_audience.take_if(|items| items.is_empty());
        jwt.allowed_scopes.take_if(|items| items.is_empty());
        jwt.custom_claims.take_if(|items| items.is_empty());
        Ok(AuthorizerConfiguration::CustomJwtAuthorizer(jwt))
    }
}
