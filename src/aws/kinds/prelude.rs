//! What nearly every kind needs.

pub use std::collections::{BTreeMap, BTreeSet, HashMap};
pub use std::time::Duration;

pub use anyhow::{Context, Result};
pub use async_trait::async_trait;
pub use serde::{Deserialize, Serialize};
pub use serde_json::{Value, json};
pub use tokio::try_join;

pub use super::Described;
pub use crate::aws::access::Grant;
pub(super) use crate::aws::create::create;
pub use crate::aws::create::{Made, new_token};
pub use crate::aws::fault::{MISSING, Symptom, Tolerant, present};
pub(super) use crate::aws::retry::{list, send};
pub(super) use crate::aws::tags::retag;
pub use crate::aws::tags::{Ownership, tag_changes};
pub use crate::aws::wait::{Polled, Wait};
pub use crate::aws::{Aws, Place, Tags};
pub use crate::engine::{Health, Kind, Live, Outputs, Repair, Rules, step};

pub const RENAME: (&str, &str) = ("name", "AWS cannot rename it");
pub const OTHER_POOL: (&str, &str) = ("pool_id", "it belongs to its user pool");

pub fn outputs<const N: usize>(pairs: [(&str, &str); N]) -> Outputs {
    pairs
        .map(|(name, value)| (name.into(), value.into()))
        .into()
}

pub fn output<'a>(outputs: &'a Outputs, name: &str) -> Result<&'a str> {
    let value = outputs.get(name).map(String::as_str);
    value.with_context(|| format!("the state has no `{name}` for this resource"))
}

pub fn strings(items: &[impl AsRef<str>]) -> Vec<String> {
    items.iter().map(|item| item.as_ref().to_owned()).collect()
}

/// An optional field or enum of a reply, as text that is empty when there is none.
pub fn text(field: Option<impl AsRef<str>>) -> String {
    field
        .map(|field| field.as_ref().to_owned())
        .unwrap_or_default()
}

/// A list as a request's field of enums.
pub fn enums<T: for<'a> From<&'a str>>(items: &[String]) -> Option<Vec<T>> {
    Some(items.iter().map(|item| item.as_str().into()).collect())
}

/// A map as a request's field.
pub fn map(entries: &BTreeMap<String, String>) -> Option<HashMap<String, String>> {
    Some(entries.clone().into_iter().collect())
}

/// For lists whose order means nothing, and which AWS gives back in its own.
pub fn as_set(items: &mut Vec<String>) {
    items.sort();
    items.dedup();
}

pub fn sha256_hex(text: &str) -> String {
    hex::encode(<sha2::Sha256 as sha2::Digest>::digest(text))
}

/// A map as a request's list of structures, such as tags.
pub fn built_list<T>(
    entries: &BTreeMap<String, String>,
    build: impl Fn(&str, &str) -> Result<T, aws_smithy_types::error::operation::BuildError>,
) -> Result<Option<Vec<T>>> {
    let items = entries.iter().map(|(key, value)| build(key, value));
    Ok(Some(items.collect::<Result<_, _>>()?))
}

/// Whether `live` has failed, or differs from `wanted` in more than its tags, which have calls of
/// their own.
pub fn needs_write<K: Kind + Clone>(live: &Live<K>, wanted: &K) -> bool {
    let without_tags = |spec: &K| {
        let mut spec = spec.clone();
        spec.normalize();
        let mut fields = json!(spec);
        fields["tags"].take();
        fields
    };
    matches!(live.health, Health::Failed(..)) || without_tags(wanted) != without_tags(&live.spec)
}
