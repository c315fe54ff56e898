//! A Cognito app client, for the browser or for a machine.

use aws_sdk_cognitoidentityprovider::types::{PreventUserExistenceErrorTypes, UserPoolClientType};

use super::user_pool::in_pool;
use crate::aws::kinds::prelude::*;

const REFRESH_FLOW: &str = "ALLOW_REFRESH_TOKEN_AUTH";
const MACHINE_FLOW: &str = "client_credentials";
/// The pool's own users, as against a federated provider's.
const OWN_USERS: &str = "COGNITO";
const SCOPE_NOT_YET: &[Symptom] = &[("ScopeDoesNotExist", "")];

/// Made by [`AppClient::web`] or [`AppClient::machine`]. Outputs: `id`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AppClient {
    pub pool_id: String,
    pub name: String,
    pub has_secret: bool,
    pub oauth_flows: Vec<String>,
    pub sign_in_flows: Vec<String>,
    pub scopes: Vec<String>,
    pub callback_urls: Vec<String>,
    pub logout_urls: Vec<String>,
    /// The stack's identity providers. Any that the team added are neither seen nor changed.
    #[serde(default)]
    pub providers: Vec<String>,
}

impl AppClient {
    /// The code flow with PKCE, returning to one of `urls`, and password sign-in for the CLI.
    pub fn web(pool_id: String, name: String, urls: Vec<String>) -> Self {
        let sign_in_flows = [
            REFRESH_FLOW,
            "ALLOW_USER_PASSWORD_AUTH",
            "ALLOW_USER_SRP_AUTH",
        ];
        Self {
            pool_id,
            name,
            has_secret: false,
            oauth_flows: vec!["code".into()],
            sign_in_flows: strings(&sign_in_flows),
            scopes: strings(&["email", "openid", "profile"]),
            callback_urls: urls.clone(),
            logout_urls: urls,
            providers: Vec::new(),
        }
    }

    pub fn machine(pool_id: String, name: String, scopes: Vec<String>) -> Self {
        Self {
            has_secret: true,
            oauth_flows: vec![MACHINE_FLOW.into()],
            // An empty list would turn on Cognito's default flows.
            sign_in_flows: vec![REFRESH_FLOW.into()],
            scopes,
            ..Self::web(pool_id, name, Vec::new())
        }
    }
}

#[async_trait(?Send)]
impl Kind for AppClient {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["pool_id", "name"],
        replace_on: &[
            OTHER_POOL,
            ("has_secret", "a client gets its secret when it is created"),
        ],
        ..Rules::named("app_client")
    };

    fn normalize(&mut self) {
        let lists = [
            &mut self.oauth_flows,
            &mut self.sign_in_flows,
            &mut self.scopes,
            &mut self.callback_urls,
            &mut self.logout_urls,
            &mut self.providers,
        ];
        lists.into_iter().for_each(as_set);
    }

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(client) = self.find(cx, known).await? else {
            return Ok(None);
        };
        // Flows do nothing while OAuth is switched off or has nobody to sign in.
        let usable = client.allowed_o_auth_flows_user_pool_client == Some(true)
            && !client.supported_identity_providers().is_empty();
        let mut sign_in_flows = strings(client.explicit_auth_flows());
        if rotates_refresh_tokens(&client) {
            sign_in_flows.push(REFRESH_FLOW.into());
        }
        let mut providers = strings(client.supported_identity_providers());
        providers.retain(|name| self.providers.contains(name));
        let spec = Self {
            pool_id: self.pool_id.clone(),
            name: text(client.client_name()),
            // A rotated secret is not shown, but Cognito allows this flow only with a secret.
            has_secret: client.client_secret.is_some()
                || strings(client.allowed_o_auth_flows()).contains(&MACHINE_FLOW.into()),
            oauth_flows: if usable {
                strings(client.allowed_o_auth_flows())
            } else {
                Vec::new()
            },
            sign_in_flows,
            scopes: strings(client.allowed_o_auth_scopes()),
            callback_urls: strings(client.callback_urls()),
            logout_urls: strings(client.logout_urls()),
            providers,
        };
        Ok(Some(Live::new(spec, client_outputs(Some(client))?)))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .cognito()
            .create_user_pool_client()
            .user_pool_id(&self.pool_id)
            .client_name(&self.name)
            .generate_secret(self.has_secret)
            .allowed_o_auth_flows_user_pool_client(true)
            .set_allowed_o_auth_flows(enums(&self.oauth_flows))
            .set_allowed_o_auth_scopes(Some(self.scopes.clone()))
            .set_explicit_auth_flows(enums(&self.sign_in_flows))
            .set_callback_urls(non_empty(&self.callback_urls))
            .set_logout_urls(non_empty(&self.logout_urls))
            .set_supported_identity_providers(Some(self.providers.clone()))
            .supported_identity_providers(OWN_USERS)
            .prevent_user_existence_errors(PreventUserExistenceErrorTypes::Enabled);
        create!(self, cx, request, SCOPE_NOT_YET)
            .await?
            .outputs(|reply| client_outputs(reply.user_pool_client))
    }

    /// UpdateUserPoolClient resets whatever it is not sent.
    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let now = present(self.find(cx, &live.outputs).await?, "app client")?;
        let mut providers = now.supported_identity_providers().to_vec();
        providers.retain(|name| !live.spec.providers.contains(name));
        if providers.is_empty()
            && live
                .spec
                .providers
                .iter()
                .all(|name| !self.providers.contains(name))
        {
            providers.push(OWN_USERS.into());
        }
        providers.extend(self.providers.iter().cloned());
        as_set(&mut providers);
        let mut sign_in_flows = self.sign_in_flows.clone();
        sign_in_flows.retain(|flow| flow != REFRESH_FLOW || !rotates_refresh_tokens(&now));
        let request = cx
            .cognito()
            .update_user_pool_client()
            .user_pool_id(&self.pool_id)
            .set_client_id(now.client_id)
            .client_name(&self.name)
            .set_allowed_o_auth_flows(enums(&self.oauth_flows))
            .allowed_o_auth_flows_user_pool_client(true)
            .set_callback_urls(non_empty(&self.callback_urls))
            .set_default_redirect_uri(
                now.default_redirect_uri
                    .filter(|url| self.callback_urls.contains(url)),
            )
            .set_logout_urls(non_empty(&self.logout_urls))
            .set_allowed_o_auth_scopes(Some(self.scopes.clone()))
            .set_explicit_auth_flows(enums(&sign_in_flows))
            .set_supported_identity_providers(Some(providers))
            .set_access_token_validity(now.access_token_validity)
            .set_analytics_configuration(now.analytics_configuration)
            .set_auth_session_validity(now.auth_session_validity)
            .set_enable_propagate_additional_user_context_data(
                now.enable_propagate_additional_user_context_data,
            )
            .set_enable_token_revocation(now.enable_token_revocation)
            .set_id_token_validity(now.id_token_validity)
            .set_prevent_user_existence_errors(now.prevent_user_existence_errors)
            .set_read_attributes(now.read_attributes)
            .set_refresh_token_rotation(now.refresh_token_rotation)
            .refresh_token_validity(now.refresh_token_validity)
            .set_token_validity_units(now.token_validity_units)
            .set_write_attributes(now.write_attributes);
        client_outputs(send!(request, SCOPE_NOT_YET).await?.user_pool_client)
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let request = cx
            .cognito()
            .delete_user_pool_client()
            .user_pool_id(&self.pool_id);
        send!(request.client_id(output(outputs, "id")?))
            .await
            .or_gone()
    }
}

impl AppClient {
    async fn find(&self, cx: &Aws, known: &Outputs) -> Result<Option<UserPoolClientType>> {
        if let Some(id) = known.get("id")
            && let Some(client) = self.describe(cx, id).await?
        {
            return Ok(Some(client));
        }
        let request = cx
            .cognito()
            .list_user_pool_clients()
            .user_pool_id(&self.pool_id);
        let Some(clients) = list!(request, user_pool_clients).await.found()? else {
            return Ok(None);
        };
        let Some(named) = clients
            .into_iter()
            .find(|client| client.client_name() == Some(&self.name))
        else {
            return Ok(None);
        };
        self.describe(cx, &text(named.client_id)).await
    }

    async fn describe(&self, cx: &Aws, id: &str) -> Result<Option<UserPoolClientType>> {
        let request = cx
            .cognito()
            .describe_user_pool_client()
            .user_pool_id(&self.pool_id)
            .client_id(id);
        let reply = send!(request).await.found()?;
        Ok(reply.and_then(|reply| reply.user_pool_client))
    }
}

/// A team may turn rotation on. It takes the place of the refresh flow, which Cognito then refuses.
fn rotates_refresh_tokens(client: &UserPoolClientType) -> bool {
    let rotation = client.refresh_token_rotation();
    rotation.is_some_and(|rotation| rotation.feature.as_str() == "ENABLED")
}

fn non_empty(items: &[String]) -> Option<Vec<String>> {
    (!items.is_empty()).then(|| items.to_vec())
}

fn client_outputs(client: Option<UserPoolClientType>) -> Result<Outputs> {
    Ok(outputs([(
        "id",
        &present(client.and_then(|client| client.client_id), "client id")?,
    )]))
}

impl Described for AppClient {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![
            in_pool()
                .read("DescribeUserPoolClient ListUserPoolClients")
                .write("CreateUserPoolClient UpdateUserPoolClient DeleteUserPoolClient"),
            // For a machine client whose secret was rotated.
            in_pool().write("AddUserPoolClientSecret DeleteUserPoolClientSecret"),
        ]
    }
}
