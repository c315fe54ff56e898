//! What a schema allows, with its references and combinations worked out.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use serde_json::Value;

#[derive(Clone, Debug, Default)]
pub struct Shape {
    /// The JSON pointer of the schema that it came from.
    pub pointer: String,
    /// None means any.
    pub types: Vec<String>,
    pub description: Option<String>,
    /// None means any.
    pub choices: Vec<Value>,
    /// Its other constraints, as sentences for the model.
    pub notes: Vec<String>,
    pub properties: BTreeMap<String, Shape>,
    pub required: BTreeSet<String>,
    pub items: Option<Box<Shape>>,
    /// Of the properties that it does not list.
    pub values: Option<Box<Shape>>,
}

impl Shape {
    pub fn allows(&self, kind: &str) -> bool {
        self.types.iter().any(|allowed| allowed == kind)
    }

    /// Its types but null, and but integer where any number will do.
    pub fn value_types(&self) -> Vec<&str> {
        let widened = self.types.iter().map(|kind| match kind.as_str() {
            "integer" if self.allows("number") => "number",
            other => other,
        });
        widened.filter(|kind| *kind != "null").unique().collect()
    }

    /// What both allow.
    pub fn and(mut self, other: Self) -> Self {
        let fits = |kind: &String, shape: &Self| {
            shape.types.is_empty()
                || shape.allows(kind)
                || kind == "integer" && shape.allows("number")
        };
        let types = self.types.iter().chain(&other.types);
        let types = types.filter(|kind| fits(kind, &self) && fits(kind, &other));
        self.types = types.unique().cloned().collect();
        self.description = self.description.or(other.description);
        if self.choices.is_empty() {
            self.choices = other.choices;
        }
        self.notes = [other.notes, self.notes].concat();
        for (name, property) in other.properties {
            let property = match self.properties.remove(&name) {
                Some(own) => own.and(property),
                None => property,
            };
            self.properties.insert(name, property);
        }
        self.required.extend(other.required);
        self.items = self.items.or(other.items);
        self.values = self.values.or(other.values);
        self
    }

    /// What any of them allows. The details are those of the first type, which the model is offered.
    pub fn any_of(mut options: Vec<Self>) -> Self {
        let is_open = options.iter().any(|option| option.types.is_empty());
        let types = options.iter().flat_map(|option| option.types.clone());
        let mut any = Self {
            types: types.filter(|_| !is_open).unique().collect(),
            ..Self::default()
        };
        if let Some(&offered) = any.value_types().first() {
            let is_number = |option: &Self| offered == "number" && option.allows("integer");
            options.retain(|option| option.allows(offered) || is_number(option));
        }
        if let [only] = options.as_slice() {
            return Self {
                types: any.types,
                ..only.clone()
            };
        }
        if options.iter().all(|option| !option.choices.is_empty()) {
            let choices = options.iter().flat_map(|option| option.choices.clone());
            any.choices = choices.unique().collect();
        } else if let Some(outlines) = options
            .iter()
            .map(Self::outline)
            .collect::<Option<Vec<_>>>()
        {
            let outlines = outlines.iter().unique().join(" Or: ");
            any.notes.push(format!("Either: {outlines}"));
        }
        let required = options.iter().map(|option| option.required.clone());
        any.required = required
            .reduce(|all, next| &all & &next)
            .unwrap_or_default();
        let mut properties = BTreeMap::<_, Vec<_>>::new();
        let mut items = Vec::new();
        for option in options {
            any.pointer = option.pointer;
            items.extend(option.items.map(|item| *item));
            for (name, property) in option.properties {
                properties.entry(name).or_default().push(property);
            }
        }
        any.items = (!items.is_empty()).then(|| Self::any_of(items).into());
        for (name, options) in properties {
            let description = options.iter().find_map(|it| it.description.clone());
            let property = Self {
                description,
                ..Self::any_of(options)
            };
            any.properties.insert(name, property);
        }
        any
    }

    /// Its constraints, as sentences for the model.
    pub fn constraints(&self) -> Vec<String> {
        let choices = self.choices.iter().filter(|it| !it.is_null()).collect_vec();
        let choices = match choices.as_slice() {
            [] => None,
            [only] => Some(format!("Must be {only}.")),
            several => Some(format!("One of: {}.", several.iter().join(", "))),
        };
        choices.into_iter().chain(self.notes.clone()).collect()
    }

    /// What tells it from other options, if anything does.
    fn outline(&self) -> Option<String> {
        let member = |name: &String| match self.properties.get(name).map(|it| &it.choices[..]) {
            Some([only]) => format!("{name} = {only}"),
            _ => name.clone(),
        };
        let mut sentences = self.constraints();
        if !self.required.is_empty() {
            let members = self.required.iter().map(member).join(", ");
            sentences.push(format!("Has {members}."));
        }
        (!sentences.is_empty()).then(|| sentences.join(" "))
    }
}
