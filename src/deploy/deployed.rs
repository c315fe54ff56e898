//! A stack that exists: its outputs, its tokens and its logs.

use anyhow::Result;

use super::Session;
use crate::agui::Bridge;
use crate::aws::calls::{self, LogReader, UserSummary};
use crate::engine::{Inspection, Snapshot, State};
use crate::hint::problem;
use crate::stack::id;

pub struct Login {
    pub email: String,
    pub password: String,
}

/// A part of the stack that runs code, and so writes logs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Workload {
    Agent,
    Bridge,
    Tools,
}

impl Workload {
    pub const ALL: [Self; 3] = [Self::Agent, Self::Bridge, Self::Tools];

    fn id_prefix(self) -> &'static str {
        match self {
            Self::Agent => "agent.",
            Self::Bridge => "bridge.",
            Self::Tools => "tool.",
        }
    }
}

pub struct Deployed {
    pub session: Session,
    pub state: State,
}

impl Deployed {
    pub async fn load(session: Session) -> Result<Self> {
        let Snapshot { state, .. } = Snapshot::load(session.store.as_ref()).await?;
        let deployed = Self { session, state };
        match deployed.state.resources.is_empty() {
            true => Err(deployed.missing("is not deployed")),
            false => Ok(deployed),
        }
    }

    pub fn missing(&self, what: &str) -> anyhow::Error {
        let (project, place) = (&self.session.project, self.session.place());
        let (place, other) = match project.location.local {
            true => ("locally".to_owned(), ""),
            false => (
                format!("in account {}, {}", place.account, place.region),
                "; for a local stack, add --local",
            ),
        };
        problem(
            format!("stack {} {what} {place}", project.names.display),
            format!("run `corelift deploy{}`{other}", project.flags()),
        )
    }

    pub fn output(&self, name: &str) -> Result<&str> {
        let value = self.state.outputs.get(name).map(String::as_str);
        value.ok_or_else(|| self.missing(&format!("has no {name}, as it is not deployed in full")))
    }

    /// An output that is a URL, which a local stack only answers on the port that it was deployed with.
    pub fn url(&self, name: &str) -> Result<&str> {
        let (url, project) = (self.output(name)?, &self.session.project);
        let origin = self
            .session
            .place()
            .endpoints
            .url
            .as_deref()
            .unwrap_or_default();
        if project.location.local && !format!("{url}/").starts_with(&format!("{origin}/")) {
            return Err(problem(
                format!(
                    "the stack was deployed at {url}, and that port is in use or not the one asked for"
                ),
                format!(
                    "free the port, or move the stack with `corelift deploy{}`",
                    project.flags()
                ),
            ));
        }
        Ok(url)
    }

    /// A user's access token, or else the operator's.
    pub async fn token(&self, login: Option<&Login>) -> Result<String> {
        let Some(Login { email, password }) = login else {
            return self.machine_token(id::OPERATOR_CLIENT).await;
        };
        self.url("issuer")?;
        calls::user_token(
            &self.session.aws,
            self.output("web_client_id")?,
            email,
            password,
        )
        .await
    }

    pub async fn machine_token(&self, client: &str) -> Result<String> {
        let client_id = self.state.output(client, "id");
        let client_id = client_id.ok_or_else(|| self.missing("is not deployed in full"))?;
        let (pool, login_url) = (self.output("user_pool_id")?, self.url("login_url")?);
        calls::machine_token(&self.session.aws, pool, client_id, login_url).await
    }

    pub async fn bridge(&self, login: Option<&Login>) -> Result<Bridge> {
        Bridge::new(self.url("bridge_url")?, &self.token(login).await?)
    }

    /// Invites the user, or gives them `password` for good. Says whether the user is new.
    pub async fn add_user(&self, email: &str, password: Option<&str>) -> Result<bool> {
        calls::add_user(
            &self.session.aws,
            self.output("user_pool_id")?,
            email,
            password,
        )
        .await
    }

    pub async fn users(&self) -> Result<Vec<UserSummary>> {
        calls::list_users(&self.session.aws, self.output("user_pool_id")?).await
    }

    /// Says whether there was such a user.
    pub async fn remove_user(&self, email: &str) -> Result<bool> {
        calls::remove_user(&self.session.aws, self.output("user_pool_id")?, email).await
    }

    /// Each log group's name, with the resource that writes to it: `agent`, `bridge` or `tool.NAME`.
    pub fn log_groups(&self, workloads: &[Workload]) -> Vec<(String, String)> {
        let is_wanted = |id: &str| workloads.iter().any(|it| id.starts_with(it.id_prefix()));
        let group = |id: &String| {
            let writer = id.strip_suffix(".logs")?;
            Some((self.state.output(id, "name")?.to_owned(), writer.to_owned()))
        };
        self.state
            .resources
            .keys()
            .filter(|id| is_wanted(id))
            .filter_map(group)
            .collect()
    }

    pub fn logs(&self, workloads: &[Workload], since_ms: i64, filter: Option<String>) -> LogReader {
        let groups = self.log_groups(workloads).into_iter().map(|(name, _)| name);
        LogReader::new(&self.session.aws, groups.collect(), since_ms, filter)
    }

    /// How the resources that `wanted` picks are now, against what was deployed.
    pub async fn inspect(&self, wanted: impl Fn(&str) -> bool) -> Result<Vec<Inspection>> {
        let mut state = self.state.clone();
        state.resources.retain(|id, _| wanted(id));
        self.session.engine().inspect(&state).await
    }
}
