//! Cognito: who may sign in, and the clients that get tokens.

use anyhow::Result;
use itertools::Itertools;

use super::frontend::Site;
use super::links::secret_id;
use super::{DEV_PORT, Part, SignIn, Stack, address};
use crate::aws::{
    AppClient, IdentityProvider, Invitation, LoginBranding, ResourceServer, User, UserGroup,
    UserPool, UserPoolDomain,
};
use crate::engine::reference::Handle;

pub(super) struct Auth {
    pub pool: Handle,
    pub domain: Handle,
    pub gateway_client: Handle,
    pub gateway_scopes: Vec<String>,
    pub sign_in: SignIn,
}

impl Stack<'_> {
    pub(super) fn auth(&mut self, site: Option<&Site>) -> Result<Auth> {
        let url = site.map(|site| site.url.as_str());
        let pool = UserPool {
            name: self.names.of("users"),
            self_sign_up: self.config.auth.sign_up,
            invitation: Invitation::new(self.title(), url),
            protected: self.config.is_protected(),
            tags: self.tags(),
        };
        let pool = self.add(address::POOL, pool)?;
        let pool_id = || pool.get("id");
        let domain = UserPoolDomain {
            pool_id: pool_id(),
            prefix: self.names.domain(&self.place.account),
        };
        let domain = self.add(address::DOMAIN, domain)?;

        self.groups(&pool)?;
        let web_client = AppClient {
            providers: self.identity_providers(&pool)?,
            ..AppClient::web(pool_id(), self.names.of("web"), self.return_urls(site))
        };
        let web_client = self.add(address::WEB_CLIENT, web_client)?;
        let branding = LoginBranding {
            pool_id: pool_id(),
            client_id: web_client.get("id"),
        };
        self.add(Part::SignIn.resource("branding"), branding)?;

        let scopes = [
            ("read", "List the gateway's tools"),
            ("write", "Call the gateway's tools"),
            ("operate", "Call the agent from the command line"),
        ];
        let server = ResourceServer {
            pool_id: pool_id(),
            identifier: format!("{}-gateway", self.names.stack_name()),
            scopes: scopes
                .map(|(name, purpose)| (name.into(), purpose.into()))
                .into(),
        };
        let server = self.add(Part::SignIn.resource("resource_server"), server)?;
        let scope = |name| format!("{}/{name}", server.get("identifier"));
        let machine = |name, scopes| AppClient::machine(pool_id(), self.names.of(name), scopes);
        let gateway_scopes = vec![scope("read"), scope("write")];
        let gateway_client = machine("gateway", gateway_scopes.clone());
        let operator_client = machine("operator", vec![scope("operate")]);

        if let Some(email) = self.config.admin_user_email.clone() {
            let pool_id = pool_id();
            self.add(address::FIRST_USER, User { pool_id, email })?;
        }
        self.output("user_pool_id", pool_id());
        self.output("web_client_id", web_client.get("id"));
        self.output("issuer", pool.get("issuer"));
        self.output("login_url", domain.get("url"));
        let gateway_client = self.add(address::GATEWAY_CLIENT, gateway_client)?;
        let sign_in = SignIn {
            pool_arn: pool.get("arn"),
            issuer: pool.get("issuer"),
            discovery_url: pool.when_ready("discovery_url"),
            login_url: domain.get("url"),
            web_client_id: web_client.get("id"),
            operator_client_id: self
                .add(address::OPERATOR_CLIENT, operator_client)?
                .get("id"),
            operator_scope: scope("operate"),
        };
        Ok(Auth {
            pool,
            domain,
            gateway_client,
            gateway_scopes,
            sign_in,
        })
    }

    fn groups(&mut self, pool: &Handle) -> Result<()> {
        for name in self.config.auth.groups.iter().unique() {
            let group = UserGroup {
                pool_id: pool.get("id"),
                name: name.clone(),
            };
            self.add(Part::SignIn.resource("group").child(name), group)?;
        }
        Ok(())
    }

    /// Gives their names.
    fn identity_providers(&mut self, pool: &Handle) -> Result<Vec<String>> {
        let mut names = Vec::new();
        for (name, settings) in &self.config.auth.providers {
            let provider = IdentityProvider {
                pool_id: pool.get("id"),
                name: name.clone(),
                issuer: settings.issuer.clone(),
                client_id: settings.client_id.clone(),
                secret_source: secret_id(&settings.client_secret),
                has_current_secret: true,
            };
            let provider = self.add(Part::SignIn.resource("provider").child(name), provider)?;
            names.push(provider.get("name"));
        }
        Ok(names)
    }

    /// Where a browser may be sent back to. `dev --remote` signs in at the laptop's address.
    fn return_urls(&self, site: Option<&Site>) -> Vec<String> {
        let mut urls: Vec<String> = site.iter().map(|site| site.branch.get("url")).collect();
        urls.extend(site.and_then(|site| site.domain_origin.clone()));
        urls.extend(self.config.bridge.allowed_origins.iter().cloned());
        if urls.is_empty() || !(self.config.is_protected() || self.inputs.mode.is_local()) {
            urls.push(format!("http://localhost:{DEV_PORT}"));
        }
        urls.into_iter().map(|url| url + "/").collect()
    }
}
