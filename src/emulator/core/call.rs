//! One API call, whatever its protocol, and the reply to it.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use parking_lot::Mutex;
use serde_json::{Map, Value};

use super::faults::{Fault, Injected};
use super::tags::Tags;
use super::timing::{Transition, Wait};
use crate::emulator::services::iam;
use crate::emulator::{Cloud, Error, Result, Scope, State};

pub struct Call {
    pub cloud: Arc<Cloud>,
    /// The API model's name, as boto3 has it: `cognito-idp`, `bedrock-agentcore-control`.
    pub service: &'static str,
    pub operation: &'static str,
    /// The operation's usual IAM action: `ecr:PutImage`, `apigateway:POST`.
    pub action: String,
    pub scope: Scope,
    pub caller: Caller,
    /// Already valid by the model, and keyed as boto3's arguments are, whether a member came in
    /// the path, query, headers or body. Timestamps are epoch seconds and blobs are base64.
    pub input: Value,
    /// The body of an operation whose payload is a blob; that member is not in `input`.
    pub payload: Bytes,
    /// S3's payload, which is kept out of memory.
    pub upload: Option<crate::emulator::services::s3::Upload>,
    pub uri: http::Uri,
    pub headers: http::HeaderMap,
    /// See [`Cloud::origin`].
    pub origin: String,
    pub request_id: String,
    pub injected: Injected,
    /// Every permission asked for so far, for the request log.
    pub checked: Mutex<Vec<Permission>>,
}

#[derive(Clone, Debug)]
pub enum Caller {
    /// An operation that takes no signature, such as Cognito's InitiateAuth.
    Anonymous,
    /// A key that the emulator did not issue.
    Administrator,
    Role(iam::Session),
}

/// What a caller must be allowed.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Permission {
    pub action: String,
    pub resource: String,
    /// Condition keys beyond the global ones, which are added for every call.
    #[serde(skip)]
    pub context: Vec<(String, String)>,
}

impl Permission {
    pub fn new(action: impl Into<String>, resource: impl Into<String>) -> Self {
        Self {
            action: action.into(),
            resource: resource.into(),
            context: Vec::new(),
        }
    }

    /// `iam:PassRole`, to a service such as `lambda.amazonaws.com`.
    pub fn pass_role(role_arn: &str, service: &str) -> Self {
        Self::new("iam:PassRole", role_arn).when("iam:PassedToService", service)
    }

    /// Lets a policy's conditions see the tags that the resource has.
    pub fn tagged(self, tags: &Tags) -> Self {
        tags.0.iter().fold(self, |permission, (key, value)| {
            permission.when(format!("aws:ResourceTag/{key}"), value)
        })
    }

    pub fn when(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.context.push((key.into(), value.into()));
        self
    }
}

pub enum Reply {
    /// Keyed as boto3's result is, with timestamps as epoch seconds and blobs as base64. The
    /// model decides status, headers, wire names and formats. Nulls and members that the output
    /// shape lacks are dropped, so one stored description can serve create, get and list.
    Output(Value),
    /// An output and the stream that is its payload.
    Stream(Value, axum::body::Body),
    /// Sent as it is.
    Raw(axum::response::Response),
}

impl From<Value> for Reply {
    fn from(output: Value) -> Self {
        Self::Output(output)
    }
}

impl Call {
    /// The operation's own action on `resource`.
    pub fn on(&self, resource: impl Into<String>) -> Permission {
        Permission::new(&self.action, resource)
    }

    /// Checks a permission that only the handler can know of.
    pub fn authorize(&self, action: &str, resource: &str) -> Result<()> {
        iam::authorize(self, &Permission::new(action, resource))
    }

    /// The caller's [`Cloud::state`].
    pub fn state<S: State>(&self) -> Result<Arc<S>> {
        if self.injected.has(Fault::StaleRead) {
            return self.cloud.store.read_stale(&self.scope);
        }
        self.cloud.state(&self.scope)
    }

    /// [`Cloud::update`] in the caller's account and region.
    pub fn update<S: State, T>(&self, change: impl FnOnce(&mut S) -> Result<T>) -> Result<T> {
        self.cloud.update(&self.scope, change)
    }

    pub fn arn(&self, service: &str, resource: impl std::fmt::Display) -> String {
        self.scope.arn(service, resource)
    }

    /// Starts a state such as CREATING. Injected faults may make it fail or never end.
    pub fn begin(&self, wait: Wait) -> Transition {
        Transition::begin(self, wait)
    }

    /// The input's string member, or `""` when it is absent.
    pub fn text(&self, member: &str) -> &str {
        self.input.text(member)
    }

    pub fn optional(&self, member: &str) -> Option<&str> {
        self.input[member].as_str()
    }

    pub fn unsupported(&self) -> Error {
        Error::unsupported(format_args!("{} {}", self.service, self.operation))
    }
}

/// Reading the members of a JSON object, where an absent member is an empty one.
pub trait Fields {
    fn text(&self, member: &str) -> &str;
    fn flag(&self, member: &str) -> bool;
    fn list(&self, member: &str) -> &[Value];
    fn texts(&self, member: &str) -> Vec<&str>;
    fn has(&self, member: &str) -> bool;
    fn blob(&self, member: &str) -> Result<Vec<u8>>;
    /// A copy with only those of `members` that are present.
    fn pick(&self, members: &[&str]) -> Value;
    /// A copy in which the members of `other` replace or join ours.
    fn merged(&self, other: Value) -> Value;
}

impl Fields for Value {
    fn text(&self, member: &str) -> &str {
        self[member].as_str().unwrap_or_default()
    }

    fn flag(&self, member: &str) -> bool {
        self[member].as_bool().unwrap_or_default()
    }

    fn list(&self, member: &str) -> &[Value] {
        self[member].as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self, member: &str) -> Vec<&str> {
        self.list(member).iter().filter_map(Value::as_str).collect()
    }

    fn has(&self, member: &str) -> bool {
        !self[member].is_null()
    }

    fn blob(&self, member: &str) -> Result<Vec<u8>> {
        BASE64_STANDARD
            .decode(self.text(member))
            .map_err(|_| Error::new("SerializationException", format!("{member} is not base64")))
    }

    fn pick(&self, members: &[&str]) -> Value {
        let present = members.iter().filter(|member| self.has(member));
        Value::Object(
            present
                .map(|&member| (member.to_owned(), self[member].clone()))
                .collect(),
        )
    }

    fn merged(&self, other: Value) -> Value {
        let mut members: Map<String, Value> = self.as_object().cloned().unwrap_or_default();
        if let Value::Object(other) = other {
            members.extend(other);
        }
        Value::Object(members)
    }
}
