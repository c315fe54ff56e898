//! The services' API models, as `generate.py` cuts them from botocore's. Each is parsed at its
//! first use.

mod routing;

use std::collections::BTreeMap;
use std::sync::OnceLock;

use serde::Deserialize;

use crate::emulator::{Error, Result};
pub use routing::Labels;

pub struct Service {
    pub name: &'static str,
    /// Also the prefix of its IAM actions.
    pub signing_name: &'static str,
    table: &'static str,
    model: OnceLock<Result<Model>>,
}

macro_rules! services {
    ($($name:literal => $signing_name:literal,)*) => {
        [$(Service {
            name: $name,
            signing_name: $signing_name,
            table: include_str!(concat!("tables/", $name, ".json")),
            model: OnceLock::new(),
        }),*]
    };
}

pub static SERVICES: [Service; 19] = services! {
    "amplify" => "amplify",
    "apigateway" => "apigateway",
    "bedrock-agentcore-control" => "bedrock-agentcore",
    "bedrock-agentcore" => "bedrock-agentcore",
    "bedrock-runtime" => "bedrock",
    "bedrock" => "bedrock",
    "cognito-idp" => "cognito-idp",
    "dynamodb" => "dynamodb",
    "ec2" => "ec2",
    "ecr" => "ecr",
    "iam" => "iam",
    "lambda" => "lambda",
    "logs" => "logs",
    "s3" => "s3",
    "scheduler" => "scheduler",
    "secretsmanager" => "secretsmanager",
    "ssm" => "ssm",
    "sts" => "sts",
    "xray" => "xray",
};

impl Service {
    pub fn model(&self) -> Result<&Model> {
        let model = self
            .model
            .get_or_init(|| Ok(serde_json::from_str(self.table)?));
        model.as_ref().map_err(Error::clone)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Protocol {
    Json,
    RestJson,
    RestXml,
    Query,
    Ec2,
}

#[derive(Deserialize)]
pub struct Model {
    pub protocol: Protocol,
    pub target: Option<String>,
    pub json_version: Option<String>,
    pub namespace: Option<String>,
    /// By error code.
    pub statuses: BTreeMap<String, u16>,
    /// Of every operation, served or not, so that none is mistaken for another.
    routes: BTreeMap<String, routing::Route>,
    pub operations: BTreeMap<String, Operation>,
    shapes: BTreeMap<String, Shape>,
}

#[derive(Deserialize)]
pub struct Operation {
    pub status: u16,
    input: Option<String>,
    output: Option<String>,
    /// The root element of an S3 reply.
    pub root: Option<String>,
    #[serde(default)]
    pub unsigned: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Type {
    #[default]
    Structure,
    List,
    Map,
    String,
    Boolean,
    #[serde(alias = "long")]
    Integer,
    #[serde(alias = "double")]
    Float,
    Timestamp,
    Blob,
    Document,
    Stream,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Shape {
    pub r#type: Type,
    pub members: BTreeMap<String, Member>,
    pub required: Vec<String>,
    pub payload: Option<String>,
    /// A list's element or a map's value.
    pub item: Member,
    pub key: String,
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub pattern: Option<String>,
    /// The pattern in Rust's syntax, where that differs.
    regex: Option<String>,
    pub r#enum: Vec<String>,
    pub format: Option<String>,
    pub union: bool,
    pub flattened: bool,
    pub sensitive: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Member {
    pub shape: String,
    pub location: Location,
    name: Option<String>,
    pub query_name: Option<String>,
    pub flattened: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Location {
    #[default]
    Body,
    Uri,
    Querystring,
    Header,
    Headers,
    StatusCode,
}

impl Member {
    pub fn wire_name<'a>(&'a self, default: &'a str) -> &'a str {
        self.name.as_deref().unwrap_or(default)
    }
}

impl Shape {
    pub fn regex(&self) -> Option<&str> {
        self.regex.as_deref().or(self.pattern.as_deref())
    }

    pub fn payload_member(&self) -> Option<(&String, &Member)> {
        self.members.get_key_value(self.payload.as_ref()?)
    }
}

impl Model {
    /// An operation without input or output has the empty structure.
    pub fn shape(&self, name: &str) -> &Shape {
        static EMPTY: OnceLock<Shape> = OnceLock::new();
        self.shapes
            .get(name)
            .unwrap_or_else(|| EMPTY.get_or_init(Shape::default))
    }

    pub fn input(&self, operation: &Operation) -> &Shape {
        self.shape(operation.input.as_deref().unwrap_or_default())
    }

    pub fn output(&self, operation: &Operation) -> &Shape {
        self.shape(operation.output.as_deref().unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_table_loads_and_every_pattern_compiles() {
        let shapes = SERVICES
            .iter()
            .flat_map(|service| service.model().unwrap().shapes.values());
        let compile = |pattern| {
            Some((
                pattern,
                crate::emulator::core::wire::compile(pattern).err()?,
            ))
        };
        let broken: Vec<_> = shapes
            .filter_map(Shape::regex)
            .filter_map(compile)
            .collect();
        assert!(broken.is_empty(), "{broken:#?}");
    }
}
