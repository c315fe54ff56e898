//! Takes in a function's zip.

use std::io::{Read, Write};
use std::path::Path;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use super::invalid;
use crate::emulator::services::s3;
use crate::emulator::{Call, Error, Fields, Result, workload};

const MAX_INLINE_BYTES: usize = 50 << 20;
const MAX_UNZIPPED_BYTES: u128 = 250 << 20;

/// A checked zip that is not yet a function's.
pub struct Code {
    path: std::path::PathBuf,
    _upload: Option<tempfile::NamedTempFile>,
    /// The members of a function's configuration that describe it.
    pub facts: Value,
}

impl Code {
    /// `source` has `ZipFile`, or `S3Bucket` and `S3Key`.
    pub fn receive(call: &Call, source: &Value) -> Result<Self> {
        if source.has("ImageUri") {
            return Err(Error::unsupported("Lambda functions from images"));
        }
        let (path, upload) = match (
            source.has("ZipFile"),
            source.has("S3Bucket") && source.has("S3Key"),
        ) {
            (true, false) => {
                let bytes = source.blob("ZipFile")?;
                if bytes.len() > MAX_INLINE_BYTES {
                    return Err(Error::new(
                        "RequestEntityTooLargeException",
                        format!(
                            "Request must be smaller than 70167211 bytes for the {} operation",
                            call.operation
                        ),
                    )
                    .status(413));
                }
                let mut file = tempfile::NamedTempFile::new_in(call.cloud.folder("code")?)?;
                file.write_all(&bytes)?;
                (file.path().to_owned(), Some(file))
            }
            (false, true) => (from_s3(call, source)?, None),
            _ => return Err(invalid("Please provide a source for function code.")),
        };
        let zip = workload::open_zip(&path).map_err(|_| {
            invalid(
                "Could not unzip uploaded file. Please check your file, then try to upload again.",
            )
        })?;
        if zip.is_empty() {
            return Err(invalid("Uploaded file must be a non-empty zip"));
        }
        if zip.decompressed_size() > Some(MAX_UNZIPPED_BYTES) {
            return Err(invalid(format!(
                "Unzipped size must be smaller than {MAX_UNZIPPED_BYTES} bytes"
            )));
        }
        let facts = json!({"CodeSha256": digest(&path)?, "CodeSize": path.metadata()?.len()});
        Ok(Self {
            path,
            _upload: upload,
            facts,
        })
    }

    pub fn keep(&self, call: &Call) -> Result<String> {
        workload::keep_code(&call.cloud, &self.path)
    }
}

fn from_s3(call: &Call, source: &Value) -> Result<std::path::PathBuf> {
    let (bucket, key) = (source.text("S3Bucket"), source.text("S3Key"));
    let failed = |code: &str, why: &str| {
        invalid(format!(
            "Error occurred while GetObject. S3 Error Code: {code}. S3 Error Message: {why}"
        ))
    };
    call.authorize("s3:GetObject", &format!("arn:aws:s3:::{bucket}/{key}"))?;
    match s3::object(&call.cloud, bucket, key, source["S3ObjectVersion"].as_str())? {
        None => Err(failed("NoSuchKey", "The specified key does not exist.")),
        Some(object) if object.scope.account != call.scope.account => {
            Err(failed("AccessDenied", "Access Denied"))
        }
        Some(object) if object.scope.region != call.scope.region => Err(failed(
            "PermanentRedirect",
            &format!("The bucket is in this region: {}.", object.scope.region),
        )),
        Some(object) => Ok(object.path),
    }
}

fn digest(path: &Path) -> Result<String> {
    let (mut file, mut hash, mut buffer) =
        (std::fs::File::open(path)?, Sha256::new(), vec![0; 1 << 16]);
    while let length @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..length]);
    }
    Ok(BASE64_STANDARD.encode(hash.finalize()))
}
