//! The project's stacks beside the one that a command was pointed at.

use anyhow::Result;
use serde::Serialize;

use super::Session;
use crate::aws::{Endpoints, Place, StateBucket, calls};
use crate::stack::{BUCKET_PREFIX, Names};

#[derive(Debug, Serialize)]
pub struct OtherStack {
    pub stack: String,
    pub environment: Option<String>,
    pub region: String,
}

impl Session {
    /// In this region, every environment's. In the others, those that the config names in full.
    pub async fn other_stacks(&self) -> Result<Vec<OtherStack>> {
        let base = &self.project.config().stack_name_base;
        let mut found = Vec::new();
        for bucket in calls::buckets(&self.aws, BUCKET_PREFIX).await? {
            let mut environments = self.project.loaded.environments.clone();
            if bucket.region == self.place().region {
                let owner = calls::bucket_owner(&self.aws, &bucket.name).await?;
                let environment = owner.as_deref().and_then(Names::environment_of);
                environments.extend(environment.map(str::to_owned));
            }
            let place = Place::new(&self.place().account, Endpoints::aws(&bucket.region));
            let mut candidates = environments.into_iter().map(Some).chain([None]);
            found.extend(candidates.find_map(|environment| {
                let names = Names::new(base, environment.as_deref());
                (StateBucket::name_for(&names.bucket_prefix(), &place) == bucket.name).then(|| {
                    OtherStack {
                        stack: names.display,
                        environment,
                        region: bucket.region.clone(),
                    }
                })
            }));
        }
        found.retain(|other| {
            other.stack != self.project.names.display || other.region != self.place().region
        });
        Ok(found)
    }
}
