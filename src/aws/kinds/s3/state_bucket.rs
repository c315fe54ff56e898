//! The stack's bucket, which holds its state, its lock and its code.

use aws_sdk_s3::types::{BucketNamespace, CreateBucketConfiguration, Tag, Tagging};

use crate::aws::bucket::purge;
use crate::aws::create::not_ours;
use crate::aws::kinds::prelude::*;

/// The store deletes these itself, last of all.
const STORE_KEYS: [&str; 2] = ["state.json", "lock.json"];
const WAIT: Wait = Wait::minutes(2, "state bucket");

/// Outputs: `name`, `arn`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StateBucket {
    /// From [`StateBucket::name_for`].
    pub name: String,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for StateBucket {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        ..Rules::named("state_bucket")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(found) = self.all_tags(cx).await? else {
            return Ok(None);
        };
        let untagged = found.is_empty();
        let mut ownership = Ownership::of(&self.tags, found);
        if untagged {
            let request = cx.s3().list_objects_v2().bucket(&self.name).max_keys(1);
            let Some(page) = send!(request.expected_bucket_owner(&cx.place.account))
                .await
                .found()?
            else {
                return Ok(None);
            };
            ownership.foreign = !page.contents().is_empty();
        }
        Ok(Some(ownership.live(
            Health::Ready,
            self.outputs(cx),
            |tags| Self {
                tags,
                ..self.clone()
            },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        self.ensure(cx).await?;
        Ok(self.outputs(cx))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        // This call replaces the whole set.
        let mut tags = self.all_tags(cx).await?.unwrap_or_default();
        tags.retain(|key, _| !live.spec.tags.contains_key(key));
        tags.extend(self.tags.clone());
        let tagging = Tagging::builder().set_tag_set(tag_list(&tags)?).build()?;
        let request = cx
            .s3()
            .put_bucket_tagging()
            .bucket(&self.name)
            .tagging(tagging);
        send!(request.expected_bucket_owner(&cx.place.account)).await?;
        Ok(self.outputs(cx))
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        purge(cx, &self.name, "", |version| {
            !STORE_KEYS.contains(&version.key)
        })
        .await
        .or_gone()
    }
}

impl StateBucket {
    /// A name in the account's regional namespace, where no other account can take it.
    /// `prefix` has at most 32 characters.
    pub fn name_for(prefix: &str, place: &Place) -> String {
        format!("{prefix}-{}-{}-an", place.account, place.region)
    }

    /// Makes the bucket exist and carry the ownership tag.
    pub(in crate::aws) async fn ensure(&self, cx: &Aws) -> Result<()> {
        let mut live = self.read(cx, &Outputs::new()).await?;
        if live.is_none() {
            let region = cx.place.region.as_str();
            let settings = CreateBucketConfiguration::builder()
                .set_location_constraint((region != "us-east-1").then(|| region.into()))
                .set_tags(tag_list(&self.tags)?);
            let request = cx
                .s3()
                .create_bucket()
                .bucket(&self.name)
                .bucket_namespace(BucketNamespace::AccountRegional);
            send!(request.create_bucket_configuration(settings.build()))
                .await
                .unless(&[("BucketAlreadyOwnedByYou", "")])?;
            WAIT.ready(|| self.look(cx)).await?;
            live = self.read(cx, &Outputs::new()).await?;
        }
        match live {
            Some(live) if live.foreign => Err(not_ours(&format!("the bucket `{}`", self.name))),
            Some(live) if live.spec.tags.is_empty() => self.update(cx, &live).await.map(drop),
            _ => Ok(()),
        }
    }

    /// Deletes the emptied bucket and sees it go, or the next deploy would count on it.
    pub(in crate::aws) async fn remove(&self, cx: &Aws) -> Result<()> {
        let request = cx.s3().delete_bucket().bucket(&self.name);
        WAIT.delete(
            || self.look(cx),
            send!(request.expected_bucket_owner(&cx.place.account)),
        )
        .await
    }

    async fn look(&self, cx: &Aws) -> Polled {
        Ok(self.all_tags(cx).await?.map(|_| Health::Ready))
    }

    /// `None` if there is no bucket.
    async fn all_tags(&self, cx: &Aws) -> Result<Option<Tags>> {
        let request = cx
            .s3()
            .get_bucket_tagging()
            .bucket(&self.name)
            .expected_bucket_owner(&cx.place.account);
        let Some(reply) = send!(request)
            .await
            .unless(&[("NoSuchTagSet", "")])
            .found()?
        else {
            return Ok(None);
        };
        let tags = reply.into_iter().flat_map(|reply| reply.tag_set);
        Ok(Some(tags.map(|tag| (tag.key, tag.value)).collect()))
    }

    fn outputs(&self, cx: &Aws) -> Outputs {
        outputs([("name", &self.name), ("arn", &cx.place.s3_arn(&self.name))])
    }
}

fn tag_list(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    built_list(tags, |key, value| {
        Tag::builder().key(key).value(value).build()
    })
}

impl Described for StateBucket {
    const CONSOLE_PAGE: Option<&'static str> = Some("s3/buckets/{name}");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        vec![
            Grant::on("s3", [&self.name, &format!("{}/*", self.name)].map(|path| place.s3_arn(path)))
                .read("GetBucketTagging ListBucket GetObject")
                .write("CreateBucket TagResource PutBucketTagging ListBucketVersions DeleteBucket PutObject DeleteObject DeleteObjectVersion"),
            // A destroy that finds nothing names the project's other stacks.
            Grant::anywhere("s3").write("ListAllMyBuckets"),
        ]
    }
}
