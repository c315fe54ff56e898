//! AWS on loopback.
//!
//! A signed request is matched to an operation of its service's API model, checked against that
//! model and the caller's policies, and handed to the service's module as a [`Call`]. Any other
//! request goes to the services' plain routes.

mod core;
mod dev;
mod services;
mod workload;

use self::core::call::{Call, Caller, Fields, Permission, Reply};
use self::core::cloud::{Cloud, Scope};
use self::core::error::{Error, Result};
pub use self::core::server::{Options, Running, start};
use self::core::store::State;
pub use self::core::timing::Timing;
pub use self::dev::live::{Activity, Happening, Live};
pub use self::dev::remote::{Access, Remote};
pub use self::services::bedrock::ModelServer;
