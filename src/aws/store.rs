//! State and the lock as objects in the stack's bucket, guarded by S3's conditional writes.

use std::sync::{Arc, OnceLock};

use anyhow::Result;
use async_trait::async_trait;
use aws_sdk_s3::config::interceptors::BeforeDeserializationInterceptorContextRef;
use aws_sdk_s3::config::{ConfigBag, Intercept, RuntimeComponents};
use aws_sdk_s3::error::BoxError;
use aws_sdk_s3::primitives::ByteStream;
use futures::future::LocalBoxFuture;
use jiff::Timestamp;
use jiff::fmt::rfc2822::DateTimeParser;

use super::bucket::purge;
use super::fault::{Delivery, Fault, Symptom, Tolerant, present, shows};
use super::retry::{Backoff, list, send};
use super::{Aws, StateBucket};
use crate::engine::{Store, Stored};

/// An `If-Match` on a key that is gone gives "no such key".
const CONDITION_FAILED: &[Symptom] = &[("PreconditionFailed", ""), ("NoSuchKey", "")];

const NO_BUCKET: &[Symptom] = &[("NoSuchBucket", "")];

pub struct S3Store {
    cx: Aws,
    bucket: StateBucket,
}

impl S3Store {
    pub fn new(cx: &Aws, bucket: StateBucket) -> Self {
        Self {
            cx: cx.clone(),
            bucket,
        }
    }

    fn owner(&self) -> &str {
        &self.cx.place.account
    }

    async fn download(&self, key: &str) -> Result<Download, Fault> {
        let request = self.cx.s3().get_object().bucket(&self.bucket.name).key(key);
        let date = ReplyDate::default();
        let request = request.expected_bucket_owner(self.owner()).customize();
        let reply = request.interceptor(date.clone()).send().await?;
        let body = reply.body.collect().await;
        let body =
            body.map_err(|error| Fault::unanswered("s3:GetObject", Delivery::NoReply, &error))?;
        Ok(Download {
            bytes: body.to_vec(),
            e_tag: reply.e_tag,
            last_modified: reply.last_modified.map(|time| time.secs()),
            date: date.0.get().copied(),
        })
    }
}

struct Download {
    bytes: Vec<u8>,
    e_tag: Option<String>,
    last_modified: Option<i64>,
    date: Option<Timestamp>,
}

/// S3's clock, from a reply's `Date` header, which the SDK's outputs leave out.
#[derive(Clone, Debug, Default)]
struct ReplyDate(Arc<OnceLock<Timestamp>>);

impl Intercept for ReplyDate {
    fn name(&self) -> &'static str {
        "ReplyDate"
    }

    fn read_before_deserialization(
        &self,
        context: &BeforeDeserializationInterceptorContextRef<'_>,
        _components: &RuntimeComponents,
        _config: &mut ConfigBag,
    ) -> Result<(), BoxError> {
        if let Some(header) = context.response().headers().get("date") {
            let date = DateTimeParser::new().parse_timestamp(header)?;
            self.0.get_or_init(|| date);
        }
        Ok(())
    }
}

#[async_trait]
impl Store for S3Store {
    fn location(&self, key: &str) -> String {
        format!("s3://{}/{key}", self.bucket.name)
    }

    async fn get(&self, key: &str) -> Result<Option<Stored>> {
        let Some(object) = Backoff::new(&[]).run(|| self.download(key)).await.found()? else {
            return Ok(None);
        };
        Ok(Some(Stored {
            bytes: object.bytes,
            revision: present(object.e_tag, "ETag")?,
            written_at: Timestamp::from_second(present(object.last_modified, "Last-Modified")?)?,
            read_at: present(object.date, "Date")?,
        }))
    }

    async fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let request = self.cx.s3().list_objects_v2().bucket(&self.bucket.name);
        let request = request.expected_bucket_owner(self.owner()).prefix(prefix);
        let objects = list!(request, contents, next_continuation_token => set_continuation_token);
        let objects = objects.await.found()?.unwrap_or_default();
        Ok(objects
            .into_iter()
            .filter_map(|object| object.key)
            .collect())
    }

    fn prepare(&self) -> LocalBoxFuture<'_, Result<()>> {
        Box::pin(async { self.bucket.ensure(&self.cx).await })
    }

    async fn put(&self, key: &str, bytes: &[u8], expected: Option<&str>) -> Result<Option<String>> {
        let request = || {
            let request = self.cx.s3().put_object().bucket(&self.bucket.name).key(key);
            request
                .expected_bucket_owner(self.owner())
                .content_type("application/json")
                .set_if_match(expected.map(String::from))
                .set_if_none_match(expected.is_none().then(|| "*".into()))
                .body(ByteStream::from(bytes.to_vec()))
                .send()
        };
        // Parts of S3 may not know a new bucket yet.
        let not_yet = if expected.is_none() { NO_BUCKET } else { &[] };
        match Backoff::new(not_yet)
            .run(request)
            .await
            .unless(CONDITION_FAILED)?
        {
            Some(reply) => present(reply.e_tag, "ETag").map(Some),
            // The write in our way may be our own, whose reply was lost.
            None => Ok(self
                .get(key)
                .await?
                .filter(|now| now.bytes == bytes)
                .map(|now| now.revision)),
        }
    }

    async fn delete(&self, key: &str, expected: Option<&str>) -> Result<()> {
        let request = self
            .cx
            .s3()
            .delete_object()
            .bucket(&self.bucket.name)
            .key(key);
        let request = request
            .expected_bucket_owner(self.owner())
            .set_if_match(expected.map(String::from));
        send!(request).await.unless(CONDITION_FAILED).or_gone()
    }

    async fn remove(&self) -> Result<()> {
        match self.bucket.remove(&self.cx).await {
            // Somebody turned versioning on, so the deleted state and lock are still there.
            Err(error) if shows(&error, &[("BucketNotEmpty", "")]) => {
                let (cx, bucket) = (&self.cx, &self.bucket.name);
                purge(cx, bucket, "", |version| {
                    !version.current && !version.is_marker
                })
                .await?;
                // Last, as deleting a marker makes the version behind it the current one.
                purge(cx, bucket, "", |version| version.is_marker).await?;
                self.bucket.remove(&self.cx).await
            }
            result => result,
        }
    }
}
