//! Lists in pages. A token names the last key served, so deleting while listing skips nothing.

use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;
use serde_json::Value;

use super::faults::Fault;
use crate::emulator::{Call, Error, Result};

pub struct Page {
    pub items: Vec<Value>,
    pub next: Option<String>,
}

impl Call {
    /// One page of `items`, which are `(unique key, description)` and are served in key order.
    /// `token` and `limit` name the input's members; `default_limit` is the service's own.
    pub fn page<K: AsRef<str>>(
        &self,
        items: impl IntoIterator<Item = (K, Value)>,
        token: &str,
        limit: &str,
        default_limit: usize,
    ) -> Result<Page> {
        let after = self.page_start(token)?;
        let limit = self.input[limit].as_u64().filter(|&limit| limit > 0);
        let limit = self.page_size(limit.map_or(default_limit, |limit| limit as usize));
        let mut items: Vec<_> = items
            .into_iter()
            .filter(|(key, _)| after.as_deref().is_none_or(|after| key.as_ref() > after))
            .collect();
        items.sort_by(|a, b| a.0.as_ref().cmp(b.0.as_ref()));
        let has_more = items.len() > limit;
        items.truncate(limit);
        let last = items.last().filter(|_| has_more);
        Ok(Page {
            next: last.map(|(key, _)| encode_token(key.as_ref())),
            items: items.into_iter().map(|(_, item)| item).collect(),
        })
    }

    /// The key after which the page begins.
    pub fn page_start(&self, token: &str) -> Result<Option<String>> {
        let code = match self.service {
            "amplify" | "apigateway" => "BadRequestException",
            "cognito-idp" | "ecr" | "logs" => "InvalidParameterException",
            "ec2" => "InvalidPaginationToken",
            "iam" => "ValidationError",
            "lambda" => "InvalidParameterValueException",
            "s3" => "InvalidArgument",
            "secretsmanager" => "InvalidNextTokenException",
            "ssm" => "InvalidNextToken",
            _ => "ValidationException",
        };
        let key = self.optional(token).map(decode_token).transpose();
        key.map_err(|error| Error::new(code, error.message))
    }

    /// Any service may send fewer items than it was asked for.
    pub fn page_size(&self, limit: usize) -> usize {
        if self.injected.has(Fault::ShortPage) {
            limit.min(1)
        } else {
            limit
        }
    }
}

const MARK: &str = "after:";

pub fn encode_token(key: &str) -> String {
    BASE64_URL_SAFE_NO_PAD.encode(format!("{MARK}{key}"))
}

pub fn decode_token(token: &str) -> Result<String> {
    let text = BASE64_URL_SAFE_NO_PAD
        .decode(token)
        .ok()
        .and_then(|bytes| String::from_utf8(bytes).ok());
    let key = text.and_then(|text| text.strip_prefix(MARK).map(str::to_owned));
    key.ok_or_else(|| Error::validation("The pagination token is not valid"))
}
