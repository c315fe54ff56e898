//! An OpenAPI description, checked for the mistakes that AWS would report only as a failed target.

use std::path::Path;

use anyhow::Result;
use serde::Deserialize;
use serde_json::Value;

use super::names::{ToolNames, is_property_name};
use super::{refuse_noncharacters, warning};
use crate::document::problem::{Problem, Problems, excerpt};
use crate::document::{self, Node};

/// What a gateway takes from S3.
const MAX_MIB: u64 = 10;
const MAX_REFERENCE_HOPS: usize = 16;
const HTTP_METHODS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];

pub struct OpenApi {
    /// As it is sent to the gateway.
    pub document: String,
    pub warnings: Vec<String>,
}

impl OpenApi {
    pub fn read(file: &Path, target: &str) -> Result<Self> {
        let text = document::read_up_to(file, MAX_MIB)?;
        let fail = |problems| Problems::new(file, &text, problems);
        let (tree, mut problems) = document::parse(&text).map_err(|problem| fail(vec![problem]))?;
        problems.extend(check_heading(&tree));
        let mut names = ToolNames::of(target);
        let (mut usable, mut left_out, mut warnings) = (0, Vec::new(), Vec::new());
        for path in tree.get("paths").map(Node::entries).unwrap_or_default() {
            let entries = path.value.entries().iter();
            for operation in entries.filter(|entry| HTTP_METHODS.contains(&entry.key.as_str())) {
                let key = format!("paths.{}.{}.operationId", path.key, operation.key);
                let name = operation.value.get("operationId").and_then(Node::text);
                let name = name.unwrap_or_default();
                if let Err((what, hint)) = names.check(name) {
                    problems.push(Problem::new(operation.at, &key, what, hint));
                }
                match refused_argument(&tree, &path.value, &operation.value, name) {
                    Some(problem) => {
                        left_out.push((&path.key, &operation.key));
                        warnings.push(problem);
                    }
                    None => usable += 1,
                }
            }
        }
        if usable == 0 {
            let what = "describes no operation that can be a tool";
            problems.push(Problem::new(tree.at, "paths", what, "add at least one"));
            problems.append(&mut warnings);
        }
        let document = if left_out.is_empty() {
            text.clone()
        } else {
            without(&tree, &left_out)?
        };
        problems.extend(refuse_noncharacters(&document));
        if !problems.is_empty() {
            return Err(fail(problems).into());
        }
        let warnings = warnings.into_iter().map(|it| warning(file, it)).collect();
        Ok(Self { document, warnings })
    }
}

fn check_heading(tree: &Node) -> Vec<Problem> {
    let mut problems = Vec::new();
    let version = tree.get("openapi").and_then(Node::text);
    if !version.is_some_and(|it| it.starts_with("3.")) {
        let hint = "convert the description to OpenAPI 3";
        problems.push(Problem::new(tree.at, "openapi", "must be version 3", hint));
    }
    let servers = tree.get("servers");
    let server = servers.and_then(|it| it.items().first()?.get("url"));
    let url = server.and_then(Node::text);
    if !url.is_some_and(|url| url.starts_with("https://")) {
        let at = server.map_or(tree.at, |url| url.at);
        let hint = "add `servers: [{url: https://...}]`";
        problems.push(Problem::new(at, "servers", "needs an https:// URL", hint));
    }
    problems
}

/// The first of an operation's parameters and body properties whose name Claude refuses.
fn refused_argument(root: &Node, path: &Node, operation: &Node, name: &str) -> Option<Problem> {
    let parameters = [path, operation]
        .into_iter()
        .filter_map(|owner| owner.get("parameters"))
        .flat_map(Node::items)
        .filter_map(|parameter| descend(root, parameter, &["name"]))
        .filter_map(|name| Some((name.text()?, name.at)));
    let body = [
        "requestBody",
        "content",
        "application/json",
        "schema",
        "properties",
    ];
    let properties = descend(root, operation, &body)
        .into_iter()
        .flat_map(Node::entries);
    let (argument, at) = parameters
        .chain(properties.map(|property| (property.key.as_str(), property.at)))
        .find(|(argument, _)| !is_property_name(argument))?;
    let what = format!(
        "`{}` is left out, since Claude refuses the name `{}`",
        excerpt(name),
        excerpt(argument)
    );
    let hint = "remove that argument from the description to use the rest of the operation";
    Some(Problem::new(at, "", what, hint))
}

/// What is under these keys, with each `$ref` on the way followed.
fn descend<'a>(root: &'a Node, from: &'a Node, keys: &[&str]) -> Option<&'a Node> {
    let target = |node: &&'a Node| {
        let mut keys = node.get("$ref")?.text()?.strip_prefix("#/")?.split('/');
        keys.try_fold(root, |node, key| node.get(&key.replace("~1", "/")))
    };
    keys.iter().try_fold(from, |node, key| {
        let hops = std::iter::successors(Some(node), target);
        hops.take(MAX_REFERENCE_HOPS).last()?.get(key)
    })
}

/// The description as JSON, without these operations.
fn without(tree: &Node, operations: &[(&String, &String)]) -> Result<String> {
    let mut document = Value::deserialize(tree)?;
    for (path, method) in operations {
        if let Some(methods) = document["paths"][path.as_str()].as_object_mut() {
            methods.remove(method.as_str());
        }
    }
    Ok(document.to_string())
}
