//! From the method and URL of a REST request to its operation.

use std::collections::BTreeMap;

use http::request::Parts;
use percent_encoding::percent_decode_str;
use serde::Deserialize;

use super::{Model, Protocol};

/// The decoded values of a route's `{placeholders}`.
pub type Labels = BTreeMap<String, String>;

#[derive(Deserialize)]
pub struct Route {
    method: String,
    uri: String,
    /// Headers or query parameters without which the request is another operation.
    #[serde(default)]
    needs: Vec<String>,
}

impl Model {
    /// The most specific route that fits.
    pub fn route(&self, request: &Parts) -> Option<(&str, Labels)> {
        let mut path = request.uri.path();
        if self.protocol == Protocol::RestXml && path.matches('/').count() == 2 {
            // Some SDKs write a bucket's path with a trailing slash.
            path = path.strip_suffix('/').unwrap_or(path);
        }
        let query = request.uri.query().unwrap_or_default();
        let fits = self.routes.iter().filter_map(|(name, route)| {
            if route.method != request.method.as_str() {
                return None;
            }
            let (template, literal_query) = route.uri.split_once('?').unwrap_or((&route.uri, ""));
            // Where a model's path ends in a slash, botocore sends it and the Smithy SDKs do not.
            let labels = match_path(template, path)
                .or_else(|| match_path(template.strip_suffix('/')?, path))?;
            let literals: Vec<_> = form_urlencoded::parse(literal_query.as_bytes()).collect();
            let given = || form_urlencoded::parse(query.as_bytes());
            let has = |need: &String| {
                request.headers.contains_key(need) || given().any(|(key, _)| key == *need)
            };
            let has_literals = literals
                .iter()
                .all(|literal| given().any(|pair| pair == *literal));
            let fixed_segments = template.matches('/').count() - labels.len();
            let is_served = self.operations.contains_key(name);
            let rank = (
                fixed_segments,
                literals.len() + route.needs.len(),
                is_served,
            );
            (has_literals && route.needs.iter().all(has)).then_some((rank, name.as_str(), labels))
        });
        let (_, name, labels) = fits.max_by_key(|(rank, ..)| *rank)?;
        Some((name, labels))
    }
}

fn match_path(template: &str, path: &str) -> Option<Labels> {
    let expected: Vec<&str> = template.split('/').collect();
    let segments: Vec<&str> = path.split('/').collect();
    let spare = segments.len().checked_sub(expected.len())?;
    let mut segments = segments.into_iter();
    let mut labels = Labels::new();
    for part in expected {
        let label = part
            .strip_prefix('{')
            .and_then(|label| label.strip_suffix('}'));
        let count = if part.ends_with("+}") { spare + 1 } else { 1 };
        let text = segments.by_ref().take(count).collect::<Vec<_>>().join("/");
        match label {
            Some(label) if !text.is_empty() => {
                let value = percent_decode_str(&text).decode_utf8().ok()?;
                labels.insert(label.trim_end_matches('+').to_owned(), value.into_owned());
            }
            None if text == part => {}
            _ => return None,
        }
    }
    segments.next().is_none().then_some(labels)
}
