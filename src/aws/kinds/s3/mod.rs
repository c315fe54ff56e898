//! S3.

mod code_object;
mod state_bucket;
mod store_bucket;

pub use code_object::CodeObject;
pub use state_bucket::StateBucket;
pub use store_bucket::StoreBucket;
