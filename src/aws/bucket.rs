//! Listing and deleting a bucket's objects, old versions included.

use anyhow::{Result, bail};
use aws_sdk_s3::types::{Delete, ObjectIdentifier};

use super::Aws;
use super::retry::send;

/// One version of an object, or a delete marker.
pub struct ObjectVersion<'a> {
    pub key: &'a str,
    /// Whether this is what reading the key gives.
    pub current: bool,
    pub is_marker: bool,
}

/// Deletes the versions under `prefix` that `doomed` picks, a page at a time.
pub async fn purge(
    cx: &Aws,
    bucket: &str,
    prefix: &str,
    doomed: impl Fn(ObjectVersion) -> bool,
) -> Result<()> {
    let owner = &cx.place.account;
    let list = cx
        .s3()
        .list_object_versions()
        .bucket(bucket)
        .expected_bucket_owner(owner)
        .prefix(prefix);
    let mut request = list.clone();
    loop {
        let page = send!(request).await?;
        let versions = page.versions().iter().map(|it| {
            (
                it.key(),
                it.version_id(),
                it.is_latest() == Some(true),
                false,
            )
        });
        let markers = page
            .delete_markers()
            .iter()
            .map(|it| (it.key(), it.version_id(), false, true));
        let mut objects = Vec::new();
        for (key, id, current, is_marker) in versions.chain(markers) {
            let key = key.unwrap_or_default();
            if doomed(ObjectVersion {
                key,
                current,
                is_marker,
            }) {
                objects.push(
                    ObjectIdentifier::builder()
                        .key(key)
                        .set_version_id(id.map(String::from))
                        .build()?,
                );
            }
        }
        if !objects.is_empty() {
            delete(cx, bucket, objects).await?;
        }
        if page.is_truncated != Some(true) {
            return Ok(());
        }
        request = list
            .clone()
            .set_key_marker(page.next_key_marker)
            .set_version_id_marker(page.next_version_id_marker);
    }
}

async fn delete(cx: &Aws, bucket: &str, objects: Vec<ObjectIdentifier>) -> Result<()> {
    let batch = Delete::builder()
        .set_objects(Some(objects))
        .quiet(true)
        .build()?;
    let request = cx
        .s3()
        .delete_objects()
        .bucket(bucket)
        .expected_bucket_owner(&cx.place.account);
    // The failures of single keys come inside a successful reply.
    if let Some(failure) = send!(request.delete(batch)).await?.errors().first() {
        let [key, code, message] =
            [failure.key(), failure.code(), failure.message()].map(Option::unwrap_or_default);
        bail!("s3:DeleteObjects could not delete `{key}`: {code}: {message}");
    }
    Ok(())
}
