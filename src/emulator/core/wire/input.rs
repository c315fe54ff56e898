//! Gathers an operation's input from a request, for [`super::check`] to judge.

use std::collections::BTreeMap;

use http::request::Parts;
use serde_json::{Map, Value, json};

use super::{Refusal, xml};
use crate::emulator::core::model::{Labels, Location, Member, Model, Protocol, Shape, Type};

pub type Form = BTreeMap<String, String>;

pub fn read_form(body: &[u8]) -> Form {
    form_urlencoded::parse(body).into_owned().collect()
}

pub fn read_input(
    model: &Model,
    shape: &Shape,
    request: &Parts,
    labels: &Labels,
    body: &[u8],
) -> Result<Value, Refusal> {
    let mut input = match shape.payload_member() {
        Some((name, member)) => match model.shape(&member.shape) {
            payload if payload.r#type == Type::Blob || body.is_empty() => json!({}),
            payload if payload.r#type == Type::String => {
                json!({ name: String::from_utf8_lossy(body) })
            }
            payload => json!({ name: read_body(model, payload, body)? }),
        },
        None if body.is_empty() => json!({}),
        None => read_body(model, shape, body)?,
    };
    if let Value::Object(members) = &mut input {
        for (name, member) in shape
            .members
            .iter()
            .filter(|(_, member)| member.location != Location::Body)
        {
            members.insert(
                bound_key(name),
                read_bound(model, name, member, request, labels),
            );
        }
    }
    Ok(input)
}

/// Keeps a member of the path, query or headers apart from the body's, which may have its name:
/// PutIntegration has an `httpMethod` in both.
pub fn bound_key(name: &str) -> String {
    format!("bound {name}")
}

fn read_body(model: &Model, shape: &Shape, body: &[u8]) -> Result<Value, Refusal> {
    match model.protocol {
        Protocol::Json | Protocol::RestJson => {
            serde_json::from_slice(body).map_err(|error| Refusal::Malformed(error.to_string()))
        }
        Protocol::RestXml => xml::read(model, shape, body)
            .ok_or_else(|| Refusal::Malformed("The XML you provided was not well-formed".into())),
        Protocol::Query | Protocol::Ec2 => Ok(from_form(model, shape, &read_form(body), "")),
    }
}

/// A member that travels in the path, the query or the headers; null when it is absent.
fn read_bound(
    model: &Model,
    name: &str,
    member: &Member,
    request: &Parts,
    labels: &Labels,
) -> Value {
    let wire_name = member.wire_name(name);
    let kind = model.shape(&member.shape).r#type;
    let query = form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes());
    let header_text =
        |value: &http::HeaderValue| String::from_utf8_lossy(value.as_bytes()).into_owned();
    let values: Vec<String> = match member.location {
        Location::Uri => labels.get(wire_name).cloned().into_iter().collect(),
        Location::Querystring if kind == Type::Map => return query.collect(),
        Location::Querystring => query
            .filter(|(key, _)| key == wire_name)
            .map(|(_, value)| value.into_owned())
            .collect(),
        Location::Headers => {
            let headers = request.headers.iter();
            return headers
                .filter_map(|(key, value)| {
                    Some((key.as_str().strip_prefix(wire_name)?, header_text(value)))
                })
                .collect();
        }
        _ => match request.headers.get(wire_name).map(header_text) {
            Some(text) if kind == Type::List => {
                text.split(',').map(|item| item.trim().to_owned()).collect()
            }
            text => text.into_iter().collect(),
        },
    };
    if kind == Type::List && !values.is_empty() {
        return values.into();
    }
    values.into_iter().next().into()
}

/// The value whose keys begin with `prefix`; null when there are none.
fn from_form(model: &Model, shape: &Shape, form: &Form, prefix: &str) -> Value {
    let below = |name: &str| {
        if prefix.is_empty() {
            name.to_owned()
        } else {
            format!("{prefix}.{name}")
        }
    };
    let children = below("");
    let has_children = form
        .range(children.clone()..)
        .next()
        .is_some_and(|(key, _)| key.starts_with(&children));
    if !has_children && !form.contains_key(prefix) {
        return Value::Null;
    }
    let is_ec2 = model.protocol == Protocol::Ec2;
    match shape.r#type {
        Type::Structure => {
            let members = shape.members.iter().map(|(name, member)| {
                let (first, rest) = member.wire_name(name).split_at(1);
                let first = if is_ec2 {
                    first.to_uppercase()
                } else {
                    first.to_owned()
                };
                let key = member.query_name.clone().unwrap_or(first + rest);
                (
                    name.clone(),
                    from_form(model, model.shape(&member.shape), form, &below(&key)),
                )
            });
            Value::Object(members.collect::<Map<_, _>>())
        }
        Type::List => {
            let step = if is_ec2 { "" } else { "member." };
            let item = |n| {
                from_form(
                    model,
                    model.shape(&shape.item.shape),
                    form,
                    &below(&format!("{step}{n}")),
                )
            };
            (1..).map(item).take_while(|item| !item.is_null()).collect()
        }
        _ => form.get(prefix).cloned().into(),
    }
}
