//! A bucket for the user's own data. As S3 makes it, it is private and encrypted.

use super::StateBucket;
use crate::aws::bucket::purge;
use crate::aws::kinds::prelude::*;

/// Outputs: `name`, `arn`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct StoreBucket(StateBucket);

impl StoreBucket {
    /// `prefix` has at most 32 characters.
    pub fn new(prefix: &str, place: &Place, tags: Tags) -> Self {
        let name = StateBucket::name_for(prefix, place);
        Self(StateBucket { name, tags })
    }
}

#[async_trait(?Send)]
impl Kind for StoreBucket {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        replace_on: &[RENAME],
        data: Some("every object in the bucket"),
        ..Rules::named("store_bucket")
    };

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let live = self.0.read(cx, known).await?;
        Ok(live.map(|live| live.with_spec(Self(live.spec.clone()))))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        self.0.create(cx).await
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let live = live.with_spec(live.spec.0.clone());
        self.0.update(cx, &live).await
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        purge(cx, &self.0.name, "", |_| true).await.or_gone()?;
        self.0.remove(cx).await
    }
}

impl Described for StoreBucket {
    const CONSOLE_PAGE: Option<&'static str> = StateBucket::CONSOLE_PAGE;

    /// A deployer can empty it, and cannot read its objects.
    fn grants(&self, place: &Place) -> Vec<Grant> {
        let paths = [self.0.name.clone(), format!("{}/*", self.0.name)];
        vec![
            Grant::on("s3", paths.map(|path| place.s3_arn(&path)))
                .read("GetBucketTagging ListBucket")
                .write("CreateBucket TagResource PutBucketTagging ListBucketVersions DeleteBucket DeleteObject DeleteObjectVersion"),
        ]
    }
}
