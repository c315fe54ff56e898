//! An OpenID Connect provider through which people sign in to a pool.

use aws_sdk_cognitoidentityprovider::types::{IdentityProviderType, IdentityProviderTypeType};

use super::user_pool::in_pool;
use crate::aws::SecretId;
use crate::aws::kinds::prelude::*;
use crate::hint::{Hinted, problem};

const SCOPES: &str = "openid email profile";
/// Attributes of the pool that come from the claims of the same names.
const MAPPED: [&str; 3] = ["email", "email_verified", "name"];
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(10);

/// Outputs: `name`, and `group`, which Cognito makes for its users.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct IdentityProvider {
    pub pool_id: String,
    pub name: String,
    pub issuer: String,
    pub client_id: String,
    pub secret_source: SecretId,
    /// Whether Cognito has the value that is in `secret_source` now, which no spec holds.
    pub has_current_secret: bool,
}

#[async_trait(?Send)]
impl Kind for IdentityProvider {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["pool_id", "name"],
        replace_on: &[OTHER_POOL, RENAME],
        data: Some("the way in for those who sign in through it"),
        ..Rules::named("identity_provider")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(now) = self.describe(cx).await? else {
            return Ok(None);
        };
        let mut details = now.provider_details.unwrap_or_default();
        let secret = self.secret(cx).await?;
        let spec = Self {
            issuer: text(details.remove("oidc_issuer")),
            client_id: text(details.remove("client_id")),
            has_current_secret: secret.is_some() && secret == details.remove("client_secret"),
            ..self.clone()
        };
        Ok(Some(Live::new(spec, self.outputs())))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx.cognito().create_identity_provider();
        let request = request
            .user_pool_id(&self.pool_id)
            .provider_name(&self.name)
            .provider_type(IdentityProviderTypeType::Oidc)
            .set_provider_details(Some(self.details(cx, HashMap::new()).await?))
            .set_attribute_mapping(Some(MAPPED.map(|name| (name.into(), name.into())).into()));
        create!(self, cx, request).await?;
        Ok(self.outputs())
    }

    /// The scopes and the mapping of attributes are the team's once it exists.
    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        let now = present(self.describe(cx).await?, "identity provider")?;
        let details = self
            .details(cx, now.provider_details.unwrap_or_default())
            .await?;
        let request = cx.cognito().update_identity_provider();
        let request = request
            .user_pool_id(&self.pool_id)
            .provider_name(&self.name)
            .set_provider_details(Some(details))
            .set_attribute_mapping(now.attribute_mapping)
            .set_idp_identifiers(now.idp_identifiers);
        send!(request).await?;
        Ok(self.outputs())
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let request = cx
            .cognito()
            .delete_identity_provider()
            .user_pool_id(&self.pool_id);
        send!(request.provider_name(&self.name)).await.or_gone()
    }
}

impl IdentityProvider {
    /// Fails on what would stop Cognito from taking it, or anybody from signing in.
    pub async fn check(&self, cx: &Aws) -> Result<()> {
        let issuer = &self.issuer;
        if !issuer.starts_with("https://") && cx.place.endpoints.url.is_none() {
            return Err(problem(
                format!("Cognito cannot reach the issuer {issuer}"),
                "give its public https:// URL; an issuer on this machine works only with --local",
            ));
        }
        let url = format!(
            "{}/.well-known/openid-configuration",
            issuer.trim_end_matches('/')
        );
        let fetched = async {
            let request = reqwest::Client::builder()
                .build()?
                .get(&url)
                .timeout(DISCOVERY_TIMEOUT);
            request
                .send()
                .await?
                .error_for_status()?
                .json::<Value>()
                .await
        };
        let document = fetched
            .await
            .with_context(|| format!("the issuer {issuer} gave no discovery document"))
            .hint(format!("check that {url} opens in a browser"))?;
        if document["issuer"] != **issuer {
            return Err(problem(
                format!("{url} names the issuer {}", document["issuer"]),
                "write `issuer` exactly as the provider does",
            ));
        }
        self.required_secret(cx).await.map(drop)
    }

    async fn describe(&self, cx: &Aws) -> Result<Option<IdentityProviderType>> {
        let request = cx
            .cognito()
            .describe_identity_provider()
            .user_pool_id(&self.pool_id);
        let reply = send!(request.provider_name(&self.name)).await.found()?;
        Ok(reply.and_then(|reply| reply.identity_provider))
    }

    /// A secret that was piped in often ends with a line break.
    async fn secret(&self, cx: &Aws) -> Result<Option<String>> {
        let value = self.secret_source.value(cx).await?;
        Ok(value.map(|value| value.trim().to_owned()))
    }

    async fn required_secret(&self, cx: &Aws) -> Result<String> {
        let source = &self.secret_source;
        self.secret(cx).await?.ok_or_else(|| {
            let region = source.region().unwrap_or(&cx.place.region);
            problem(
                format!("{source} does not exist in {region}"),
                "store the client's secret there with `corelift secrets set`, then deploy again",
            )
        })
    }

    async fn details(
        &self,
        cx: &Aws,
        mut now: HashMap<String, String>,
    ) -> Result<HashMap<String, String>> {
        // The endpoints that Cognito knows are the old issuer's.
        if now.get("oidc_issuer") != Some(&self.issuer) {
            now.retain(|key, _| key == "authorize_scopes");
        }
        let defaults = [
            ("authorize_scopes", SCOPES),
            ("attributes_request_method", "GET"),
        ];
        let secret = self.required_secret(cx).await?;
        let managed = [
            ("oidc_issuer", &self.issuer),
            ("client_id", &self.client_id),
            ("client_secret", &secret),
        ];
        let mut details: HashMap<String, String> = defaults
            .map(|(key, value)| (key.into(), value.into()))
            .into();
        details.extend(now);
        details.extend(managed.map(|(key, value)| (key.to_owned(), value.clone())));
        Ok(details)
    }

    fn outputs(&self) -> Outputs {
        let group = format!("{}_{}", self.pool_id, self.name);
        outputs([("name", &self.name), ("group", &group)])
    }
}

impl Described for IdentityProvider {
    fn grants(&self, place: &Place) -> Vec<Grant> {
        let secret = self.secret_source.arns(place);
        vec![
            in_pool()
                .read("DescribeIdentityProvider ListUsersInGroup")
                .write("CreateIdentityProvider UpdateIdentityProvider DeleteIdentityProvider"),
            match self.secret_source {
                SecretId::Secret(_) => Grant::on("secretsmanager", secret).read("GetSecretValue"),
                SecretId::Parameter(_) => Grant::on("ssm", secret).read("GetParameter"),
            },
        ]
    }
}
