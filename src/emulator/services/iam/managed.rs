//! Managed policies: the account's own, with one version each, and two of AWS's.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::grammar::{self, Purpose};
use super::{Iam, new_arn, paged};
use crate::emulator::core::tags::Tags;
use crate::emulator::core::{ids, timing};
use crate::emulator::{Call, Error, Result};

const LARGEST_POLICY: usize = 6144;
const VERSION: &str = "v1";

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Policy {
    pub arn: String,
    pub document: Value,
    id: String,
    created: f64,
    description: Option<String>,
    tags: Tags,
}

impl Iam {
    pub(super) fn policy(&self, arn: &str) -> Result<Policy> {
        let actions = match arn.strip_prefix("arn:aws:iam::aws:policy/") {
            Some("AdministratorAccess") => json!("*"),
            Some("service-role/AWSLambdaBasicExecutionRole") => json!([
                "logs:CreateLogGroup",
                "logs:CreateLogStream",
                "logs:PutLogEvents"
            ]),
            Some(name) => {
                return Err(Error::unsupported(format_args!(
                    "AWS's managed policy {name}"
                )));
            }
            None => {
                return self
                    .policies
                    .get(arn)
                    .cloned()
                    .ok_or_else(|| not_found(arn));
            }
        };
        Ok(Policy {
            arn: arn.to_owned(),
            document: json!({"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": actions, "Resource": "*"}]}),
            id: format!("ANPA{}", ids::sha256_hex(arn)[..17].to_uppercase()),
            ..Policy::default()
        })
    }

    /// How many roles have it attached, and how many as their boundary.
    fn uses(&self, arn: &str) -> (usize, usize) {
        let grants = || self.roles.values().map(|role| &role.grants);
        (
            grants()
                .filter(|grants| grants.attached.contains(arn))
                .count(),
            grants()
                .filter(|grants| grants.boundary.as_deref() == Some(arn))
                .count(),
        )
    }
}

pub fn not_found(arn: &str) -> Error {
    Error::new(
        "NoSuchEntity",
        format!("Policy {arn} does not exist or is not attachable."),
    )
}

pub fn handle(call: &Call) -> Result<Value> {
    let iam = call.state::<Iam>()?;
    let arn = call.text("PolicyArn");
    let version = |policy: Policy| json!({"VersionId": VERSION, "IsDefaultVersion": true, "CreateDate": policy.created, "Document": grammar::encode(&policy.document)});
    match call.operation {
        "CreatePolicy" => create(call),
        "GetPolicy" => Ok(json!({"Policy": describe(&iam, &iam.policy(arn)?)})),
        "GetPolicyVersion" if call.text("VersionId") != VERSION => Err(not_found(arn)),
        "GetPolicyVersion" => Ok(json!({"PolicyVersion": version(iam.policy(arn)?)})),
        "ListPolicyVersions" => {
            Ok(json!({"Versions": [version(iam.policy(arn)?)], "IsTruncated": false}))
        }
        "ListPolicies" => {
            let policies = iam.policies.iter().filter(|_| call.text("Scope") != "AWS");
            paged(
                call,
                "Policies",
                policies.map(|(arn, policy)| (arn, describe(&iam, policy))),
            )
        }
        "DeletePolicy" => call.update(|iam: &mut Iam| {
            if iam.uses(arn) != (0, 0) {
                return Err(Error::new(
                    "DeleteConflict",
                    "Cannot delete a policy attached to entities.",
                ));
            }
            iam.policies
                .remove(arn)
                .map(|_| json!({}))
                .ok_or_else(|| not_found(arn))
        }),
        _ => Err(call.unsupported()),
    }
}

fn create(call: &Call) -> Result<Value> {
    let name = call.text("PolicyName");
    let policy = Policy {
        arn: new_arn(call, "policy", name),
        document: grammar::parse(call.text("PolicyDocument"), Purpose::Identity)?,
        id: format!("ANPA{}", ids::random(ids::UPPER, 17)),
        created: timing::now().floor(),
        description: call.optional("Description").map(str::to_owned),
        tags: Tags::parse(&call.input["Tags"])?,
    };
    if grammar::size(&policy.document) > LARGEST_POLICY {
        return Err(Error::new(
            "LimitExceeded",
            format!("Cannot exceed quota for PolicySize: {LARGEST_POLICY}"),
        ));
    }
    call.update(|iam: &mut Iam| {
        let output = json!({"Policy": describe(iam, &policy)});
        match iam.policies.insert(policy.arn.clone(), policy) {
            Some(_) => Err(Error::new(
                "EntityAlreadyExists",
                format!("A policy called {name} already exists."),
            )),
            None => Ok(output),
        }
    })
}

fn describe(iam: &Iam, policy: &Policy) -> Value {
    let (attachments, boundaries) = iam.uses(&policy.arn);
    let path_and_name = policy.arn.split_once(":policy").unwrap_or_default().1;
    let (path, name) = path_and_name.rsplit_once('/').unwrap_or_default();
    json!({
        "PolicyName": name,
        "PolicyId": policy.id,
        "Arn": policy.arn,
        "Path": format!("{path}/"),
        "DefaultVersionId": VERSION,
        "AttachmentCount": attachments,
        "PermissionsBoundaryUsageCount": boundaries,
        "IsAttachable": true,
        "Description": policy.description,
        "CreateDate": policy.created,
        "UpdateDate": policy.created,
        "Tags": policy.tags.to_list(),
    })
}
