//! An entry of `stores`.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A table or a bucket for your own data.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Store {
    /// `table` for a DynamoDB table, or `bucket` for an S3 bucket.
    pub r#type: Option<StoreType>,
    /// For a table: the name of its partition key, whose values are strings.
    #[schemars(length(min = 1, max = 255))]
    pub partition_key: Option<String>,
    /// For a table: the name of its sort key, whose values are strings. Default: none.
    #[schemars(length(min = 1, max = 255))]
    pub sort_key: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum StoreType {
    Table,
    Bucket,
}

impl Store {
    /// The variable in which a workload finds the store's name on AWS.
    pub fn variable(name: &str) -> String {
        format!("STORE_{}", name.to_uppercase().replace('-', "_"))
    }
}
