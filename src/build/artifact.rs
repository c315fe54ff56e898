//! What a build gives, and how the code that uploads it asks for one.

use std::path::PathBuf;

use anyhow::Result;
use async_trait::async_trait;

/// Gives the artifact for an input hash: from the cache, from a build under way, or a new build.
#[async_trait]
pub trait Artifacts: Send + Sync {
    async fn get(&self, source_hash: &str) -> Result<Artifact>;
}

#[derive(Clone, Debug)]
pub enum Artifact {
    Image(BuiltImage),
    /// Agent code, a Lambda bundle, or a site with `index.html` at its root.
    Zip(Archive),
    Document(Archive),
}

#[derive(Clone, Debug)]
pub struct Archive {
    pub path: PathBuf,
    pub size: u64,
    /// Lower-case hex.
    pub sha256: String,
}

/// One single-platform OCI image.
#[derive(Clone, Debug)]
pub struct BuiltImage {
    /// The exact bytes to push. An assembled image names its base's digest in the annotation
    /// `org.opencontainers.image.base.digest`.
    pub manifest: String,
    pub media_type: String,
    /// The layers and the config.
    pub blobs: Vec<Blob>,
}

#[derive(Clone, Debug)]
pub struct Blob {
    /// `sha256:` and lower-case hex.
    pub digest: String,
    pub path: PathBuf,
    pub size: u64,
}
