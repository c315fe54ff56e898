//! Makes a release of what a stack serves, when that is not one: after `dev`, or a deploy from
//! before there were releases. Its code stays as it is, and goes behind aliases and slots.

use std::collections::BTreeSet;

use anyhow::Result;
use serde_json::Value;

use super::contents::{Planned, kept_artifacts};
use crate::aws::{
    self, Alias, Function, GatewayTarget, LATEST, RestApi, RuntimeEndpoint, RuntimePolicy,
};
use crate::deploy::{Intent, Proposal, Selection};
use crate::engine::{Graph, Health, Kind, Node};
use crate::stack::{Slot, WorkloadId, address, adopt_routes};

impl Proposal {
    pub(super) fn adoption(&self) -> Result<Option<Self>> {
        let Intent::Deploy(selection) = self.intent else {
            return Ok(None);
        };
        let slots = &self.sources.inputs.slots.chosen;
        let runtime = self
            .plan
            .observed
            .get(WorkloadId::default_agent().runtime().id());
        let history = &self.snapshot.state.releases;
        if selection.skip_backend
            || slots.is_empty()
            || (history.live.is_some() && !history.switching)
            || !self.unreadable.is_empty()
            || !runtime.is_some_and(|it| it.health == Health::Ready)
            || !self
                .graph
                .nodes()
                .iter()
                .any(|node| self.serves_unpublished_code(node))
        {
            return Ok(None);
        }
        let (mut graph, mut written) = (Graph::default(), BTreeSet::new());
        graph.outputs = self.graph.outputs.clone();
        let kinds = aws::kinds();
        for node in self.graph.nodes() {
            let mut node = node.clone();
            if is_routing(&node) && node.needs.keys().all(|id| graph.get(id).is_some()) {
                written.insert(node.id.clone());
            } else if let Some(live) = self.plan.observed.get(&node.id) {
                let wanted = std::mem::replace(&mut node.spec, live.spec.clone());
                if reroute(&mut node, &wanted, &graph)? {
                    written.insert(node.id.clone());
                }
                node.needs.retain(|id, _| graph.get(id).is_some());
                node.artifact = node.built_by(&kinds);
            } else {
                continue;
            }
            if node.kind == Function::RULES.name
                && WorkloadId::owning(&node.id) == Some(WorkloadId::Bridge)
            {
                // Until the API has moved, users have this function as it is written.
                let policies = slots.iter().map(|slot| slot.address().child("policy"));
                node.after.extend(policies.map(|it| it.id().to_owned()));
            }
            // A page whose zip was not kept cannot be put back.
            if node.id != address::SITE.id()
                || graph
                    .get(WorkloadId::Site.address().child("code").id())
                    .is_some()
            {
                graph.push(node)?;
            }
        }
        let all = self
            .snapshot
            .state
            .resources
            .keys()
            .chain(self.plan.observed.keys());
        let untouched = all.filter(|id| !written.contains(*id)).cloned().collect();
        let mut adoption = Self::of_graph(
            self.project.clone(),
            self.place.clone(),
            self.intent,
            graph,
            self.snapshot.clone(),
        )?;
        adoption.untouched = Some(untouched);
        adoption.plan_for(self.plan.observed.clone())?;
        adoption.release =
            Planned::of(&adoption.graph, &adoption.plan, slots, Selection::default());
        if let Planned::New(candidate) = &mut adoption.release {
            candidate.is_checkout = false;
        }
        adoption.graph.kept_artifacts = kept_artifacts(history, &[]);
        adoption.hold_back_switch();
        Ok(Some(adoption))
    }

    /// Whether this resource sends users to a function as it is, and not to a version of it.
    fn serves_unpublished_code(&self, node: &Node) -> bool {
        let (observed, Some(workload)) = (&self.plan.observed, WorkloadId::owning(&node.id)) else {
            return false;
        };
        let function = observed.get(workload.address().child("function").id());
        let (Some(live), Some(function)) = (observed.get(&node.id), function) else {
            return false;
        };
        if node.kind == Alias::RULES.name {
            return live.spec["version"] == LATEST;
        }
        let called = function_field(node.kind).and_then(|field| live.spec.pointer(field)?.as_str());
        node.needs
            .contains_key(workload.address().child("alias").id())
            && called.is_some_and(|arn| function.outputs.get("arn").is_some_and(|it| it == arn))
    }
}

/// Whether a resource only leads to a release, and holds no code or setting of its own.
fn is_routing(node: &Node) -> bool {
    let kinds = [
        Alias::RULES.name,
        RuntimeEndpoint::RULES.name,
        RuntimePolicy::RULES.name,
    ];
    let serves = |name: &str| {
        WorkloadId::owning(&node.id).is_some_and(|it| it.address().child(name).contains(&node.id))
    };
    kinds.contains(&node.kind) || serves("endpoint") || serves("alias")
}

fn function_field(kind: &str) -> Option<&'static str> {
    let fields = [
        (RestApi::RULES.name, "/function_arn"),
        (GatewayTarget::RULES.name, "/backend/function_arn"),
    ];
    fields
        .into_iter()
        .find(|(it, _)| *it == kind)
        .map(|(_, field)| field)
}

/// Gives a resource's live spec the routes of the `wanted` one, and says whether it has any.
fn reroute(node: &mut Node, wanted: &Value, graph: &Graph) -> Result<bool> {
    if node.kind == Function::RULES.name {
        node.spec["publish"] = true.into();
        adopt_routes(&mut node.spec, wanted, |agent| {
            graph.get(agent.runtime().id()).is_some()
        })?;
        return Ok(true);
    }
    let is_staged = |id: &String| Slot::owning(id).is_some() && graph.get(id).is_some();
    if node.kind == GatewayTarget::RULES.name && node.after.iter().any(is_staged) {
        node.spec["backend"] = wanted["backend"].clone();
        return Ok(true);
    }
    let alias = WorkloadId::owning(&node.id).map(|it| it.address().child("alias"));
    let has_alias = alias.is_some_and(|it| graph.get(it.id()).is_some());
    if let Some(field) = function_field(node.kind).filter(|_| has_alias)
        && let (Some(arn), Some(wanted)) = (node.spec.pointer_mut(field), wanted.pointer(field))
    {
        *arn = wanted.clone();
        return Ok(true);
    }
    Ok(false)
}
