//! The files that describe a gateway target's tools: a tool schema, or an OpenAPI description.

use std::collections::{BTreeMap, HashSet};
use std::path::Path;

use anyhow::Result;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::conform::{conform, join, without_nulls};
use super::problem::{Position, Problem, Problems, excerpt};
use super::rules::only;
pub use super::yaml::read;
use super::yaml::{self, Node};

/// Bedrock refuses every request that offers a tool with a longer name.
const MAX_FULL_NAME: usize = 64;
const HTTP_METHODS: [&str; 7] = ["get", "put", "post", "delete", "options", "head", "patch"];

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, rename_all = "camelCase")]
struct ToolEntry {
    name: String,
    description: String,
    input_schema: Option<Shape>,
    output_schema: Option<Shape>,
}

/// All of JSON Schema that a gateway knows: no `enum`, `default`, `oneOf` or `$ref`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default)]
struct Shape {
    #[schemars(extend("enum" = ["string", "number", "integer", "boolean", "object", "array"]))]
    r#type: String,
    description: String,
    properties: BTreeMap<String, Shape>,
    required: Vec<String>,
    items: Option<Box<Shape>>,
}

/// The tools in `text`, as the JSON list that a Lambda target takes.
pub fn tool_schema(file: &Path, text: &str, target: &str) -> Result<Value> {
    let fail = |problems| Problems::new(file, text, problems);
    let (tree, mut problems) = yaml::parse(text).map_err(|problem| fail(vec![problem]))?;
    let conformed = conform(&tree, schemars::schema_for!(Vec<ToolEntry>).as_value());
    problems.extend(conformed.problems);
    let value = without_nulls(conformed.value);
    let tools = Option::<Vec<ToolEntry>>::deserialize(&value)?.unwrap_or_default();
    let mut refuse = |key: &str, what: String, hint: &str| {
        let at = conformed.positions.get(key).copied();
        problems.push(Problem::new(at.unwrap_or(Position::START), key, what, hint));
    };
    let needs = "list each tool with its `name`, `description` and `inputSchema`";
    if tools.is_empty() {
        refuse("", "describes no tool".into(), needs);
    }
    let mut names = Names::of(target);
    for (index, tool) in tools.iter().enumerate() {
        let key = index.to_string();
        if let Err((what, hint)) = names.check(&tool.name) {
            refuse(&key, what, hint);
        }
        if tool.description.is_empty() || tool.input_schema.is_none() {
            refuse(
                &key,
                format!("the tool `{}` is incomplete", excerpt(&tool.name)),
                needs,
            );
        }
        for (name, shape) in [
            ("inputSchema", &tool.input_schema),
            ("outputSchema", &tool.output_schema),
        ] {
            if let Some(shape) = shape {
                check_shape(shape, &join(&key, name), &mut refuse);
            }
        }
    }
    if problems.is_empty() {
        Ok(value)
    } else {
        Err(fail(problems).into())
    }
}

fn check_shape(shape: &Shape, key: &str, refuse: &mut dyn FnMut(&str, String, &str)) {
    if shape.r#type.is_empty() {
        refuse(
            key,
            "has no valid `type`".into(),
            "give it one, such as `string`",
        );
    }
    for name in shape
        .required
        .iter()
        .filter(|it| !shape.properties.contains_key(*it))
    {
        let what = format!("`{}` is not one of the properties", excerpt(name));
        refuse(&join(key, "required"), what, "describe it, or remove it");
    }
    for (name, property) in &shape.properties {
        check_shape(property, &join(key, &join("properties", name)), refuse);
    }
    if let Some(items) = &shape.items {
        check_shape(items, &join(key, "items"), refuse);
    }
}

/// Finds the mistakes that AWS would only report later, as a failed target.
pub fn check_openapi(file: &Path, text: &str, target: &str) -> Result<()> {
    let fail = |problems| Problems::new(file, text, problems);
    let (tree, mut problems) = yaml::parse(text).map_err(|problem| fail(vec![problem]))?;
    let mut refuse = |at, key: &str, what: &str, hint: &str| {
        problems.push(Problem::new(at, key, what, hint));
    };
    if text.contains(|character| ('\u{FDD0}'..='\u{FDEF}').contains(&character)) {
        refuse(tree.at, "", "holds a Unicode noncharacter", "remove it");
    }
    if !(tree.get("openapi").and_then(Node::text)).is_some_and(|it| it.starts_with("3.")) {
        refuse(
            tree.at,
            "openapi",
            "must be version 3",
            "convert the description to OpenAPI 3",
        );
    }
    let server = tree
        .get("servers")
        .and_then(|it| it.items().first()?.get("url"));
    if !(server.and_then(Node::text)).is_some_and(|url| url.starts_with("https://")) {
        let at = server.map_or(tree.at, |url| url.at);
        refuse(
            at,
            "servers",
            "needs an https:// URL",
            "add `servers: [{url: https://...}]`",
        );
    }
    let mut names = Names::of(target);
    let mut operations = 0;
    for path in tree.get("paths").map(Node::entries).unwrap_or_default() {
        let entries = path.value.entries().iter();
        for operation in entries.filter(|entry| HTTP_METHODS.contains(&entry.key.as_str())) {
            operations += 1;
            let key = format!("paths.{}.{}.operationId", path.key, operation.key);
            let name = operation.value.get("operationId").and_then(Node::text);
            if let Err((what, hint)) = names.check(name.unwrap_or_default()) {
                refuse(operation.at, &key, &what, hint);
            }
        }
    }
    if operations == 0 {
        refuse(
            tree.at,
            "paths",
            "describes no operation",
            "add at least one",
        );
    }
    if problems.is_empty() {
        Ok(())
    } else {
        Err(fail(problems).into())
    }
}

struct Names<'a> {
    target: &'a str,
    seen: HashSet<String>,
}

impl<'a> Names<'a> {
    fn of(target: &'a str) -> Self {
        let seen = HashSet::new();
        Self { target, seen }
    }

    fn check(&mut self, name: &str) -> Result<(), (String, &'static str)> {
        let (shown, full) = (excerpt(name), format!("{}___{name}", self.target));
        if name.is_empty() {
            Err(("the tool has no name".into(), "name it"))
        } else if !only(name, "_-") {
            Err((
                format!("`{shown}` is not a tool's name"),
                "use letters, digits, _ and -",
            ))
        } else if full.len() > MAX_FULL_NAME {
            let what = format!(
                "`{}` is over Bedrock's {MAX_FULL_NAME} characters",
                excerpt(&full)
            );
            Err((what, "shorten the tool's name or the target's"))
        } else if !self.seen.insert(full) {
            Err((format!("two tools are named `{shown}`"), "rename one"))
        } else {
            Ok(())
        }
    }
}
