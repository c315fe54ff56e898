//! The calls on roles.

use serde_json::{Value, json};

use super::grammar::{self, Purpose};
use super::{Grants, Iam, Role, new_arn, no_such_role, paged};
use crate::emulator::core::tags::Tags;
use crate::emulator::core::{ids, timing};
use crate::emulator::{Call, Error, Fields, Result};

const LARGEST_TRUST_POLICY: usize = 2048;
const LARGEST_INLINE_TOTAL: usize = 10_240;

pub fn handle(call: &Call) -> Result<Value> {
    let iam = call.state::<Iam>()?;
    let role = || iam.role(call.text("RoleName"));
    let policy_name = call.text("PolicyName");
    let no_such_policy = || {
        Error::new(
            "NoSuchEntity",
            format!("The role policy with name {policy_name} cannot be found."),
        )
    };
    match call.operation {
        "CreateRole" => create(call),
        "DeleteRole" => delete(call),
        "GetRole" => Ok(json!({"Role": describe(role()?)})),
        "ListRoles" => {
            let roles = iam
                .roles
                .iter()
                .filter(|(_, role)| role.path.starts_with(call.text("PathPrefix")));
            paged(
                call,
                "Roles",
                roles.map(|(key, role)| (key, summarise(role))),
            )
        }
        "UpdateRole" | "UpdateRoleDescription" => change(call, |role| {
            role.description = call
                .optional("Description")
                .map(str::to_owned)
                .or(role.description.take());
            role.max_session_duration = call.input["MaxSessionDuration"]
                .as_u64()
                .unwrap_or(role.max_session_duration);
            Ok(())
        }),
        "UpdateAssumeRolePolicy" => change(call, |role| {
            role.grants.trust = trust_policy(call.text("PolicyDocument"))?;
            Ok(())
        }),
        "TagRole" => change(call, |role| role.tags.add(&call.input["Tags"])),
        "UntagRole" => change(call, |role| {
            role.tags.remove(&call.input["TagKeys"]);
            Ok(())
        }),
        "ListRoleTags" => Ok(json!({"Tags": role()?.tags.to_list(), "IsTruncated": false})),
        "PutRolePolicy" => change(call, |role| put_inline(call, role)),
        "GetRolePolicy" => {
            let document = role()?
                .grants
                .inline
                .get(policy_name)
                .ok_or_else(no_such_policy)?;
            Ok(call
                .input
                .merged(json!({"PolicyDocument": grammar::encode(document)})))
        }
        "DeleteRolePolicy" => change(call, |role| {
            role.grants
                .inline
                .remove(policy_name)
                .map(drop)
                .ok_or_else(no_such_policy)
        }),
        "ListRolePolicies" => paged(
            call,
            "PolicyNames",
            role()?.grants.inline.keys().map(|name| (name, json!(name))),
        ),
        "AttachRolePolicy" => change(call, |role| {
            role.grants
                .attached
                .insert(iam.policy(call.text("PolicyArn"))?.arn);
            Ok(())
        }),
        "DetachRolePolicy" => change(call, |role| {
            let arn = call.text("PolicyArn");
            role.grants
                .attached
                .take(arn)
                .map(drop)
                .ok_or_else(|| super::managed::not_found(arn))
        }),
        "ListAttachedRolePolicies" => {
            let attached = role()?.grants.attached.iter();
            paged(
                call,
                "AttachedPolicies",
                attached.map(|arn| {
                    (
                        arn,
                        json!({"PolicyArn": arn, "PolicyName": arn.rsplit('/').next()}),
                    )
                }),
            )
        }
        "PutRolePermissionsBoundary" | "DeleteRolePermissionsBoundary" => change(call, |role| {
            let previous = std::mem::replace(&mut role.grants.boundary, boundary(call, &iam)?);
            let missing = || {
                Error::new(
                    "NoSuchEntity",
                    format!("The role {} has no permissions boundary.", role.name),
                )
            };
            previous
                .or(role.grants.boundary.clone())
                .map(drop)
                .ok_or_else(missing)
        }),
        // Nothing here can make an instance profile.
        "ListInstanceProfilesForRole" => {
            role().map(|_| json!({"InstanceProfiles": [], "IsTruncated": false}))
        }
        _ => Err(call.unsupported()),
    }
}

fn create(call: &Call) -> Result<Value> {
    let name = call.text("RoleName");
    call.update(|iam: &mut Iam| {
        let mut role = Role {
            name: name.to_owned(),
            path: call.optional("Path").unwrap_or("/").to_owned(),
            arn: new_arn(call, "role", name),
            id: format!("AROA{}", ids::random(ids::UPPER, 17)),
            created: timing::now().floor(),
            description: call.optional("Description").map(str::to_owned),
            max_session_duration: call.input["MaxSessionDuration"].as_u64().unwrap_or(3600),
            tags: Tags::parse(&call.input["Tags"])?,
            grants: Grants {
                trust: trust_policy(call.text("AssumeRolePolicyDocument"))?,
                boundary: boundary(call, iam)?,
                ..Grants::default()
            },
            propagated: Vec::new(),
        };
        role.propagate(call);
        let output = json!({"Role": describe(&role)});
        match iam.roles.insert(name.to_lowercase(), role) {
            Some(_) => Err(Error::new(
                "EntityAlreadyExists",
                format!("Role with name {name} already exists."),
            )),
            None => Ok(output),
        }
    })
}

fn delete(call: &Call) -> Result<Value> {
    let name = call.text("RoleName");
    call.update(|iam: &mut Iam| {
        let role = iam
            .roles
            .remove(&name.to_lowercase())
            .ok_or_else(|| no_such_role(name))?;
        let obstacle = match role.grants {
            Grants { attached, .. } if !attached.is_empty() => "detach all policies",
            Grants { inline, .. } if !inline.is_empty() => "delete policies",
            _ => return Ok(json!({})),
        };
        Err(Error::new(
            "DeleteConflict",
            format!("Cannot delete entity, must {obstacle} first."),
        ))
    })
}

fn change(call: &Call, edit: impl FnOnce(&mut Role) -> Result<()>) -> Result<Value> {
    let name = call.text("RoleName");
    call.update(|iam: &mut Iam| {
        let role = iam
            .roles
            .get_mut(&name.to_lowercase())
            .ok_or_else(|| no_such_role(name))?;
        edit(role)?;
        role.propagate(call);
        Ok(json!({"Role": describe(role)}))
    })
}

fn put_inline(call: &Call, role: &mut Role) -> Result<()> {
    let document = grammar::parse(call.text("PolicyDocument"), Purpose::Identity)?;
    role.grants
        .inline
        .insert(call.text("PolicyName").to_owned(), document);
    if role
        .grants
        .inline
        .values()
        .map(grammar::size)
        .sum::<usize>()
        > LARGEST_INLINE_TOTAL
    {
        let message = format!(
            "Maximum policy size of {LARGEST_INLINE_TOTAL} bytes exceeded for role {}",
            role.name
        );
        return Err(Error::new("LimitExceeded", message));
    }
    Ok(())
}

fn trust_policy(text: &str) -> Result<Value> {
    let policy = grammar::parse(text, Purpose::Trust)?;
    if grammar::size(&policy) > LARGEST_TRUST_POLICY {
        return Err(Error::new(
            "LimitExceeded",
            format!("Cannot exceed quota for ACLSizePerRole: {LARGEST_TRUST_POLICY}"),
        ));
    }
    Ok(policy)
}

fn boundary(call: &Call, iam: &Iam) -> Result<Option<String>> {
    call.optional("PermissionsBoundary")
        .map(|arn| Ok(iam.policy(arn)?.arn))
        .transpose()
}

/// ListRoles leaves out tags and the boundary.
fn summarise(role: &Role) -> Value {
    json!({
        "Path": role.path,
        "RoleName": role.name,
        "RoleId": role.id,
        "Arn": role.arn,
        "CreateDate": role.created,
        "AssumeRolePolicyDocument": grammar::encode(&role.grants.trust),
        "Description": role.description,
        "MaxSessionDuration": role.max_session_duration,
    })
}

fn describe(role: &Role) -> Value {
    let boundary = role.grants.boundary.as_ref();
    summarise(role).merged(json!({
        "Tags": (!role.tags.0.is_empty()).then(|| role.tags.to_list()),
        "PermissionsBoundary": boundary.map(|arn| json!({"PermissionsBoundaryType": "Policy", "PermissionsBoundaryArn": arn})),
    }))
}
