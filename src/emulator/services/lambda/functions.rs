//! Creating, changing and deleting functions.

use serde_json::{Value, json};

use super::code::Code;
use super::{
    Function, Functions, PRINCIPAL, check_revision, conflict, instances, invalid, name_in, split,
};
use crate::emulator::core::ids;
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::{INJECTED_FAILURE, Phase, Wait};
use crate::emulator::services::iam;
use crate::emulator::{Call, Cloud, Error, Fields, Result, workload};

const SETTINGS: [&str; 11] = [
    "Role",
    "Handler",
    "Runtime",
    "Description",
    "Timeout",
    "MemorySize",
    "Environment",
    "TracingConfig",
    "EphemeralStorage",
    "LoggingConfig",
    "Architectures",
];
const MAX_ENVIRONMENT_BYTES: usize = 4096;
const RESERVED_VARIABLES: [&str; 17] = [
    "_HANDLER",
    "_X_AMZN_TRACE_ID",
    "AWS_DEFAULT_REGION",
    "AWS_REGION",
    "AWS_EXECUTION_ENV",
    "AWS_LAMBDA_FUNCTION_NAME",
    "AWS_LAMBDA_FUNCTION_MEMORY_SIZE",
    "AWS_LAMBDA_FUNCTION_VERSION",
    "AWS_LAMBDA_LOG_GROUP_NAME",
    "AWS_LAMBDA_LOG_STREAM_NAME",
    "AWS_ACCESS_KEY",
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_LAMBDA_RUNTIME_API",
    "LAMBDA_TASK_ROOT",
    "LAMBDA_RUNTIME_DIR",
];

impl Function {
    pub(super) fn describe(&self, cloud: &Cloud) -> Value {
        self.configuration.merged(match (self.creation.phase(cloud), self.update.phase(cloud)) {
            (Phase::Busy, _) => json!({"State": "Pending", "StateReason": "The function is being created.", "StateReasonCode": "Creating"}),
            (Phase::Failed, _) => json!({"State": "Failed", "StateReason": INJECTED_FAILURE, "StateReasonCode": "InternalError", "LastUpdateStatus": "Failed"}),
            (_, Phase::Busy) => json!({"State": "Active", "LastUpdateStatus": "InProgress", "LastUpdateStatusReason": "The function is being created."}),
            (_, Phase::Failed) => json!({"State": "Active", "LastUpdateStatus": "Failed", "LastUpdateStatusReason": INJECTED_FAILURE, "LastUpdateStatusReasonCode": "InternalError"}),
            _ => json!({"State": "Active", "LastUpdateStatus": "Successful"}),
        })
    }

    pub(super) fn require_active(&self, cloud: &Cloud) -> Result<()> {
        match self.describe(cloud).text("State") {
            "Active" => Ok(()),
            state => Err(conflict(format!(
                "The operation cannot be performed at this time. The function is currently in the following state: {state}"
            ))),
        }
    }

    /// Refuses a change that overlaps another, and gives the function a new revision.
    pub(super) fn revise(&mut self, call: &Call) -> Result<()> {
        if self.creation.phase(&call.cloud) == Phase::Busy {
            return self.require_active(&call.cloud);
        }
        if self.update.phase(&call.cloud) == Phase::Busy {
            return Err(conflict(format!(
                "The operation cannot be performed at this time. An update is in progress for resource: {}",
                self.arn()
            )));
        }
        check_revision(call, &self.configuration)?;
        self.configuration["RevisionId"] = ids::uuid().into();
        Ok(())
    }
}

fn modified_now() -> Value {
    json!({"LastModified": jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.3f+0000").to_string()})
}

/// The configuration after the settings that the call gives have replaced those of `base`.
fn configured(call: &Call, arn: &str, base: &Value) -> Result<Value> {
    let input = &call.input;
    let in_vpc = !input["VpcConfig"].list("SubnetIds").is_empty();
    if in_vpc
        || input.flag("Publish")
        || !input.list("Layers").is_empty()
        || !input.list("FileSystemConfigs").is_empty()
    {
        return Err(Error::unsupported(
            "Lambda layers, file systems, VPCs or `Publish`",
        ));
    }
    let mut configuration = base.merged(input.pick(&SETTINGS)).merged(modified_now());
    let logging = json!({"LogFormat": "Text", "LogGroup": format!("/aws/lambda/{}", name_in(arn))});
    configuration["LoggingConfig"] = logging.merged(configuration["LoggingConfig"].take());
    if workload::variables(&configuration["Environment"]["Variables"]).is_empty() {
        configuration["Environment"] = Value::Null;
    }
    check_settings(&configuration)?;
    if call
        .optional("Role")
        .is_some_and(|role| !iam::service_can_assume(&call.cloud, role, PRINCIPAL, arn))
    {
        return Err(invalid(
            "The role defined for the function cannot be assumed by Lambda.",
        ));
    }
    Ok(configuration)
}

fn check_settings(configuration: &Value) -> Result<()> {
    let runtime = configuration.text("Runtime");
    if runtime.is_empty() || !configuration.has("Handler") {
        return Err(invalid(
            "Runtime and Handler are mandatory parameters for functions created with deployment packages.",
        ));
    }
    let older = |prefix: &str, oldest: u32| {
        runtime.strip_prefix(prefix).is_some_and(|version| {
            version
                .trim_end_matches(".x")
                .parse()
                .map_or(true, |version: u32| version < oldest)
        })
    };
    if older("nodejs", 18) || older("python3.", 9) || runtime == "python2.7" {
        return Err(invalid(format!(
            "The runtime parameter of {runtime} is no longer supported for creating or updating AWS Lambda functions."
        )));
    }
    for (member, most) in [("Timeout", 900), ("MemorySize", 10_240)] {
        if configuration[member].as_u64() > Some(most) {
            return Err(invalid(format!(
                "'{member}' value failed to satisfy constraint: Member must have value less than or equal to {most}"
            )));
        }
    }
    let variables = &configuration["Environment"]["Variables"];
    let reserved: Vec<_> = RESERVED_VARIABLES
        .into_iter()
        .filter(|name| variables.has(name))
        .collect();
    let refusal = "Lambda was unable to configure your environment variables because the environment variables you have provided";
    match variables.to_string().len() {
        _ if !reserved.is_empty() => Err(invalid(format!(
            "{refusal} contains reserved keys that are currently not supported for modification. Reserved keys used in this request: {}",
            reserved.join(", ")
        ))),
        size if size > MAX_ENVIRONMENT_BYTES => Err(invalid(format!(
            "{refusal} exceeded the 4KB limit. Measured size: {size} bytes."
        ))),
        _ => Ok(()),
    }
}

pub fn create(call: &Call, arn: &str) -> Result<Value> {
    let name = name_in(arn);
    if name.len() > 64 || name.contains(':') {
        return Err(invalid(
            "A function's name has at most 64 characters and no qualifier.",
        ));
    }
    let defaults = json!({
        "FunctionName": name, "FunctionArn": arn, "Version": "$LATEST", "PackageType": "Zip", "Description": "",
        "Timeout": 3, "MemorySize": 128, "Architectures": ["x86_64"], "EphemeralStorage": {"Size": 512},
        "TracingConfig": {"Mode": "PassThrough"}, "SnapStart": {"ApplyOn": "None", "OptimizationStatus": "Off"},
        "RevisionId": ids::uuid(),
    });
    let code = Code::receive(call, &call.input["Code"])?;
    let configuration = configured(call, arn, &defaults)?.merged(code.facts.clone());
    let tags = Tags::parse(&call.input["Tags"])?;
    let function = call.update(|functions: &mut Functions| {
        if functions.by_name.contains_key(name) {
            return Err(conflict(format!("Function already exist: {name}")));
        }
        let function = Function {
            configuration,
            tags,
            code: code.keep(call)?,
            creation: call.begin(Wait::LambdaCreate),
            ..Function::default()
        };
        functions.by_name.insert(name.to_owned(), function.clone());
        Ok(function)
    })?;
    instances::prestart_if_slow(&call.cloud, &call.scope, &function);
    Ok(function.describe(&call.cloud))
}

pub fn configuration(call: &Call, arn: &str) -> Result<Value> {
    Ok(call
        .state::<Functions>()?
        .resolve(arn)?
        .describe(&call.cloud))
}

pub fn get(call: &Call, arn: &str) -> Result<Value> {
    let functions = call.state::<Functions>()?;
    let function = functions.resolve(arn)?;
    // Tags are left out when there are none, and from a caller who may not list them.
    let tags = Some(&function.tags).filter(|tags| {
        !tags.0.is_empty() && call.authorize("lambda:ListTags", split(arn).0).is_ok()
    });
    Ok(
        json!({"Configuration": function.describe(&call.cloud), "Code": {"RepositoryType": "S3"}, "Tags": tags}),
    )
}

fn update(call: &Call, arn: &str, code: Option<&Code>) -> Result<Value> {
    let (function, replaced_code) = call.update(|functions: &mut Functions| {
        let function = functions.get_mut(arn)?;
        function.revise(call)?;
        function.configuration = configured(call, arn, &function.configuration)?;
        function.creation = Default::default();
        function.update = call.begin(Wait::LambdaUpdate);
        let mut replaced_code = None;
        if let Some(code) = code {
            function.configuration = function.configuration.merged(code.facts.clone());
            replaced_code = Some(std::mem::replace(&mut function.code, code.keep(call)?));
        }
        Ok((function.clone(), replaced_code))
    })?;
    instances::retire(&call.cloud, arn);
    instances::prestart(&call.cloud, &call.scope, &function);
    replaced_code.map_or(Ok(()), |name| workload::discard_code(&call.cloud, &name))?;
    Ok(function.describe(&call.cloud))
}

pub fn update_code(call: &Call, arn: &str) -> Result<Value> {
    let current = configuration(call, arn)?;
    let code = Code::receive(call, &call.input)?;
    if call.input.flag("DryRun") {
        Ok(current)
    } else {
        update(call, arn, Some(&code))
    }
}

pub fn update_configuration(call: &Call, arn: &str) -> Result<Value> {
    update(call, arn, None)
}

pub fn delete(call: &Call, arn: &str) -> Result<Value> {
    let function = call.update(|functions: &mut Functions| {
        let function = functions.get(arn)?.clone();
        functions.by_name.remove(name_in(arn));
        Ok(function)
    })?;
    for version in function.versions.values().chain([&function]) {
        instances::retire(&call.cloud, version.arn());
        workload::discard_code(&call.cloud, &version.code)?;
    }
    Ok(json!({"StatusCode": 204}))
}

pub fn list(call: &Call) -> Result<Value> {
    let functions = call.state::<Functions>()?;
    let all = functions
        .by_name
        .iter()
        .map(|(name, function)| (name, function.configuration.clone()));
    let page = call.page(all, "Marker", "MaxItems", 50)?;
    Ok(json!({"Functions": page.items, "NextMarker": page.next}))
}
