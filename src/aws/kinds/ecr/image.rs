//! An image in ECR, tagged with the hash of its sources and pushed through the layer API.

use anyhow::bail;
use aws_sdk_ecr::types::{ImageIdentifier, LayerAvailability};

use super::layer_parts::LayerParts;
use super::repository::repository_uri;
use crate::aws::context::{UPLOAD_TIMEOUT, timeouts};
use crate::aws::kinds::prelude::*;
use crate::aws::retry::Backoff;
use crate::build::{Artifact, Blob};
use crate::engine::Mentions;

/// Asked for by tag, ECR may translate a manifest of a type that is not named, and so its digest.
const MANIFEST_TYPES: [&str; 2] = [
    "application/vnd.oci.image.manifest.v1+json",
    "application/vnd.docker.distribution.manifest.v2+json",
];
const DIGESTS_PER_REQUEST: usize = 100;
/// The newest images stay even if nothing names them: sessions run older ones for up to eight hours.
const KEPT_IMAGES: usize = 20;
/// ECR's bounds for every part but the last.
const SMALLEST_PART: i64 = 5 << 20;
const LARGEST_PART: i64 = 20 << 20;

/// Outputs, which all change with `source_hash`: `uri` (by digest), `digest`, and `base_name`
/// and `base_digest` (empty unless corelift assembled the image).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Image {
    pub repository: String,
    pub source_hash: String,
}

#[async_trait(?Send)]
impl Kind for Image {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["repository", "source_hash"],
        replace_on: &[("repository", "it belongs to its repository")],
        changing_outputs: &["uri", "digest", "base_name", "base_digest"],
        prunes: true,
        ..Rules::named("image")
    };

    fn artifact(&self) -> Option<&str> {
        Some(&self.source_hash)
    }

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let request = cx
            .ecr()
            .batch_get_image()
            .set_accepted_media_types(Some(strings(&MANIFEST_TYPES)))
            .repository_name(&self.repository)
            .image_ids(self.id());
        let Some(reply) = send!(request).await.found()? else {
            return Ok(None);
        };
        let Some(image) = reply.images().first() else {
            return Ok(None);
        };
        let outputs = self.outputs(cx, &text(image.image_manifest()))?;
        Ok(Some(Live::new(self.clone(), outputs)))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let Artifact::Image(image) = cx.artifact(&self.source_hash).await? else {
            bail!("the build gave a zip where an image is needed");
        };
        let missing = self.missing(cx, &image.blobs).await?;
        let (mut sent, total) = (0, missing.iter().map(|blob| blob.size).sum::<u64>());
        // One part at a time, as a part is in memory while it is sent.
        for blob in missing {
            let mut progress = |bytes| {
                sent += bytes;
                step::report(format!("pushed {} of {} MiB", sent >> 20, total >> 20));
            };
            self.push(cx, blob, &mut progress).await?;
        }
        let request = cx
            .ecr()
            .put_image()
            .repository_name(&self.repository)
            .image_tag(&self.source_hash);
        let request = request
            .image_manifest(&image.manifest)
            .image_manifest_media_type(&image.media_type);
        send!(request).await.unless(&[("ImageAlreadyExists", "")])?;
        self.outputs(cx, &image.manifest)
    }

    /// The old image stays for sessions that still run it, until it is pruned.
    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        // A rollback builds nothing, and returns to such an image.
        if cx.artifacts.is_none()
            && let Some(stored) = self.read(cx, &Outputs::new()).await?
        {
            return Ok(stored.outputs);
        }
        self.create(cx).await
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        send!(
            cx.ecr()
                .batch_delete_image()
                .repository_name(&self.repository)
                .image_ids(self.id())
        )
        .await
        .or_gone()
    }

    async fn prune(&self, cx: &Aws, in_use: &Mentions) -> Result<()> {
        let request = cx.ecr().describe_images().repository_name(&self.repository);
        let mut images = list!(request, image_details).await?;
        images.sort_by_key(|image| image.image_pushed_at);
        images.truncate(images.len().saturating_sub(KEPT_IMAGES));
        images.retain(|image| {
            let mut names = image.image_tags().iter().chain(&image.image_digest);
            !names.any(|name| in_use.include(name))
        });
        for batch in images.chunks(DIGESTS_PER_REQUEST) {
            let ids = batch.iter().map(|image| {
                let id = ImageIdentifier::builder();
                id.set_image_digest(image.image_digest.clone()).build()
            });
            let request = cx
                .ecr()
                .batch_delete_image()
                .repository_name(&self.repository);
            send!(request.set_image_ids(Some(ids.collect()))).await?;
        }
        Ok(())
    }
}

impl Image {
    fn id(&self) -> ImageIdentifier {
        ImageIdentifier::builder()
            .image_tag(&self.source_hash)
            .build()
    }

    async fn missing<'a>(&self, cx: &Aws, blobs: &'a [Blob]) -> Result<Vec<&'a Blob>> {
        let mut missing: BTreeMap<_, _> = blobs
            .iter()
            .map(|blob| (blob.digest.clone(), blob))
            .collect();
        let digests: Vec<_> = missing.keys().cloned().collect();
        for digests in digests.chunks(DIGESTS_PER_REQUEST) {
            let request = cx
                .ecr()
                .batch_check_layer_availability()
                .repository_name(&self.repository);
            for layer in send!(request.set_layer_digests(Some(digests.to_vec())), MISSING)
                .await?
                .layers()
            {
                if layer.layer_availability == Some(LayerAvailability::Available) {
                    missing.remove(&text(layer.layer_digest()));
                }
            }
        }
        Ok(missing.into_values().collect())
    }

    /// A repeat after a lost reply is refused as out of order or as done. Going on is safe, since
    /// ECR checks the layer's digest, and that the image has all its layers.
    async fn push(
        &self,
        cx: &Aws,
        blob: &Blob,
        progress: &mut (dyn FnMut(u64) + Send),
    ) -> Result<()> {
        let upload = send!(
            cx.ecr()
                .initiate_layer_upload()
                .repository_name(&self.repository)
        )
        .await?;
        let id = present(upload.upload_id, "upload id")?;
        let part_size = upload
            .part_size
            .unwrap_or_default()
            .clamp(SMALLEST_PART, LARGEST_PART) as u64;
        let mut parts = LayerParts::open(&blob.path, &self.repository, &id).await?;
        for first in (0..blob.size).step_by(part_size as usize) {
            step::pause(Duration::ZERO).await?;
            let size = part_size.min(blob.size - first);
            let set_body = parts.next(size).await?;
            let patient = aws_sdk_ecr::Config::builder().timeout_config(timeouts(UPLOAD_TIMEOUT));
            let send = || {
                cx.ecr()
                    .upload_layer_part()
                    .customize()
                    .mutate_request(set_body.clone())
                    .config_override(patient.clone())
                    .send()
            };
            Backoff::new(&[])
                .run(send)
                .await
                .unless(&[("InvalidLayerPart", "")])?;
            progress(size);
        }
        let request = cx
            .ecr()
            .complete_layer_upload()
            .repository_name(&self.repository)
            .upload_id(&id);
        send!(request.layer_digests(&blob.digest))
            .await
            .unless(&[("LayerAlreadyExists", ""), ("UploadNotFound", "")])?;
        Ok(())
    }

    fn outputs(&self, cx: &Aws, manifest: &str) -> Result<Outputs> {
        let digest = format!("sha256:{}", sha256_hex(manifest));
        let manifest: Value =
            serde_json::from_str(manifest).context("the image's manifest is not JSON")?;
        let base = |part| {
            text(manifest["annotations"][format!("org.opencontainers.image.base.{part}")].as_str())
        };
        let uri = format!("{}@{digest}", repository_uri(&cx.place, &self.repository));
        Ok(outputs([
            ("uri", &uri),
            ("digest", &digest),
            ("base_name", &base("name")),
            ("base_digest", &base("digest")),
        ]))
    }
}

impl Described for Image {
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        vec![Grant::on_parent("ecr", "repository").read("BatchGetImage").write(
            "BatchCheckLayerAvailability InitiateLayerUpload UploadLayerPart CompleteLayerUpload PutImage DescribeImages BatchDeleteImage",
        )]
    }
}
