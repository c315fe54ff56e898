//! The calls on buckets.

use axum::response::IntoResponse;
use serde_json::{Value, json};

use super::{Bucket, S3, no_such_bucket};
use crate::emulator::core::tags::Tags;
use crate::emulator::core::{ids, timing, wire};
use crate::emulator::{Call, Error, Fields, Reply, Result};

/// The region that has no location constraint.
const FIRST_REGION: &str = "us-east-1";
const RESERVED_PREFIXES: [&str; 3] = ["xn--", "sthree-", "amzn-s3-demo-"];
const RESERVED_SUFFIXES: [&str; 5] = ["-s3alias", "--ol-s3", ".mrap", "--x-s3", "--table-s3"];

pub fn create(call: &Call) -> Result<Value> {
    let name = call.text("Bucket");
    let configuration = &call.input["CreateBucketConfiguration"];
    let is_regional = call.text("BucketNamespace") == "account-regional";
    check_name(call, name, is_regional)?;
    let location = configuration["LocationConstraint"].as_str();
    if location == Some(FIRST_REGION) {
        let message = "The specified location-constraint is not valid";
        return Err(Error::new("InvalidLocationConstraint", message));
    }
    if location.unwrap_or(FIRST_REGION) != call.scope.region {
        let message = "The location constraint is incompatible for the region specific endpoint this request was sent to.";
        return Err(Error::new("IllegalLocationConstraintException", message));
    }
    let bucket = Bucket {
        id: ids::uuid(),
        scope: call.scope.clone(),
        created: timing::now().floor(),
        tags: Tags::parse(&configuration["Tags"])?,
        versioning: None,
    };
    call.update(|s3: &mut S3| {
        let (code, message) = match s3.buckets.get(name) {
            None => {
                s3.buckets.insert(name.to_owned(), bucket);
                return Ok(());
            }
            Some(old) if old.scope == call.scope && old.scope.region == FIRST_REGION && !is_regional => return Ok(()),
            Some(old) if old.scope.account == call.scope.account => {
                ("BucketAlreadyOwnedByYou", "Your previous request to create the named bucket succeeded and you already own it.")
            }
            Some(_) => ("BucketAlreadyExists", "The requested bucket name is not available."),
        };
        Err(Error::new(code, message).status(409))
    })?;
    Ok(json!({"Location": format!("/{name}")}))
}

fn check_name(call: &Call, name: &str, is_regional: bool) -> Result<()> {
    let is_plain = |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit();
    let is_label = |label: &str| {
        label.starts_with(is_plain)
            && label.ends_with(is_plain)
            && label
                .chars()
                .all(|letter| is_plain(letter) || letter == '-')
    };
    let is_valid = (3..=63).contains(&name.len())
        && name.split('.').all(is_label)
        && name.parse::<std::net::Ipv4Addr>().is_err()
        && !RESERVED_PREFIXES
            .iter()
            .any(|prefix| name.starts_with(prefix))
        && !RESERVED_SUFFIXES
            .iter()
            .any(|suffix| name.ends_with(suffix));
    if !is_valid {
        return Err(Error::new(
            "InvalidBucketName",
            "The specified bucket is not valid.",
        ));
    }
    let suffix = format!("-{}-{}-an", call.scope.account, call.scope.region);
    let fits_namespace = if is_regional {
        name.ends_with(&suffix)
    } else {
        !name.ends_with("-an")
    };
    if !fits_namespace {
        let message = format!(
            "A name in the account regional namespace ends in {suffix}, and no other name ends in -an."
        );
        return Err(Error::new("InvalidBucketNamespace", message));
    }
    Ok(())
}

pub fn list(call: &Call) -> Result<Value> {
    let s3 = call.state::<S3>()?;
    let own = s3.buckets.iter().filter(|(name, bucket)| {
        bucket.scope.account == call.scope.account
            && name.starts_with(call.text("Prefix"))
            && call
                .optional("BucketRegion")
                .is_none_or(|region| region == bucket.scope.region)
    });
    let described = own.map(|(name, bucket)| (name, json!({"Name": name, "CreationDate": bucket.created, "BucketRegion": bucket.scope.region})));
    let page = call.page(described, "ContinuationToken", "MaxBuckets", 10_000)?;
    Ok(
        json!({"Buckets": page.items, "ContinuationToken": page.next, "Owner": {"ID": ids::sha256_hex(&call.scope.account)}}),
    )
}

pub fn handle(call: &Call, bucket: &Bucket) -> Result<Reply> {
    let region = bucket.scope.region.as_str();
    let output = match call.operation {
        "HeadBucket" => json!({"BucketRegion": region}),
        "DeleteBucket" => delete(call, bucket)?,
        "GetBucketLocation" => {
            // Its only member is the root element.
            let constraint = if region == FIRST_REGION { "" } else { region };
            return Ok(Reply::Raw(
                wire::element("LocationConstraint", constraint).into_response(),
            ));
        }
        "GetBucketTagging" if bucket.tags.0.is_empty() => {
            return Err(Error::new("NoSuchTagSet", "The TagSet does not exist").status(404));
        }
        "GetBucketTagging" => json!({"TagSet": bucket.tags.to_list()}),
        "PutBucketTagging" | "DeleteBucketTagging" => {
            let tags = Tags::parse(&call.input["Tagging"]["TagSet"])?;
            change(call, |bucket| bucket.tags = tags)?
        }
        "GetBucketVersioning" => json!({"Status": bucket.versioning}),
        "PutBucketVersioning" => {
            let status = call.input["VersioningConfiguration"].text("Status");
            change(call, |bucket| bucket.versioning = Some(status.to_owned()))?
        }
        _ => return Err(call.unsupported()),
    };
    Ok(output.into())
}

fn change(call: &Call, edit: impl FnOnce(&mut Bucket)) -> Result<Value> {
    call.update(|s3: &mut S3| {
        s3.buckets
            .get_mut(call.text("Bucket"))
            .map(edit)
            .ok_or_else(no_such_bucket)
    })?;
    Ok(json!({}))
}

fn delete(call: &Call, bucket: &Bucket) -> Result<Value> {
    let objects = bucket.objects(&call.cloud)?;
    // Held to the end, so that no object arrives between the check and the removal.
    let objects = objects.lock();
    if !objects.rows().is_empty() {
        return Err(Error::new(
            "BucketNotEmpty",
            "The bucket you tried to delete is not empty",
        )
        .status(409));
    }
    call.update(|s3: &mut S3| {
        s3.buckets
            .remove(call.text("Bucket"))
            .ok_or_else(no_such_bucket)
    })?;
    call.cloud.delete_table(&bucket.id)?;
    Ok(json!({}))
}
