//! DynamoDB.

mod protection;
mod store_table;
mod table;

pub use protection::TableProtection;
pub use store_table::StoreTable;
pub use table::Table;
