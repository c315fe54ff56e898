//! A request to a deployed API: its route, its authorizer, and the event that it becomes.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::extract::State;
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, Engine};
use http::request::Parts;
use http::{HeaderName, HeaderValue, StatusCode, header};
use serde_json::{Map, Value, json};
use wildmatch::WildMatch;

use super::apis::{Api, Apis, Definition};
use super::gateway_responses::{Failure, mapped_headers};
use super::{authorizers, lambda_proxy, throttle};
use crate::emulator::core::ids;
use crate::emulator::core::timing::now;
use crate::emulator::{Cloud, Fields, Result, Scope};

const MAX_BODY_BYTES: usize = 10 << 20;
const EDGE_IDLE_LIMIT: Duration = Duration::from_secs(30);
const REGIONAL_IDLE_LIMIT: Duration = Duration::from_secs(300);

struct Invocation<'a> {
    cloud: &'a Arc<Cloud>,
    scope: &'a Scope,
    api: &'a Api,
    stage: &'a Value,
    definition: &'a Definition,
    request: &'a Parts,
    /// What follows the stage, still percent-encoded.
    path: String,
    request_id: String,
}

struct Route<'a> {
    template: &'a str,
    method: &'a Value,
    parameters: Map<String, Value>,
}

pub async fn invoke(
    State(cloud): State<Arc<Cloud>>,
    request: Parts,
    body: Body,
) -> Result<Response> {
    let mut segments = request.uri.path().splitn(5, '/').skip(2);
    let [id, stage, rest] = std::array::from_fn(|_| segments.next().unwrap_or_default());
    let found = cloud.find(|scope, apis: &Apis| Some((scope.clone(), apis.0.get(id)?.clone())))?;
    let invocation = found.as_ref().and_then(|(scope, api)| {
        let stage = api
            .stages
            .get(stage)
            .filter(|_| !api.settings.flag("disableExecuteApiEndpoint"))?;
        Some(Invocation {
            cloud: &cloud,
            scope,
            api,
            stage: &stage.settings,
            definition: api.live_definition(&cloud, stage)?,
            request: &request,
            path: format!("/{rest}"),
            request_id: ids::uuid(),
        })
    });
    let Some(invocation) = invocation else {
        return Ok(Failure::FORBIDDEN.respond(&Definition::default(), &request.headers));
    };
    let response = if throttle::admits(&cloud, id, invocation.stage) {
        invocation.run(body).await
    } else {
        Err(Failure::THROTTLED)
    };
    let response =
        response.unwrap_or_else(|failure| failure.respond(invocation.definition, &request.headers));
    Ok(([("x-amzn-requestid", &invocation.request_id)], response).into_response())
}

/// The values of the template's variables. A greedy one needs at least one segment.
fn bind(template: &str, path: &str) -> Option<Map<String, Value>> {
    let mut segments = path.split('/').filter(|segment| !segment.is_empty());
    let mut parameters = Map::new();
    for part in template.split('/').filter(|part| !part.is_empty()) {
        let mut value = segments.next()?.to_owned();
        match part
            .strip_prefix('{')
            .and_then(|rest| rest.strip_suffix('}'))
        {
            None if part == value => {}
            None => return None,
            Some(name) => {
                if name.ends_with('+') {
                    value.extend(segments.by_ref().flat_map(|segment| ["/", segment]));
                }
                parameters.insert(name.trim_end_matches('+').to_owned(), value.into());
            }
        }
    }
    segments.next().is_none().then_some(parameters)
}

/// The last value of each name, and all of its values. Both are null when there are none.
fn single_and_multiple(pairs: impl Iterator<Item = (String, String)>) -> (Value, Value) {
    let mut all: BTreeMap<String, Vec<String>> = BTreeMap::new();
    pairs.for_each(|(name, value)| all.entry(name).or_default().push(value));
    if all.is_empty() {
        return Default::default();
    }
    (
        all.iter()
            .map(|(name, values)| (name, json!(values.last())))
            .collect(),
        json!(all),
    )
}

/// On AWS a name's case depends on the client and its protocol. A mixture shows up a function
/// that relies on either.
fn spelling(name: &HeaderName) -> &str {
    match name.as_str() {
        "authorization" => "Authorization",
        "host" => "Host",
        "user-agent" => "User-Agent",
        other => other,
    }
}

impl Invocation<'_> {
    /// A literal segment goes before a variable, and a method before `ANY`.
    fn route(&self) -> Option<Route<'_>> {
        let routes = self.definition.resources.values().filter_map(|resource| {
            let (template, methods) = (resource.text("path"), &resource["resourceMethods"]);
            let method = methods
                .get(self.request.method.as_str())
                .or(methods.get("ANY"))?;
            Some(Route {
                template,
                method,
                parameters: bind(template, &self.path)?,
            })
        });
        routes.min_by_key(|route| {
            route
                .template
                .split('/')
                .map(|part| part.starts_with('{'))
                .collect::<Vec<_>>()
        })
    }

    async fn run(&self, body: Body) -> Result<Response, Failure> {
        let body = axum::body::to_bytes(body, MAX_BODY_BYTES)
            .await
            .map_err(|_| Failure::TOO_LARGE)?;
        let route = self.route().ok_or(Failure::NO_ROUTE)?;
        let claims = match (
            route.method.text("authorizationType"),
            self.definition
                .authorizers
                .get(route.method.text("authorizerId")),
        ) {
            _ if route.method.flag("apiKeyRequired") => return Err(Failure::FORBIDDEN),
            ("NONE", _) => None,
            ("COGNITO_USER_POOLS", Some(authorizer)) => Some(authorizers::admit(
                self.cloud,
                authorizer,
                &route.method.texts("authorizationScopes"),
                &self.request.headers,
            )?),
            _ => return Err(Failure::UNSUPPORTED),
        };
        let integration = &route.method["methodIntegration"];
        match integration.text("type") {
            "AWS_PROXY" => {
                let (api, stage) = (self.api.settings.text("id"), self.stage.text("stageName"));
                let source_arn = self.scope.arn(
                    "execute-api",
                    format_args!("{api}/{stage}/{}{}", self.request.method, self.path),
                );
                let idle_limit = if self.api.is_edge() {
                    EDGE_IDLE_LIMIT
                } else {
                    REGIONAL_IDLE_LIMIT
                };
                let event = self.event(&route, claims, &body);
                lambda_proxy::call(self.cloud, integration, source_arn, &event, idle_limit).await
            }
            "MOCK" => self.mock(integration).ok_or(Failure::MISCONFIGURED),
            _ => Err(Failure::UNSUPPORTED),
        }
    }

    fn mock(&self, integration: &Value) -> Option<Response> {
        let mut responses = integration["integrationResponses"].as_object()?.values();
        let default = responses.find(|response| response.text("selectionPattern").is_empty())?;
        let status: StatusCode = default.text("statusCode").parse().ok()?;
        let headers = mapped_headers(&default["responseParameters"], &self.request.headers);
        let body = default["responseTemplates"]
            .text("application/json")
            .to_owned();
        Some(
            (
                status,
                [(header::CONTENT_TYPE, "application/json")],
                headers,
                body,
            )
                .into_response(),
        )
    }

    fn event(&self, route: &Route, claims: Option<Value>, body: &[u8]) -> Value {
        let text = |value: &HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
        let header = |name| self.request.headers.get(name).map(text).unwrap_or_default();
        let sent = self
            .request
            .headers
            .iter()
            .map(|(name, value)| (spelling(name).to_owned(), text(value)));
        let forwarded = [
            ("X-Forwarded-For", "127.0.0.1"),
            ("X-Forwarded-Port", "443"),
            ("X-Forwarded-Proto", "https"),
        ];
        let (headers, all_headers) = single_and_multiple(
            sent.chain(forwarded.map(|(name, value)| (name.into(), value.into()))),
        );
        let query = form_urlencoded::parse(self.request.uri.query().unwrap_or_default().as_bytes());
        let (query, all_query) = single_and_multiple(query.into_owned());
        let content_type = header(header::CONTENT_TYPE);
        let is_binary = self
            .api
            .settings
            .texts("binaryMediaTypes")
            .iter()
            .any(|kind| WildMatch::new(kind).matches(&content_type));
        let body = if is_binary {
            BASE64_STANDARD.encode(body)
        } else {
            String::from_utf8_lossy(body).into_owned()
        };
        let stage = self.stage.text("stageName");
        let mut context = json!({
            "accountId": self.scope.account,
            "apiId": self.api.settings["id"],
            "domainName": header(header::HOST),
            "stage": stage,
            "path": format!("/{stage}{}", self.path),
            "resourcePath": route.template,
            "httpMethod": self.request.method.as_str(),
            "protocol": "HTTP/1.1",
            "requestId": self.request_id,
            "requestTimeEpoch": (now() * 1000.0) as u64,
            "identity": {"sourceIp": "127.0.0.1", "userAgent": header(header::USER_AGENT)},
        });
        if let Some(Value::Object(mut claims)) = claims {
            // Every claim reaches the function as a string.
            claims
                .values_mut()
                .filter(|claim| !claim.is_string())
                .for_each(|claim| *claim = claim.to_string().into());
            context["authorizer"] = json!({"claims": claims});
        }
        json!({
            "resource": route.template,
            "path": self.path,
            "httpMethod": self.request.method.as_str(),
            "headers": headers,
            "multiValueHeaders": all_headers,
            "queryStringParameters": query,
            "multiValueQueryStringParameters": all_query,
            "pathParameters": (!route.parameters.is_empty()).then_some(&route.parameters),
            "stageVariables": self.stage["variables"],
            "requestContext": context,
            "isBase64Encoded": is_binary,
            "body": (!body.is_empty()).then_some(body),
        })
    }
}
