//! Secrets Manager.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::emulator::core::ids;
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::{self, Wait};
use crate::emulator::{Call, Cloud, Error, Fields, Permission, Reply, Result, Scope, State};

const DAY: f64 = 86_400.0;
/// By distance from the newest version.
const STAGES: [&str; 2] = ["AWSCURRENT", "AWSPREVIOUS"];
const CONTENT: [&str; 2] = ["SecretString", "SecretBinary"];

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Secrets {
    by_name: BTreeMap<String, Secret>,
}

impl State for Secrets {
    const NAME: &'static str = "secretsmanager";
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Secret {
    name: String,
    arn: String,
    /// Description, KmsKeyId, OwningService and the dates.
    details: Value,
    tags: Tags,
    /// Those that have a stage, newest first.
    versions: Vec<Value>,
    gone_at: Option<f64>,
    is_forced: bool,
}

impl Secrets {
    fn live(&self) -> impl Iterator<Item = &Secret> {
        self.by_name
            .values()
            .filter(|secret| secret.gone_at.is_none_or(|at| timing::now() < at))
    }

    /// By name, ARN, or ARN without its random tail.
    fn find(&self, id: &str) -> Result<&Secret> {
        let is_named = |secret: &&Secret| {
            secret.name == id
                || secret.arn == id
                || secret
                    .arn
                    .rsplit_once('-')
                    .is_some_and(|(start, _)| start == id)
        };
        self.live()
            .find(is_named)
            .ok_or_else(|| Error::not_found("Secrets Manager can't find the specified secret."))
    }

    fn store(&mut self, secret: Secret) {
        self.by_name = self
            .live()
            .map(|secret| (secret.name.clone(), secret.clone()))
            .collect();
        self.by_name.insert(secret.name.clone(), secret);
    }
}

impl Secret {
    fn new(scope: &Scope, name: &str, details: Value) -> Self {
        Self {
            name: name.to_owned(),
            arn: scope.arn(
                "secretsmanager",
                format_args!("secret:{name}-{}", ids::random(ids::ALPHANUMERIC, 6)),
            ),
            details: details
                .merged(json!({"CreatedDate": timing::now(), "LastChangedDate": timing::now()})),
            ..Self::default()
        }
    }

    /// The request's token becomes the version's id, so a repeated request adds nothing.
    fn add_version(&mut self, input: &Value) -> Result<()> {
        let content = input.pick(&CONTENT);
        let id = input["ClientRequestToken"]
            .as_str()
            .map_or_else(ids::uuid, str::to_owned);
        match self
            .versions
            .iter()
            .find(|version| version["VersionId"] == id)
        {
            Some(version) if version.pick(&CONTENT) != content => {
                return Err(Error::new(
                    "ResourceExistsException",
                    "You can't modify an existing version, you can only create a new version.",
                ));
            }
            None if content != json!({}) => {
                self.versions.insert(
                    0,
                    content.merged(json!({"VersionId": id, "CreatedDate": timing::now()})),
                );
                self.versions.truncate(STAGES.len());
                self.details["LastChangedDate"] = timing::now().into();
            }
            _ => {}
        }
        Ok(())
    }

    fn has_tag_starting(&self, prefixes: &[&str]) -> bool {
        let mut keys = self.tags.0.keys();
        keys.any(|key| prefixes.iter().any(|prefix| key.starts_with(prefix)))
    }

    fn describe(&self) -> Value {
        let stages: Value = self
            .versions
            .iter()
            .zip(STAGES)
            .map(|(version, stage)| (version.text("VersionId"), [stage]))
            .collect();
        self.details.merged(json!({
            "ARN": self.arn,
            "Name": self.name,
            "Tags": (!self.tags.0.is_empty()).then(|| self.tags.to_list()),
            "VersionId": self.versions.first().map(|version| &version["VersionId"]),
            "VersionStages": [STAGES[0]],
            "VersionIdsToStages": stages,
            "SecretVersionsToStages": stages,
            "DeletionDate": self.gone_at,
        }))
    }

    fn usable(&self) -> Result<&Self> {
        match self.gone_at {
            Some(_) => Err(invalid_request(
                "You can't perform this operation on the secret because it was marked for deletion.",
            )),
            None => Ok(self),
        }
    }
}

/// Creates or updates a secret that the service `owner` manages, and gives its ARN.
pub fn put_managed(
    cloud: &Cloud,
    scope: &Scope,
    owner: &str,
    name: &str,
    value: &str,
) -> Result<String> {
    cloud.update(scope, |secrets: &mut Secrets| {
        let new = || Secret::new(scope, name, json!({"OwningService": owner}));
        let secret = secrets.by_name.entry(name.to_owned()).or_insert_with(new);
        secret.add_version(&json!({"SecretString": value}))?;
        Ok(secret.arn.clone())
    })
}

/// The current text of the secret with this name or ARN.
pub fn value(cloud: &Cloud, scope: &Scope, id: &str) -> Result<Option<String>> {
    let secrets = cloud.state::<Secrets>(scope)?;
    let current = secrets
        .find(id)
        .and_then(Secret::usable)
        .ok()
        .and_then(|secret| secret.versions.first());
    Ok(current.map(|version| version.text("SecretString").to_owned()))
}

/// The full ARN of the secret with this name or ARN.
pub fn arn(cloud: &Cloud, scope: &Scope, id: &str) -> Result<Option<String>> {
    Ok(cloud
        .state::<Secrets>(scope)?
        .find(id)
        .ok()
        .map(|secret| secret.arn.clone()))
}

pub fn delete_managed(cloud: &Cloud, scope: &Scope, id: &str) -> Result<()> {
    cloud.update(scope, |secrets: &mut Secrets| {
        secrets
            .by_name
            .retain(|name, secret| name != id && secret.arn != id);
        Ok(())
    })
}

pub fn permissions(call: &Call) -> Vec<Permission> {
    let secrets = call.cloud.state::<Secrets>(&call.scope).unwrap_or_default();
    let Some(id) = call.optional("SecretId").or(call.optional("Name")) else {
        return vec![call.on("*")];
    };
    let own = match secrets.find(id) {
        Ok(secret) => call.on(&secret.arn).tagged(&secret.tags),
        Err(_) if id.starts_with("arn:") => call.on(id),
        Err(_) => call.on(Secret::new(&call.scope, id, Value::Null).arn),
    };
    let is_tagged_create = call.operation == "CreateSecret" && !call.input.list("Tags").is_empty();
    let tagging =
        is_tagged_create.then(|| Permission::new("secretsmanager:TagResource", &own.resource));
    std::iter::once(own).chain(tagging).collect()
}

pub fn handle(call: &Call) -> Result<Reply> {
    let secrets = call.state::<Secrets>()?;
    let secret = || secrets.find(call.text("SecretId"));
    let output = match call.operation {
        "CreateSecret" => create(call)?,
        // Nothing here can give a secret a policy, so the reply holds only its name.
        "GetResourcePolicy" => secret()?.describe(),
        "DescribeSecret" => secret()?.describe(),
        "GetSecretValue" => read(call, secret()?.usable()?)?,
        "ListSecrets" => {
            let filters = call.input.list("Filters");
            if filters.iter().any(|it| {
                it["Key"] != "tag-key"
                    || it
                        .texts("Values")
                        .iter()
                        .any(|value| value.starts_with('!'))
            }) {
                return Err(Error::unsupported(
                    "filters other than by tag key in ListSecrets",
                ));
            }
            let listed = secrets.live().filter(|secret| {
                (secret.gone_at.is_none() || call.input.flag("IncludePlannedDeletion"))
                    && filters
                        .iter()
                        .all(|filter| secret.has_tag_starting(&filter.texts("Values")))
            });
            let page = call.page(
                listed.map(|secret| (&secret.name, secret.describe())),
                "NextToken",
                "MaxResults",
                10,
            )?;
            json!({"SecretList": page.items, "NextToken": page.next})
        }
        "PutSecretValue"
            if call.input.has("VersionStages")
                && call.input["VersionStages"] != json!([STAGES[0]]) =>
        {
            return Err(Error::unsupported("custom version stages"));
        }
        "PutSecretValue" | "UpdateSecret" | "TagResource" | "UntagResource" => {
            change(call, |secret| {
                secret.usable()?;
                secret.details = secret
                    .details
                    .merged(call.input.pick(&["Description", "KmsKeyId"]));
                secret.tags.remove(&call.input["TagKeys"]);
                secret.tags.add(&call.input["Tags"])?;
                secret.add_version(&call.input)
            })?
        }
        "DeleteSecret" => delete(call)?,
        "RestoreSecret" => change(call, |secret| {
            if secret.is_forced {
                return Err(invalid_request(
                    "You can't perform this operation on the secret because it was deleted.",
                ));
            }
            secret.gone_at = None;
            secret.details["DeletedDate"] = Value::Null;
            Ok(())
        })?,
        _ => return Err(call.unsupported()),
    };
    Ok(output.into())
}

fn invalid_request(message: impl Into<String>) -> Error {
    Error::new("InvalidRequestException", message)
}

fn create(call: &Call) -> Result<Value> {
    let name = call.text("Name");
    if !name
        .chars()
        .all(|letter| letter.is_ascii_alphanumeric() || "/_+=.@-".contains(letter))
    {
        return Err(Error::validation(
            "Invalid name. Must be a valid name containing alphanumeric characters, or any of the following: -/_+=.@",
        ));
    }
    call.update(|secrets: &mut Secrets| {
        let repeats = |version: &Value| version["VersionId"] == call.input["ClientRequestToken"] && version.pick(&CONTENT) == call.input.pick(&CONTENT);
        match secrets.find(name) {
            Ok(old) if old.gone_at.is_some() => Err(invalid_request("You can't create this secret because a secret with this name is already scheduled for deletion.")),
            Ok(old) if old.versions.iter().any(repeats) => Ok(old.describe()),
            Ok(_) => Err(Error::new("ResourceExistsException", format!("The operation failed because the secret {name} already exists."))),
            Err(_) => {
                let mut secret = Secret::new(&call.scope, name, call.input.pick(&["Description", "KmsKeyId"]));
                secret.tags.add(&call.input["Tags"])?;
                secret.add_version(&call.input)?;
                let output = secret.describe();
                secrets.store(secret);
                Ok(output)
            }
        }
    })
}

fn read(call: &Call, secret: &Secret) -> Result<Value> {
    let is_wanted = |(version, stage): &(&Value, &str)| match call.optional("VersionId") {
        Some(id) => version["VersionId"] == id,
        None => *stage == call.optional("VersionStage").unwrap_or(STAGES[0]),
    };
    let found = secret.versions.iter().zip(STAGES).find(is_wanted);
    let (version, stage) = found.ok_or_else(|| {
        Error::not_found("Secrets Manager can't find the specified secret value.")
    })?;
    Ok(version.merged(json!({"ARN": secret.arn, "Name": secret.name, "VersionStages": [stage]})))
}

fn change(call: &Call, edit: impl FnOnce(&mut Secret) -> Result<()>) -> Result<Value> {
    call.update(|secrets: &mut Secrets| {
        let mut secret = secrets.find(call.text("SecretId"))?.clone();
        if let Some(owner) = secret.details["OwningService"].as_str() {
            return Err(invalid_request(format!(
                "Operation is not allowed on secret owned by {owner}"
            )));
        }
        edit(&mut secret)?;
        let output = secret.describe();
        secrets.store(secret);
        Ok(output)
    })
}

fn delete(call: &Call) -> Result<Value> {
    let is_forced = call.input.flag("ForceDeleteWithoutRecovery");
    let delay = match call.input["RecoveryWindowInDays"].as_f64() {
        None if is_forced => call.cloud.duration(Wait::SecretDelete).as_secs_f64(),
        None => 30.0 * DAY,
        Some(days) if !is_forced && (7.0..=30.0).contains(&days) => days * DAY,
        Some(_) => {
            let message = "RecoveryWindowInDays must be between 7 and 30, and can't be used with ForceDeleteWithoutRecovery.";
            return Err(Error::new("InvalidParameterException", message));
        }
    };
    let deleted = change(call, |secret| {
        secret.is_forced |= is_forced;
        secret.gone_at = Some((timing::now() + delay).min(secret.gone_at.unwrap_or(f64::MAX)));
        secret.details["DeletedDate"] = timing::now().into();
        if is_forced {
            secret.versions.clear();
        }
        Ok(())
    });
    match deleted {
        Err(error) if is_forced && error.code == "ResourceNotFoundException" => {
            Ok(json!({"DeletionDate": timing::now()}))
        }
        deleted => deleted,
    }
}
