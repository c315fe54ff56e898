//! Reads a JSON Schema of any draft into one spelling, without its annotations.

use std::collections::HashMap;

use serde::Deserialize;
use serde_json::{Map, Number, Value, json};

use crate::document::problem::{Position, Problem, excerpt};
use crate::document::{Content, MapEntry, Node};

const TYPES: [&str; 7] = [
    "string", "number", "integer", "boolean", "object", "array", "null",
];

/// What a keyword's value is.
#[derive(Clone, Copy, PartialEq)]
enum Takes {
    Types,
    Text,
    Pattern,
    Anything,
    Values,
    Number,
    Flag,
    Names,
    Schema,
    Schemas,
    NamedSchemas,
    /// Neither the gateway nor the check before the handler knows it.
    Unsupported,
}

/// What the gateway enforces itself, and what constrains nothing.
const PLAIN: [(&str, Takes); 9] = [
    ("type", Takes::Types),
    ("description", Takes::Text),
    ("properties", Takes::NamedSchemas),
    ("required", Takes::Names),
    ("items", Takes::Schema),
    ("default", Takes::Anything),
    ("format", Takes::Text),
    ("$defs", Takes::NamedSchemas),
    ("definitions", Takes::NamedSchemas),
];
const CONSTRAINTS: [(&str, Takes); 34] = [
    ("$ref", Takes::Text),
    ("enum", Takes::Values),
    ("const", Takes::Anything),
    ("nullable", Takes::Flag),
    ("minimum", Takes::Number),
    ("maximum", Takes::Number),
    ("exclusiveMinimum", Takes::Number),
    ("exclusiveMaximum", Takes::Number),
    ("multipleOf", Takes::Number),
    ("minLength", Takes::Number),
    ("maxLength", Takes::Number),
    ("pattern", Takes::Pattern),
    ("minItems", Takes::Number),
    ("maxItems", Takes::Number),
    ("uniqueItems", Takes::Flag),
    ("prefixItems", Takes::Schemas),
    ("additionalItems", Takes::Schema),
    ("minProperties", Takes::Number),
    ("maxProperties", Takes::Number),
    ("additionalProperties", Takes::Schema),
    ("patternProperties", Takes::NamedSchemas),
    ("propertyNames", Takes::Schema),
    ("allOf", Takes::Schemas),
    ("anyOf", Takes::Schemas),
    ("oneOf", Takes::Schemas),
    ("not", Takes::Schema),
    ("if", Takes::Unsupported),
    ("contains", Takes::Unsupported),
    ("dependencies", Takes::Unsupported),
    ("dependentRequired", Takes::Unsupported),
    ("dependentSchemas", Takes::Unsupported),
    ("unevaluatedItems", Takes::Unsupported),
    ("unevaluatedProperties", Takes::Unsupported),
    ("$dynamicRef", Takes::Unsupported),
];

pub struct Schema {
    pub value: Value,
    /// Whether it asks for more than the gateway enforces.
    pub has_constraints: bool,
    pub problems: Vec<Problem>,
    /// Its own dotted path in the file.
    key: String,
    /// By JSON pointer.
    positions: HashMap<String, Position>,
}

impl Schema {
    pub fn read(node: &Node, key: String) -> Self {
        let mut schema = Self {
            value: Value::Null,
            has_constraints: false,
            problems: Vec::new(),
            key,
            positions: [(String::new(), node.at)].into(),
        };
        schema.value = schema.subschema(node, "");
        schema
    }

    pub fn problem(&self, pointer: &str, what: impl Into<String>, hint: &str) -> Problem {
        let at = self.positions.get(pointer).or(self.positions.get(""));
        let key = format!("{}{}", self.key, pointer.replace('/', "."));
        Problem::new(at.copied().unwrap_or(Position::START), &key, what, hint)
    }

    fn refuse(&mut self, pointer: &str, what: impl Into<String>, hint: &str) {
        self.problems.push(self.problem(pointer, what, hint));
    }

    fn place(&mut self, parent: &str, name: &str, at: Position) -> String {
        let pointer = below(parent, name);
        self.positions.insert(pointer.clone(), at);
        pointer
    }

    fn subschema(&mut self, node: &Node, pointer: &str) -> Value {
        if let Some(flag) = node.text().and_then(|text| text.parse::<bool>().ok()) {
            return flag.into();
        }
        if !matches!(*node.value, Content::Map(_)) {
            self.refuse(
                pointer,
                "is not a schema",
                r#"write one, such as {"type": "string"}"#,
            );
        }
        let mut keywords = Map::new();
        for entry in node.entries() {
            keywords.extend(self.keyword(entry, pointer));
        }
        // Before draft 2020 a tuple was a list under `items`, and its rest was `additionalItems`.
        if let Some(rest) = keywords.remove("additionalItems")
            && keywords.contains_key("prefixItems")
        {
            keywords.insert("items".into(), rest);
        }
        if keywords.remove("nullable") == Some(json!(true))
            && let Some(Value::Array(types)) = keywords.get_mut("type")
        {
            types.push("null".into());
        }
        keywords.into()
    }

    fn keyword(&mut self, entry: &MapEntry, parent: &str) -> Option<(String, Value)> {
        let MapEntry { key, at, value } = entry;
        let is_tuple = key == "items" && matches!(*value.value, Content::List(_));
        let key = if is_tuple { "prefixItems" } else { key };
        let known = || PLAIN.into_iter().chain(CONSTRAINTS);
        let Some((name, takes)) = known().find(|(name, _)| name.eq_ignore_ascii_case(key)) else {
            // Any other keyword is an annotation, unless it is a slip of the pen.
            let is_slip = |name: &str| key.len() > 3 && strsim::osa_distance(name, key) == 1;
            let (meant, _) = known().find(|(name, _)| is_slip(name))?;
            let pointer = self.place(parent, key, *at);
            self.refuse(
                &pointer,
                "unknown keyword",
                &format!("did you mean `{meant}`?"),
            );
            return None;
        };
        if value.is_nothing() && takes != Takes::Anything {
            return None;
        }
        self.has_constraints |= CONSTRAINTS.contains(&(name, takes));
        let pointer = self.place(parent, name, *at);
        match self.value_of(takes, value, &pointer) {
            Ok(value) => Some((name.to_owned(), value)),
            Err((what, hint)) => {
                self.refuse(&pointer, what, hint);
                None
            }
        }
    }

    /// The error is what is wrong, and the fix.
    fn value_of(
        &mut self,
        takes: Takes,
        node: &Node,
        pointer: &str,
    ) -> Result<Value, (String, &'static str)> {
        let must_be = |what: &str| (format!("must be {what}"), "correct it");
        let text = || node.text().ok_or_else(|| must_be("text"));
        let texts = || {
            let one = std::iter::once(node);
            one.chain(node.items()).filter_map(Node::text)
        };
        let anything = || Value::deserialize(node).unwrap_or_default();
        Ok(match takes {
            Takes::Types => {
                let types: Vec<String> = texts().map(str::to_lowercase).collect();
                if let Some(unknown) = types.iter().find(|name| !TYPES.contains(&name.as_str())) {
                    let hint = "use string, number, integer, boolean, object or array";
                    return Err((format!("`{}` is not a type", excerpt(unknown)), hint));
                }
                self.has_constraints |= types.len() > 1;
                types.into()
            }
            Takes::Text => text()?.trim().into(),
            Takes::Pattern => {
                fancy_regex::Expr::parse_tree(text()?)
                    .map_err(|error| (error.to_string(), "correct the regular expression"))?;
                text()?.into()
            }
            Takes::Anything => anything(),
            Takes::Values if !node.items().is_empty() => anything(),
            Takes::Values => return Err(must_be("a list of values")),
            Takes::Number => text()?
                .parse::<Number>()
                .map_err(|_| must_be("a number"))?
                .into(),
            Takes::Flag => text()?
                .parse::<bool>()
                .map_err(|_| must_be("true or false"))?
                .into(),
            Takes::Names => texts().collect(),
            Takes::Schema => self.subschema(node, pointer),
            Takes::Schemas if matches!(*node.value, Content::List(_)) => {
                let mut schemas = Vec::new();
                for (index, item) in node.items().iter().enumerate() {
                    let pointer = self.place(pointer, &index.to_string(), item.at);
                    schemas.push(self.subschema(item, &pointer));
                }
                schemas.into()
            }
            Takes::Schemas => return Err(must_be("a list of schemas")),
            Takes::NamedSchemas if matches!(*node.value, Content::Map(_)) => {
                let mut schemas = Map::new();
                for MapEntry { key, at, value } in node.entries() {
                    let pointer = self.place(pointer, key, *at);
                    schemas.insert(key.clone(), self.subschema(value, &pointer));
                }
                schemas.into()
            }
            Takes::NamedSchemas => return Err(must_be("schemas by name")),
            Takes::Unsupported => {
                let hint = "remove it, say it in `description`, and check it in the handler";
                return Err(("cannot be translated for the gateway".into(), hint));
            }
        })
    }
}

/// The JSON pointer of a member.
pub fn below(parent: &str, name: &str) -> String {
    format!("{parent}/{}", name.replace('~', "~0").replace('/', "~1"))
}
