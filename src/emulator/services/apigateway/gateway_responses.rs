//! The replies that API Gateway makes itself, and their settings.

use axum::response::{IntoResponse, Response};
use http::{HeaderMap, HeaderName, HeaderValue, StatusCode, header};
use serde_json::{Value, json};

use super::apis::{Api, Definition};
use super::{bad_request, missing};
use crate::emulator::{Call, Fields, Result};

const HEADER_TARGET: &str = "gatewayresponse.header.";
const DEFAULT_TEMPLATE: &str = r#"{"message":$context.error.messageString}"#;
const TYPES: [(&str, Option<u16>); 21] = [
    ("ACCESS_DENIED", Some(403)),
    ("API_CONFIGURATION_ERROR", Some(500)),
    ("AUTHORIZER_CONFIGURATION_ERROR", Some(500)),
    ("AUTHORIZER_FAILURE", Some(500)),
    ("BAD_REQUEST_BODY", Some(400)),
    ("BAD_REQUEST_PARAMETERS", Some(400)),
    ("DEFAULT_4XX", None),
    ("DEFAULT_5XX", None),
    ("EXPIRED_TOKEN", Some(403)),
    ("INTEGRATION_FAILURE", Some(504)),
    ("INTEGRATION_TIMEOUT", Some(504)),
    ("INVALID_API_KEY", Some(403)),
    ("INVALID_SIGNATURE", Some(403)),
    ("MISSING_AUTHENTICATION_TOKEN", Some(403)),
    ("QUOTA_EXCEEDED", Some(429)),
    ("REQUEST_TOO_LARGE", Some(413)),
    ("RESOURCE_NOT_FOUND", Some(404)),
    ("THROTTLED", Some(429)),
    ("UNAUTHORIZED", Some(401)),
    ("UNSUPPORTED_MEDIA_TYPE", Some(415)),
    ("WAF_FILTERED", Some(403)),
];

/// A response type, a status and a message.
#[derive(Clone, Copy)]
pub struct Failure(&'static str, u16, &'static str);

impl Failure {
    pub const UNAUTHORIZED: Self = Self("UNAUTHORIZED", 401, "Unauthorized");
    pub const EXPIRED_TOKEN: Self = Self("UNAUTHORIZED", 401, "The incoming token has expired");
    pub const FORBIDDEN: Self = Self("DEFAULT_4XX", 403, "Forbidden");
    pub const NO_ROUTE: Self = Self(
        "MISSING_AUTHENTICATION_TOKEN",
        403,
        "Missing Authentication Token",
    );
    pub const THROTTLED: Self = Self("THROTTLED", 429, "Too Many Requests");
    pub const TOO_LARGE: Self = Self("REQUEST_TOO_LARGE", 413, "Request Too Long");
    pub const MISCONFIGURED: Self = Self("API_CONFIGURATION_ERROR", 500, "Internal server error");
    pub const BAD_FUNCTION_REPLY: Self = Self("DEFAULT_5XX", 502, "Internal server error");
    pub const TIMEOUT: Self = Self("INTEGRATION_TIMEOUT", 504, "Endpoint request timed out");
    pub const UNSUPPORTED: Self = Self(
        "DEFAULT_5XX",
        501,
        "The corelift emulator runs only Lambda proxy and mock integrations, open or behind a Cognito authorizer",
    );

    pub fn respond(self, definition: &Definition, request: &HeaderMap) -> Response {
        let Self(kind, status, message) = self;
        let custom = &definition.gateway_responses;
        let custom = custom
            .get(kind)
            .or(custom.get(&format!("DEFAULT_{}XX", status / 100)))
            .unwrap_or(&Value::Null);
        let status = StatusCode::from_u16(custom.text("statusCode").parse().unwrap_or(status));
        let template = custom["responseTemplates"]["application/json"]
            .as_str()
            .unwrap_or(DEFAULT_TEMPLATE);
        let body = template
            .replace("$context.error.messageString", &json!(message).to_string())
            .replace("$context.error.message", message)
            .replace("$context.error.responseType", kind);
        let headers = mapped_headers(&custom["responseParameters"], request);
        (
            status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR),
            [(header::CONTENT_TYPE, "application/json")],
            headers,
            body,
        )
            .into_response()
    }
}

/// From parameters such as `gatewayresponse.header.Vary` = `'Origin'`.
pub fn mapped_headers(parameters: &Value, request: &HeaderMap) -> HeaderMap {
    let header = |target: &String| {
        let source = parameters.text(target);
        let value = match source.strip_prefix("method.request.header.") {
            Some(name) => request.get(name)?.clone(),
            None => HeaderValue::try_from(quoted(source)?).ok()?,
        };
        Some((
            HeaderName::try_from(target.split_once(".header.")?.1).ok()?,
            value,
        ))
    };
    parameters
        .as_object()
        .into_iter()
        .flat_map(|map| map.keys())
        .filter_map(header)
        .collect()
}

fn quoted(source: &str) -> Option<&str> {
    source.strip_prefix('\'')?.strip_suffix('\'')
}

/// A type that was never put has its default, and is not missing.
fn description(api: &Api, kind: &str) -> Value {
    let status = TYPES
        .iter()
        .find(|(name, _)| *name == kind)
        .and_then(|(_, status)| *status);
    let custom = api.draft.gateway_responses.get(kind);
    let default = json!({
        "responseType": kind,
        "statusCode": status.map(|status| status.to_string()),
        "responseParameters": {},
        "responseTemplates": {"application/json": DEFAULT_TEMPLATE},
        "defaultResponse": custom.is_none(),
    });
    default.merged(custom.cloned().unwrap_or_default())
}

pub fn put(call: &Call) -> Result<Value> {
    let (kind, parameters) = (call.text("responseType"), &call.input["responseParameters"]);
    for target in parameters
        .as_object()
        .into_iter()
        .flat_map(|map| map.keys())
    {
        let source = parameters.text(target);
        let is_variable = ["method.request.", "context.", "stageVariables."]
            .iter()
            .any(|prefix| source.starts_with(prefix));
        if !target.starts_with(HEADER_TARGET) || !(is_variable || quoted(source).is_some()) {
            return Err(bad_request(format!(
                "Invalid mapping expression specified: {target} = {source}"
            )));
        }
    }
    Api::change(call, |api| {
        api.draft
            .gateway_responses
            .insert(kind.to_owned(), call.input.clone());
        Ok(description(api, kind))
    })
}

pub fn get(call: &Call) -> Result<Value> {
    Ok(description(&Api::of(call)?, call.text("responseType")))
}

pub fn delete(call: &Call) -> Result<Value> {
    Api::change(call, |api| {
        api.draft
            .gateway_responses
            .remove(call.text("responseType"))
            .ok_or_else(|| missing("Gateway response type"))?;
        Ok(json!({}))
    })
}

/// The one list that has no pages.
pub fn list(call: &Call) -> Result<Value> {
    let api = Api::of(call)?;
    Ok(json!({"items": TYPES.map(|(kind, _)| description(&api, kind))}))
}
