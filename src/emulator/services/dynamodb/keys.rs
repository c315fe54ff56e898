//! Primary and index keys, and the ranges that a key condition selects.

use std::ops::Range;

use serde_json::Value;

use super::INVALID;
use super::condition::{Comparator, Condition, Operand};
use super::value::{Attribute, Item};

const SIZE_LIMITS: [usize; 2] = [2048, 1024];

/// Text that sorts as the key does: each part in hex digits, then a `.`, which sorts before them.
pub type Key = String;

#[derive(Clone)]
struct KeyPart {
    name: String,
    kind: String,
}

#[derive(Clone)]
pub struct KeySchema(Vec<KeyPart>);

impl KeySchema {
    /// From a `KeySchema` and `AttributeDefinitions` in their wire form.
    pub fn new(schema: &Value, definitions: &Value) -> Result<Self, String> {
        let elements = schema
            .as_array()
            .filter(|elements| (1..=2).contains(&elements.len()));
        let elements = elements.ok_or("Invalid KeySchema: it needs one or two elements")?;
        let mut parts: Vec<KeyPart> = Vec::new();
        for (element, (position, role)) in elements
            .iter()
            .zip([("first", "HASH"), ("second", "RANGE")])
        {
            if element["KeyType"] != role {
                return Err(format!(
                    "Invalid KeySchema: The {position} KeySchemaElement is not a {role} key type"
                ));
            }
            let name = element["AttributeName"].as_str().unwrap_or_default();
            let mut defined = definitions.as_array().into_iter().flatten();
            let kind = defined.find(|definition| definition["AttributeName"] == name);
            let kind = kind.and_then(|definition| definition["AttributeType"].as_str()).ok_or_else(|| {
                format!("{INVALID}: Some index key attributes are not defined in AttributeDefinitions. Keys: [{name}]")
            })?;
            if parts.iter().any(|part| part.name == name) {
                return Err("Both the Hash Key and the Range Key element in the KeySchema have the same name".into());
            }
            parts.push(KeyPart {
                name: name.into(),
                kind: kind.into(),
            });
        }
        Ok(Self(parts))
    }

    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.0.iter().map(|part| &part.name)
    }

    /// Checks the key attributes that the item has; an index may leave an item out.
    pub fn check(&self, item: &Item) -> Result<(), String> {
        for (KeyPart { name, kind }, limit) in self.0.iter().zip(SIZE_LIMITS) {
            let Some(value) = item.get(name) else {
                continue;
            };
            let actual = value.type_name();
            if actual != kind {
                return Err(format!(
                    "{INVALID}: Type mismatch for key {name} expected: {kind} actual: {actual}"
                ));
            }
            if value.size() == 0 {
                return Err(format!(
                    "{INVALID}: The AttributeValue for a key attribute cannot contain an empty value. Key: {name}"
                ));
            }
            if value.size() > limit {
                return Err(format!(
                    "{INVALID}: Size of key {name} has exceeded the maximum size limit of {limit} bytes"
                ));
            }
        }
        Ok(())
    }

    pub fn of_item(&self, item: &Item) -> Result<Key, String> {
        self.check(item)?;
        let value = |name: &String| {
            item.get(name)
                .map(|value| digits(value) + ".")
                .ok_or_else(|| format!("{INVALID}: Missing the key {name} in the item"))
        };
        self.names().map(value).collect()
    }

    /// From a request's `Key`, which holds the key attributes and nothing else.
    pub fn of_key(&self, key: &Item) -> Result<Key, String> {
        let fits = |part: &KeyPart| {
            key.get(&part.name)
                .is_some_and(|value| value.type_name() == part.kind)
        };
        if key.len() != self.0.len() || !self.0.iter().all(fits) {
            return Err("The provided key element does not match the schema".into());
        }
        self.of_item(key)
    }

    pub fn range(&self, condition: Condition) -> Result<Range<Key>, String> {
        let mut tests: [Option<(Comparator, Vec<Attribute>)>; 2] = [None, None];
        for conjunct in condition.conjuncts() {
            let (path, comparator, values) = match conjunct {
                Condition::Compare(Operand::Path(path), comparator, Operand::Value(value)) => {
                    (path, comparator, vec![value])
                }
                Condition::Between(
                    Operand::Path(path),
                    Operand::Value(low),
                    Operand::Value(high),
                ) => (path, Comparator::AtLeast, vec![low, high]),
                _ => return Err("Invalid operator used in KeyConditionExpression".into()),
            };
            let position = self
                .names()
                .position(|name| *name == path.root && path.steps.is_empty());
            let position = position.ok_or("Query condition missed key schema element")?;
            if values
                .iter()
                .any(|value| value.type_name() != self.0[position].kind)
            {
                return Err(format!(
                    "{INVALID}: Condition parameter type does not match schema type"
                ));
            }
            if values.iter().any(|value| value.size() == 0) {
                return Err(format!(
                    "{INVALID}: The AttributeValue for a key attribute cannot contain an empty value. Key: {}",
                    path.root
                ));
            }
            if tests[position].replace((comparator, values)).is_some() {
                return Err(
                    "KeyConditionExpressions must only contain one condition per key".into(),
                );
            }
        }
        match tests {
            [Some((Comparator::Equal, values)), sort] => range(&digits(&values[0]), sort),
            [Some(_), _] => Err("Query key condition not supported".into()),
            [None, _] => Err(format!(
                "Query condition missed key schema element: {}",
                self.0[0].name
            )),
        }
    }
}

fn digits(value: &Attribute) -> String {
    match value {
        Attribute::S(text) => hex::encode(text),
        Attribute::B(bytes) => hex::encode(&bytes.0),
        Attribute::N(number) => number.sortable(),
        _ => String::new(),
    }
}

/// `/` sorts between the `.` that ends a part and any digit, and `~` after them all.
fn range(
    partition: &str,
    sort: Option<(Comparator, Vec<Attribute>)>,
) -> Result<Range<Key>, String> {
    let at = |value: &Attribute, end: &str| format!("{partition}.{}{end}", digits(value));
    let (first, last) = (format!("{partition}."), format!("{partition}/"));
    Ok(
        match sort
            .as_ref()
            .map(|(comparator, values)| (comparator, values.as_slice()))
        {
            None => first..last,
            Some((_, [low, high])) => at(low, ".")..at(high, "/"),
            Some((Comparator::Equal, [value])) => at(value, ".")..at(value, "/"),
            Some((Comparator::Less, [value])) => first..at(value, "."),
            Some((Comparator::AtMost, [value])) => first..at(value, "/"),
            Some((Comparator::Greater, [value])) => at(value, "/")..last,
            Some((Comparator::AtLeast, [value])) => at(value, ".")..last,
            Some((Comparator::BeginsWith, [prefix])) => at(prefix, ".")..at(prefix, "~"),
            Some(_) => return Err("Invalid operator used in KeyConditionExpression".into()),
        },
    )
}
