//! The checks of `auth`.

use super::{Rules, only};
use crate::config::auth::Auth;
use crate::config::conform::join;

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

impl Rules<'_> {
    pub(super) fn auth(&mut self, auth: &Auth) {
        let hint = format!("keep at most {MAX_PROVIDERS}");
        self.refuse(
            auth.providers.len() > MAX_PROVIDERS,
            "auth.providers",
            "too many providers",
            &hint,
        );
        for (name, provider) in &auth.providers {
            let key = join("auth.providers", name);
            self.refuse(
                !only(name, "-") || !(3..=32).contains(&name.len()),
                &key,
                "not a provider's name",
                "use 3 to 32 letters, digits and hyphens",
            );
            let is_reserved = RESERVED_PROVIDERS
                .iter()
                .any(|reserved| reserved.eq_ignore_ascii_case(name));
            self.refuse(
                is_reserved,
                &key,
                "Cognito keeps this name for itself",
                "use another, such as your company's",
            );
            // The pool ignores case in user names, which start with the provider's.
            let has_twin = auth
                .providers
                .keys()
                .any(|other| other < name && other.eq_ignore_ascii_case(name));
            self.refuse(
                has_twin,
                &key,
                "differs from another provider only in letter case",
                "rename it",
            );
            let hint = "copy it from the app that you registered with the provider";
            self.refuse(
                provider.issuer.is_empty(),
                &join(&key, "issuer"),
                "is missing",
                hint,
            );
            self.refuse(
                provider.client_id.is_empty(),
                &join(&key, "client_id"),
                "is missing",
                hint,
            );
            self.refuse(
                provider.client_secret.secret.is_some()
                    == provider.client_secret.parameter.is_some(),
                &join(&key, "client_secret"),
                "must name one secret or one parameter",
                "write `{secret: ID}` or `{parameter: NAME}`",
            );
        }
    }
}
