//! Pulls one platform of an image into the cache.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use backon::{ExponentialBuilder, Retryable};
use futures::future::try_join_all;
use oci_client::client::{ClientConfig, ClientProtocol};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{
    IMAGE_DOCKER_LAYER_GZIP_MEDIA_TYPE, IMAGE_LAYER_GZIP_MEDIA_TYPE, OciDescriptor,
    OciImageManifest, OciManifest,
};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference};
use serde::Serialize;
use url::{Host, Position, Url};

use super::{CachedImage, ImageLayer, check_image_platform, choose_platform, login};
use crate::build::cache::{Cache, CachedFile};
use crate::build::digest::key;
use crate::build::limits::Destination;
use crate::build::work::BuildContext;
use crate::build::{BuildTarget, LanguageRuntime, Pin};
use crate::hint::{Hinted, problem};

/// Docker's official images, without Docker Hub's pull limits.
const OFFICIAL: &str = "public.ecr.aws/docker/library";

/// An image in a registry.
#[derive(Serialize)]
pub struct RegistryImage {
    pub name: String,
    #[serde(skip)]
    pub is_default: bool,
    #[serde(skip)]
    pinned: Option<String>,
}

impl RegistryImage {
    pub fn named(name: &str, pin: Option<&Pin>) -> Result<Self> {
        let has_form = name
            .rsplit_once('@')
            .is_none_or(|(_, digest)| hex_of(digest).is_ok());
        if !has_form
            || name.starts_with('-')
            || !name.bytes().all(|byte| byte.is_ascii_graphic())
            || name.contains("://")
        {
            return Err(not_a_name(name));
        }
        let pinned = pin
            .filter(|pin| pin.name == name)
            .map(|pin| pin.digest.clone());
        Ok(Self {
            name: name.to_owned(),
            is_default: false,
            pinned,
        })
    }

    pub fn default_for(runtime: &LanguageRuntime, pin: Option<&Pin>) -> Result<Self> {
        let name = match runtime {
            LanguageRuntime::Python(version) => format!("{OFFICIAL}/python:{version}-slim"),
            LanguageRuntime::Node => format!(
                "{OFFICIAL}/node:{}-slim",
                LanguageRuntime::AGENT_NODE_VERSION
            ),
        };
        Ok(Self {
            is_default: true,
            ..Self::named(&name, pin)?
        })
    }

    pub fn is_cached(&self, cache: &Cache) -> bool {
        let record = self.pinned.as_ref().and_then(|digest| key(digest).ok());
        record.is_some_and(|record| cache.lists::<CachedImage>(&record))
    }

    async fn cached(&self, cache: &Cache) -> Option<CachedImage> {
        let digest = self.pinned.clone()?;
        let layers: CachedImage = cache.find(&key(&digest).ok()?).await?;
        Some(CachedImage {
            origin: Some(self.pin(digest)),
            ..layers
        })
    }

    fn pin(&self, digest: String) -> Pin {
        Pin {
            name: self.name.clone(),
            digest,
        }
    }

    /// What the name points to now.
    pub async fn resolve(&self, context: &BuildContext, target: BuildTarget) -> Result<Pin> {
        let registry = self.connect(context).await?;
        Ok(self.pin(self.manifest(&registry, None, target).await?.1))
    }

    pub async fn pull(&self, context: &BuildContext, target: BuildTarget) -> Result<CachedImage> {
        if let Some(layers) = self.cached(&context.cache).await {
            return Ok(layers);
        }
        let registry = self.connect(context).await?;
        let (manifest, digest) = self
            .manifest(&registry, self.pinned.as_deref(), target)
            .await?;
        let config = registry.blob(&context.cache, &manifest.config).await?;
        check_image_platform(
            &self.name,
            &std::fs::read(context.cache.path(&config))?,
            target,
        )?;
        let size = manifest
            .layers
            .iter()
            .map(|layer| layer.size.unsigned_abs())
            .fold(0, u64::saturating_add);
        Destination::AgentImage.check(size, size, &[])?;

        let layers: Vec<_> = manifest
            .layers
            .iter()
            .map(|layer| registry.layer(&context.cache, layer))
            .collect();
        let record = key(&digest)?;
        let layers = CachedImage {
            config,
            layers: try_join_all(layers).await?,
            origin: Some(self.pin(digest)),
        };
        context.cache.save(&record, &layers)?;
        Ok(layers)
    }

    async fn manifest(
        &self,
        registry: &RegistryClient,
        digest: Option<&str>,
        target: BuildTarget,
    ) -> Result<(OciImageManifest, String)> {
        let next_step = match digest {
            Some(_) => {
                "check the network; if the pinned version is gone, `corelift deploy --pull` takes the current one"
            }
            None if registry.is_stand_in => {
                "corelift's emulator serves a stand-in for the default base; with another endpoint, set `backend.base_image` or `backend.deployment_type: zip`"
            }
            None => "check the name and the network; for a private registry, run `docker login`",
        };
        let index = match registry.manifest(digest).await.hint(next_step)? {
            (OciManifest::Image(manifest), digest) => return Ok((manifest, digest)),
            (OciManifest::ImageIndex(index), _) => index,
        };
        let digest = choose_platform(&self.name, &index, target)?;
        match registry.manifest(Some(digest)).await.hint(next_step)? {
            (OciManifest::Image(manifest), digest) => Ok((manifest, digest)),
            (OciManifest::ImageIndex(_), _) => {
                bail!("{} is an index of indexes, not of images", self.name)
            }
        }
    }

    async fn connect(&self, context: &BuildContext) -> Result<RegistryClient> {
        context.report(format!("pulling {}", self.name));
        let mut reference: Reference = self.name.parse().map_err(|_| not_a_name(&self.name))?;
        let stand_in = context.endpoint.as_deref().filter(|_| self.is_default);
        let url = Url::parse(&stand_in.map_or_else(
            || format!("https://{}", reference.registry()),
            str::to_owned,
        ))?;
        if stand_in.is_some() {
            let host = url[Position::BeforeHost..Position::AfterPath]
                .trim_end_matches('/')
                .to_owned();
            let tag = reference.tag().unwrap_or_default().to_owned();
            reference = Reference::with_tag(host, reference.repository().to_owned(), tag);
        }
        let is_loopback = match url.host() {
            Some(Host::Ipv4(address)) => address.is_loopback(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            host => host == Some(Host::Domain("localhost")),
        };
        let is_plain = if stand_in.is_some() {
            url.scheme() == "http"
        } else {
            is_loopback
        };
        let config = ClientConfig {
            protocol: if is_plain {
                ClientProtocol::Http
            } else {
                ClientProtocol::Https
            },
            connect_timeout: Some(Duration::from_secs(15)),
            read_timeout: Some(Duration::from_secs(60)),
            user_agent: concat!("corelift/", env!("CARGO_PKG_VERSION")),
            // Naming a proxy and excepting the host from it is this client's only way past HTTP_PROXY.
            http_proxy: is_loopback.then(|| url.to_string()),
            no_proxy: Some("localhost,127.0.0.0/8,::1".to_owned()),
            ..ClientConfig::default()
        };
        let auth = if self.is_default {
            None
        } else {
            login::find(reference.registry()).await
        };
        Ok(RegistryClient {
            client: Client::try_from(config)?,
            reference,
            auth: auth.unwrap_or(RegistryAuth::Anonymous),
            is_stand_in: stand_in.is_some(),
        })
    }
}

struct RegistryClient {
    client: Client,
    reference: Reference,
    auth: RegistryAuth,
    is_stand_in: bool,
}

impl RegistryClient {
    async fn manifest(&self, digest: Option<&str>) -> Result<(OciManifest, String)> {
        let reference = digest.map_or_else(
            || self.reference.clone(),
            |digest| self.reference.clone_with_digest(digest.to_owned()),
        );
        let pull = || async { Ok(self.client.pull_manifest(&reference, &self.auth).await?) };
        let pulled = pull
            .retry(ExponentialBuilder::default())
            .when(may_pass)
            .await;
        pulled.with_context(|| format!("could not pull {reference}"))
    }

    async fn layer(&self, cache: &Cache, layer: &OciDescriptor) -> Result<ImageLayer> {
        let stored = self.blob(cache, layer).await?;
        // The same bytes, under the name that an OCI manifest needs.
        let media_type = layer.media_type.replace(
            IMAGE_DOCKER_LAYER_GZIP_MEDIA_TYPE,
            IMAGE_LAYER_GZIP_MEDIA_TYPE,
        );
        Ok(ImageLayer { stored, media_type })
    }

    async fn blob(&self, cache: &Cache, blob: &OciDescriptor) -> Result<CachedFile> {
        let stored = CachedFile {
            sha256: hex_of(&blob.digest)?.to_owned(),
            size: blob.size.unsigned_abs(),
        };
        let _lock = cache.lock(&stored.sha256).await?;
        if cache.holds(&stored).await {
            return Ok(stored);
        }
        let pull = || async {
            let file = cache.scratch_file()?;
            // The client checks the bytes against the digest.
            let out = tokio::fs::File::from_std(file.reopen()?);
            self.client.pull_blob(&self.reference, blob, out).await?;
            cache.keep_as(file, stored.sha256.clone())
        };
        let pulled = pull
            .retry(ExponentialBuilder::default())
            .when(may_pass)
            .await;
        pulled.with_context(|| format!("could not pull {} of {}", blob.digest, self.reference))
    }
}

/// ECR Public allows an anonymous client one pull a second, and long downloads break off.
fn may_pass(error: &anyhow::Error) -> bool {
    match error.downcast_ref() {
        Some(OciDistributionError::RequestError(error)) => !error.is_connect(),
        Some(OciDistributionError::ServerError { code, .. }) => *code == 429 || *code >= 500,
        Some(OciDistributionError::RegistryError { envelope, .. }) => envelope
            .errors
            .iter()
            .any(|error| error.code == OciErrorCode::Toomanyrequests),
        _ => false,
    }
}

/// A digest becomes a file name, so nothing else may pass for one.
fn hex_of(digest: &str) -> Result<&str> {
    let is_hex = |hex: &&str| hex.len() == 64 && hex.bytes().all(|byte| byte.is_ascii_hexdigit());
    digest
        .strip_prefix("sha256:")
        .filter(is_hex)
        .with_context(|| format!("{digest} is not a SHA-256 digest"))
}

fn not_a_name(name: &str) -> anyhow::Error {
    problem(
        format!("`{name}` is not the name of an image"),
        "write it as REGISTRY/REPOSITORY:TAG, in lower case",
    )
}
