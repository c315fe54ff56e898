//! XML by the model's shapes.

use aws_smithy_types::date_time::Format;
use quick_xml::escape::{escape, unescape};
use quick_xml::events::Event;
use serde_json::Value;

use super::{format_time, plain_text};
use crate::emulator::core::model::{Location, Model, Shape, Type};

const DEEPEST: usize = 16;

#[derive(Default)]
struct Element {
    name: String,
    text: String,
    children: Vec<Element>,
}

/// `None` when the document is not well formed.
pub fn read(model: &Model, shape: &Shape, body: &[u8]) -> Option<Value> {
    let mut reader = quick_xml::Reader::from_str(std::str::from_utf8(body).ok()?);
    reader.config_mut().expand_empty_elements = true;
    let mut open = vec![Element::default()];
    while open.len() <= DEEPEST {
        match reader.read_event().ok()? {
            Event::Start(tag) => {
                let name = tag.local_name().as_ref().to_owned();
                open.push(Element {
                    name,
                    ..Element::default()
                });
            }
            Event::End(_) => {
                let closed = open.pop()?;
                open.last_mut()?.children.push(closed);
            }
            Event::Text(text) => open.last_mut()?.text.push_str(&text),
            Event::CData(text) => open.last_mut()?.text.push_str(&text),
            Event::GeneralRef(name) => open
                .last_mut()?
                .text
                .push_str(&unescape(&format!("&{};", &*name)).ok()?),
            Event::Eof => return Some(to_value(model, shape, open.first()?.children.first()?)),
            _ => {}
        }
    }
    None
}

fn to_value(model: &Model, shape: &Shape, element: &Element) -> Value {
    let item = |list: &Shape, child| to_value(model, model.shape(&list.item.shape), child);
    match shape.r#type {
        Type::Structure => {
            let members = shape.members.iter().filter_map(|(name, member)| {
                let inner = model.shape(&member.shape);
                let named = element
                    .children
                    .iter()
                    .filter(|child| child.name == member.wire_name(name));
                let first = named.clone().next()?;
                let value = if inner.flattened || member.flattened {
                    named.map(|child| item(inner, child)).collect()
                } else {
                    to_value(model, inner, first)
                };
                Some((name, value))
            });
            members.collect()
        }
        Type::List => element
            .children
            .iter()
            .map(|child| item(shape, child))
            .collect(),
        _ => element.text.as_str().into(),
    }
}

/// An element that holds text.
pub fn element(name: &str, text: &str) -> String {
    wrap(name, &escape(text))
}

pub fn wrap(name: &str, content: &str) -> String {
    format!("<{name}>{content}</{name}>")
}

/// What stands inside the element for `value`.
pub fn content(model: &Model, shape: &Shape, value: &Value) -> String {
    let item = |list: &Shape, value| content(model, model.shape(&list.item.shape), value);
    let repeated = |name: &str, list: &Shape, values| -> String {
        let values = Value::as_array(values).into_iter().flatten();
        values.map(|value| wrap(name, &item(list, value))).collect()
    };
    match shape.r#type {
        Type::Structure => {
            let members = shape.members.iter().filter(|(name, member)| {
                member.location == Location::Body && !value[name].is_null()
            });
            let elements = members.map(|(name, member)| match model.shape(&member.shape) {
                inner if inner.flattened || member.flattened => {
                    repeated(member.wire_name(name), inner, &value[name])
                }
                inner => wrap(member.wire_name(name), &content(model, inner, &value[name])),
            });
            elements.collect()
        }
        Type::List => repeated(shape.item.wire_name("member"), shape, value),
        Type::Map => {
            let entries = value.as_object().into_iter().flatten();
            entries
                .map(|(key, value)| {
                    wrap(
                        "entry",
                        &(element("key", key) + &wrap("value", &item(shape, value))),
                    )
                })
                .collect()
        }
        Type::Timestamp => format_time(value, Format::DateTime).unwrap_or_default(),
        _ => escape(plain_text(value)).into_owned(),
    }
}
