//! A table for the user's own data. Its expiry and its indexes are theirs to set.

use super::{Table, TableProtection};
use crate::aws::kinds::prelude::*;

/// Outputs: `name`, `arn`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StoreTable {
    pub name: String,
    pub partition_key: String,
    pub sort_key: Option<String>,
    pub protection: TableProtection,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for StoreTable {
    type Context = Aws;

    const RULES: Rules = Rules {
        name: "store_table",
        data: Some("every item in the table"),
        ..Table::RULES
    };

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(live) = self.table().read(cx, known).await? else {
            return Ok(None);
        };
        let table = live.spec.clone();
        Ok(Some(live.with_spec(Self {
            name: table.name,
            partition_key: table.partition_key,
            sort_key: Some(table.sort_key).filter(|key| !key.is_empty()),
            protection: table.protection,
            tags: table.tags,
        })))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        self.table().create(cx).await
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let live = live.with_spec(live.spec.table());
        self.table().update(cx, &live).await
    }

    async fn wait_ready(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        self.table().wait_ready(cx, outputs).await
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        self.table().delete(cx, outputs).await
    }
}

impl StoreTable {
    fn table(&self) -> Table {
        Table {
            name: self.name.clone(),
            partition_key: self.partition_key.clone(),
            sort_key: self.sort_key.clone().unwrap_or_default(),
            protection: self.protection,
            tags: self.tags.clone(),
            ..Table::default()
        }
    }
}

impl Described for StoreTable {
    const CONSOLE_PAGE: Option<&'static str> = Table::CONSOLE_PAGE;

    fn grants(&self, place: &Place) -> Vec<Grant> {
        self.table().grants(place)
    }
}
