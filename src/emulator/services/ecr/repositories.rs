//! Repositories, and the state that holds their images.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::images::StoredImage;
use super::invalid;
use crate::emulator::core::ids::{self, Arn};
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Cloud, Error, Fields, Result, Scope, State};

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Registry(pub BTreeMap<String, Repository>);

impl State for Registry {
    const NAME: &'static str = "ecr";
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Repository {
    pub description: Value,
    /// Names the folder of its blobs, so that a new repository of the same name starts empty.
    pub store: String,
    pub lifecycle_policy: Option<String>,
    /// By digest.
    pub images: BTreeMap<String, StoredImage>,
    tags: Tags,
}

pub fn arn(scope: &Scope, name: &str) -> String {
    scope.arn("ecr", format_args!("repository/{name}"))
}

fn missing(call: &Call, name: &str) -> Error {
    let message = format!(
        "The repository with name '{name}' does not exist in the registry with id '{}'",
        call.scope.account
    );
    Error::new("RepositoryNotFoundException", message)
}

impl Repository {
    /// The repository that the request names.
    pub fn of(call: &Call) -> Result<Self> {
        let name = call.text("repositoryName");
        call.state::<Registry>()?
            .0
            .get(name)
            .cloned()
            .ok_or_else(|| missing(call, name))
    }

    pub fn change<T>(call: &Call, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let name = call.text("repositoryName");
        call.update(|registry: &mut Registry| {
            change(
                registry
                    .0
                    .get_mut(name)
                    .ok_or_else(|| missing(call, name))?,
            )
        })
    }

    pub fn folder(&self, cloud: &Cloud) -> Result<PathBuf> {
        cloud.folder(&format!("ecr/{}", self.store))
    }
}

pub fn create(call: &Call) -> Result<Value> {
    let (name, Scope { account, region }) = (call.text("repositoryName"), &call.scope);
    let defaults = json!({
        "repositoryArn": arn(&call.scope, name),
        "registryId": account,
        "repositoryUri": format!("{account}.dkr.ecr.{region}.amazonaws.com/{name}"),
        "createdAt": now(),
        "imageTagMutability": "MUTABLE",
        "imageScanningConfiguration": {"scanOnPush": false},
        "encryptionConfiguration": {"encryptionType": "AES256"},
    });
    let repository = Repository {
        description: defaults.merged(call.input.clone()),
        store: ids::uuid(),
        tags: Tags::parse(&call.input["tags"])?,
        ..Repository::default()
    };
    let reply = json!({"repository": repository.description});
    call.update(|registry: &mut Registry| match registry.0.insert(name.to_owned(), repository) {
        None => Ok(reply),
        Some(_) => Err(Error::new(
            "RepositoryAlreadyExistsException",
            format!("The repository with name '{name}' already exists in the registry with id '{account}'"),
        )),
    })
}

pub fn describe(call: &Call) -> Result<Value> {
    let (registry, names) = (
        call.state::<Registry>()?,
        call.input.texts("repositoryNames"),
    );
    if !names.is_empty() && (call.input.has("maxResults") || call.input.has("nextToken")) {
        return Err(invalid(
            "maxResults and nextToken cannot be used with repositoryNames",
        ));
    }
    if let Some(name) = names.iter().find(|name| !registry.0.contains_key(**name)) {
        return Err(missing(call, name));
    }
    let wanted = registry
        .0
        .iter()
        .filter(|(name, _)| names.is_empty() || names.contains(&name.as_str()));
    let page = call.page(
        wanted.map(|(name, repository)| (name, repository.description.clone())),
        "nextToken",
        "maxResults",
        100,
    )?;
    Ok(json!({"repositories": page.items, "nextToken": page.next}))
}

pub fn configure(call: &Call) -> Result<Value> {
    Repository::change(call, |repository| {
        repository.description = repository.description.merged(call.input.clone());
        Ok(call.input.clone())
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    let name = call.text("repositoryName");
    let repository = call.update(|registry: &mut Registry| {
        let repository = registry.0.remove(name).ok_or_else(|| missing(call, name))?;
        if !repository.images.is_empty() && !call.input.flag("force") {
            let message = format!("The repository with name '{name}' cannot be deleted because it still contains images");
            return Err(Error::new("RepositoryNotEmptyException", message));
        }
        Ok(repository)
    })?;
    std::fs::remove_dir_all(repository.folder(&call.cloud)?)?;
    Ok(json!({"repository": repository.description}))
}

pub fn tags(call: &Call) -> Result<Value> {
    let arn = Arn::parse(call.text("resourceArn")).filter(|arn| arn.scope == call.scope);
    let name = arn
        .and_then(|arn| arn.resource.strip_prefix("repository/"))
        .ok_or_else(|| invalid("Invalid parameter at 'resourceArn'"))?;
    call.update(|registry: &mut Registry| {
        let tags = &mut registry
            .0
            .get_mut(name)
            .ok_or_else(|| missing(call, name))?
            .tags;
        tags.remove(&call.input["tagKeys"]);
        tags.add(&call.input["tags"])?;
        Ok(json!({"tags": tags.to_list()}))
    })
}
