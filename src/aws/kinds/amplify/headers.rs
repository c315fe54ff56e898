//! The security headers that an app sends with every response.

use anyhow::{Context, Result};
use serde::Deserialize;

const EVERY_PATH: &str = "**";

/// These suit any page. What a page may load is for its own policy to say.
pub(super) const SECURITY_HEADERS: [(&str, &str); 4] = [
    ("Content-Security-Policy", "frame-ancestors 'self'"),
    ("Referrer-Policy", "strict-origin-when-cross-origin"),
    ("Strict-Transport-Security", "max-age=31536000"),
    ("X-Content-Type-Options", "nosniff"),
];

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct CustomHeaders {
    custom_headers: Vec<Rule>,
}

#[derive(Deserialize)]
struct Rule {
    pattern: String,
    headers: Vec<Header>,
}

#[derive(Deserialize)]
struct Header {
    key: String,
    value: String,
}

impl CustomHeaders {
    /// Amplify takes YAML, and gives back either that or its bare list of rules in JSON.
    pub fn parse(text: Option<&str>) -> Result<Self> {
        let text = text.unwrap_or_default().trim();
        if text.is_empty() {
            return Ok(Self::default());
        }
        match serde_json::from_str(text) {
            Ok(custom_headers) => Ok(Self { custom_headers }),
            Err(_) => crate::document::deserialize(text)
                .context("the app's custom headers cannot be read"),
        }
    }

    pub fn has_security_headers(&self) -> bool {
        self.missing().is_empty()
    }

    /// As YAML. The team's own rules stay, and so does a value that they gave to one of ours.
    pub fn with_security_headers(mut self) -> Result<String> {
        let headers = self.missing();
        if !headers.is_empty() {
            let pattern = EVERY_PATH.into();
            self.custom_headers.push(Rule { pattern, headers });
        }
        // JSON's quotes are YAML's too.
        let quoted = serde_json::to_string::<String>;
        let mut yaml = String::from("customHeaders:\n");
        for Rule { pattern, headers } in &self.custom_headers {
            yaml += &format!("  - pattern: {}\n    headers:\n", quoted(pattern)?);
            for Header { key, value } in headers {
                let (key, value) = (quoted(key)?, quoted(value)?);
                yaml += &format!("      - key: {key}\n        value: {value}\n");
            }
        }
        Ok(yaml)
    }

    fn missing(&self) -> Vec<Header> {
        let is_set = |key: &str| {
            let mut headers = self.custom_headers.iter().flat_map(|rule| &rule.headers);
            headers.any(|header| header.key.eq_ignore_ascii_case(key))
        };
        SECURITY_HEADERS
            .into_iter()
            .filter(|(key, _)| !is_set(key))
            .map(|(key, value)| Header {
                key: key.into(),
                value: value.into(),
            })
            .collect()
    }
}
