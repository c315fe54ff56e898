//! API Gateway.

mod null_entries;
mod rest_api;
mod routes;

pub use rest_api::RestApi;
