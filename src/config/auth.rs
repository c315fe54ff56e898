//! The `auth` section.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Reference;
use super::conform::join;
use super::rules::{Finding, only};

/// Cognito keeps these for its own users and for its social providers.
const RESERVED_PROVIDERS: [&str; 5] = [
    "COGNITO",
    "Facebook",
    "Google",
    "LoginWithAmazon",
    "SignInWithApple",
];
/// Each is a resource that every plan reads.
const MAX_PROVIDERS: usize = 50;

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

impl Auth {
    pub(super) fn check(&self) -> Vec<Finding> {
        let mut findings = Vec::new();
        let mut refuse = |broken: bool, key: &str, message: &str, hint: &str| {
            findings.extend(broken.then(|| Finding {
                key: key.into(),
                message: message.into(),
                hint: hint.into(),
            }));
        };
        let hint = format!("keep at most {MAX_PROVIDERS}");
        refuse(
            self.providers.len() > MAX_PROVIDERS,
            "auth.providers",
            "too many providers",
            &hint,
        );
        for (name, provider) in &self.providers {
            let key = join("auth.providers", name);
            refuse(
                !only(name, "-") || !(3..=32).contains(&name.len()),
                &key,
                "not a provider's name",
                "use 3 to 32 letters, digits and hyphens",
            );
            let is_reserved = RESERVED_PROVIDERS
                .iter()
                .any(|reserved| reserved.eq_ignore_ascii_case(name));
            refuse(
                is_reserved,
                &key,
                "Cognito keeps this name for itself",
                "use another, such as your company's",
            );
            // The pool ignores case in user names, which start with the provider's.
            let has_twin = self
                .providers
                .keys()
                .any(|other| other < name && other.eq_ignore_ascii_case(name));
            refuse(
                has_twin,
                &key,
                "differs from another provider only in letter case",
                "rename it",
            );
            let hint = "copy it from the app that you registered with the provider";
            refuse(
                provider.issuer.is_empty(),
                &join(&key, "issuer"),
                "is missing",
                hint,
            );
            refuse(
                provider.client_id.is_empty(),
                &join(&key, "client_id"),
                "is missing",
                hint,
            );
            refuse(
                provider.client_secret.secret.is_some()
                    == provider.client_secret.parameter.is_some(),
                &join(&key, "client_secret"),
                "must name one secret or one parameter",
                "write `{secret: ID}` or `{parameter: NAME}`",
            );
        }
        findings
    }
}
