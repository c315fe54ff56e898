//! Where AgentCore runs, from the "Supported AWS Regions" page of its developer guide.

use anyhow::Result;

use crate::hint::problem;

/// China is left out: its hosts differ, and it has no Amplify Hosting.
const AGENTCORE: &[&str] = &[
    "ap-northeast-1",
    "ap-northeast-2",
    "ap-south-1",
    "ap-south-2",
    "ap-southeast-1",
    "ap-southeast-2",
    "ap-southeast-5",
    "ap-southeast-7",
    "ca-central-1",
    "eu-central-1",
    "eu-north-1",
    "eu-south-1",
    "eu-south-2",
    "eu-west-1",
    "eu-west-2",
    "eu-west-3",
    "sa-east-1",
    "us-east-1",
    "us-east-2",
    "us-gov-west-1",
    "us-west-1",
    "us-west-2",
];
const WITHOUT_V2: &[&str] = &["ap-south-2", "us-gov-west-1", "us-west-1"];
const WITHOUT_MEMORY: &[&str] = &[
    "ap-south-2",
    "ap-southeast-5",
    "ap-southeast-7",
    "eu-south-1",
    "eu-south-2",
    "us-west-1",
];
/// From botocore's `endpoints.json`.
const WITHOUT_AMPLIFY: &[&str] = &[
    "ap-south-2",
    "ap-southeast-5",
    "ap-southeast-7",
    "eu-south-2",
    "us-gov-west-1",
];

pub fn check(region: &str) -> Result<()> {
    if AGENTCORE.contains(&region) {
        return Ok(());
    }
    Err(problem(
        format!("Amazon Bedrock AgentCore is not available in the region `{region}`"),
        format!(
            "set --region or `region` to one of {}",
            AGENTCORE.join(", ")
        ),
    ))
}

pub fn has_v2(region: &str) -> bool {
    !WITHOUT_V2.contains(&region)
}

pub fn has_memory(region: &str) -> bool {
    !WITHOUT_MEMORY.contains(&region)
}

pub fn has_amplify(region: &str) -> bool {
    !WITHOUT_AMPLIFY.contains(&region)
}

/// The zones that runtimes can use, in the regions where that is known to exclude some.
pub(super) fn runtime_zones(region: &str) -> Option<&'static [&'static str]> {
    match region {
        "us-east-1" => Some(&["use1-az1", "use1-az2", "use1-az4"]),
        "us-west-2" => Some(&["usw2-az1", "usw2-az2", "usw2-az3"]),
        _ => None,
    }
}
