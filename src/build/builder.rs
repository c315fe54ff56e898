//! Remembers what was planned, and builds it on demand.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result};
use async_trait::async_trait;
use parking_lot::Mutex;

use super::cache::Cache;
use super::image::CachedImage;
use super::plan::{self, BuildJob, HostPythons};
use super::work::BuildContext;
use super::{Artifact, Artifacts, Pin, Planned, Recipe};

/// Called on the task that asked for the artifact.
pub type Reporter = Arc<dyn Fn(String) + Send + Sync>;

pub struct Builder {
    context: BuildContext,
    pythons: HostPythons,
    jobs: Mutex<HashMap<String, Arc<BuildJob>>>,
}

impl Builder {
    /// With an `endpoint`, default base images come from there.
    pub fn new(cache: PathBuf, endpoint: Option<String>, progress: Reporter) -> Self {
        Self {
            context: BuildContext {
                cache: Cache::new(&cache),
                endpoint,
                progress,
            },
            pythons: HostPythons::default(),
            jobs: Mutex::default(),
        }
    }

    /// Reads and hashes the sources. Planning again with another pin replaces the pin.
    pub fn plan(&self, recipe: &Recipe) -> Result<Planned> {
        let (job, planned) = plan::plan(recipe, &self.pythons)?;
        self.jobs.lock().insert(planned.hash.clone(), Arc::new(job));
        Ok(planned)
    }

    /// Whether the artifact can be had without its prerequisites.
    pub fn is_cached(&self, hash: &str) -> bool {
        let cache = &self.context.cache;
        self.job(hash).is_ok_and(|job| match &*job {
            BuildJob::Package(package) => package.is_cached(cache),
            BuildJob::Dockerfile(_) => cache.lists::<CachedImage>(hash),
            BuildJob::Document(_) => true,
            BuildJob::Copy(remote, _) => remote.is_cached(cache),
        })
    }

    /// Asks the registry what the base's name points to now. `None` if there is no base.
    pub async fn resolve_base(&self, hash: &str) -> Result<Option<Pin>> {
        match self.job(hash)?.remote() {
            Some((remote, target)) => {
                Ok(Some(Box::pin(remote.resolve(&self.context, target)).await?))
            }
            None => Ok(None),
        }
    }

    fn job(&self, hash: &str) -> Result<Arc<BuildJob>> {
        let job = self.jobs.lock().get(hash).cloned();
        job.with_context(|| format!("no build was planned for the sources with the hash {hash}"))
    }
}

#[async_trait]
impl Artifacts for Builder {
    async fn get(&self, source_hash: &str) -> Result<Artifact> {
        let (job, context) = (self.job(source_hash)?, &self.context);
        context.on_thread(|cache, _| cache.prepare()).await?;
        Ok(match &*job {
            BuildJob::Package(package) => Box::pin(package.build(context, source_hash)).await?,
            BuildJob::Dockerfile(dockerfile) => {
                Artifact::Image(dockerfile.build(context, source_hash).await?)
            }
            BuildJob::Document(text) => {
                let kept = context.cache.keep_bytes(text.as_bytes())?;
                Artifact::Document(context.cache.archive(kept))
            }
            BuildJob::Copy(remote, target) => {
                let layers = Box::pin(remote.pull(context, *target)).await?;
                Artifact::Image(layers.into_image(&context.cache, &[])?)
            }
        })
    }
}
