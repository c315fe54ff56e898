//! What AgentCore's resources have in common: statuses, tags and some permissions.

use crate::aws::kinds::prelude::*;

pub const SERVICE: &str = "bedrock-agentcore";
pub const VAULT: &str = "token-vault/default";
pub const LARGEST_PAGE: i32 = 100;
pub const ROLE_NOT_YET: Symptom = ("Validation", "role validation failed");
pub const DISCOVERY_NOT_YET: Symptom = ("Validation", "fetch discovery document");

pub fn health(status: &str, reasons: impl IntoIterator<Item = impl AsRef<str>>) -> Health {
    let repair = match status {
        "READY" | "ACTIVE" => return Health::Ready,
        "DELETING" => return Health::Deleting,
        "FAILED" | "CREATE_FAILED" | "DELETE_FAILED" => Repair::Replace,
        "UPDATE_FAILED" | "UPDATE_UNSUCCESSFUL" | "SYNCHRONIZE_UNSUCCESSFUL" => Repair::Update,
        _ => return Health::Busy(status.into()),
    };
    let reason = reasons.into_iter().fold(status.to_owned(), |text, reason| {
        text + ": " + reason.as_ref()
    });
    Health::Failed(reason, repair)
}

/// Each endpoint of a runtime logs to a group of its own.
pub fn log_group(runtime_id: &str, endpoint: &str) -> String {
    format!("/aws/bedrock-agentcore/runtimes/{runtime_id}-{endpoint}")
}

/// No Get or List call of AgentCore returns tags. `None` if the resource has just gone.
pub async fn ownership(cx: &Aws, arn: &str, wanted: &Tags) -> Result<Option<Ownership>> {
    let Some(reply) = send!(cx.agentcore().list_tags_for_resource().resource_arn(arn))
        .await
        .found()?
    else {
        return Ok(None);
    };
    Ok(Some(Ownership::of(wanted, reply.tags.unwrap_or_default())))
}

pub async fn retag(cx: &Aws, outputs: &Outputs, from: &Tags, to: &Tags) -> Result<()> {
    retag!(cx.agentcore(), output(outputs, "arn")?, from, to);
    Ok(())
}

/// For tags, and for the actions that are checked before a resource has its id, which no name can
/// narrow. An action applies only to its own type of resource, so one statement serves them all.
pub fn unnamed_grant(place: &Place) -> Grant {
    let paths = [
        "gateway/*",
        "memory/*",
        "runtime/*",
        VAULT,
        "token-vault/default/oauth2credentialprovider/*",
    ];
    let arns = paths.map(|path| place.arn(SERVICE, path));
    Grant::on(SERVICE, arns.into_iter().chain(identity_arns(place)))
}

pub fn tag_grant(place: &Place) -> Grant {
    unnamed_grant(place)
        .read("ListTagsForResource")
        .write("TagResource UntagResource")
}

pub fn identity_arns(place: &Place) -> [String; 2] {
    let directory = place.arn(SERVICE, "workload-identity-directory/default");
    [format!("{directory}/workload-identity/*"), directory]
}

/// A runtime or gateway gets its workload identity with the caller's rights.
pub fn identity_grant(place: &Place) -> Grant {
    unnamed_grant(place).write("CreateWorkloadIdentity GetWorkloadIdentity DeleteWorkloadIdentity")
}

/// Where AgentCore keeps a provider's secret. `folder` is `oauth2` or `apikey`.
pub fn provider_secret_arn(place: &Place, folder: &str, provider: &str) -> String {
    let secret = format!("secret:bedrock-agentcore-identity!default/{folder}/{provider}*");
    place.arn("secretsmanager", &secret)
}
