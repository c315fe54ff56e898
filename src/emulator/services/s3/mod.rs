//! S3, addressed by path. Objects' bytes stay on disk.

mod buckets;
mod listing;
mod objects;
mod upload;

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use axum::response::IntoResponse;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::Value;

pub use upload::Upload;

use crate::emulator::core::store::Reach;
use crate::emulator::core::table::Table;
use crate::emulator::core::tags::Tags;
use crate::emulator::core::wire;
use crate::emulator::{Call, Cloud, Error, Fields, Permission, Reply, Result, Scope, State};

/// Bucket names are one namespace for all accounts.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct S3 {
    buckets: BTreeMap<String, Bucket>,
}

impl State for S3 {
    const NAME: &'static str = "s3";
    const REACH: Reach = Reach::World;
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Bucket {
    /// Names its table of objects.
    id: String,
    scope: Scope,
    created: f64,
    tags: Tags,
    versioning: Option<String>,
}

/// The id of a version written while versioning is off.
const NULL_VERSION: &str = "null";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Version {
    id: String,
    /// None for a delete marker.
    file: Option<String>,
    size: u64,
    etag: String,
    modified: f64,
    /// The content type, metadata and the like, as they were put.
    headers: Value,
    tags: Tags,
}

/// Each key's versions, oldest first.
type Objects = Table<Vec<Version>>;

impl Bucket {
    fn objects(&self, cloud: &Cloud) -> Result<Arc<Mutex<Objects>>> {
        cloud.table(&self.id)
    }
}

/// The version with this id, or the latest; never a delete marker.
fn find_version<'a>(objects: &'a Objects, key: &str, id: Option<&str>) -> Option<&'a Version> {
    let version = objects
        .rows()
        .get(key)?
        .iter()
        .rfind(|version| id.is_none_or(|id| version.id == id));
    version.filter(|version| version.file.is_some())
}

fn files(cloud: &Cloud) -> Result<PathBuf> {
    cloud.folder("s3")
}

pub struct StoredObject {
    /// Goes away with the object: copy or hard-link what must outlive it.
    pub path: PathBuf,
    pub size: u64,
    /// The bucket's.
    pub scope: Scope,
}

/// Checks no permission.
pub fn object(
    cloud: &Cloud,
    bucket: &str,
    key: &str,
    version: Option<&str>,
) -> Result<Option<StoredObject>> {
    let s3 = cloud.state::<S3>(&Scope::default())?;
    let Some(bucket) = s3.buckets.get(bucket) else {
        return Ok(None);
    };
    let (folder, objects) = (files(cloud)?, bucket.objects(cloud)?);
    let version = find_version(&objects.lock(), key, version).cloned();
    Ok(version.map(|version| StoredObject {
        path: folder.join(version.file.unwrap_or_default()),
        size: version.size,
        scope: bucket.scope.clone(),
    }))
}

fn arn(call: &Call, key: Option<&str>) -> String {
    let key = key.map(|key| format!("/{key}")).unwrap_or_default();
    format!("arn:aws:s3:::{}{key}", call.text("Bucket"))
}

pub fn permissions(call: &Call) -> Vec<Permission> {
    let input = &call.input;
    let actions: &[&str] = match call.operation {
        "ListBuckets" => return vec![Permission::new("s3:ListAllMyBuckets", "*")],
        // Each key is judged by itself.
        "DeleteObjects" => &[],
        "CreateBucket" if input["CreateBucketConfiguration"].has("Tags") => {
            &["CreateBucket", "TagResource"]
        }
        "HeadBucket" | "ListObjectsV2" => &["ListBucket"],
        "ListObjectVersions" => &["ListBucketVersions"],
        "DeleteBucketTagging" => &["PutBucketTagging"],
        "GetObject" | "HeadObject" if input.has("VersionId") => &["GetObjectVersion"],
        "HeadObject" => &["GetObject"],
        "DeleteObject" if input.has("VersionId") => &["DeleteObjectVersion"],
        "PutObject" | "DeleteObject" if input.has("IfMatch") => &[call.operation, "GetObject"],
        _ => &[call.operation],
    };
    let tagging =
        (call.operation == "PutObject" && input.has("Tagging")).then_some(&"PutObjectTagging");
    let permission =
        |action| Permission::new(format!("s3:{action}"), arn(call, call.optional("Key")));
    actions.iter().chain(tagging).map(permission).collect()
}

pub fn handle(call: &Call) -> Result<Reply> {
    match call.operation {
        "CreateBucket" => return buckets::create(call).map(Reply::from),
        "ListBuckets" => return buckets::list(call).map(Reply::from),
        _ => {}
    }
    let s3 = call.state::<S3>()?;
    let bucket = s3
        .buckets
        .get(call.text("Bucket"))
        .ok_or_else(no_such_bucket)?;
    let owner = &bucket.scope.account;
    if *owner != call.scope.account
        || call
            .optional("ExpectedBucketOwner")
            .is_some_and(|expected| expected != owner)
    {
        return Err(Error::new("AccessDenied", "Access Denied").status(403));
    }
    if bucket.scope.region != call.scope.region && call.operation != "GetBucketLocation" {
        return Ok(redirect(bucket));
    }
    match call.operation {
        "ListObjectsV2" => listing::objects(call, bucket).map(Reply::from),
        "ListObjectVersions" => listing::versions(call, bucket).map(Reply::from),
        operation if operation.contains("Object") => objects::handle(call, bucket),
        _ => buckets::handle(call, bucket),
    }
}

fn no_such_bucket() -> Error {
    Error::new("NoSuchBucket", "The specified bucket does not exist").status(404)
}

fn redirect(bucket: &Bucket) -> Reply {
    let message =
        "The bucket you are attempting to access must be addressed using the specified endpoint.";
    let body = format!(
        "<Error>{}{}</Error>",
        wire::element("Code", "PermanentRedirect"),
        wire::element("Message", message)
    );
    let region = [("x-amz-bucket-region", bucket.scope.region.clone())];
    Reply::Raw((http::StatusCode::MOVED_PERMANENTLY, region, body).into_response())
}
