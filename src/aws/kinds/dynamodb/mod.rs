//! DynamoDB.

mod protection;
mod table;

pub use protection::TableProtection;
pub use table::Table;
