//! From JSON Schema to the gateway's five keywords. What they cannot say goes into `description`.

use itertools::Itertools;
use serde_json::{Map, Value, json};

use super::keywords::{Schema, below};
use super::names::{PROPERTY_RULE, is_property_name};
use super::shape::Shape;
use crate::document::problem::{Problem, excerpt};

/// These bound what references expand to, which a few lines can make enormous.
const MAX_SHAPES: usize = 20_000;
const MAX_DEPTH: usize = 64;
/// Zod bounds every integer by this, which tells the model nothing.
const LARGEST_SAFE_INTEGER: f64 = 9_007_199_254_740_991.0;
/// Each keyword, with the words before and after its value.
const SENTENCES: [(&str, &str, &str); 15] = [
    ("format", "Format:", ""),
    ("pattern", "Must match", ""),
    ("minimum", "At least", ""),
    ("exclusiveMinimum", "More than", ""),
    ("maximum", "At most", ""),
    ("exclusiveMaximum", "Less than", ""),
    ("multipleOf", "A multiple of", ""),
    ("minLength", "At least", " characters"),
    ("maxLength", "At most", " characters"),
    ("minItems", "At least", " items"),
    ("maxItems", "At most", " items"),
    ("minProperties", "At least", " properties"),
    ("maxProperties", "At most", " properties"),
    ("not", "Must not fit", ""),
    ("default", "Default:", ""),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Direction {
    Input,
    /// Here a property that has no single type is left out, which allows whatever a tool returns.
    Output,
}

pub struct Translation {
    pub value: Value,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Problem>,
}

pub fn translate(schema: &Schema, direction: Direction) -> Translation {
    let mut translator = Translator {
        schema,
        direction,
        enclosing: vec![String::new()],
        shapes: 0,
        problems: Vec::new(),
        warnings: Vec::new(),
    };
    let shape = translator.shape(&schema.value, "", 0);
    if direction == Direction::Input {
        translator.check_arguments(&shape);
    }
    Translation {
        value: translator.spell(&shape).unwrap_or_default(),
        problems: translator.problems,
        warnings: translator.warnings,
    }
}

struct Translator<'a> {
    schema: &'a Schema,
    direction: Direction,
    /// The pointers of the references that are being followed.
    enclosing: Vec<String>,
    shapes: usize,
    problems: Vec<Problem>,
    warnings: Vec<Problem>,
}

impl Translator<'_> {
    fn refuse(&mut self, pointer: &str, what: impl Into<String>, hint: &str) {
        self.problems.push(self.schema.problem(pointer, what, hint));
    }

    fn check_arguments(&mut self, shape: &Shape) {
        if shape.value_types() != ["object"] {
            let hint = "give it `type: object`, with each argument under `properties`";
            self.refuse("", "a tool's arguments are an object", hint);
        }
        for (name, property) in &shape.properties {
            if !is_property_name(name) {
                let what = format!(
                    "Claude refuses the property name `{}`, and with it every chat",
                    excerpt(name)
                );
                self.refuse(&property.pointer, what, PROPERTY_RULE);
            }
        }
    }

    fn shape(&mut self, schema: &Value, pointer: &str, depth: usize) -> Shape {
        self.shapes += 1;
        if self.shapes > MAX_SHAPES || depth > MAX_DEPTH {
            self.shapes = MAX_SHAPES;
            self.refuse("", "its references expand too far", "use a simpler schema");
            return stand_in();
        }
        let mut shape = self.own_shape(schema, pointer, depth + 1);
        if let Some(reference) = schema["$ref"].as_str() {
            shape = shape.and(self.follow(reference, pointer, depth + 1));
        }
        for part in self.listed(schema, "allOf", pointer, depth + 1) {
            shape = shape.and(part);
        }
        for keyword in ["anyOf", "oneOf"] {
            let options = self.listed(schema, keyword, pointer, depth + 1);
            if !options.is_empty() {
                shape = shape.and(Shape::any_of(options));
            }
        }
        shape
    }

    fn own_shape(&mut self, schema: &Value, pointer: &str, depth: usize) -> Shape {
        let choices = schema.get("const").into_iter().chain(list(&schema["enum"]));
        let choices = choices.cloned().collect_vec();
        let mut shape = Shape {
            pointer: pointer.to_owned(),
            types: types(schema, &choices),
            description: texts(&schema["description"]).find(|text| !text.is_empty()),
            choices,
            notes: notes(schema),
            required: texts(&schema["required"]).collect(),
            ..Shape::default()
        };
        for (name, property) in schema["properties"].as_object().into_iter().flatten() {
            let pointer = below(&below(pointer, "properties"), name);
            if !allows_nothing(property) {
                let property = self.shape(property, &pointer, depth);
                shape.properties.insert(name.clone(), property);
            }
        }
        let mut inner = |keyword| {
            let inner = schema.get(keyword).filter(|inner| inner.is_object())?;
            Some(self.shape(inner, &below(pointer, keyword), depth))
        };
        shape.values = inner("additionalProperties").map(Box::new);
        let (items, names) = (inner("items"), inner("propertyNames"));
        let names = names.map(|it| it.constraints()).filter(|it| !it.is_empty());
        shape
            .notes
            .extend(names.map(|rules| format!("Each property's name: {}", rules.join(" "))));
        let places = self.listed(schema, "prefixItems", pointer, depth);
        if places.is_empty() {
            shape.items = items.map(Box::new);
        } else {
            let places = places.iter().map(|place| self.spell(place)).collect_vec();
            shape
                .notes
                .push(format!("Its items, in order: {}.", json!(places)));
        }
        shape
    }

    fn listed(&mut self, schema: &Value, keyword: &str, pointer: &str, depth: usize) -> Vec<Shape> {
        let parts = list(&schema[keyword]).iter().enumerate();
        parts
            .filter(|(_, part)| !allows_nothing(part))
            .map(|(index, part)| self.shape(part, &format!("{pointer}/{keyword}/{index}"), depth))
            .collect()
    }

    fn follow(&mut self, reference: &str, from: &str, depth: usize) -> Shape {
        let root = &self.schema.value;
        let found = reference.strip_prefix('#');
        let Some((pointer, target)) = found.and_then(|it| Some((it, root.pointer(it)?))) else {
            let what = format!("`{}` is not in this schema", excerpt(reference));
            self.refuse(
                &below(from, "$ref"),
                what,
                "put its definition under `$defs`",
            );
            return stand_in();
        };
        if self.enclosing.iter().any(|open| open == pointer) {
            return Shape {
                types: types(target, &[]),
                notes: vec!["The same shape as one that encloses it.".into()],
                ..Shape::default()
            };
        }
        self.enclosing.push(pointer.to_owned());
        let shape = self.shape(target, pointer, depth);
        self.enclosing.pop();
        shape
    }

    /// `None` if it has no type.
    fn spell(&mut self, shape: &Shape) -> Option<Value> {
        let types = shape.value_types();
        let (&kind, others) = types.split_first()?;
        if self.direction == Direction::Output && (!others.is_empty() || shape.allows("null")) {
            return None;
        }
        if !others.is_empty() {
            let what = format!(
                "the gateway takes one type, so the model is offered {kind}, and not {}",
                others.join(" or ")
            );
            let hint = "put first the type that it should use";
            self.warnings
                .push(self.schema.problem(&shape.pointer, what, hint));
        }
        let mut spelled = json!({"type": kind});
        let mut sentences = shape.constraints();
        if kind == "object" {
            self.spell_properties(shape, &mut spelled);
            let values = shape.values.as_ref().and_then(|values| self.spell(values));
            sentences.extend(values.map(|values| format!("Any other property: {values}.")));
        }
        if let Some(items) = shape.items.as_ref().and_then(|items| self.spell(items)) {
            spelled["items"] = items;
        }
        let paragraphs = [
            shape.description.clone().unwrap_or_default(),
            sentences.join(" "),
        ];
        let description = paragraphs.iter().filter(|it| !it.is_empty()).join("\n");
        if !description.is_empty() {
            spelled["description"] = description.into();
        }
        Some(spelled)
    }

    fn spell_properties(&mut self, shape: &Shape, spelled: &mut Value) {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for name in shape.properties.keys().chain(&shape.required).unique() {
            let Some(property) = shape.properties.get(name).or(shape.values.as_deref()) else {
                let what = format!("`{}` is not one of the properties", excerpt(name));
                self.refuse(
                    &below(&shape.pointer, "required"),
                    what,
                    "describe it, or remove it",
                );
                continue;
            };
            match self.spell(property) {
                Some(value) => {
                    properties.insert(name.clone(), value);
                    // The gateway has no null. The check before the handler puts it in.
                    if shape.required.contains(name) && !property.allows("null") {
                        required.push(name);
                    }
                }
                None if self.direction == Direction::Output || property.allows("null") => {}
                None => {
                    let what = "has no `type`, which the gateway needs";
                    self.refuse(&property.pointer, what, "give it one, such as `string`");
                }
            }
        }
        spelled["properties"] = properties.into();
        spelled["required"] = json!(required);
    }
}

/// For what has been refused already.
fn stand_in() -> Shape {
    Shape {
        types: vec!["object".to_owned()],
        ..Shape::default()
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn texts(value: &Value) -> impl Iterator<Item = String> {
    let all = std::iter::once(value).chain(list(value));
    all.filter_map(Value::as_str).map(str::to_owned)
}

/// Zod writes `undefined` as `not: {}`.
fn allows_nothing(schema: &Value) -> bool {
    *schema == false || schema["not"] == json!({})
}

/// Those that it names, or else those that its other keywords imply.
fn types(schema: &Value, choices: &[Value]) -> Vec<String> {
    let named = texts(&schema["type"]).collect_vec();
    if !named.is_empty() {
        return named;
    }
    let of_choices = choices.iter().map(|choice| match choice {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    });
    let implied = [("properties", "object"), ("items", "array")].into_iter();
    let implied = implied.filter_map(|(keyword, kind)| schema.get(keyword).map(|_| kind));
    of_choices
        .chain(implied)
        .unique()
        .map(str::to_owned)
        .collect()
}

fn notes(schema: &Value) -> Vec<String> {
    let sentence = |(keyword, before, after): (&str, &str, &str)| {
        let value = &schema[keyword];
        // The name of a format says more than the pattern that comes with it.
        let says_nothing = value.is_null()
            || value.as_f64().map(f64::abs) == Some(LARGEST_SAFE_INTEGER)
            || keyword == "pattern" && schema.get("format").is_some();
        (!says_nothing).then(|| format!("{before} {value}{after}."))
    };
    let unique = (schema["uniqueItems"] == true).then(|| "No item may repeat.".to_owned());
    let patterns = schema["patternProperties"]
        .as_object()
        .into_iter()
        .flatten();
    let patterns = patterns.map(|(name, it)| format!("A property that matches {name}: {it}."));
    let sentences = SENTENCES.into_iter().filter_map(sentence);
    sentences.chain(unique).chain(patterns).collect()
}
