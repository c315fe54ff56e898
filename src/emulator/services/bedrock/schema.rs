//! The least that satisfies a JSON Schema, for a request that forces a tool.

use serde_json::{Map, Value, json};

/// Ends a schema that requires itself.
const MAX_DEPTH: usize = 12;

/// Keeps what is `given`, and adds every required field that it lacks.
pub fn complete(given: Value, schema: &Value) -> Value {
    fill(Some(given), schema, schema, 0)
}

fn fill(given: Option<Value>, schema: &Value, root: &Value, depth: usize) -> Value {
    if depth > MAX_DEPTH {
        return given.unwrap_or_default();
    }
    let target = schema["$ref"]
        .as_str()
        .and_then(|path| root.pointer(path.strip_prefix('#')?));
    if let Some(inner) = target.or_else(|| {
        ["anyOf", "oneOf", "allOf"]
            .iter()
            .find_map(|key| schema[key].get(0))
    }) {
        return fill(given, inner, root, depth + 1);
    }
    let inside = |value, schema| fill(value, schema, root, depth + 1);
    match given.unwrap_or_else(|| least(schema)) {
        Value::Object(mut fields) => {
            let required = schema["required"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(Value::as_str);
            let mut names: Vec<String> = fields.keys().cloned().collect();
            names.extend(
                required
                    .filter(|name| !fields.contains_key(*name))
                    .map(String::from),
            );
            let filled = names.into_iter().map(|name| {
                let value = inside(fields.remove(&name), &schema["properties"][&name]);
                (name, value)
            });
            filled.collect::<Map<_, _>>().into()
        }
        Value::Array(items) => items
            .into_iter()
            .map(|item| inside(Some(item), &schema["items"]))
            .collect(),
        other => other,
    }
}

fn least(schema: &Value) -> Value {
    if let Some(fixed) = schema
        .get("const")
        .or(schema["enum"].get(0))
        .or(schema.get("default"))
    {
        return fixed.clone();
    }
    match schema["type"].as_str().or(schema["type"][0].as_str()) {
        Some("object") => json!({}),
        Some("array") => json!([]),
        Some("string") => json!(""),
        Some("boolean") => json!(false),
        Some("integer" | "number") => schema.get("minimum").cloned().unwrap_or(json!(0)),
        _ => Value::Null,
    }
}
