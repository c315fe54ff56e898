//! A zip, or an API's description, in the stack's bucket, named by the hash of its sources.

use std::fs::File;
use std::io::Write;

use aws_sdk_s3::primitives::ByteStream;
use base64::prelude::{BASE64_STANDARD, Engine};

use crate::aws::bucket::purge;
use crate::aws::context::{UPLOAD_TIMEOUT, timeouts};
use crate::aws::fault::{Delivery, Fault};
use crate::aws::kinds::prelude::*;
use crate::aws::retry::Backoff;
use crate::build::Archive;
use crate::engine::Mentions;

/// The newest zips stay even if nothing names them, as a session may still run an older one.
const KEPT_ZIPS: usize = 5;
const DIGEST_FIELD: &str = "sha256";
const READ_BUFFER: usize = 256 << 10;

/// Outputs: `bucket`, and `key`, `sha256` and `source_hash`, which change together.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct CodeObject {
    pub bucket: String,
    /// Its folder under `code/`, which no other object shares, such as `bridge`.
    pub name: String,
    pub source_hash: String,
    /// For an API's description, which is no zip: `json` or `yaml`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extension: Option<String>,
}

#[async_trait(?Send)]
impl Kind for CodeObject {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["bucket", "name", "source_hash"],
        replace_on: &[RENAME, ("bucket", "it belongs to its bucket")],
        changing_outputs: &["key", "sha256", "source_hash"],
        prunes: true,
        ..Rules::named("code_object")
    };

    fn artifact(&self) -> Option<&str> {
        Some(&self.source_hash)
    }

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let request = cx.s3().head_object().bucket(&self.bucket).key(self.key());
        let Some(object) = send!(request.expected_bucket_owner(&cx.place.account))
            .await
            .found()?
        else {
            return Ok(None);
        };
        // An object that somebody else wrote has no digest, and is uploaded again.
        let Some(sha256) = object
            .metadata()
            .and_then(|fields| fields.get(DIGEST_FIELD))
        else {
            return Ok(None);
        };
        Ok(Some(Live::new(self.clone(), self.outputs(sha256))))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let zip = cx.zip(&self.source_hash).await?;
        step::report(format!("uploading {} KiB", zip.size >> 10));
        let checksum = BASE64_STANDARD.encode(hex::decode(&zip.sha256)?);
        step::unless_stopped(Backoff::new(&[]).run(|| self.upload(cx, &zip, &checksum))).await??;
        Ok(self.outputs(&zip.sha256))
    }

    async fn update(&self, cx: &Aws, _live: &Live<Self>) -> Result<Outputs> {
        if let Some(uploaded) = self.read(cx, &Outputs::new()).await? {
            return Ok(uploaded.outputs);
        }
        self.create(cx).await
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        purge(cx, &self.bucket, &self.folder(), |_| true)
            .await
            .or_gone()
    }

    async fn prune(&self, cx: &Aws, in_use: &Mentions) -> Result<()> {
        let request = cx
            .s3()
            .list_objects_v2()
            .bucket(&self.bucket)
            .prefix(self.folder());
        let request = request.expected_bucket_owner(&cx.place.account);
        let mut zips =
            list!(request, contents, next_continuation_token => set_continuation_token).await?;
        zips.sort_by_key(|zip| zip.last_modified);
        zips.truncate(zips.len().saturating_sub(KEPT_ZIPS));
        zips.retain(|zip| {
            let name = zip.key().and_then(|key| key.rsplit('/').next());
            let hash = name.and_then(|name| name.split('.').next());
            hash.is_some_and(|hash| !in_use.include(hash))
        });
        if zips.is_empty() {
            return Ok(());
        }
        purge(cx, &self.bucket, &self.folder(), |version| {
            zips.iter().any(|zip| zip.key() == Some(version.key))
        })
        .await
    }
}

impl CodeObject {
    /// The zip as a temporary file, or `None` if it is not there.
    pub async fn download(&self, cx: &Aws) -> Result<Option<File>> {
        let fetching = Backoff::new(&[]).run(|| self.fetch(cx));
        step::unless_stopped(fetching).await?.found()
    }

    async fn fetch(&self, cx: &Aws) -> Result<File, Fault> {
        let request = cx.s3().get_object().bucket(&self.bucket).key(self.key());
        let mut body = request
            .expected_bucket_owner(&cx.place.account)
            .send()
            .await?
            .body;
        let unwritable =
            |error: std::io::Error| Fault::unanswered("s3:GetObject", Delivery::NotSent, &error);
        let mut file = tempfile::tempfile().map_err(unwritable)?;
        while let Some(chunk) = body.next().await {
            let chunk = chunk
                .map_err(|error| Fault::unanswered("s3:GetObject", Delivery::NoReply, &error))?;
            file.write_all(&chunk).map_err(unwritable)?;
        }
        Ok(file)
    }

    fn folder(&self) -> String {
        format!("code/{}/", self.name)
    }

    fn key(&self) -> String {
        let extension = self.extension.as_deref().unwrap_or("zip");
        format!("{}{}.{extension}", self.folder(), self.source_hash)
    }

    async fn upload(&self, cx: &Aws, zip: &Archive, checksum: &str) -> Result<(), Fault> {
        let body = ByteStream::read_from()
            .path(&zip.path)
            .buffer_size(READ_BUFFER)
            .build()
            .await;
        let body =
            body.map_err(|error| Fault::unanswered("s3:PutObject", Delivery::NotSent, &error))?;
        let request = cx
            .s3()
            .put_object()
            .bucket(&self.bucket)
            .key(self.key())
            .expected_bucket_owner(&cx.place.account);
        let request = request
            .metadata(DIGEST_FIELD, &zip.sha256)
            .checksum_sha256(checksum)
            .body(body);
        let patient = aws_sdk_s3::Config::builder().timeout_config(timeouts(UPLOAD_TIMEOUT));
        request.customize().config_override(patient).send().await?;
        Ok(())
    }

    fn outputs(&self, sha256: &str) -> Outputs {
        outputs([
            ("bucket", &self.bucket),
            ("key", &self.key()),
            ("sha256", sha256),
            ("source_hash", &self.source_hash),
        ])
    }
}

impl Described for CodeObject {
    /// The bucket's grant covers its objects.
    fn grants(&self, _place: &Place) -> Vec<Grant> {
        Vec::new()
    }
}
