//! One stack, as the config and the command line describe it.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::Result;

use super::sources;
use crate::aws::{self, Connection, Endpoints, Place};
use crate::config::{self, Config, Loaded, Paths};

use crate::stack::{Mode, Names};

/// Stand in for what only AWS could say, when there is no connection.
const OFFLINE_ACCOUNT: &str = "000000000000";
const OFFLINE_REGION: &str = "us-east-1";

/// Where the command line says that the stack lives.
#[derive(Clone, Debug, Default)]
pub struct Location {
    pub environment: Option<String>,
    pub mode: Mode,
    pub region: Option<String>,
    pub profile: Option<String>,
}

/// One stack, as its config describes it.
#[derive(Clone, Debug)]
pub struct Project {
    pub loaded: Loaded,
    pub names: Names,
    pub location: Location,
}

impl Project {
    pub fn load(file: &Path, location: Location, paths: Paths) -> Result<Self> {
        let environment = location.environment.as_deref();
        let mut loaded = config::load(file, environment, paths)?;
        if location.mode.is_local() {
            // These name things in an AWS account, which a laptop does not have.
            loaded.config.account = None;
            loaded.config.permissions_boundary = None;
            loaded.config.roles = Default::default();
            loaded.config.use_local_environment();
        }
        if matches!(location.mode, Mode::Local) {
            loaded.config.name_secrets_without_arns();
        }
        if location.mode.borrowed().is_some() {
            loaded.config.gateway.targets = Some(Default::default());
        }
        Ok(Self {
            names: Names::new(&loaded.config.stack_name_base, environment),
            loaded,
            location,
        })
    }

    /// The default stack, for `doctor` to examine an account before there is a config.
    pub fn unconfigured(location: Location) -> Self {
        Self {
            loaded: Loaded::default(),
            names: Names::new("my-app", None),
            location,
        }
    }

    pub fn config(&self) -> &Config {
        &self.loaded.config
    }

    /// The flags that make another command act on this same stack.
    pub fn flags(&self) -> String {
        let mut words = Vec::new();
        let file = self.loaded.file.to_string_lossy();
        if file != config::DEFAULT_FILE {
            words.extend(["-c", &file]);
        }
        let Location {
            environment,
            region,
            profile,
            ..
        } = &self.location;
        for (flag, value) in [
            ("--env", environment),
            ("--region", region),
            ("--profile", profile),
        ] {
            words.extend(value.iter().flat_map(|value| [flag, value]));
        }
        words.extend(self.location.mode.is_local().then_some("--local"));
        words
            .iter()
            .map(|word| format!(" {}", shell_words::quote(word)))
            .collect()
    }

    /// How to reach the real account, whether or not the stack is local.
    pub fn connection(&self) -> Connection {
        let region = self
            .location
            .region
            .as_ref()
            .or(self.config().region.as_ref());
        Connection {
            region: region.map(|region| region.to_lowercase()),
            profile: self.location.profile.clone(),
            local_endpoint: None,
        }
    }

    /// The account and region as far as they are known with no call.
    pub async fn offline_place(&self) -> Result<Place> {
        let region = if self.location.mode.is_local() {
            self.connection().region
        } else {
            aws::configured_region(&self.connection()).await
        };
        let region = region.as_deref().unwrap_or(OFFLINE_REGION);
        aws::regions::check(region)?;
        let account = self.config().account.as_deref().unwrap_or(OFFLINE_ACCOUNT);
        Ok(Place::new(account, Endpoints::aws(region)))
    }

    /// The config's graph, for when its artifacts do not matter.
    pub(super) fn unread_graph(&self, place: &Place) -> Result<crate::engine::Graph> {
        crate::stack::graph(
            self.config(),
            &self.names,
            place,
            &sources::unread(self, place),
        )
    }

    /// The least IAM policy that can deploy and destroy the stack, or only plan it.
    pub fn deployer_policy(
        &self,
        place: &Place,
        external_secrets: BTreeMap<String, String>,
        read_only: bool,
    ) -> Result<serde_json::Value> {
        let graph = self.unread_graph(place)?;
        let resources: Vec<_> = graph
            .nodes()
            .iter()
            .map(|node| (node.kind, &node.spec))
            .collect();
        let families = [
            self.names.role(&place.region, ""),
            self.names.of(""),
            self.names.agentcore(""),
            self.names.store_bucket(""),
        ];
        aws::deployer_policy(
            place,
            &resources,
            &families,
            external_secrets.into_values(),
            read_only,
        )
    }
}
