//! Resources, and their parts: methods, integrations, and the responses of both.

use serde_json::{Value, json};

use super::apis::{Api, Definition};
use super::{bad_request, conflict, lambda_proxy, missing, page, patch};
use crate::emulator::core::ids;
use crate::emulator::{Call, Error, Fields, Result};

const VERBS: [&str; 8] = [
    "GET", "PUT", "POST", "DELETE", "PATCH", "OPTIONS", "HEAD", "ANY",
];
const BUFFERED_TIMEOUT_MS: u64 = 29_000;
const STREAMED_TIMEOUT_MS: u64 = 900_000;

pub fn create(call: &Call) -> Result<Value> {
    let (parent_id, part) = (call.text("parentId"), call.text("pathPart"));
    let variable = part
        .strip_prefix('{')
        .and_then(|rest| rest.strip_suffix('}'));
    let name = variable.map_or(part, |variable| {
        variable.strip_suffix('+').unwrap_or(variable)
    });
    if name.is_empty()
        || !name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-:".contains(c))
    {
        return Err(bad_request(
            "Resource's path part only allow a-zA-Z0-9._-: or a valid greedy path variable and curly braces at the beginning and the end.",
        ));
    }
    Api::change(call, |api| {
        let resources = &mut api.draft.resources;
        let parent = resources
            .get(parent_id)
            .ok_or_else(|| missing("Resource"))?
            .text("path");
        if parent.ends_with("+}") {
            return Err(bad_request(
                "Cannot create a child of a resource with a greedy path variable",
            ));
        }
        for sibling in resources
            .values()
            .filter(|other| other["parentId"] == parent_id)
            .map(|other| other.text("pathPart"))
        {
            if sibling == part {
                return Err(conflict(format!(
                    "Another resource with the same parent already has this name: {part}"
                )));
            }
            if variable.is_some() && sibling.starts_with('{') {
                return Err(bad_request(format!(
                    "A sibling ({sibling}) of this resource already has a variable path part -- only one is allowed"
                )));
            }
        }
        let id = ids::random(ids::LOWER, 6);
        let resource = json!({"id": id, "parentId": parent_id, "pathPart": part, "path": format!("{}/{part}", parent.trim_end_matches('/'))});
        Ok(resources.entry(id).or_insert(resource).clone())
    })
}

/// Without `embed=methods`, each method is there by name only.
fn description(call: &Call, mut resource: Value) -> Value {
    let methods = resource["resourceMethods"]
        .as_object_mut()
        .filter(|methods| !methods.is_empty());
    match methods {
        Some(_) if call.input.texts("embed").contains(&"methods") => {}
        Some(methods) => methods.values_mut().for_each(|method| *method = json!({})),
        None => resource["resourceMethods"] = Value::Null,
    }
    resource
}

pub fn get(call: &Call) -> Result<Value> {
    let resource = Api::of(call)?
        .draft
        .resources
        .remove(call.text("resourceId"));
    Ok(description(
        call,
        resource.ok_or_else(|| missing("Resource"))?,
    ))
}

pub fn delete(call: &Call) -> Result<Value> {
    Api::change(call, |api| {
        let resource = api
            .draft
            .resources
            .remove(call.text("resourceId"))
            .ok_or_else(|| missing("Resource"))?;
        if !resource.has("parentId") {
            return Err(bad_request("The root resource cannot be deleted"));
        }
        let below = format!("{}/", resource.text("path"));
        api.draft
            .resources
            .retain(|_, other| !other.text("path").starts_with(&below));
        Ok(json!({}))
    })
}

pub fn list(call: &Call) -> Result<Value> {
    page(
        call,
        Api::of(call)?
            .draft
            .resources
            .into_iter()
            .map(|(id, resource)| (id, description(call, resource))),
    )
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Method,
    Integration,
    MethodResponse,
    IntegrationResponse,
}

impl Part {
    fn of(call: &Call) -> Self {
        match (
            call.operation.contains("Integration"),
            call.operation.ends_with("Response"),
        ) {
            (false, false) => Self::Method,
            (true, false) => Self::Integration,
            (false, true) => Self::MethodResponse,
            (true, true) => Self::IntegrationResponse,
        }
    }

    fn missing(self) -> Error {
        missing(match self {
            Self::Method => "Method",
            Self::Integration => "Integration",
            Self::MethodResponse | Self::IntegrationResponse => "Response status code",
        })
    }

    /// The object that holds the part, and the part's key in it.
    fn place<'a>(
        self,
        call: &'a Call,
        draft: &'a mut Definition,
    ) -> Result<(&'a mut Value, &'a str)> {
        let status = call.text("statusCode");
        Ok(match self {
            Self::Method => {
                let resource = draft
                    .resources
                    .get_mut(call.text("resourceId"))
                    .ok_or_else(|| missing("Resource"))?;
                (&mut resource["resourceMethods"], call.text("httpMethod"))
            }
            Self::Integration => (Self::Method.existing(call, draft)?, "methodIntegration"),
            Self::MethodResponse => (
                &mut Self::Method.existing(call, draft)?["methodResponses"],
                status,
            ),
            Self::IntegrationResponse => (
                &mut Self::Integration.existing(call, draft)?["integrationResponses"],
                status,
            ),
        })
    }

    fn existing<'a>(self, call: &'a Call, draft: &'a mut Definition) -> Result<&'a mut Value> {
        let (holder, key) = self.place(call, draft)?;
        holder.get_mut(key).ok_or_else(|| self.missing())
    }

    fn check(self, part: &Value, draft: &Definition) -> Result<()> {
        match self {
            Self::Method => check_method(part, draft),
            Self::Integration => check_integration(part),
            Self::MethodResponse | Self::IntegrationResponse => Ok(()),
        }
    }
}

fn check_method(method: &Value, draft: &Definition) -> Result<()> {
    let authorizer = draft.authorizers.get(method.text("authorizerId"));
    match method.text("authorizationType") {
        _ if !VERBS.contains(&method.text("httpMethod")) => Err(bad_request(format!(
            "Invalid HTTP method specified. Must be one of {VERBS:?}"
        ))),
        "COGNITO_USER_POOLS" | "CUSTOM" if authorizer.is_none() => Err(bad_request(
            "Invalid authorizer ID specified. Setting the authorization type to CUSTOM or COGNITO_USER_POOLS requires a valid authorizer.",
        )),
        "COGNITO_USER_POOLS" => Ok(()),
        _ if !method.list("authorizationScopes").is_empty() => Err(bad_request(
            "Authorization Scopes are only valid for COGNITO_USER_POOLS authorization type",
        )),
        "NONE" | "AWS_IAM" | "CUSTOM" => Ok(()),
        _ => Err(bad_request("Invalid authorization type specified")),
    }
}

fn check_integration(integration: &Value) -> Result<()> {
    let streams = integration["responseTransferMode"] == "STREAM";
    let longest = if streams {
        STREAMED_TIMEOUT_MS
    } else {
        BUFFERED_TIMEOUT_MS
    };
    if !(50..=longest).contains(&integration["timeoutInMillis"].as_u64().unwrap_or_default()) {
        return Err(bad_request(format!(
            "Timeout should be between 50 ms and {longest} ms"
        )));
    }
    match (
        integration.text("type"),
        lambda_proxy::function_in(integration.text("uri")),
    ) {
        ("MOCK" | "AWS" | "HTTP", _) if streams => Err(bad_request(
            "Only AWS_PROXY and HTTP_PROXY integrations can stream responses",
        )),
        ("MOCK", _) => Ok(()),
        _ if integration.text("httpMethod").is_empty() => Err(bad_request(
            "Enumeration value for HttpMethod must be non-empty",
        )),
        ("AWS_PROXY", None) => Err(bad_request(
            "Integrations of type 'AWS_PROXY' currently only supports Lambda function invocations.",
        )),
        ("AWS_PROXY", Some((_, streaming_uri))) if streaming_uri != streams => Err(bad_request(
            "Invalid ResponseTransferMode. STREAM goes with the response-streaming-invocations URI, and BUFFERED with the invocations URI",
        )),
        _ => Ok(()),
    }
}

/// AWS gives an empty template back as null, although its model allows no null there.
fn with_null_templates(mut response: Value) -> Value {
    let templates = response
        .get_mut("responseTemplates")
        .and_then(Value::as_object_mut);
    for (_, template) in templates.into_iter().flatten() {
        if *template == "" {
            *template = Value::Null;
        }
    }
    response
}

pub fn put_part(call: &Call) -> Result<Value> {
    let (kind, input) = (Part::of(call), &call.input);
    let part = match kind {
        Part::Method => json!({"apiKeyRequired": false}).merged(input.clone()),
        Part::Integration => json!({
            "timeoutInMillis": BUFFERED_TIMEOUT_MS,
            "responseTransferMode": "BUFFERED",
            "passthroughBehavior": "WHEN_NO_MATCH",
            "cacheNamespace": input["resourceId"],
            "cacheKeyParameters": [],
        })
        .merged(input.merged(json!({"httpMethod": input["integrationHttpMethod"]}))),
        Part::MethodResponse => input.clone(),
        Part::IntegrationResponse => with_null_templates(input.clone()),
    };
    Api::change(call, |api| {
        let (holder, key) = kind.place(call, &mut api.draft)?;
        if holder.has(key) && matches!(kind, Part::Method | Part::MethodResponse) {
            return Err(conflict(format!(
                "{} already exists for this resource",
                if kind == Part::Method {
                    "Method"
                } else {
                    "Response"
                }
            )));
        }
        holder[key] = part.clone();
        kind.check(&part, &api.draft).map(|()| part)
    })
}

pub fn get_part(call: &Call) -> Result<Value> {
    Part::of(call)
        .existing(call, &mut Api::of(call)?.draft)
        .map(Value::take)
}

pub fn update_part(call: &Call) -> Result<Value> {
    let kind = Part::of(call);
    let members: &[&str] = match kind {
        Part::Method => &[
            "authorizationType",
            "authorizerId",
            "authorizationScopes",
            "apiKeyRequired",
            "operationName",
        ],
        _ => &[
            "uri",
            "httpMethod",
            "timeoutInMillis",
            "responseTransferMode",
            "passthroughBehavior",
            "requestTemplates",
            "requestParameters",
            "credentials",
        ],
    };
    Api::change(call, |api| {
        let part = kind.existing(call, &mut api.draft)?;
        patch::apply(call, part, members)?;
        let part = part.clone();
        kind.check(&part, &api.draft).map(|()| part)
    })
}

pub fn delete_part(call: &Call) -> Result<Value> {
    let kind = Part::of(call);
    Api::change(call, |api| {
        let (holder, key) = kind.place(call, &mut api.draft)?;
        holder
            .as_object_mut()
            .and_then(|parts| parts.remove(key))
            .ok_or_else(|| kind.missing())?;
        Ok(json!({}))
    })
}
