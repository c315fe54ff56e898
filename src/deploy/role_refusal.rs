//! Says which role a service refused, which Lambda and others leave out.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::aws;
use crate::engine::{Graph, Outcome, reference};
use crate::hint::with_hint;

/// By resource, the role that it or its parent runs under, which may be a placeholder.
pub(super) struct Roles(BTreeMap<String, Value>);

impl Roles {
    pub fn of(graph: &Graph) -> Self {
        let roles = graph.nodes().iter().filter_map(|node| {
            let parents = node.parents.iter().filter_map(|id| graph.get(id));
            let mut holders = std::iter::once(node).chain(parents);
            let role = holders.find_map(|holder| holder.spec.get("role_arn"))?;
            Some((node.id.clone(), role.clone()))
        });
        Self(roles.collect())
    }

    pub fn name_in(&self, outcome: &mut Outcome) {
        for (step, error) in std::mem::take(&mut outcome.failures) {
            let role = self.0.get(&step.id).filter(|_| aws::refuses_role(&error));
            let role = role.map(|role| {
                reference::fill(role, &mut |to| {
                    outcome
                        .state
                        .output(to.resource, to.output)
                        .map(str::to_owned)
                })
            });
            let error = match role.as_ref().and_then(Value::as_str) {
                Some(arn) => with_hint(
                    error.context(format!("AWS keeps refusing the role {arn}")),
                    "check that role's trust policy and permissions, its permissions boundary, and your organization's service control policies",
                ),
                None => error,
            };
            outcome.failures.push((step, error));
        }
    }
}
