//! Lambda: zip functions, their versions, aliases and permissions, and their invocation.

mod code;
mod functions;
mod instances;
mod invocation;
mod policy;
mod versions;

use std::collections::BTreeMap;
use std::sync::Arc;

use axum::routing::post;
use axum::{Json, Router, extract};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

pub use instances::warm_up;
pub use invocation::{Invoker, check_access, invoke, invoke_with_context};

use crate::emulator::core::ids::Arn;
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::Transition;
use crate::emulator::{Call, Cloud, Error, Fields, Permission, Result, Scope, State, workload};

const PRINCIPAL: &str = "lambda.amazonaws.com";
const LATEST: &str = "$LATEST";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Functions {
    by_name: BTreeMap<String, Function>,
    /// By name. A number is never used again, even after the function was deleted.
    last_version: BTreeMap<String, u32>,
}

impl State for Functions {
    const NAME: &'static str = "lambda";
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Function {
    configuration: Value,
    /// See [`workload::code_path`].
    code: String,
    tags: Tags,
    statements: Vec<Value>,
    creation: Transition,
    update: Transition,
    versions: BTreeMap<u32, Function>,
    aliases: BTreeMap<String, versions::Alias>,
    /// The ARN that its caller used, in the copy that serves an invocation.
    #[serde(skip)]
    invoked_as: String,
}

impl Function {
    fn arn(&self) -> &str {
        self.configuration.text("FunctionArn")
    }
}

impl Functions {
    /// What a qualified or plain ARN runs, with the policy of exactly that ARN.
    fn resolve(&self, arn: &str) -> Result<Function> {
        let (function_arn, qualifier) = split(arn);
        let function = self.get(function_arn)?;
        let version = function.at(qualifier).ok_or_else(|| missing(arn))?;
        let alias = function.aliases.get(qualifier);
        Ok(Function {
            configuration: version.configuration.clone(),
            code: version.code.clone(),
            tags: function.tags.clone(),
            statements: alias
                .map_or(&version.statements, |it| &it.statements)
                .clone(),
            creation: version.creation.clone(),
            update: version.update.clone(),
            invoked_as: arn.to_owned(),
            ..Function::default()
        })
    }

    fn get(&self, arn: &str) -> Result<&Function> {
        self.by_name
            .get(name_in(arn))
            .filter(|function| function.arn() == arn)
            .ok_or_else(|| missing(arn))
    }

    fn get_mut(&mut self, arn: &str) -> Result<&mut Function> {
        self.by_name
            .get_mut(name_in(arn))
            .filter(|function| function.arn() == arn)
            .ok_or_else(|| missing(arn))
    }
}

/// A function's own ARN, and the version or alias that follows it.
fn split(arn: &str) -> (&str, &str) {
    match name_in(arn).split_once(':') {
        Some((_, qualifier)) => (&arn[..arn.len() - qualifier.len() - 1], qualifier),
        None => (arn, LATEST),
    }
}

fn check_revision(call: &Call, current: &Value) -> Result<()> {
    match call.optional("RevisionId") {
        Some(revision) if revision != current.text("RevisionId") => Err(Error::new(
            "PreconditionFailedException",
            "The Revision Id provided does not match the latest Revision Id.",
        )),
        _ => Ok(()),
    }
}

fn missing(arn: &str) -> Error {
    Error::not_found(format!("Function not found: {arn}"))
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new("InvalidParameterValueException", message)
}

fn conflict(message: impl Into<String>) -> Error {
    Error::new("ResourceConflictException", message)
}

fn name_in(reference: &str) -> &str {
    reference
        .split_once("function:")
        .map_or(reference, |(_, name)| name)
}

/// The ARN of the function that a call names, by name, partial ARN or ARN.
fn named_arn(call: &Call) -> String {
    let reference = call
        .optional("FunctionName")
        .unwrap_or(call.text("Resource"));
    let arn = match Arn::parse(reference) {
        Some(_) => reference.to_owned(),
        None => call.arn("lambda", format!("function:{}", name_in(reference))),
    };
    let qualified = call
        .optional("Qualifier")
        .map(|qualifier| format!("{arn}:{qualifier}"));
    qualified
        .unwrap_or(arn)
        .trim_end_matches(":$LATEST")
        .to_owned()
}

fn find(cloud: &Cloud, arn: &str) -> Result<(Scope, Function)> {
    let arn = arn.trim_end_matches(":$LATEST");
    let scope = Arn::parse(arn).ok_or_else(|| missing(arn))?.scope;
    let function = cloud.state::<Functions>(&scope)?.resolve(arn)?;
    Ok((scope, function))
}

pub fn permissions(call: &Call) -> Vec<Permission> {
    let arn = named_arn(call);
    let mut needed = vec![match call.operation {
        "ListFunctions" => call.on("*"),
        "Invoke" | "InvokeWithResponseStream" => Permission::new("lambda:InvokeFunction", &arn),
        _ => call.on(&arn),
    }];
    needed.extend(
        call.optional("Role")
            .map(|role| Permission::pass_role(role, PRINCIPAL)),
    );
    if call.operation == "CreateFunction" && call.input.has("Tags") {
        needed.push(Permission::new("lambda:TagResource", arn));
    }
    needed
}

pub async fn handle(call: &Call) -> Result<crate::emulator::Reply> {
    let arn = &named_arn(call);
    let output = match call.operation {
        "Invoke" => return invocation::buffered(call, arn).await,
        "InvokeWithResponseStream" => return invocation::streamed(call, arn).await,
        "CreateFunction" => functions::create(call, arn),
        "GetFunction" => functions::get(call, arn),
        "GetFunctionConfiguration" => functions::configuration(call, arn),
        "UpdateFunctionCode" => functions::update_code(call, arn),
        "UpdateFunctionConfiguration" => functions::update_configuration(call, arn),
        "DeleteFunction" if call.optional("Qualifier") == Some(LATEST) => Err(invalid(
            "$LATEST version cannot be deleted without deleting the function.",
        )),
        "DeleteFunction" if split(arn).1 != LATEST => versions::delete(call, arn),
        "DeleteFunction" => functions::delete(call, arn),
        "ListFunctions" => functions::list(call),
        "ListVersionsByFunction" => versions::list(call, arn),
        "PublishVersion" => versions::publish(call, arn),
        "CreateAlias" => versions::create_alias(call, arn),
        "GetAlias" => versions::get_alias(call, arn),
        "UpdateAlias" => versions::update_alias(call, arn),
        "DeleteAlias" => versions::delete_alias(call, arn),
        "ListAliases" => versions::list_aliases(call, arn),
        "GetFunctionCodeSigningConfig" => functions::configuration(call, arn)
            .map(|found| found.merged(json!({"CodeSigningConfigArn": ""}))),
        "AddPermission" => policy::add(call, arn),
        "RemovePermission" => policy::remove(call, arn),
        "GetPolicy" => policy::get(call, arn),
        "ListTags" => Ok(json!({"Tags": call.state::<Functions>()?.get(arn)?.tags})),
        "TagResource" | "UntagResource" => call.update(|functions: &mut Functions| {
            let tags = &mut functions.get_mut(arn)?.tags;
            tags.remove(&call.input["TagKeys"]);
            tags.add(&call.input["Tags"]).map(|()| json!({}))
        }),
        _ => Err(call.unsupported()),
    };
    output.map(Into::into)
}

pub fn routes() -> Router<Arc<Cloud>> {
    let kill = async |extract::State(cloud): extract::State<Arc<Cloud>>| {
        Json(
            json!({"killed": workload::kill(&cloud, |owner| owner.starts_with("arn:aws:lambda:"))}),
        )
    };
    Router::new().route("/_emulator/lambda/kill", post(kill))
}
