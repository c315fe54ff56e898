//! Turns an OpenAPI description's operations into tools, and tool calls into requests.

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::{NON_ALPHANUMERIC, utf8_percent_encode};
use serde_json::{Map, Value, json};

use super::backend::text_result;
use super::credentials::Credential;
use crate::emulator::Fields;
use crate::emulator::workload::outbound_client;

const METHODS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];
/// Bounds what references may expand to, which a few lines can make enormous.
const MAX_NODES: usize = 1_000_000;
const MAX_DEPTH: usize = 64;

/// Each tool also has a `route`, which says where its arguments go.
pub fn tools(text: &str) -> Result<Vec<Value>> {
    let document: Value = crate::document::deserialize(text)?;
    ensure!(
        document.text("openapi").starts_with("3."),
        "only OpenAPI 3.0 and 3.1 are supported"
    );
    let server = &document["servers"][0];
    let variables = server["variables"].as_object().into_iter().flatten();
    let base = variables.fold(server.text("url").to_owned(), |url, (name, variable)| {
        url.replace(&format!("{{{name}}}"), variable.text("default"))
    });
    ensure!(
        url::Url::parse(&base).is_ok_and(|url| url.scheme() == "https"),
        "servers must give an HTTPS URL"
    );
    let paths = resolved(&document["paths"], &document, 0, &mut { MAX_NODES })?;
    let mut tools = Vec::new();
    for (path, item) in paths.as_object().into_iter().flatten() {
        for method in METHODS.into_iter().filter(|method| item.has(method)) {
            let url = format!("{}{path}", base.trim_end_matches('/'));
            tools.push(
                tool(method, &url, item)
                    .with_context(|| format!("{} {path}", method.to_uppercase()))?,
            );
        }
    }
    ensure!(!tools.is_empty(), "it has no operation");
    Ok(tools)
}

/// Puts what each `$ref` names in its place. Responses are left out, as tools do not describe them.
fn resolved(value: &Value, document: &Value, depth: usize, budget: &mut usize) -> Result<Value> {
    ensure!(
        depth < MAX_DEPTH && *budget > 0,
        "its references are circular or expand too far"
    );
    *budget -= 1;
    let mut inner = |value| resolved(value, document, depth + 1, budget);
    if let Some(reference) = value["$ref"].as_str() {
        return inner(
            reference
                .strip_prefix('#')
                .and_then(|pointer| document.pointer(pointer))
                .with_context(|| format!("{reference} is not in the document"))?,
        );
    }
    match value {
        Value::Array(items) => items.iter().map(inner).collect(),
        Value::Object(members) => {
            let kept = members
                .iter()
                .filter(|(key, _)| !(*key == "responses" && value.has("operationId")));
            kept.map(|(key, member)| Ok((key.clone(), inner(member)?)))
                .collect::<Result<Map<_, _>>>()
                .map(Value::Object)
        }
        plain => Ok(plain.clone()),
    }
}

fn tool(method: &str, url: &str, item: &Value) -> Result<Value> {
    let operation = &item[method];
    let name = operation["operationId"]
        .as_str()
        .context("operationId is missing")?;
    let body = &operation["requestBody"]["content"]["application/json"]["schema"];
    let whole_body = !body.is_null() && !body.has("properties");
    let (mut properties, mut required) = if whole_body {
        (json!({ "body": body }), Vec::new())
    } else {
        (
            json!({}).merged(body["properties"].clone()),
            body.texts("required"),
        )
    };
    let mut places = json!({});
    for parameter in item
        .list("parameters")
        .iter()
        .chain(operation.list("parameters"))
    {
        let name = parameter.text("name");
        properties[name] = parameter["schema"].merged(parameter.pick(&["description"]));
        places[name] = parameter["in"].clone();
        if parameter.flag("required") && !required.contains(&name) {
            required.push(name);
        }
    }
    let description = operation["description"]
        .as_str()
        .or(operation["summary"].as_str())
        .unwrap_or(name);
    Ok(json!({
        "name": name,
        "description": description,
        "inputSchema": {"type": "object", "properties": properties, "required": required},
        "route": {"method": method.to_uppercase(), "url": url, "places": places, "hasBody": !body.is_null(), "wholeBody": whole_body},
    }))
}

fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), String::from)
}

pub async fn call(
    tool: &Value,
    credential: &Credential,
    arguments: &Value,
    passed: http::HeaderMap,
) -> Result<Value> {
    let route = &tool["route"];
    let (mut url, mut query, mut headers, mut body) = (
        route.text("url").to_owned(),
        Vec::new(),
        http::HeaderMap::new(),
        json!({}),
    );
    for (name, value) in arguments.as_object().into_iter().flatten() {
        match route["places"].text(name) {
            "path" if [".", ".."].contains(&plain(value).as_str()) => {
                bail!("{name} is not a valid path segment")
            }
            "path" => {
                url = url.replace(
                    &format!("{{{name}}}"),
                    &utf8_percent_encode(&plain(value), NON_ALPHANUMERIC).to_string(),
                )
            }
            "query" => query.extend(
                value
                    .as_array()
                    .map_or(std::slice::from_ref(value), Vec::as_slice)
                    .iter()
                    .map(|item| (name, plain(item))),
            ),
            "header" => {
                drop(headers.insert(http::HeaderName::try_from(name)?, plain(value).parse()?))
            }
            _ => body[name] = value.clone(),
        }
    }
    let mut request = outbound_client()?
        .request(route.text("method").parse()?, url)
        .query(&query)
        .headers(headers)
        .headers(passed);
    if route.flag("hasBody") {
        request = request.json(if route.flag("wholeBody") {
            &body["body"]
        } else {
            &body
        });
    }
    let reply = credential.send(request).await?;
    let status = reply.status();
    let text = reply.text().await.map_err(reqwest::Error::without_url)?;
    Ok(if status.is_success() {
        text_result(text, false)
    } else {
        text_result(
            format!(
                "API request failed with status: {} - {text}",
                status.as_u16()
            ),
            true,
        )
    })
}
