//! API Gateway.

mod rest_api;
mod routes;

pub use rest_api::RestApi;
