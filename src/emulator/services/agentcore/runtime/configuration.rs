//! The rules for a runtime's settings that its API model does not state, and AWS's defaults.

use serde_json::{Value, json};

use crate::emulator::services::agentcore::resources::settings;
use crate::emulator::services::agentcore::{PRINCIPAL, authorizer};
use crate::emulator::services::{ec2, iam};
use crate::emulator::{Call, Error, Fields, Result, workload};

const MAX_ENVIRONMENT_BYTES: usize = 4096;
const MAX_LIFETIME_SECONDS: u64 = 28_800;
const RESERVED_PORT: u16 = 8443;
const REGIONS_WITHOUT_V2: [&str; 2] = ["us-west-1", "ap-south-2"];
const UNSUPPORTED_ZONES: [&str; 4] = ["use1-az3", "use1-az5", "use1-az6", "usw2-az4"];
const CUSTOM_HEADER_PREFIX: &str = "x-amzn-bedrock-agentcore-runtime-custom-";
const RESTRICTED_HEADERS: [&str; 10] = [
    "accept",
    "accept-encoding",
    "connection",
    "content-length",
    "content-type",
    "cookie",
    "host",
    "origin",
    "transfer-encoding",
    "user-agent",
];

/// The whole configuration that the call asks for. Only the platform is kept from `before`.
pub fn requested(call: &Call, arn: &str, before: &Value) -> Result<Value> {
    let has_v2 = !REGIONS_WITHOUT_V2.contains(&call.scope.region.as_str());
    let defaults = json!({"platformVersion": if has_v2 { "V2" } else { "V1" }, "metadataConfiguration": {"requireMMDSV2": true}});
    let mut runtime = defaults
        .merged(before.pick(&["platformVersion"]))
        .merged(settings(call));
    runtime["lifecycleConfiguration"] = lifecycle(&call.input["lifecycleConfiguration"])?;
    match runtime.text("platformVersion") {
        "V1" => {}
        "V2" if has_v2 => {}
        other => {
            return Err(Error::validation(format!(
                "Platform version {other} is not supported in {}",
                call.scope.region
            )));
        }
    }
    if !runtime["metadataConfiguration"].flag("requireMMDSV2") {
        return Err(Error::validation("requireMMDSV2 cannot be set to false"));
    }
    if runtime["protocolConfiguration"]["port"] == RESERVED_PORT {
        return Err(Error::validation(format!(
            "The port {RESERVED_PORT} is reserved"
        )));
    }
    check_environment(&runtime)?;
    check_headers(&runtime)?;
    authorizer::check_configuration(&call.cloud, &runtime)?;
    let role = call.text("roleArn");
    if !iam::service_can_assume(&call.cloud, role, PRINCIPAL, arn) {
        return Err(Error::validation(format!(
            "Role validation failed for '{role}'. Please verify that the role exists and its trust policy allows assumption by this service"
        )));
    }
    Ok(runtime)
}

fn lifecycle(given: &Value) -> Result<Value> {
    let lifetime = given["maxLifetime"]
        .as_u64()
        .unwrap_or(MAX_LIFETIME_SECONDS);
    let idle = given["idleRuntimeSessionTimeout"]
        .as_u64()
        .unwrap_or(lifetime.min(900));
    if lifetime > MAX_LIFETIME_SECONDS || idle > lifetime {
        return Err(Error::validation(format!(
            "idleRuntimeSessionTimeout must be at most maxLifetime, and maxLifetime at most {MAX_LIFETIME_SECONDS}"
        )));
    }
    Ok(json!({"idleRuntimeSessionTimeout": idle, "maxLifetime": lifetime}))
}

fn check_environment(runtime: &Value) -> Result<()> {
    let variables = workload::variables(&runtime["environmentVariables"]);
    for (name, value) in &variables {
        if value.contains(|it: char| it.is_ascii_control()) {
            return Err(Error::validation(format!(
                "Environment variable value contains invalid control characters (0x00-0x1F, 0x7F). Key: '{name}'"
            )));
        }
    }
    let size: usize = variables
        .iter()
        .map(|(name, value)| name.len() + value.len())
        .sum();
    if size > MAX_ENVIRONMENT_BYTES {
        return Err(Error::validation(format!(
            "The environment variables take {size} bytes, which exceeds the limit of {MAX_ENVIRONMENT_BYTES} bytes"
        )));
    }
    Ok(())
}

pub fn allowed_headers(runtime: &Value) -> Vec<&str> {
    runtime["requestHeaderConfiguration"].texts("requestHeaderAllowlist")
}

fn check_headers(runtime: &Value) -> Result<()> {
    for header in allowed_headers(runtime) {
        let name = header.to_lowercase();
        let amazons = (name.starts_with("x-amz-") || name.starts_with("x-amzn-"))
            && !name.starts_with(CUSTOM_HEADER_PREFIX);
        if amazons || RESTRICTED_HEADERS.contains(&name.as_str()) {
            return Err(Error::validation(format!(
                "The header {header} is restricted and cannot be in requestHeaderAllowlist"
            )));
        }
        if name == "authorization" && authorizer::of(runtime).is_none() {
            return Err(Error::validation(
                "Authorization header can be specified in requestHeaderAllowlist only when runtime is set up with customJWTAuthorizer",
            ));
        }
    }
    Ok(())
}

/// Refuses a network that is not there, and gives the reason for one that fails only later.
pub fn check_network(call: &Call) -> Result<Option<String>> {
    let network = &call.input["networkConfiguration"];
    let vpc = match (
        network.text("networkMode"),
        network.get("networkModeConfig"),
    ) {
        ("PUBLIC", None) => return Ok(None),
        ("VPC", Some(vpc)) if !vpc.has("requireServiceS3Endpoint") => vpc,
        ("VPC", Some(_)) => {
            return Err(Error::validation(
                "requireServiceS3Endpoint cannot be set for this runtime",
            ));
        }
        _ => {
            return Err(Error::validation(
                "networkConfiguration needs a networkMode, and a networkModeConfig exactly when that is VPC",
            ));
        }
    };
    let missing = |id: &str| {
        Error::validation(format!(
            "The subnet or security group {id} could not be found"
        ))
    };
    let (mut vpcs, mut unsupported) = (Vec::new(), Vec::new());
    for id in vpc.texts("subnets") {
        let subnet = ec2::subnet(&call.cloud, &call.scope, id)?.ok_or_else(|| missing(id))?;
        if UNSUPPORTED_ZONES.contains(&subnet.zone_id.as_str()) {
            unsupported.push(id);
        }
        vpcs.push(subnet.vpc_id);
    }
    for id in vpc.texts("securityGroups") {
        vpcs.push(
            ec2::security_group_vpc(&call.cloud, &call.scope, id)?.ok_or_else(|| missing(id))?,
        );
    }
    if vpcs.iter().any(|id| *id != vpcs[0]) {
        return Err(Error::validation(
            "All subnets and security groups must belong to the same VPC",
        ));
    }
    Ok((!unsupported.is_empty()).then(|| {
        format!(
            "The following subnets are in unsupported availability zones: {}",
            unsupported.join(", ")
        )
    }))
}
