//! How long AWS takes, and the states that resources pass through meanwhile.

use std::time::Duration;

use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::faults::{Fault, Faults};
use crate::emulator::{Call, Cloud};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, ValueEnum)]
pub enum Timing {
    /// No waits, lags, late roles or rate quotas
    #[default]
    Instant,
    /// The waits and rate quotas that AWS is known or estimated to have
    Aws,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "snake_case")]
pub enum Wait {
    IamPropagation,
    /// A create or an update, here and for V2.
    RuntimeV1,
    RuntimeV2,
    RuntimeDelete,
    /// From a runtime leaving a subnet or security group until its network interface is gone.
    InterfaceRelease,
    MemoryCreate,
    MemoryUpdate,
    MemoryDelete,
    MemoryExtraction,
    Gateway,
    GatewayDelete,
    GatewayTarget,
    GatewayTargetDelete,
    CognitoDomain,
    CognitoDomainDelete,
    CognitoDiscovery,
    LambdaCreate,
    LambdaUpdate,
    TableCreate,
    TableUpdate,
    TableDelete,
    /// From a table's creation until it can have point-in-time recovery.
    TableBackups,
    /// From a change of a table's tags until it shows, and the next is allowed.
    TableTags,
    TimeToLiveChange,
    ApiDeployment,
    AmplifyJob,
    /// From a domain's creation until its DNS records are known.
    AmplifyCertificate,
    SecretDelete,
}

impl Wait {
    pub fn all() -> &'static [Self] {
        Self::value_variants()
    }

    /// `docs/emulator.md` says which of these are sourced and which are estimates.
    pub fn seconds_on_aws(self) -> f64 {
        match self {
            Self::InterfaceRelease => 8.0 * 3600.0,
            Self::TimeToLiveChange => 3600.0,
            Self::RuntimeV2 => 210.0,
            Self::MemoryCreate => 161.0,
            Self::RuntimeDelete => 150.0,
            Self::MemoryUpdate
            | Self::MemoryDelete
            | Self::MemoryExtraction
            | Self::CognitoDomain => 60.0,
            Self::IamPropagation
            | Self::RuntimeV1
            | Self::CognitoDomainDelete
            | Self::TableBackups
            | Self::AmplifyCertificate
            | Self::AmplifyJob => 10.0,
            Self::Gateway
            | Self::GatewayDelete
            | Self::GatewayTarget
            | Self::GatewayTargetDelete => 8.0,
            Self::TableCreate | Self::TableUpdate | Self::TableDelete => 6.0,
            Self::CognitoDiscovery | Self::ApiDeployment | Self::SecretDelete => 5.0,
            Self::LambdaCreate | Self::LambdaUpdate => 3.0,
            Self::TableTags => 2.0,
        }
    }
}

/// Epoch seconds, to the millisecond.
pub fn now() -> f64 {
    jiff::Timestamp::now().as_millisecond() as f64 / 1000.0
}

impl Cloud {
    pub fn duration(&self, wait: Wait) -> Duration {
        match self.options.timing {
            Timing::Instant => Duration::ZERO,
            Timing::Aws => Duration::from_secs_f64(wait.seconds_on_aws() * self.options.time_scale),
        }
    }

    /// Whether `wait` has passed since `start`, in epoch seconds.
    pub fn has_passed(&self, wait: Wait, start: f64) -> bool {
        let duration = self.duration(wait);
        duration.is_zero() || now() >= start + duration.as_secs_f64()
    }
}

/// A change under way. Store it with the resource and derive the status from its phase, so that
/// no timer is needed and a restart loses nothing. The default is one that is done.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Transition {
    until: f64,
    fails: bool,
    /// The fault plan that holds it up until the faults are changed.
    held_by: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Busy,
    Done,
    /// By an injected fault; give [`INJECTED_FAILURE`] as the reason.
    Failed,
}

pub const INJECTED_FAILURE: &str = "The emulator was told to fail this resource";

impl Transition {
    pub fn begin(call: &Call, wait: Wait) -> Self {
        Self {
            until: now() + call.cloud.duration(wait).as_secs_f64(),
            fails: call.injected.has(Fault::FailResource),
            held_by: call.injected.held_by.clone(),
        }
    }

    pub fn phase(&self, cloud: &Cloud) -> Phase {
        let is_held = |plan: &String| cloud.shared::<Faults>().is_current(plan);
        if now() < self.until || self.held_by.as_ref().is_some_and(is_held) {
            Phase::Busy
        } else if self.fails {
            Phase::Failed
        } else {
            Phase::Done
        }
    }
}
