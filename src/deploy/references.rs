//! The secrets and parameters that the config names, which an agent reads as it starts.

use anyhow::Result;

use super::Session;
use crate::aws::calls;
use crate::config::{Reference, Variable};
use crate::hint::problem;
use crate::stack::{self, WorkloadSettings};

/// How the config's references stand in the account.
#[derive(Default)]
pub struct References {
    pub found: usize,
    missing: Vec<String>,
    /// Why one could not be looked up. The agent has its own role, and may read it all the same.
    pub unknown: Vec<String>,
}

impl References {
    pub async fn look_up(session: &Session) -> Self {
        let mut references = Self::default();
        for workload in stack::workloads(session.project.config()) {
            let WorkloadSettings::Agent(backend) = workload.settings else {
                continue;
            };
            for (variable, value) in &backend.environment {
                if let Variable::Reference(reference) = value {
                    references.add(session, variable, reference).await;
                }
            }
        }
        references
    }

    pub fn require_none_missing(&self) -> Result<()> {
        if self.missing.is_empty() {
            return Ok(());
        }
        Err(problem(
            format!(
                "the agent could not start: there is no {}",
                self.missing.join(", and no ")
            ),
            "create it in the stack's account and region, or correct its name under `environment`",
        ))
    }

    async fn add(&mut self, session: &Session, variable: &str, reference: &Reference) {
        let (what, name, exists) = match (&reference.secret, &reference.parameter) {
            (Some(id), _) => ("secret", id, calls::secret_exists(&session.aws, id).await),
            (_, Some(name)) => (
                "parameter",
                name,
                calls::parameter_exists(&session.aws, name).await,
            ),
            (None, None) => return,
        };
        let described = format!("{what} `{name}` (for {variable})");
        match exists {
            Ok(true) => self.found += 1,
            Ok(false) => self.missing.push(described),
            Err(error) => self
                .unknown
                .push(format!("could not look up the {described}: {error}")),
        }
    }
}
