//! The deployed stack behind `dev --remote`.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::Result;
use async_trait::async_trait;
use aws_credential_types::Credentials;
use tokio::sync::Mutex;

use crate::aws::calls;
use crate::deploy::{Deployed, Project, Session};
use crate::emulator;
use crate::hint::problem;
use crate::stack::{Borrowed, address};

/// Fetching credentials can take a call to AWS, and Cognito bills each machine token.
const REUSED_FOR: Duration = Duration::from_secs(10 * 60);

#[derive(Debug)]
pub struct Remote {
    pub borrowed: Borrowed,
    pub account: String,
    /// Where the user pool may send a browser back to.
    return_urls: Vec<String>,
    pub(super) link: emulator::Remote,
}

impl Remote {
    /// Only reads.
    pub async fn find(project: Project) -> Result<Self> {
        let deployed = Deployed::load(Session::open(project, None).await?).await?;
        let borrowed = Borrowed::from_state(&deployed.state);
        let borrowed = borrowed.ok_or_else(|| deployed.missing("is not deployed in full"))?;
        deployed.output("gateway_url")?;
        let (session, place) = (&deployed.session, deployed.session.place().clone());
        let web_client = &deployed.state.resources[address::WEB_CLIENT.id()].spec;
        Ok(Self {
            return_urls: serde_json::from_value(web_client["callback_urls"].clone())?,
            account: place.account,
            link: emulator::Remote {
                pool_id: deployed.output("user_pool_id")?.to_owned(),
                keys: calls::signing_keys(&session.aws, &borrowed.sign_in.issuer).await?,
                agentcore_url: place.endpoints.service("bedrock-agentcore"),
                region: place.region,
                endpoint: place.endpoints.url,
                gateway_provider: session.project.names.gateway_provider(),
                access: Arc::new(Developer {
                    deployed,
                    credentials: Mutex::default(),
                    gateway_token: Mutex::default(),
                }),
            },
            borrowed,
        })
    }

    pub fn region(&self) -> &str {
        &self.link.region
    }

    /// Cognito would otherwise answer the sign-in with an error page that explains nothing.
    pub fn check_return_to(&self, origin: &str) -> Result<()> {
        if self.return_urls.contains(&format!("{origin}/")) {
            Ok(())
        } else {
            Err(problem(
                format!(
                    "the deployed stack's login does not return to {origin}, only to {}",
                    self.return_urls.join(", ")
                ),
                format!(
                    "serve on one of those ports, or add {origin} to `bridge.allowed_origins` and deploy"
                ),
            ))
        }
    }
}

/// A value, and when it was fetched.
type Kept<T> = Mutex<Option<(T, SystemTime)>>;

struct Developer {
    deployed: Deployed,
    credentials: Kept<Credentials>,
    gateway_token: Kept<String>,
}

impl fmt::Debug for Developer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Developer").finish_non_exhaustive()
    }
}

async fn reused<T: Clone>(
    kept: &Kept<T>,
    expiry: fn(&T) -> Option<SystemTime>,
    fetch: impl Future<Output = Result<T>>,
) -> Result<T> {
    let (mut kept, now) = (kept.lock().await, SystemTime::now());
    if let Some((value, fetched)) = &*kept
        && now < *fetched + REUSED_FOR
        && expiry(value).is_none_or(|expiry| now + REUSED_FOR < expiry)
    {
        return Ok(value.clone());
    }
    Ok(kept.insert((fetch.await?, now)).0.clone())
}

#[async_trait]
impl emulator::Access for Developer {
    async fn credentials(&self) -> Result<Credentials> {
        let fetch = self.deployed.session.aws.credentials();
        reused(&self.credentials, Credentials::expiry, fetch).await
    }

    async fn gateway_token(&self) -> Result<String> {
        let fetch = self.deployed.machine_token(address::GATEWAY_CLIENT);
        // The client's tokens last an hour.
        reused(&self.gateway_token, |_| None, fetch).await
    }
}
