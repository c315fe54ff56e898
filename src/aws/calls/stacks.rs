//! The stacks in an account, which their buckets tell.

use anyhow::Result;

use crate::aws::fault::Tolerant;
use crate::aws::retry::{list, send};
use crate::aws::{Aws, OWNER_TAG};

/// The most that S3 lists at once. It tells regions only to a request with a parameter.
const LARGEST_PAGE: i32 = 10_000;

pub struct StackBucket {
    pub name: String,
    pub region: String,
}

/// The account's buckets, in every region, whose names start with `prefix`.
pub async fn buckets(cx: &Aws, prefix: &str) -> Result<Vec<StackBucket>> {
    let request = cx
        .s3()
        .list_buckets()
        .prefix(prefix)
        .max_buckets(LARGEST_PAGE);
    let buckets = list!(request, buckets, continuation_token => set_continuation_token).await?;
    let described = buckets.into_iter().filter_map(|bucket| {
        Some(StackBucket {
            name: bucket.name?,
            region: bucket.bucket_region?,
        })
    });
    Ok(described.collect())
}

/// The stack that a bucket in this region belongs to, if the caller may know.
pub async fn bucket_owner(cx: &Aws, name: &str) -> Result<Option<String>> {
    let request = cx.s3().get_bucket_tagging().bucket(name);
    let reply = send!(request.expected_bucket_owner(&cx.place.account)).await;
    let reply = reply.unless(&[("NoSuch", ""), ("AccessDenied", "")])?;
    let mut tags = reply.into_iter().flat_map(|reply| reply.tag_set);
    Ok(tags.find(|tag| tag.key == OWNER_TAG).map(|tag| tag.value))
}
