//! An app's redirects, rewrites and custom headers.

use fancy_regex::Regex;
use http::{HeaderMap, HeaderName, HeaderValue};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wildmatch::WildMatch;

#[derive(Clone, Copy, PartialEq, Deserialize)]
pub enum Effect {
    #[serde(rename = "200")]
    Rewrite,
    #[serde(rename = "301")]
    MovedPermanently,
    #[serde(rename = "302")]
    Found,
    #[serde(rename = "404")]
    RedirectIfMissing,
    #[serde(rename = "404-200")]
    RewriteIfMissing,
}

pub struct Rule {
    source: Regex,
    /// `<*>` and `<name>`, in the order of the source's groups.
    placeholders: Vec<String>,
    target: String,
    pub effect: Effect,
}

impl Rule {
    /// Reads `customRules`. A rule with a country condition never applies on loopback.
    pub fn all(rules: &Value) -> Result<Vec<Self>, String> {
        let rules = rules.as_array().into_iter().flatten();
        rules
            .filter(|rule| rule["condition"].as_str().is_none_or(str::is_empty))
            .map(Self::new)
            .collect()
    }

    fn new(rule: &Value) -> Result<Self, String> {
        let source = rule["source"].as_str().unwrap_or_default();
        let mut placeholders = Vec::new();
        let pattern = match source
            .strip_prefix("</")
            .and_then(|rest| rest.strip_suffix("/>"))
        {
            Some(expression) => expression.to_owned(),
            None => {
                let mut pattern = String::from("^");
                let mut rest = source;
                while let Some((literal, tail)) = rest.split_once('<')
                    && let Some((name, tail)) = tail.split_once('>')
                {
                    pattern += &regex::escape(literal);
                    pattern += if name == "*" { "(.*)" } else { "([^/]+)" };
                    placeholders.push(format!("<{name}>"));
                    rest = tail;
                }
                format!("{pattern}{}$", regex::escape(rest))
            }
        };
        let status = &rule["status"];
        Ok(Self {
            source: Regex::new(&pattern)
                .map_err(|error| format!("Invalid custom rule source {source}: {error}"))?,
            placeholders,
            target: rule["target"].as_str().unwrap_or_default().to_owned(),
            effect: Option::deserialize(status)
                .map_err(|_| format!("Invalid custom rule status {status}"))?
                .unwrap_or(Effect::MovedPermanently),
        })
    }

    pub fn target_for(&self, path: &str) -> Option<String> {
        let groups = self.source.captures(path).ok()??;
        let values = self
            .placeholders
            .iter()
            .zip(groups.iter().skip(1).flatten());
        Some(values.fold(self.target.clone(), |target, (name, value)| {
            target.replace(name, value.as_str())
        }))
    }
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct CustomHeaders {
    custom_headers: Vec<HeaderRule>,
}

#[derive(Clone, Serialize, Deserialize)]
struct HeaderRule {
    pattern: String,
    headers: Vec<Header>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Header {
    key: String,
    value: String,
}

impl CustomHeaders {
    pub fn parse(setting: &Value) -> Result<Self, String> {
        match setting.as_str().filter(|yaml| !yaml.is_empty()) {
            Some(yaml) => crate::document::deserialize(yaml)
                .map_err(|error| format!("Invalid custom headers: {error}")),
            None => Ok(Self::default()),
        }
    }

    /// Amplify takes YAML, but gives back a bare list in JSON, which it would not take.
    pub fn description(&self) -> String {
        if self.custom_headers.is_empty() {
            return String::new();
        }
        json!(self.custom_headers).to_string()
    }

    pub fn add_to(&self, headers: &mut HeaderMap, path: &str) {
        let applies = |rule: &&HeaderRule| {
            let pattern = WildMatch::new(&rule.pattern);
            pattern.matches(path) || pattern.matches(path.trim_start_matches('/'))
        };
        for Header { key, value } in self
            .custom_headers
            .iter()
            .filter(applies)
            .flat_map(|rule| &rule.headers)
        {
            if let (Ok(name), Ok(value)) = (HeaderName::try_from(key), HeaderValue::try_from(value))
            {
                headers.insert(name, value);
            }
        }
    }
}
