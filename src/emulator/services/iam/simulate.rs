//! SimulatePrincipalPolicy, by the evaluator that judges real calls.

use serde_json::{Value, json};

use super::access::{with_principal, with_role};
use super::policy::Decision;
use super::{administrator_arn, no_such_role, paged};
use crate::emulator::{Call, Error, Fields, Permission, Result};

pub fn principal_policy(call: &Call) -> Result<Value> {
    let principal = call.text("PolicySourceArn");
    if !principal.starts_with("arn:aws:iam::") {
        return Err(Error::new(
            "InvalidInput",
            "PolicySourceArn must be the ARN of an IAM user, group or role.",
        ));
    }
    let extras = [
        "PolicyInputList",
        "PermissionsBoundaryPolicyInputList",
        "ResourcePolicy",
    ];
    if let Some(member) = extras.into_iter().find(|member| call.input.has(member)) {
        return Err(Error::unsupported(format_args!("{member} in a simulation")));
    }
    let mut resources = call.input.texts("ResourceArns");
    if resources.is_empty() {
        resources.push("*");
    }
    let mut results = Vec::new();
    for (action, resource) in itertools::iproduct!(call.input.texts("ActionNames"), resources) {
        let mut request = with_principal(Permission::new(action, resource), principal);
        for entry in call.input.list("ContextEntries") {
            for value in entry.texts("ContextKeyValues") {
                request = request.when(entry.text("ContextKeyName"), value);
            }
        }
        let (identity, boundary) = if principal == administrator_arn(&call.scope.account) {
            (Decision::Allow, None)
        } else {
            let decisions = with_role(&call.cloud, principal, |iam, role| {
                Some(iam.decide(&role.grants, &request))
            });
            decisions.ok_or_else(|| no_such_role(principal))?
        };
        let decision = match (identity, boundary.unwrap_or(Decision::Allow)) {
            (Decision::ExplicitDeny, _) | (_, Decision::ExplicitDeny) => "explicitDeny",
            (Decision::Allow, Decision::Allow) => "allowed",
            _ => "implicitDeny",
        };
        let result = json!({
            "EvalActionName": action,
            "EvalResourceName": resource,
            "EvalDecision": decision,
            "PermissionsBoundaryDecisionDetail": boundary.map(|decision| json!({"AllowedByPermissionsBoundary": decision == Decision::Allow})),
        });
        results.push((format!("{:09}", results.len()), result));
    }
    paged(call, "EvaluationResults", results)
}
