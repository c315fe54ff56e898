//! A stack that exists: its outputs, its tokens and its logs.

use anyhow::Result;

use super::Session;
use crate::agui::Bridge;
use crate::aws::calls;
use crate::engine::{Inspection, Record, Snapshot, State};
use crate::hint::problem;
use crate::stack::{Address, address};

pub struct Login {
    pub email: String,
    pub password: String,
}

pub struct Deployed {
    pub session: Session,
    pub state: State,
}

impl Deployed {
    pub async fn load(session: Session) -> Result<Self> {
        let Snapshot { state, .. } = Snapshot::load(session.store.as_ref()).await?;
        let deployed = Self { session, state };
        if deployed.state.resources.is_empty() {
            Err(deployed.missing("is not deployed"))
        } else {
            Ok(deployed)
        }
    }

    pub fn missing(&self, what: &str) -> anyhow::Error {
        let (project, place) = (&self.session.project, self.session.place());
        let (place, other) = if project.location.mode.is_local() {
            ("locally".to_owned(), "")
        } else {
            (
                format!("in account {}, {}", place.account, place.region),
                "; for a local stack, add --local",
            )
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
        if project.location.mode.is_local() && !format!("{url}/").starts_with(&format!("{origin}/"))
        {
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
            return self.machine_token(address::OPERATOR_CLIENT).await;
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

    pub async fn machine_token(&self, client: Address) -> Result<String> {
        let client_id = self.state.output(client.id(), "id");
        let client_id = client_id.ok_or_else(|| self.missing("is not deployed in full"))?;
        let (pool, login_url) = (self.output("user_pool_id")?, self.url("login_url")?);
        calls::machine_token(&self.session.aws, pool, client_id, login_url).await
    }

    pub async fn bridge(&self, login: Option<&Login>) -> Result<Bridge> {
        Bridge::new(self.url("bridge_url")?, &self.token(login).await?)
    }

    /// How the resources that `wanted` picks are now, against what was deployed.
    pub async fn inspect(&self, wanted: impl Fn(&Record) -> bool) -> Result<Vec<Inspection>> {
        let mut state = self.state.clone();
        state.resources.retain(|_, record| wanted(record));
        let mut inspections = self.session.engine().inspect(&state).await?;
        match inspections.iter_mut().find_map(|it| it.unreadable.take()) {
            Some(error) => Err(error),
            None => Ok(inspections),
        }
    }

    /// As `inspect`, for every resource, those that cannot be read included.
    pub async fn inspect_all(&self) -> Result<Vec<Inspection>> {
        self.session.engine().inspect(&self.state).await
    }
}
