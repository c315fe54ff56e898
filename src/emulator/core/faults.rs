//! Faults injected by rule. Whether a rule strikes depends on the seed and on how often the same
//! operation was called before, so the order of concurrent calls does not change a run.

use std::collections::HashMap;
use std::time::Duration;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use wildmatch::WildMatch;

use super::model::{SERVICES, Service};
use super::{ids, journal};
use crate::emulator::{Error, Result};

const LONGEST_SECONDS: f64 = 3600.0;
/// Where a read always sees the last write.
const CONSISTENT_SERVICES: [&str; 2] = ["s3", "sts"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Fault {
    Throttle,
    ServerError,
    DropConnection,
    LoseReply,
    StaleRead,
    ShortPage,
    LateRole,
    Quota,
    ExpiredCredentials,
    AccessDenied,
    FailResource,
    NeverReady,
    Latency,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Rule {
    fault: Fault,
    /// These two may hold `*`.
    service: Option<String>,
    operation: Option<String>,
    writes: Option<bool>,
    probability: Option<f64>,
    /// Matching calls to let through first.
    #[serde(default)]
    after: u64,
    times: Option<u64>,
    seconds: Option<f64>,
    #[serde(default)]
    matched: u64,
    #[serde(default)]
    struck: u64,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct FaultPlan {
    seed: u64,
    rules: Vec<Rule>,
    #[serde(skip)]
    id: String,
    #[serde(skip)]
    calls: HashMap<(&'static str, &'static str), u64>,
}

/// What the rules do to one call.
#[derive(Clone, Default)]
pub struct Injected {
    pub faults: Vec<Fault>,
    pub latency: Duration,
    /// In place of handling the call.
    pub error: Option<Error>,
    pub drops_connection: bool,
    /// Until an IAM change takes effect.
    pub role_delay: Duration,
    /// The plan that holds a resource up.
    pub held_by: Option<String>,
}

#[derive(Default)]
pub struct Faults(Mutex<FaultPlan>);

impl Faults {
    pub fn plan(&self) -> FaultPlan {
        self.0.lock().clone()
    }

    pub fn set(&self, mut plan: FaultPlan) -> Result<()> {
        plan.rules.iter().try_for_each(Rule::check)?;
        plan.id = ids::uuid();
        *self.0.lock() = plan;
        Ok(())
    }

    pub fn is_current(&self, plan_id: &str) -> bool {
        self.0.lock().id == plan_id
    }

    pub fn draw(
        &self,
        service: &'static Service,
        operation: &'static str,
        writes: bool,
    ) -> Injected {
        let mut plan = self.0.lock();
        let FaultPlan {
            seed,
            rules,
            id,
            calls,
        } = &mut *plan;
        let nth = calls.entry((service.name, operation)).or_default();
        *nth += 1;
        let mut injected = Injected::default();
        for (index, rule) in rules.iter_mut().enumerate() {
            if injected.error.is_none()
                && rule.covers(service.name, operation, writes)
                && rule.strikes(chance(&format!(
                    "{seed} {index} {} {operation} {nth}",
                    service.name
                )))
            {
                injected.add(rule, service, operation, id);
            }
        }
        injected
    }
}

/// From 0 up to 1, and the same for the same `key` in every build.
fn chance(key: &str) -> f64 {
    let digest = Sha256::digest(key);
    f64::from(u16::from_be_bytes([digest[0], digest[1]])) / 65_536.0
}

impl Rule {
    fn check(&self) -> Result<()> {
        let needs_seconds = matches!(self.fault, Fault::Latency | Fault::LateRole);
        let problem = if !SERVICES
            .iter()
            .any(|service| fits(&self.service, service.name))
        {
            format!(
                "service must be one of {}",
                SERVICES.each_ref().map(|service| service.name).join(", ")
            )
        } else if !self.can_strike() {
            "no operation that the emulator serves fits this rule's service, operation and fault"
                .to_owned()
        } else if self
            .probability
            .is_some_and(|probability| !(0.0..=1.0).contains(&probability))
        {
            "probability must be from 0 to 1".to_owned()
        } else if self.seconds.map_or(needs_seconds, |seconds| {
            !(0.0..=LONGEST_SECONDS).contains(&seconds)
        }) {
            format!("latency and late_role need seconds, from 0 to {LONGEST_SECONDS}")
        } else {
            return Ok(());
        };
        Err(Error::validation(problem))
    }

    /// A misspelt rule would otherwise make a test pass without testing anything.
    fn can_strike(&self) -> bool {
        let mut services = SERVICES
            .iter()
            .filter(|service| fits(&self.service, service.name));
        services.any(|service| {
            let mut operations = service
                .model()
                .into_iter()
                .flat_map(|model| model.operations.keys());
            operations.any(|name| self.covers(service.name, name, journal::writes(name)))
        })
    }

    fn covers(&self, service: &str, operation: &str, writes: bool) -> bool {
        let is_possible = match self.fault {
            Fault::StaleRead => !writes && !CONSISTENT_SERVICES.contains(&service),
            Fault::ShortPage => !writes,
            Fault::LateRole => writes && service == "iam",
            Fault::Quota | Fault::FailResource | Fault::NeverReady => writes,
            _ => true,
        };
        is_possible
            && fits(&self.service, service)
            && fits(&self.operation, operation)
            && self.writes.is_none_or(|wanted| wanted == writes)
    }

    fn strikes(&mut self, chance: f64) -> bool {
        self.matched += 1;
        let strikes = self.matched > self.after
            && self.times.is_none_or(|times| self.struck < times)
            && self
                .probability
                .is_none_or(|probability| chance < probability);
        self.struck += u64::from(strikes);
        strikes
    }
}

fn fits(pattern: &Option<String>, name: &str) -> bool {
    pattern
        .as_ref()
        .is_none_or(|pattern| WildMatch::new(pattern).matches(name))
}

impl Injected {
    pub fn has(&self, fault: Fault) -> bool {
        self.faults.contains(&fault)
    }

    fn add(&mut self, rule: &Rule, service: &Service, operation: &str, plan_id: &str) {
        let duration = Duration::from_secs_f64(rule.seconds.unwrap_or_default());
        self.faults.push(rule.fault);
        self.drops_connection |= matches!(rule.fault, Fault::DropConnection | Fault::LoseReply);
        match rule.fault {
            Fault::Throttle => self.error = Some(service.throttled(operation)),
            Fault::ServerError | Fault::DropConnection => self.error = Some(service.server_error()),
            Fault::Quota => self.error = Some(service.over_quota()),
            Fault::ExpiredCredentials => self.error = Some(service.expired_token()),
            Fault::AccessDenied => {
                let message = format!(
                    "User is not authorized to perform: {}:{operation} with an explicit deny in a service control policy",
                    service.signing_name
                );
                self.error = Some(service.denied(message));
            }
            Fault::Latency => self.latency += duration,
            Fault::LateRole => self.role_delay = duration,
            Fault::NeverReady => self.held_by = Some(plan_id.to_owned()),
            Fault::LoseReply | Fault::StaleRead | Fault::ShortPage | Fault::FailResource => {}
        }
    }
}
