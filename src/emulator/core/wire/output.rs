//! An output or an error as its protocol sends it.

use aws_smithy_types::date_time::Format;
use axum::body::Body;
use axum::response::Response;
use http::header::CONTENT_TYPE;
use serde_json::{Value, json};

use super::xml::{self, element, wrap};
use super::{format_time, parse_time, plain_text};
use crate::emulator::core::model::{Location, Model, Operation, Protocol, Shape, Type};
use crate::emulator::{Call, Error, Fields, Result};

const S3_NAMESPACE: &str = "http://s3.amazonaws.com/doc/2006-03-01/";

pub fn write_output(
    call: &Call,
    model: &Model,
    operation: &Operation,
    output: &Value,
    stream: Option<Body>,
) -> Result<Response> {
    let shape = model.output(operation);
    let mut response = Response::builder().status(operation.status);
    for (name, member) in shape.members.iter().filter(|(name, _)| output.has(name)) {
        let (value, wire_name) = (&output[name], member.wire_name(name));
        response =
            match member.location {
                Location::StatusCode => response.status(plain_text(value).as_str()),
                Location::Header if model.shape(&member.shape).r#type == Type::Timestamp => {
                    response.header(
                        wire_name,
                        format_time(value, Format::HttpDate).unwrap_or_default(),
                    )
                }
                Location::Header => response.header(wire_name, plain_text(value)),
                Location::Headers => value.as_object().into_iter().flatten().fold(
                    response,
                    |response, (key, value)| {
                        response.header(format!("{wire_name}{key}"), plain_text(value))
                    },
                ),
                _ => response,
            };
    }
    if model.protocol == Protocol::RestXml && output.has("ContentRange") {
        response = response.status(http::StatusCode::PARTIAL_CONTENT);
    }
    let payload = shape
        .payload_member()
        .map(|(name, member)| (name, member, model.shape(&member.shape)));
    let is_event_stream = payload.is_some_and(|(.., shape)| shape.r#type == Type::Stream);
    let body = match (stream, payload) {
        (Some(stream), _) => stream,
        (None, Some((name, _, shape))) => match shape.r#type {
            Type::Blob => output.blob(name)?.into(),
            Type::String => output.text(name).to_owned().into(),
            _ => document(call, model, shape, &output[name], Some(name)).into(),
        },
        (None, None) if operation.status == 204 => Body::empty(),
        (None, None) => document(call, model, shape, output, operation.root.as_ref()).into(),
    };
    if !response
        .headers_ref()
        .is_some_and(|headers| headers.contains_key(CONTENT_TYPE))
    {
        let stream_type = is_event_stream.then(|| "application/vnd.amazon.eventstream".to_owned());
        response = response.header(
            CONTENT_TYPE,
            stream_type.unwrap_or_else(|| content_type(model)),
        );
    }
    response.body(body).map_err(Error::internal)
}

fn document(
    call: &Call,
    model: &Model,
    shape: &Shape,
    value: &Value,
    root: Option<&String>,
) -> String {
    let (name, namespace) = (
        call.operation,
        model.namespace.as_deref().unwrap_or(S3_NAMESPACE),
    );
    let content = || xml::content(model, shape, value);
    let (root, content) = match (model.protocol, root) {
        (Protocol::Json | Protocol::RestJson, _) => {
            return to_json(model, shape, value).to_string();
        }
        (Protocol::RestXml, None) => return String::new(),
        (Protocol::RestXml, Some(root)) => (root.clone(), content()),
        (Protocol::Ec2, _) => (
            format!("{name}Response"),
            element("requestId", &call.request_id) + &content(),
        ),
        (Protocol::Query, _) => {
            let metadata = wrap("ResponseMetadata", &element("RequestId", &call.request_id));
            (
                format!("{name}Response"),
                wrap(&format!("{name}Result"), &content()) + &metadata,
            )
        }
    };
    format!(r#"<{root} xmlns="{namespace}">{content}</{root}>"#)
}

fn to_json(model: &Model, shape: &Shape, value: &Value) -> Value {
    let item = |value| to_json(model, model.shape(&shape.item.shape), value);
    match (shape.r#type, value) {
        (Type::Structure, _) => {
            let members = shape
                .members
                .iter()
                .filter(|(name, member)| member.location == Location::Body && value.has(name));
            let entries = members.map(|(name, member)| {
                (
                    member.wire_name(name),
                    to_json(model, model.shape(&member.shape), &value[name]),
                )
            });
            entries.collect()
        }
        (Type::List, Value::Array(items)) => items.iter().map(item).collect(),
        (Type::Map, Value::Object(entries)) => entries
            .iter()
            .map(|(key, value)| (key, item(value)))
            .collect(),
        (Type::Timestamp, _) if shape.format.as_deref() == Some("iso8601") => {
            format_time(value, Format::DateTime).into()
        }
        (Type::Timestamp, _) => parse_time(value).into(),
        _ => value.clone(),
    }
}

fn content_type(model: &Model) -> String {
    match (model.protocol, &model.json_version) {
        (Protocol::Json, Some(version)) => format!("application/x-amz-json-{version}"),
        (Protocol::Json | Protocol::RestJson, _) => "application/json".into(),
        (Protocol::RestXml, _) => "application/xml".into(),
        (Protocol::Query | Protocol::Ec2, _) => "text/xml".into(),
    }
}

pub fn write_error(model: &Model, error: &Error, request_id: &str) -> Result<Response> {
    let status = error
        .status
        .or(model.statuses.get(&error.code).copied())
        .unwrap_or(400);
    let cause = element("Code", &error.code) + &element("Message", &error.message);
    let members = Value::Object(error.members.clone());
    let body = match model.protocol {
        Protocol::Json => members
            .merged(
                json!({"__type": error.code, "message": error.message, "Message": error.message}),
            )
            .to_string(),
        // The models disagree on the member's case, and a generated SDK reads only its own.
        Protocol::RestJson => members
            .merged(json!({"message": error.message, "Message": error.message}))
            .to_string(),
        Protocol::RestXml => wrap("Error", &(cause + &element("RequestId", request_id))),
        Protocol::Ec2 => wrap(
            "Response",
            &(wrap("Errors", &wrap("Error", &cause)) + &element("RequestID", request_id)),
        ),
        Protocol::Query => {
            let party = element("Type", if status < 500 { "Sender" } else { "Receiver" });
            wrap(
                "ErrorResponse",
                &(wrap("Error", &(party + &cause)) + &element("RequestId", request_id)),
            )
        }
    };
    let mut response = Response::builder()
        .status(status)
        .header(CONTENT_TYPE, content_type(model));
    if matches!(model.protocol, Protocol::Json | Protocol::RestJson) {
        response = response.header("x-amzn-errortype", &error.code);
    }
    response.body(body.into()).map_err(Error::internal)
}
