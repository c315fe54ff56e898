//! Manifests and their tags.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::repositories::{Registry, Repository};
use super::{invalid, layers};
use crate::emulator::core::ids;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Cloud, Error, Fields, Result, Scope};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct StoredImage {
    /// The exact text, which the digest covers.
    manifest: String,
    media_type: String,
    tags: BTreeSet<String>,
    pushed: f64,
}

impl StoredImage {
    fn parsed(&self) -> Value {
        serde_json::from_str(&self.manifest).unwrap_or_default()
    }

    fn passes(&self, filter: &Value) -> bool {
        match filter.text("tagStatus") {
            "TAGGED" => !self.tags.is_empty(),
            "UNTAGGED" => self.tags.is_empty(),
            _ => true,
        }
    }

    fn description(&self, call: &Call, digest: &str, tag: &Value) -> Value {
        let size: u64 = self
            .parsed()
            .list("layers")
            .iter()
            .filter_map(|layer| layer["size"].as_u64())
            .sum();
        json!({
            "registryId": call.scope.account,
            "repositoryName": call.input["repositoryName"],
            "imageId": {"imageDigest": digest, "imageTag": tag},
            "imageDigest": digest,
            "imageTags": (!self.tags.is_empty()).then_some(&self.tags),
            "imageManifest": self.manifest,
            "imageManifestMediaType": self.media_type,
            "imageSizeInBytes": size,
            "imagePushedAt": self.pushed,
            "imageStatus": "ACTIVE",
        })
    }
}

impl Repository {
    /// By an `ImageIdentifier`.
    fn image(&self, id: &Value) -> Option<(&String, &StoredImage)> {
        let (digest, tag) = (id["imageDigest"].as_str(), id["imageTag"].as_str());
        digest.or(tag)?;
        let mut images = self.images.iter();
        images.find(|(key, image)| {
            digest.is_none_or(|digest| *key == digest)
                && tag.is_none_or(|tag| image.tags.contains(tag))
        })
    }

    fn check_references(&self, cloud: &Cloud, manifest: &Value) -> Result<()> {
        if manifest.has("manifests") {
            return match manifest
                .list("manifests")
                .iter()
                .find(|child| !self.images.contains_key(child.text("digest")))
            {
                Some(child) => Err(Error::new(
                    "ReferencedImagesNotFoundException",
                    format!(
                        "The image {} does not exist in the repository",
                        child["digest"]
                    ),
                )),
                None => Ok(()),
            };
        }
        if manifest["schemaVersion"] != 2
            || !manifest["config"].is_object()
            || !manifest["layers"].is_array()
        {
            return Err(invalid(
                "Invalid parameter at 'ImageManifest' failed to satisfy constraint: 'Invalid JSON syntax'",
            ));
        }
        for descriptor in manifest.list("layers").iter().chain([&manifest["config"]]) {
            let digest = descriptor.text("digest");
            let blob = self
                .blob(cloud, digest)?
                .ok_or_else(|| layers::missing(digest))?;
            if descriptor["size"] != blob.metadata()?.len() {
                return Err(invalid(format!(
                    "The manifest gives the wrong size for {digest}"
                )));
            }
        }
        Ok(())
    }
}

fn failure(id: &Value, code: &str, reason: &str) -> Value {
    json!({"imageId": id, "failureCode": code, "failureReason": reason})
}

fn not_found(id: &Value) -> Value {
    failure(id, "ImageNotFound", "Requested image not found")
}

pub fn put(call: &Call) -> Result<Value> {
    let (text, tag) = (call.text("imageManifest"), call.optional("imageTag"));
    let manifest: Value = serde_json::from_str(text).unwrap_or_default();
    let digest = format!("sha256:{}", ids::sha256_hex(text));
    if call
        .optional("imageDigest")
        .is_some_and(|claimed| claimed != digest)
    {
        return Err(Error::new(
            "ImageDigestDoesNotMatchException",
            format!("The manifest's digest is {digest}"),
        ));
    }
    Repository::change(call, |repository| {
        repository.check_references(&call.cloud, &manifest)?;
        let media_type = manifest["mediaType"]
            .as_str()
            .or(call.optional("imageManifestMediaType"));
        let media_type = media_type.ok_or_else(|| {
            invalid("A manifest without a mediaType needs imageManifestMediaType")
        })?;
        if repository
            .image(&json!({"imageDigest": digest, "imageTag": tag}))
            .is_some()
        {
            return Err(Error::new(
                "ImageAlreadyExistsException",
                format!("Image with digest '{digest}' already exists in the repository"),
            ));
        }
        let moved = tag.filter(|tag| {
            repository
                .images
                .values_mut()
                .any(|image| image.tags.remove(*tag))
        });
        if let Some(tag) = moved
            && repository
                .description
                .text("imageTagMutability")
                .starts_with("IMMUTABLE")
        {
            let message = format!(
                "The image tag '{tag}' already exists and cannot be overwritten because the tag is immutable."
            );
            return Err(Error::new("ImageTagAlreadyExistsException", message));
        }
        let image = repository
            .images
            .entry(digest.clone())
            .or_insert_with(|| StoredImage {
                manifest: text.to_owned(),
                media_type: media_type.to_owned(),
                tags: BTreeSet::new(),
                pushed: now(),
            });
        image.tags.extend(tag.map(str::to_owned));
        Ok(json!({"image": image.description(call, &digest, &call.input["imageTag"])}))
    })
}

pub fn get(call: &Call) -> Result<Value> {
    let repository = Repository::of(call)?;
    let accepted = call.input.texts("acceptedMediaTypes");
    let is_accepted =
        |image: &StoredImage| accepted.is_empty() || accepted.contains(&&*image.media_type);
    let (mut images, mut failures) = (Vec::new(), Vec::new());
    for id in call.input.list("imageIds") {
        match repository.image(id) {
            Some((_, image)) if id.has("imageTag") && !is_accepted(image) => {
                return Err(Error::unsupported(
                    "translating a manifest to another media type",
                ));
            }
            Some((digest, image)) => images.push(image.description(call, digest, &id["imageTag"])),
            None => failures.push(not_found(id)),
        }
    }
    Ok(json!({"images": images, "failures": failures}))
}

/// A tag takes only itself away, and the image with it when it was the last.
pub fn delete(call: &Call) -> Result<Value> {
    Repository::change(call, |repository| {
        let (mut deleted, mut failures) = (Vec::new(), Vec::new());
        for id in call.input.list("imageIds") {
            let Some((digest, mut image)) = repository
                .image(id)
                .map(|(digest, image)| (digest.clone(), image.clone()))
            else {
                failures.push(not_found(id));
                continue;
            };
            let lists_it = |index: &StoredImage| {
                index
                    .parsed()
                    .list("manifests")
                    .iter()
                    .any(|child| child["digest"] == digest)
            };
            if image.tags.remove(id.text("imageTag")) && !image.tags.is_empty() {
                repository.images.insert(digest.clone(), image);
            } else if repository.images.values().any(lists_it) {
                failures.push(failure(
                    id,
                    "ImageReferencedByManifestList",
                    "Requested image referenced by manifest list",
                ));
                continue;
            } else {
                repository.images.remove(&digest);
            }
            deleted.push(id.merged(json!({"imageDigest": digest})));
        }
        Ok(json!({"imageIds": deleted, "failures": failures}))
    })
}

pub fn describe(call: &Call) -> Result<Value> {
    let repository = Repository::of(call)?;
    let named = |id: &Value| {
        repository.image(id).ok_or_else(|| {
            Error::new(
                "ImageNotFoundException",
                format!("The image with imageId {id} does not exist within the repository"),
            )
        })
    };
    let mut images: Vec<_> = match call.input.list("imageIds") {
        [] => repository.images.iter().collect(),
        ids => ids.iter().map(named).collect::<Result<_>>()?,
    };
    images.retain(|(_, image)| image.passes(&call.input["filter"]));
    let details = images
        .into_iter()
        .map(|(digest, image)| (digest, image.description(call, digest, &Value::Null)));
    let page = call.page(details, "nextToken", "maxResults", 100)?;
    Ok(json!({"imageDetails": page.items, "nextToken": page.next}))
}

pub fn list(call: &Call) -> Result<Value> {
    let mut ids = Vec::new();
    for (digest, image) in Repository::of(call)?
        .images
        .iter()
        .filter(|(_, image)| image.passes(&call.input["filter"]))
    {
        let tags = image
            .tags
            .iter()
            .map(Some)
            .chain(image.tags.is_empty().then_some(None));
        ids.extend(tags.map(|tag| {
            (
                format!("{digest}{tag:?}"),
                json!({"imageDigest": digest, "imageTag": tag}),
            )
        }));
    }
    let page = call.page(ids, "nextToken", "maxResults", 100)?;
    Ok(json!({"imageIds": page.items, "nextToken": page.next}))
}

pub struct Image {
    pub digest: String,
    pub config: Value,
    pub layers: Vec<Layer>,
}

pub struct Layer {
    pub digest: String,
    pub size: u64,
    pub path: PathBuf,
}

fn parse_uri(uri: &str) -> Option<(Scope, &str, Value)> {
    let (host, path) = uri.split_once('/')?;
    let (account, region) = host
        .strip_suffix(".amazonaws.com")?
        .split_once(".dkr.ecr.")?;
    let (tagged, digest) = path
        .split_once('@')
        .map_or((path, None), |(tagged, digest)| (tagged, Some(digest)));
    let (name, tag) = tagged.split_once(':').unwrap_or((tagged, "latest"));
    let id = json!({"imageDigest": digest, "imageTag": digest.is_none().then_some(tag)});
    Some((Scope::new(account, region), name, id))
}

/// What a pull of `uri` gives. From an index that is the ARM64 image, or else the first.
pub fn image(cloud: &Cloud, uri: &str) -> Result<Option<Image>> {
    let Some((scope, name, id)) = parse_uri(uri) else {
        return Ok(None);
    };
    let registry = cloud.state::<Registry>(&scope)?;
    let Some(repository) = registry.0.get(name) else {
        return Ok(None);
    };
    let found = repository.image(&id).and_then(|(digest, image)| {
        let manifest = image.parsed();
        let children = manifest.list("manifests");
        match children
            .iter()
            .find(|child| child["platform"]["architecture"] == "arm64")
            .or(children.first())
        {
            Some(child) => repository.images.get_key_value(child.text("digest")),
            None => Some((digest, image)),
        }
    });
    let Some((digest, stored)) = found else {
        return Ok(None);
    };
    let manifest = stored.parsed();
    let layer = |descriptor: &Value| -> Result<Layer> {
        let digest = descriptor.text("digest");
        Ok(Layer {
            digest: digest.to_owned(),
            size: descriptor["size"].as_u64().unwrap_or_default(),
            path: repository
                .blob(cloud, digest)?
                .ok_or_else(|| layers::missing(digest))?,
        })
    };
    Ok(Some(Image {
        digest: digest.clone(),
        config: serde_json::from_slice(&std::fs::read(layer(&manifest["config"])?.path)?)
            .unwrap_or_default(),
        layers: manifest
            .list("layers")
            .iter()
            .map(layer)
            .collect::<Result<_>>()?,
    }))
}
