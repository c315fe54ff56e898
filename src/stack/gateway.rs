//! The gateway, and how the agent finds it and gets a token for it.

use anyhow::Result;

use super::agent::Surroundings;
use super::auth::Auth;
use super::iam::RoleRequest;
use super::{Names, Part, Stack, address};
use crate::aws::{ClientSecretCopy, Gateway, JwtAuthorizer, OauthProvider, Parameter, SecretId};
use crate::engine::reference::Handle;

pub(super) const MACHINE_SECRET: &str = "machine_client_secret";

const PARAMETERS: [&str; 3] = ["gateway_url", "cognito_provider", "machine_client_id"];

/// A gateway, and what it reaches its targets with.
pub(super) struct GatewayAccess {
    pub gateway: Handle,
    /// `None` for an existing role.
    pub role: Option<Handle>,
    /// Gives it a token with these `scopes`, for the stack's own MCP servers.
    pub provider: Handle,
    pub scopes: Vec<String>,
}

/// Whether the stack itself makes this secret or parameter.
pub fn is_own_setting(names: &Names, id: &SecretId) -> bool {
    let mut own = PARAMETERS.iter().chain([&MACHINE_SECRET]);
    own.any(|name| names.path(name) == id.name())
}

impl Stack<'_> {
    /// Adds to the `services` everything that an agent uses to reach its tools.
    pub(super) fn gateway(&mut self, auth: &Auth, around: &mut Surroundings) -> Result<()> {
        let role = self.role(RoleRequest {
            owner: &address::GATEWAY,
            existing: self.config.roles.gateway.as_ref(),
            service: "bedrock-agentcore",
            trust_condition: Some(self.only_for_this_account()),
            statements: self.reach_targets(),
        })?;
        let discovery_url = auth.pool.when_ready("discovery_url");
        let client_id = auth.gateway_client.get("id");
        let gateway = Gateway {
            name: self.names.slug.clone(),
            role_arn: role.arn,
            authorizer: JwtAuthorizer {
                discovery_url: discovery_url.clone(),
                allowed_clients: vec![client_id.clone()],
            },
            tags: self.tags(),
        };
        let gateway = self.add(address::GATEWAY, gateway)?;
        self.output("gateway_url", gateway.get("url"));

        let secret = ClientSecretCopy {
            name: self.names.path(MACHINE_SECRET),
            pool_id: auth.pool.get("id"),
            client_id: client_id.clone(),
            tags: self.tags(),
        };
        let secret = self.add(Part::Secrets.resource(MACHINE_SECRET), secret)?;
        let provider = OauthProvider {
            name: self.names.gateway_provider(),
            pool_id: auth.pool.get("id"),
            client_id: client_id.clone(),
            discovery_url,
            rotated_secret: secret.get("rotated_secret"),
            tags: self.tags(),
        };
        let provider = self.add(address::GATEWAY.child("provider"), provider)?;
        // Until the pool has a domain, its discovery document names no token endpoint that works.
        self.graph.order(&provider, &auth.domain);
        around.services.extend([secret, provider.clone()]);

        let login_url = self
            .place
            .endpoints
            .login(&self.names.domain(&self.place.account));
        let login_host = login_url.split_once("://").unwrap_or_default().1;
        let values = [gateway.get("url"), login_host.to_owned(), client_id.clone()];
        for (name, value) in PARAMETERS.into_iter().zip(values) {
            let parameter = Parameter {
                name: self.names.path(name),
                value,
                tags: self.tags(),
            };
            around
                .services
                .push(self.add(Part::Parameters.resource(name), parameter)?);
        }

        // A target lists an MCP server's tools, so that server cannot wait for the targets.
        let config = self.config;
        self.agents(around, |agent| config.is_target(agent))?;
        let access = GatewayAccess {
            gateway,
            role: role.handle,
            provider,
            scopes: auth.gateway_scopes.clone(),
        };
        let targets = self.targets(&access, around)?;
        around.services.extend(targets);
        Ok(())
    }
}
