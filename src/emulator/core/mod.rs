//! What every service stands on: the wire, the API models, storage, time and faults.

pub mod api;
pub mod call;
pub mod cloud;
pub mod control;
pub mod dialect;
pub mod error;
pub mod faults;
pub mod front;
pub mod ids;
pub mod journal;
pub mod model;
pub mod paging;
pub mod quotas;
pub mod server;
pub mod signature;
pub mod store;
pub mod table;
pub mod tags;
pub mod timing;
mod unread_body;
pub mod wire;
