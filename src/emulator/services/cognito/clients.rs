//! App clients.

use itertools::Itertools;
use serde_json::{Value, json};
use url::Url;

use super::invalid;
use super::pools::Pool;
use crate::emulator::core::ids;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Error, Fields, Result};

pub const ADMIN_SCOPE: &str = "aws.cognito.signin.user.admin";
/// No member of the API, so no reply has it.
pub const ADDED_SECRETS: &str = "added_secrets";
/// The name of a pool's own users among a client's identity providers.
pub const OWN_USERS: &str = "COGNITO";
const BUILT_IN_SCOPES: [&str; 5] = ["openid", "email", "phone", "profile", ADMIN_SCOPE];
const DEFAULT_AUTH_FLOWS: [&str; 3] = [
    "ALLOW_REFRESH_TOKEN_AUTH",
    "ALLOW_USER_SRP_AUTH",
    "ALLOW_CUSTOM_AUTH",
];
const HOUR: u64 = 3600;
const DAY: u64 = 24 * HOUR;

/// A client's description, as DescribeUserPoolClient gives it.
#[derive(Clone, Copy)]
pub struct Client<'a>(pub &'a Value);

impl<'a> Client<'a> {
    pub fn id(self) -> &'a str {
        self.0.text("ClientId")
    }

    pub fn secrets(self) -> Vec<&'a str> {
        let added = self.0.list(ADDED_SECRETS).iter();
        let added = added.map(|secret| secret.text("ClientSecretValue"));
        self.0["ClientSecret"]
            .as_str()
            .into_iter()
            .chain(added)
            .collect()
    }

    /// A public client takes only the empty secret.
    pub fn accepts(self, secret: &str) -> bool {
        let secrets = self.secrets();
        secrets.contains(&secret) || (secrets.is_empty() && secret.is_empty())
    }

    pub fn providers(self) -> Vec<&'a str> {
        self.0.texts("SupportedIdentityProviders")
    }

    pub fn scopes(self) -> Vec<&'a str> {
        self.0.texts("AllowedOAuthScopes")
    }

    pub fn allows_oauth(self, flow: &str) -> bool {
        self.0.flag("AllowedOAuthFlowsUserPoolClient")
            && self.0.texts("AllowedOAuthFlows").contains(&flow)
    }

    /// `flow` is an `AuthFlow`, which has no `ALLOW_` in front.
    pub fn allows_sign_in(self, flow: &str) -> bool {
        let explicit = self.0.texts("ExplicitAuthFlows");
        let allowed = if explicit.is_empty() {
            &DEFAULT_AUTH_FLOWS[..]
        } else {
            &explicit
        };
        allowed
            .iter()
            .any(|name| name.trim_start_matches("ALLOW_") == flow)
    }

    pub fn rotates_refresh_tokens(self) -> bool {
        self.0["RefreshTokenRotation"]["Feature"] == "ENABLED"
    }

    /// In seconds, for `AccessToken`, `IdToken` or `RefreshToken`.
    pub fn lifetime(self, token: &str) -> u64 {
        let unit = match self.0["TokenValidityUnits"].text(token) {
            "seconds" => 1,
            "minutes" => 60,
            "hours" => HOUR,
            "" if token != "RefreshToken" => HOUR,
            _ => DAY,
        };
        self.0[format!("{token}Validity")]
            .as_u64()
            .map_or(HOUR, |count| count * unit)
    }

    fn check(self, pool: &Pool) -> Result<()> {
        let short_lived = |token| (300..=DAY).contains(&self.lifetime(token));
        if !short_lived("AccessToken")
            || !short_lived("IdToken")
            || !(HOUR..=3650 * DAY).contains(&self.lifetime("RefreshToken"))
        {
            return Err(invalid("Invalid range for token validity."));
        }
        let flows = self.0.texts("ExplicitAuthFlows");
        if !flows
            .iter()
            .map(|flow| flow.starts_with("ALLOW_"))
            .all_equal()
        {
            return Err(invalid(
                "ExplicitAuthFlows cannot mix legacy values with those that begin with ALLOW_",
            ));
        }
        if self.rotates_refresh_tokens() && flows.contains(&"ALLOW_REFRESH_TOKEN_AUTH") {
            return Err(invalid(
                "ALLOW_REFRESH_TOKEN_AUTH is not a permitted ExplicitAuthFlow when refresh token rotation is enabled.",
            ));
        }
        if let Some(provider) = self
            .providers()
            .into_iter()
            .find(|&name| name != OWN_USERS && !pool.providers.contains_key(name))
        {
            return Err(invalid(format!(
                "The provider {provider} does not exist for User Pool {}.",
                pool.id()
            )));
        }
        let callbacks = self.0.texts("CallbackURLs");
        if self.0["DefaultRedirectURI"]
            .as_str()
            .is_some_and(|uri| !callbacks.contains(&uri))
        {
            return Err(invalid(
                "The default redirect URI must be in the list of callback URLs",
            ));
        }
        callbacks
            .into_iter()
            .chain(self.0.texts("LogoutURLs"))
            .try_for_each(check_url)?;
        let unknown = |scope: &&str| !BUILT_IN_SCOPES.contains(scope) && !pool.defines_scope(scope);
        if let Some(scope) = self.scopes().into_iter().find(unknown) {
            return Err(Error::new(
                "ScopeDoesNotExistException",
                format!("Invalid scope requested: {scope}"),
            ));
        }
        self.check_oauth_flows()
    }

    fn check_oauth_flows(self) -> Result<()> {
        let refuse = |message: &str| Err(Error::new("InvalidOAuthFlowException", message));
        let (flows, scopes) = (self.0.texts("AllowedOAuthFlows"), self.scopes());
        if self.0.flag("AllowedOAuthFlowsUserPoolClient") && (flows.is_empty() || scopes.is_empty())
        {
            return refuse(
                "AllowedOAuthFlows and AllowedOAuthScopes are required if user pool client is allowed to use OAuth flows.",
            );
        }
        if !flows.contains(&"client_credentials") {
            if !flows.is_empty() && !self.0.has("CallbackURLs") {
                return Err(invalid(
                    "CallbackUrls can not be empty when code flow or implicit flow is selected",
                ));
            }
        } else if flows.len() > 1 {
            return refuse(
                "client_credentials flow can not be selected along with code flow or implicit flow.",
            );
        } else if self.secrets().is_empty() {
            return refuse(
                "client_credentials flow can not be selected if client does not have a client secret.",
            );
        } else if let Some(scope) = scopes.iter().find(|scope| BUILT_IN_SCOPES.contains(scope)) {
            return refuse(&format!(
                "{scope} is not supported with client_credentials flow"
            ));
        }
        Ok(())
    }
}

fn check_url(text: &str) -> Result<()> {
    let url = Url::parse(text).map_err(|_| invalid(format!("{text} is not an absolute URL")))?;
    if url.fragment().is_some() {
        return Err(invalid(format!("{text} cannot use fragment")));
    }
    if url.scheme() == "http"
        && !matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]"))
    {
        return Err(invalid(format!("{text} cannot use the HTTP protocol.")));
    }
    Ok(())
}

impl Pool {
    pub fn client(&self, id: &str) -> Result<Client<'_>> {
        self.clients.get(id).map(Client).ok_or_else(|| missing(id))
    }
}

pub fn missing(id: &str) -> Error {
    Error::not_found(format!("User pool client {id} does not exist."))
}

/// Stores the request's settings, with defaults for all that it leaves out.
fn save(call: &Call, pool: &mut Pool, lasting: Value) -> Result<Value> {
    let mut given = call.input.as_object().cloned().unwrap_or_default();
    given.retain(|name, value| {
        *value != json!([]) && (name != "RefreshTokenValidity" || *value != 0)
    });
    // Cognito keeps lists as sets, so their order is lost.
    for list in given.values_mut().filter_map(Value::as_array_mut) {
        list.sort_by_key(Value::to_string);
        list.dedup();
    }
    let defaults = json!({
        "LastModifiedDate": now(),
        "RefreshTokenValidity": 30,
        "TokenValidityUnits": {},
        "AllowedOAuthFlowsUserPoolClient": false,
        "EnableTokenRevocation": true,
        "EnablePropagateAdditionalUserContextData": false,
        "AuthSessionValidity": 3,
    });
    let client = defaults.merged(lasting).merged(given.into());
    Client(&client).check(pool)?;
    pool.clients
        .insert(Client(&client).id().to_owned(), client.clone());
    Ok(json!({"UserPoolClient": client}))
}

pub fn create(call: &Call) -> Result<Value> {
    let identity = json!({
        "ClientId": ids::random(ids::LOWER, 26),
        "ClientSecret": call.input.flag("GenerateSecret").then(|| ids::random(ids::LOWER, 51)),
        "CreationDate": now(),
    });
    Pool::change(call, |pool| save(call, pool, identity))
}

pub fn describe(call: &Call) -> Result<Value> {
    Ok(json!({"UserPoolClient": Pool::of(call)?.client(call.text("ClientId"))?.0}))
}

pub fn update(call: &Call) -> Result<Value> {
    Pool::change(call, |pool| {
        let lasting = pool.client(call.text("ClientId"))?.0.pick(&[
            "ClientName",
            "ClientSecret",
            ADDED_SECRETS,
            "CreationDate",
        ]);
        save(call, pool, lasting)
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    let id = call.text("ClientId");
    Pool::change(call, |pool| {
        pool.clients.remove(id).ok_or_else(|| missing(id))?;
        pool.brandings
            .retain(|_, branding| branding.client_id != id);
        Ok(json!({}))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    let page = call.page(Pool::of(call)?.clients, "NextToken", "MaxResults", 60)?;
    Ok(json!({"UserPoolClients": page.items, "NextToken": page.next}))
}
