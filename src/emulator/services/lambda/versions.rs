//! A function's published versions, which never change, and the aliases that point at them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{Function, Functions, LATEST, conflict, instances, invalid, missing, name_in, split};
use crate::emulator::core::ids;
use crate::emulator::{Call, Error, Fields, Result, workload};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Alias {
    body: Value,
    pub statements: Vec<Value>,
}

impl Alias {
    pub fn version(&self) -> &str {
        self.body.text("FunctionVersion")
    }
}

impl Function {
    /// The code and settings that a version number, `$LATEST` or an alias stands for.
    pub(super) fn at(&self, qualifier: &str) -> Option<&Self> {
        let alias = self.aliases.get(qualifier);
        match alias.map_or(qualifier, Alias::version) {
            LATEST => Some(self),
            number => self.versions.get(&number.parse().ok()?),
        }
    }

    fn is_published_as(&self, version: &Self) -> bool {
        let settings = |function: &Self| function.configuration["LastModified"].clone();
        settings(self) == settings(version)
    }
}

pub fn publish(call: &Call, arn: &str) -> Result<Value> {
    call.update(|functions: &mut Functions| {
        let number = functions.last_version.get(name_in(arn)).unwrap_or(&0) + 1;
        let function = functions.get_mut(arn)?;
        function.require_active(&call.cloud)?;
        function.revise(call)?;
        let sha256 = function.configuration.text("CodeSha256");
        if call.optional("CodeSha256").is_some_and(|it| it != sha256) {
            return Err(invalid(format!(
                "CodeSHA256 ({}) is different from current CodeSHA256 in $LATEST ({sha256}). Please try again with the CodeSHA256 in $LATEST.",
                call.text("CodeSha256")
            )));
        }
        let last = function.versions.get(&(number - 1));
        if let Some(last) = last.filter(|last| function.is_published_as(last)) {
            return Ok(last.describe(&call.cloud));
        }
        let identity = json!({"Version": number.to_string(), "FunctionArn": format!("{arn}:{number}")});
        let code = workload::code_path(&call.cloud, &function.code)?;
        let version = Function {
            configuration: function
                .configuration
                .merged(identity)
                .merged(call.input.pick(&["Description"])),
            code: workload::keep_code(&call.cloud, &code)?,
            ..Function::default()
        };
        let reply = version.describe(&call.cloud);
        function.versions.insert(number, version);
        functions.last_version.insert(name_in(arn).into(), number);
        Ok(reply)
    })
}

pub fn list(call: &Call, arn: &str) -> Result<Value> {
    let functions = call.state::<Functions>()?;
    let function = functions.get(arn)?;
    let qualified = json!({"FunctionArn": format!("{arn}:{LATEST}")});
    let latest = (
        format!("{:010}", 0),
        function.configuration.merged(qualified),
    );
    let published = function.versions.iter();
    let published =
        published.map(|(number, it)| (format!("{number:010}"), it.configuration.clone()));
    let page = call.page(
        [latest].into_iter().chain(published),
        "Marker",
        "MaxItems",
        50,
    )?;
    Ok(json!({"Versions": page.items, "NextMarker": page.next}))
}

/// `arn` ends in the version.
pub fn delete(call: &Call, arn: &str) -> Result<Value> {
    let (function_arn, qualifier) = split(arn);
    let number: u32 = qualifier
        .parse()
        .map_err(|_| invalid("Deletion of aliases is not currently supported."))?;
    let removed = call.update(|functions: &mut Functions| {
        let function = functions.get_mut(function_arn)?;
        let aliases = function.aliases.iter();
        let users: Vec<_> = aliases
            .filter(|(_, alias)| alias.version() == qualifier)
            .map(|(name, _)| name.as_str())
            .collect();
        if !users.is_empty() {
            return Err(conflict(format!(
                "Unable to delete version because the following aliases reference it: [{}]",
                users.join(", ")
            )));
        }
        Ok(function.versions.remove(&number))
    })?;
    if let Some(version) = removed {
        instances::retire(&call.cloud, arn);
        workload::discard_code(&call.cloud, &version.code)?;
    }
    Ok(json!({"StatusCode": 204}))
}

fn no_alias(call: &Call, arn: &str) -> Error {
    Error::not_found(format!("Alias not found: {arn}:{}", call.text("Name")))
}

fn put_alias(call: &Call, function: &mut Function, before: Alias) -> Result<Value> {
    if call.input["RoutingConfig"].has("AdditionalVersionWeights") {
        return Err(Error::unsupported("weighted aliases"));
    }
    let (name, arn) = (call.text("Name"), function.arn());
    let own = json!({"AliasArn": format!("{arn}:{name}"), "Name": name, "RevisionId": ids::uuid()});
    let body = json!({"Description": ""})
        .merged(before.body)
        .merged(call.input.pick(&["FunctionVersion", "Description"]))
        .merged(own);
    let version = body.text("FunctionVersion");
    if function.at(version).is_none() {
        return Err(missing(&format!("{arn}:{version}")));
    }
    let alias = Alias {
        body: body.clone(),
        statements: before.statements,
    };
    function.aliases.insert(name.to_owned(), alias);
    Ok(body)
}

pub fn create_alias(call: &Call, arn: &str) -> Result<Value> {
    call.update(|functions: &mut Functions| {
        let (function, name) = (functions.get_mut(arn)?, call.text("Name"));
        if function.aliases.contains_key(name) {
            return Err(conflict(format!("Alias already exists: {arn}:{name}")));
        }
        put_alias(call, function, Alias::default())
    })
}

pub fn update_alias(call: &Call, arn: &str) -> Result<Value> {
    call.update(|functions: &mut Functions| {
        let function = functions.get_mut(arn)?;
        let before = function.aliases.get(call.text("Name")).cloned();
        let before = before.ok_or_else(|| no_alias(call, arn))?;
        super::check_revision(call, &before.body)?;
        put_alias(call, function, before)
    })
}

pub fn get_alias(call: &Call, arn: &str) -> Result<Value> {
    let functions = call.state::<Functions>()?;
    let alias = functions.get(arn)?.aliases.get(call.text("Name"));
    Ok(alias.ok_or_else(|| no_alias(call, arn))?.body.clone())
}

pub fn delete_alias(call: &Call, arn: &str) -> Result<Value> {
    call.update(|functions: &mut Functions| {
        functions.get_mut(arn)?.aliases.remove(call.text("Name"));
        Ok(json!({}))
    })
}

pub fn list_aliases(call: &Call, arn: &str) -> Result<Value> {
    let functions = call.state::<Functions>()?;
    let version = call.optional("FunctionVersion");
    let aliases = functions.get(arn)?.aliases.iter();
    let aliases = aliases
        .filter(|(_, alias)| version.is_none_or(|version| version == alias.version()))
        .map(|(name, alias)| (name, alias.body.clone()));
    let page = call.page(aliases, "Marker", "MaxItems", 50)?;
    Ok(json!({"Aliases": page.items, "NextMarker": page.next}))
}
