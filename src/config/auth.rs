//! The `auth` section.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Reference;

/// Who may sign in.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Auth {
    /// Let anyone make an account, once they have confirmed their email address.
    pub sign_up: bool,
    /// Groups that users can be put in, and that their tokens name.
    #[schemars(length(max = 100), inner(pattern(r"^[\w-]{1,64}$")))]
    #[schemars(extend("x-expected" = "up to 64 letters, digits, hyphens and underscores, such as support"))]
    pub groups: Vec<String>,
    /// OpenID Connect providers, by the name that the sign-in page shows.
    pub providers: BTreeMap<String, OidcProvider>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct OidcProvider {
    /// The URL under which the provider serves `/.well-known/openid-configuration`.
    #[schemars(pattern(
        r"^(https://[\w.-]+|http://(localhost|127\.0\.0\.1))(:[0-9]+)?(/[^\s?#]*)?$"
    ))]
    #[schemars(extend("x-expected" = "an https:// URL, such as https://login.example.com"))]
    pub issuer: String,
    /// The client that you registered with the provider.
    #[schemars(length(max = 256))]
    pub client_id: String,
    /// Where that client's secret is: `{secret: ID}` or `{parameter: NAME}`.
    pub client_secret: Reference,
}
