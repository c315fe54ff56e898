//! A function's tools, as a list or as an MCP server gives them.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use serde_json::{Value, json};

use super::keywords::Schema;
use super::names::ToolNames;
use super::translate::{Direction, translate};
use super::{refuse_noncharacters, warning};
use crate::document::problem::{Problem, Problems, excerpt};
use crate::document::{self, Node};

/// What a gateway takes inline.
const MAX_BYTES: usize = 1_000_000;
const NEEDS: &str = "list each tool with its `name`, `description` and `inputSchema`";

#[derive(Debug, Default)]
pub struct ToolList {
    /// As a Lambda target takes them.
    pub tools: Vec<Value>,
    /// The input schema of each tool that asks for more than the gateway enforces.
    pub constraints: BTreeMap<String, Value>,
    pub warnings: Vec<String>,
}

impl ToolList {
    pub fn parse(file: &Path, text: &str, target: &str) -> Result<Self> {
        let fail = |problems| Problems::new(file, text, problems);
        let (tree, problems) = document::parse(text).map_err(|problem| fail(vec![problem]))?;
        let mut reader = Reader {
            file,
            names: ToolNames::of(target),
            list: Self::default(),
            problems,
        };
        let reply = tree.get("result").unwrap_or(&tree);
        let tools = match reply.get("tools") {
            Some(tools) => tools.items(),
            None if member(reply, "name").is_some() => std::slice::from_ref(reply),
            None => reply.items(),
        };
        for (index, tool) in tools.iter().enumerate() {
            reader.tool(&index.to_string(), tool);
        }
        let (mut list, mut problems) = (reader.list, reader.problems);
        let sent = json!(list.tools).to_string();
        problems.extend(refuse_noncharacters(&sent));
        if tools.is_empty() {
            problems.push(Problem::new(tree.at, "", "describes no tool", NEEDS));
        } else if sent.len() > MAX_BYTES {
            let what = "with its references written out, it is over the gateway's 1 MB";
            problems.push(Problem::new(
                tree.at,
                "",
                what,
                "split it over several targets",
            ));
        }
        if !problems.is_empty() {
            return Err(fail(problems).into());
        }
        list.warnings = list.warnings.into_iter().unique().collect();
        Ok(list)
    }
}

struct Reader<'a> {
    file: &'a Path,
    names: ToolNames<'a>,
    list: ToolList,
    problems: Vec<Problem>,
}

impl Reader<'_> {
    fn tool(&mut self, key: &str, node: &Node) {
        let text = |name| {
            member(node, name)
                .and_then(Node::text)
                .map_or("", str::trim)
        };
        let (name, description) = (text("name"), text("description"));
        if let Err((what, hint)) = self.names.check(name) {
            self.problems.push(Problem::new(node.at, key, what, hint));
        }
        let input = member(node, "inputSchema");
        if description.is_empty() || input.is_none() {
            let what = format!("the tool `{}` is incomplete", excerpt(name));
            self.problems.push(Problem::new(node.at, key, what, NEEDS));
        }
        let mut tool = json!({"name": name, "description": description});
        for (field, direction) in [
            ("inputSchema", Direction::Input),
            ("outputSchema", Direction::Output),
        ] {
            let Some(written) = member(node, field) else {
                continue;
            };
            let mut schema = Schema::read(written, format!("{key}.{field}"));
            if !schema.problems.is_empty() {
                self.problems.append(&mut schema.problems);
                continue;
            }
            let translation = translate(&schema, direction);
            tool[field] = translation.value;
            self.problems.extend(translation.problems);
            let warnings = translation.warnings.into_iter();
            self.list
                .warnings
                .extend(warnings.map(|it| warning(self.file, it)));
            if direction == Direction::Input && schema.has_constraints {
                self.list.constraints.insert(name.to_owned(), schema.value);
            }
        }
        self.list.tools.push(tool);
    }
}

/// `input_schema` is `inputSchema` too. Other members, such as `title`, mean nothing to a gateway.
fn member<'a>(tool: &'a Node, name: &str) -> Option<&'a Node> {
    let mut entries = tool.entries().iter();
    let entry = entries.find(|entry| entry.key.replace('_', "").eq_ignore_ascii_case(name))?;
    Some(&entry.value).filter(|value| !value.is_nothing())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parse(properties: Value) -> Result<ToolList> {
        let schema = json!({"type": "object", "required": ["a"], "properties": properties, "$defs": {
            "Tree": {"type": "object", "properties": {"left": {"$ref": "#/$defs/Tree"}}},
            "Level": {"enum": [1, 2], "description": "A level."},
        }});
        let tools = json!({"tools": [{"name": "t", "description": "d", "inputSchema": schema}]});
        ToolList::parse(Path::new("tools.json"), &format!("{tools:#}"), "x")
    }

    fn translated(property: Value) -> Value {
        parse(json!({"a": property})).unwrap().tools[0]["inputSchema"]["properties"]["a"].clone()
    }

    #[test]
    fn constraints_become_sentences() {
        let cases = [
            (
                json!({"$ref": "#/$defs/Level", "default": 1, "title": "A"}),
                ("integer", "A level.\nOne of: 1, 2. Default: 1."),
            ),
            (
                json!({"anyOf": [{"const": "x"}, {"const": "y"}, {"type": "null"}]}),
                ("string", r#"One of: "x", "y"."#),
            ),
            (
                json!({"type": ["integer", "number"], "minimum": 0, "maximum": 9007199254740991_u64}),
                ("number", "At least 0."),
            ),
        ];
        for (written, (kind, description)) in cases {
            assert_eq!(
                translated(written),
                json!({"type": kind, "description": description})
            );
        }
    }

    #[test]
    fn a_union_of_objects_is_one_object() {
        let pet = |kind: &str, sound: &str| json!({"required": ["kind", sound], "properties": {"kind": {"const": kind}, sound: {"type": "boolean"}}});
        let pets = translated(json!({"oneOf": [pet("cat", "meows"), pet("dog", "barks")]}));
        assert_eq!(pets["required"], json!(["kind"]));
        assert_eq!(
            pets["description"],
            r#"Either: Has kind = "cat", meows. Or: Has barks, kind = "dog"."#
        );
    }

    #[test]
    fn a_recursive_schema_ends() {
        let tree = translated(json!({"$ref": "#/$defs/Tree"}));
        assert_eq!(tree["properties"]["left"]["type"], "object");
    }

    #[test]
    fn only_what_the_gateway_cannot_enforce_is_left_to_the_function() {
        let text = r#"[{"name": "t", "description": "d", "inputSchema": {"type": "object"}}]"#;
        let plain = ToolList::parse(Path::new("tools.json"), text, "x").unwrap();
        assert!(plain.constraints.is_empty());
        let short = parse(json!({"a": {"type": "string", "maxLength": 3}})).unwrap();
        assert_eq!(short.constraints["t"]["properties"]["a"]["maxLength"], 3);
    }

    #[test]
    fn what_cannot_be_translated_is_named() {
        let cases = [
            (json!({"a": {}}), "has no `type`"),
            (
                json!({"a": {"type": "string", "if": {}}}),
                "properties.a.if",
            ),
            (json!({"a": {"$ref": "other.json"}}), "not in this schema"),
            (
                json!({"a": {"type": "string", "enmu": []}}),
                "did you mean `enum`",
            ),
            (
                json!({"a": {"type": "string", "pattern": "("}}),
                "regular expression",
            ),
            (json!({"b": {"type": "string"}}), "`a` is not one of"),
        ];
        for (properties, words) in cases {
            let said = parse(properties).unwrap_err().to_string();
            assert!(said.contains(words), "{said}");
        }
    }

    #[test]
    fn references_that_multiply_are_refused() {
        let level = |number: usize| {
            let next = json!({"$ref": format!("#/properties/p{}", number + 1)});
            (
                format!("p{number}"),
                json!({"properties": {"x": next, "y": next}}),
            )
        };
        let said = parse((0..25).map(level).collect()).unwrap_err();
        assert!(said.to_string().contains("expand too far"), "{said}");
    }
}
