//! A connection to one account and region: what every kind and call is given.

use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, Result, bail};
use aws_config::SdkConfig;
use aws_config::retry::RetryConfig;
use aws_config::timeout::TimeoutConfig;
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_s3::config::RequestChecksumCalculation;
use tokio::sync::Semaphore;

use super::connection::is_plain_http;
use super::fault::{Delivery, Fault, SIGN_IN_HINT, present};
use super::retry::Backoff;
use super::{Connection, Place};
use crate::build::{Archive, Artifact, Artifacts};
use crate::hint::{Hinted, problem};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
pub(super) const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
/// Enough for the largest zip on a slow line.
pub(super) const UPLOAD_TIMEOUT: Duration = Duration::from_secs(30 * 60);
/// AWS's quota for one gateway.
const CONCURRENT_TARGET_CHANGES: usize = 5;

#[derive(Clone)]
pub struct Aws {
    pub place: Place,
    pub caller_arn: String,
    /// The emulator of `--local`, where nothing takes time to spread.
    pub is_local: bool,
    pub(super) artifacts: Option<Arc<dyn Artifacts>>,
    config: Arc<SdkConfig>,
    clients: Arc<Clients>,
    pub(super) target_changes: Arc<Semaphore>,
}

/// Declares an accessor per service, which builds the client when it is first needed.
macro_rules! clients {
    ($($name:ident: $krate:ident),* $(,)?) => {
        #[derive(Default)]
        struct Clients {
            $($name: OnceLock<$krate::Client>,)*
            s3: OnceLock<aws_sdk_s3::Client>,
            http: OnceLock<reqwest::Client>,
        }

        impl Aws {
            $(pub(super) fn $name(&self) -> &$krate::Client {
                self.clients.$name.get_or_init(|| $krate::Client::new(&self.config))
            })*
        }
    };
}

clients! {
    agentcore: aws_sdk_bedrockagentcorecontrol,
    agentcore_data: aws_sdk_bedrockagentcore,
    amplify: aws_sdk_amplify,
    api_gateway: aws_sdk_apigateway,
    cognito: aws_sdk_cognitoidentityprovider,
    dynamodb: aws_sdk_dynamodb,
    ecr: aws_sdk_ecr,
    iam: aws_sdk_iam,
    lambda: aws_sdk_lambda,
    logs: aws_sdk_cloudwatchlogs,
    scheduler: aws_sdk_scheduler,
    secrets: aws_sdk_secretsmanager,
    ssm: aws_sdk_ssm,
}

impl Aws {
    /// Asks AWS who the credentials belong to, which also proves that they work.
    pub async fn connect(connection: &Connection) -> Result<Self> {
        let (config, endpoints) = connection.settings().await?;
        let config = config
            .into_builder()
            .retry_config(RetryConfig::disabled())
            .timeout_config(timeouts(REQUEST_TIMEOUT))
            .build();
        let request = aws_sdk_sts::Client::new(&config).get_caller_identity();
        let identity = Backoff::brief(&[]).run(|| request.clone().send()).await;
        if let Err(error) = &identity
            && Fault::behind(error).is_some_and(|fault| fault.delivery == Delivery::NotSent)
        {
            credentials(&config).await?;
        }
        let identity = identity.context("could not sign in to AWS")?;
        Ok(Self {
            place: Place::new(&present(identity.account, "account")?, endpoints),
            caller_arn: present(identity.arn, "caller ARN")?,
            is_local: connection.local_endpoint.is_some(),
            artifacts: None,
            config: Arc::new(config),
            clients: Arc::default(),
            target_changes: Arc::new(Semaphore::new(CONCURRENT_TARGET_CHANGES)),
        })
    }

    pub fn with_artifacts(&self, artifacts: Arc<dyn Artifacts>) -> Self {
        Self {
            artifacts: Some(artifacts),
            ..self.clone()
        }
    }

    pub async fn credentials(&self) -> Result<Credentials> {
        credentials(&self.config).await
    }

    /// For requests that no SDK client sends.
    pub fn http(&self) -> Result<reqwest::Client> {
        if let Some(client) = self.clients.http.get() {
            return Ok(client.clone());
        }
        let mut builder = reqwest::Client::builder().connect_timeout(CONNECT_TIMEOUT);
        if is_plain_http(self.place.endpoints.url.as_deref()) {
            builder = builder.tls_certs_only([]).no_proxy();
        }
        let client = builder.build()?;
        Ok(self.clients.http.get_or_init(|| client).clone())
    }

    pub(super) fn s3(&self) -> &aws_sdk_s3::Client {
        self.clients.s3.get_or_init(|| {
            // Small bodies are covered by their signature, and zips are sent with their known checksum.
            let config = aws_sdk_s3::config::Builder::from(self.config.as_ref())
                .force_path_style(self.place.endpoints.url.is_some())
                .request_checksum_calculation(RequestChecksumCalculation::WhenRequired);
            aws_sdk_s3::Client::from_conf(config.build())
        })
    }

    pub(super) async fn artifact(&self, source_hash: &str) -> Result<Artifact> {
        let artifacts = self
            .artifacts
            .as_ref()
            .context("its artifact is no longer stored, and this command builds nothing")
            .hint("roll back to another release, or deploy that release's commit")?;
        crate::engine::step::unless_stopped(artifacts.get(source_hash)).await?
    }

    pub(super) async fn zip(&self, source_hash: &str) -> Result<Archive> {
        match self.artifact(source_hash).await? {
            Artifact::Zip(archive) | Artifact::Document(archive) => Ok(archive),
            Artifact::Image(_) => bail!("the build gave an image where a zip is needed"),
        }
    }
}

pub(super) fn timeouts(request: Duration) -> TimeoutConfig {
    TimeoutConfig::builder()
        .connect_timeout(CONNECT_TIMEOUT)
        .operation_attempt_timeout(request)
        .build()
}

async fn credentials(config: &SdkConfig) -> Result<Credentials> {
    let none = || problem("no AWS credentials were found", SIGN_IN_HINT);
    let provider = config.credentials_provider().ok_or_else(none)?;
    match provider.provide_credentials().await {
        Err(CredentialsError::CredentialsNotLoaded(_)) => Err(none()),
        loaded => loaded
            .context("could not load AWS credentials")
            .hint(SIGN_IN_HINT),
    }
}
