//! S3.

mod code_object;
mod state_bucket;

pub use code_object::CodeObject;
pub use state_bucket::StateBucket;
