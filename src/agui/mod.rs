//! Clients for AG-UI endpoints, the bridge and HTTP, MCP and A2A agents, and a checker of AG-UI streams.

mod a2a;
mod bridge;
mod checker;
mod chunks;
mod client;
mod conversation;
mod frames;
mod http;
mod mcp;
mod order;
mod plain;
mod runtime;
mod shapes;

pub use bridge::Bridge;
pub use checker::{Checked, Checker, check};
pub use client::{Events, Input, post};
pub use conversation::{Conversation, text_delta};
pub use http::Transport;
pub use mcp::Mcp;
pub use plain::NotPlain;
pub use runtime::{OnMessage, RuntimeClient};

/// An event as it was on the wire, so that nothing an agent adds is lost when it is shown.
pub type Event = serde_json::Value;

/// A message's field for a person to read: text as it is, nothing for null, and the rest as JSON.
pub fn as_text(value: &serde_json::Value) -> String {
    match value {
        serde_json::Value::Null => String::new(),
        serde_json::Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// A text field, or `""` if there is none.
fn text<'a>(value: &'a serde_json::Value, field: &str) -> &'a str {
    value[field].as_str().unwrap_or_default()
}
