//! OCI images: pulled from a registry, assembled on a base, or built by a container engine.

mod assemble;
mod engine;
mod login;
mod platform;
mod registry;

use anyhow::Result;
use itertools::Itertools;
use oci_client::annotations::{
    ORG_OPENCONTAINERS_IMAGE_BASE_DIGEST as BASE_DIGEST,
    ORG_OPENCONTAINERS_IMAGE_BASE_NAME as BASE_NAME,
};
use oci_client::manifest::{
    IMAGE_CONFIG_MEDIA_TYPE, IMAGE_LAYER_GZIP_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE,
};
use serde::{Deserialize, Serialize};
use serde_json::json;

pub use assemble::{APP_FOLDER, Assembly, PACKAGES_FOLDER, USER_ID};
pub use engine::{ContainerEngine, Dockerfile};
pub use platform::{check_image_platform, choose_platform};
pub use registry::RegistryImage;

use super::cache::{Cache, CacheEntry, CachedFile};
use super::limits::Destination;
use super::{BuiltImage, Pin};

/// An image for one platform, all of it in the cache.
#[derive(Serialize, Deserialize)]
pub struct CachedImage {
    config: CachedFile,
    layers: Vec<ImageLayer>,
    /// Where the image, or its base, came from.
    #[serde(skip)]
    origin: Option<Pin>,
}

#[derive(Serialize, Deserialize)]
struct ImageLayer {
    stored: CachedFile,
    media_type: String,
}

impl ImageLayer {
    fn gzipped(stored: CachedFile) -> Self {
        Self {
            stored,
            media_type: IMAGE_LAYER_GZIP_MEDIA_TYPE.to_owned(),
        }
    }
}

impl CacheEntry for CachedImage {
    fn blobs(&self) -> Vec<&CachedFile> {
        self.layers
            .iter()
            .map(|layer| &layer.stored)
            .chain([&self.config])
            .collect()
    }
}

impl CachedImage {
    /// `largest` names the contents, should the image be too large.
    pub fn into_image(self, cache: &Cache, largest: &[(String, u64)]) -> Result<BuiltImage> {
        let size = self.blobs().iter().map(|blob| blob.size).sum();
        Destination::AgentImage.check(size, size, largest)?;
        let descriptor = |media_type: &str, blob: &CachedFile| json!({ "mediaType": media_type, "digest": blob.digest(), "size": blob.size });
        let layers = self
            .layers
            .iter()
            .map(|layer| descriptor(&layer.media_type, &layer.stored));
        let mut manifest = json!({
            "schemaVersion": 2,
            "mediaType": OCI_IMAGE_MEDIA_TYPE,
            "config": descriptor(IMAGE_CONFIG_MEDIA_TYPE, &self.config),
            "layers": layers.collect::<Vec<_>>(),
        });
        if let Some(Pin { name, digest }) = &self.origin {
            manifest["annotations"] = json!({ BASE_NAME: name, BASE_DIGEST: digest });
        }
        let blobs = self.blobs().into_iter().unique_by(|blob| &blob.sha256);
        Ok(BuiltImage {
            manifest: manifest.to_string(),
            media_type: OCI_IMAGE_MEDIA_TYPE.to_owned(),
            blobs: blobs.map(|blob| cache.blob(blob)).collect(),
        })
    }
}
