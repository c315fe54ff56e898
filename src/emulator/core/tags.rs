//! A resource's tags, in either form that the APIs use.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::emulator::{Error, Fields, Result};

const MOST_TAGS: usize = 50;

/// Serialises as a map, so `json!({"tags": tags})` works.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tags(pub BTreeMap<String, String>);

impl Tags {
    /// From a map, a list of `{Key, Value}`, or null.
    pub fn parse(given: &Value) -> Result<Self> {
        let mut tags = Self::default();
        tags.add(given)?;
        Ok(tags)
    }

    /// Merges, as every TagResource does.
    pub fn add(&mut self, given: &Value) -> Result<()> {
        for (key, value) in pairs(given) {
            if key.to_lowercase().starts_with("aws:") {
                return Err(Error::validation(
                    "Tag keys beginning with aws: are reserved for system use",
                ));
            }
            self.0.insert(key.to_owned(), value.to_owned());
        }
        if self.0.len() > MOST_TAGS {
            return Err(Error::validation(format!(
                "A resource can have at most {MOST_TAGS} tags"
            )));
        }
        Ok(())
    }

    /// Takes a list of keys.
    pub fn remove(&mut self, keys: &Value) {
        for key in keys
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
        {
            self.0.remove(key);
        }
    }

    /// As a list of `{Key, Value}`.
    pub fn to_list(&self) -> Value {
        self.0
            .iter()
            .map(|(key, value)| json!({"Key": key, "Value": value}))
            .collect()
    }
}

pub fn pairs(given: &Value) -> Vec<(&str, &str)> {
    match given {
        Value::Object(map) => map
            .keys()
            .map(|key| (key.as_str(), given.text(key)))
            .collect(),
        Value::Array(list) => list
            .iter()
            .map(|tag| (tag.text("Key"), tag.text("Value")))
            .collect(),
        _ => Vec::new(),
    }
}
