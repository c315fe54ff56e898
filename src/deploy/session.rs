//! A project, signed in to the account that holds its stack.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;

use super::Project;
use crate::aws::{self, Aws, Connection, Place, S3Store};
use crate::engine::{Engine, Store};
use crate::hint::problem;
use crate::stack;

const READ_LAG: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Session {
    pub project: Project,
    pub aws: Aws,
    pub store: Arc<dyn Store>,
}

impl Session {
    /// `local_endpoint` is the emulator of `--local`.
    pub async fn open(project: Project, local_endpoint: Option<String>) -> Result<Self> {
        let connection = Connection {
            local_endpoint,
            ..project.connection()
        };
        let aws = Aws::connect(&connection).await?;
        let actual = &aws.place.account;
        if let Some(wanted) = project.config().account.as_ref().filter(|it| *it != actual) {
            return Err(problem(
                format!(
                    "these credentials are for account {actual}, and the config's `account` is {wanted}"
                ),
                "sign in to that account, with --profile or AWS_PROFILE",
            ));
        }
        let bucket = stack::bucket(project.config(), &project.names, &aws.place);
        Ok(Self {
            store: Arc::new(S3Store::new(&aws, bucket)),
            project,
            aws,
        })
    }

    pub fn place(&self) -> &Place {
        &self.aws.place
    }

    /// An engine that can read, and build nothing.
    pub(super) fn engine(&self) -> Engine<Aws> {
        Engine {
            kinds: aws::kinds(),
            context: self.aws.clone(),
            read_lag: aws::scaled(READ_LAG),
        }
    }
}
