//! Anthropic's Messages format, which InvokeModel carries, to and from Converse's.

mod reply;
mod request;

pub use reply::{streamed, whole};
pub use request::to_converse;
