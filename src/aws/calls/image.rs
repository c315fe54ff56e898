//! An image in ECR that someone else pushed, which the runtime is to use where it lies.

use anyhow::{Context, Result};
use aws_sdk_ecr::types::ImageIdentifier;
use oci_client::manifest::OciManifest;

use crate::aws::context::REQUEST_TIMEOUT;
use crate::aws::fault::{DENIED, Tolerant, present};
use crate::aws::http::fetch;
use crate::aws::retry::{Backoff, send};
use crate::aws::{Aws, Place};
use crate::build::{BuildTarget, check_image_platform, choose_platform};
use crate::hint::Hinted;

/// `ACCOUNT.dkr.ecr.REGION.amazonaws.com/NAME:TAG` or `NAME@DIGEST`, in the stack's region.
pub struct ExistingImage<'a> {
    uri: &'a str,
    account: &'a str,
    repository: &'a str,
    id: ImageIdentifier,
}

impl<'a> ExistingImage<'a> {
    pub fn at(uri: &'a str) -> Self {
        let path = uri.split_once('/').unwrap_or_default().1;
        let id = ImageIdentifier::builder();
        let id = match (path.split_once('@'), path.split_once(':')) {
            (Some((_, digest)), _) => id.image_digest(digest),
            (None, Some((_, tag))) => id.image_tag(tag),
            (None, None) => id.image_tag("latest"),
        };
        Self {
            uri,
            account: uri.split('.').next().unwrap_or_default(),
            repository: path.split([':', '@']).next().unwrap_or_default(),
            id: id.build(),
        }
    }

    pub fn repository_arn(&self, place: &Place) -> String {
        let (partition, region) = (&place.partition, &place.region);
        let (account, name) = (self.account, self.repository);
        format!("arn:{partition}:ecr:{region}:{account}:repository/{name}")
    }

    /// Refuses an image that is missing or not for ARM64. A repository in another account may admit
    /// only the agent's role, and then AgentCore is left to judge.
    pub async fn check(&self, cx: &Aws) -> Result<()> {
        self.inspect(cx).await.unless(DENIED).map(drop)
    }

    async fn inspect(&self, cx: &Aws) -> Result<()> {
        let request = cx.ecr().batch_get_image().registry_id(self.account);
        let request = request.repository_name(self.repository);
        let reply = send!(request.image_ids(self.id.clone())).await.found()?;
        let manifest = reply
            .and_then(|reply| reply.images?.pop()?.image_manifest)
            .with_context(|| format!("the image {} is not in ECR", self.uri))
            .hint("push it first, or correct `backend.image`")?;
        let manifest = serde_json::from_str(&manifest)
            .with_context(|| format!("{} is not a container image", self.uri))?;
        let config = match manifest {
            OciManifest::Image(image) => image.config.digest,
            OciManifest::ImageIndex(index) => {
                return choose_platform(self.uri, &index, BuildTarget::LinuxArm64).map(drop);
            }
        };
        let request = cx.ecr().get_download_url_for_layer();
        let request = request
            .registry_id(self.account)
            .repository_name(self.repository);
        let reply = send!(request.layer_digest(config)).await?;
        let (client, url) = (cx.http()?, present(reply.download_url, "download URL")?);
        let download = || fetch("ECR's download", client.get(&url).timeout(REQUEST_TIMEOUT));
        let config = Backoff::brief(&[]).run(download).await?;
        check_image_platform(self.uri, config.as_bytes(), BuildTarget::LinuxArm64)
    }
}
