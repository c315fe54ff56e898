//! Plans the return to a kept release, from its stored graph. Reads no source and builds nothing.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use futures::future::try_join_all;
use itertools::Itertools;
use serde_json::Value;

use super::contents::{Planned, identity, is_restored, kept_artifacts};
use super::domain::suit_domain;
use super::slots::held_slots;
use crate::aws::{self, Function, GatewayTarget, LogGroup, calls};
use crate::deploy::{Intent, Proposal, Session};
use crate::engine::reference::{Reference, fill};
use crate::engine::{
    CONCEALED, History, Kind, Node, Observed, Refreshed, Release, Snapshot, StoredGraph, Version,
};
use crate::hint::problem;
use crate::stack::{Slot, WorkloadId, address};

impl Proposal {
    /// `to` is a release's number; the previous release is the default.
    pub async fn rollback(session: &Session, to: Option<u32>) -> Result<Self> {
        let snapshot = Snapshot::load(session.store.as_ref()).await?;
        let history = &snapshot.state.releases;
        // The same command finishes a rollback that was cut short, and does not go further back.
        if let Some(live) = history
            .live_release()
            .filter(|_| to.is_none() && history.rolled_back)
        {
            let rest = Self::restore(session, &snapshot, live).await?;
            if history.switching || !rest.plan.changes.is_empty() {
                return Ok(rest);
            }
        }
        Self::restore(
            session,
            &snapshot,
            target(history, to, &session.project.flags())?,
        )
        .await
    }

    async fn restore(session: &Session, snapshot: &Snapshot, release: &Release) -> Result<Self> {
        let stored = StoredGraph::load(session.store.as_ref(), release.number).await?;
        let mut graph = stored.restore(&aws::kinds())?;
        let Refreshed {
            observed,
            mut unreadable,
        } = session.engine().refresh(&graph, &snapshot.state).await?;
        let needs_new_bridge = suit_domain(&mut graph, &observed);
        let versions = release.parts.values().filter_map(|it| it.version.as_ref());
        let looks = versions.map(|version| {
            let is_function = graph
                .get(&version.resource)
                .is_some_and(|it| it.kind == Function::RULES.name);
            let is_outdated = needs_new_bridge && version.resource == address::BRIDGE_FUNCTION.id();
            let is_whole = is_whole(version, &observed) && !is_outdated;
            async move {
                let works = is_whole
                    && (!is_function
                        || calls::version_exists(&session.aws, &version.arn, &version.number)
                            .await?);
                anyhow::Ok((version.clone(), works))
            }
        });
        let (kept, gone): (Vec<_>, Vec<_>) = try_join_all(looks)
            .await?
            .into_iter()
            .partition(|(_, works)| *works);
        let kept: BTreeMap<_, _> = kept
            .into_iter()
            .map(|(it, _)| (it.resource, it.number))
            .collect();

        let (project, place) = (session.project.clone(), session.place().clone());
        let intent = Intent::Rollback { to: release.number };
        let mut proposal = Self::of_graph(project, place, intent, graph, snapshot.clone())?;
        proposal.read_provenance(session).await?;
        proposal.use_versions(&kept, &observed);

        for (version, _) in &gone {
            proposal.supply_variables(version, &observed)?;
        }
        proposal.plan_restoring(&kept, observed)?;
        // A rollback is no time to be held up by a resource that it does not touch.
        unreadable.retain(|id, _| {
            proposal
                .untouched
                .as_ref()
                .is_none_or(|it| !it.contains(id))
        });
        proposal.unreadable = unreadable;
        if proposal.graph.get(address::SITE.id()).is_none()
            && snapshot.state.resources.contains_key(address::SITE.id())
        {
            let notice = format!(
                "Release {} has no stored page, so the page stays as it is.",
                release.number
            );
            proposal.notices.push(notice);
        }
        let history = &snapshot.state.releases;
        proposal.release = if history.live == Some(release.number)
            && !history.switching
            && proposal.plan.changes.is_empty()
        {
            Planned::Same
        } else {
            Planned::Restored {
                release: release.clone(),
                remade: gone.into_iter().map(|(it, _)| it.resource).collect(),
            }
        };
        proposal.hold_back_switch();
        Ok(proposal)
    }

    /// Points aliases and endpoints at the `kept` versions, and leaves the stack's tags and its
    /// logs' retention as they are now.
    fn use_versions(&mut self, kept: &BTreeMap<String, String>, observed: &Observed) {
        let logs = WorkloadId::Bridge.address().child("logs");
        let logs = self
            .snapshot
            .state
            .resources
            .get(logs.id())
            .map(|it| &it.spec);
        for node in self.graph.nodes_mut() {
            node.spec = fill(&node.spec, &mut |to: Reference| {
                kept.get(to.resource)
                    .filter(|_| to.output == "version")
                    .cloned()
            });
            let now = observed.get(&node.id).map(|it| &it.spec).or(logs);
            let mut fields = vec!["tags"];
            fields.extend((node.kind == LogGroup::RULES.name).then_some("retention_days"));
            for field in fields {
                if let (Some(stored), Some(now)) =
                    (node.spec.get_mut(field), now.and_then(|it| it.get(field)))
                {
                    *stored = now.clone();
                }
            }
        }
    }

    /// The values of a user's variables are stored only in the version, which is gone.
    fn supply_variables(&mut self, version: &Version, observed: &Observed) -> Result<()> {
        let configured = self.project.unread_graph(&self.place)?;
        let configured = configured.get(&version.resource).map(|it| &it.spec);
        let same = observed
            .values()
            .find(|it| it.outputs.get("arn") == Some(&version.arn));
        let sources = same
            .map(|it| &it.spec)
            .into_iter()
            .chain(configured)
            .collect_vec();
        let Some(node) = self.graph.get_mut(&version.resource) else {
            return Ok(());
        };
        let (mut supplied, mut missing) = (Vec::new(), Vec::new());
        for (name, value) in concealed_variables(node) {
            match sources
                .iter()
                .find_map(|spec| spec["environment"].get(name.as_str()))
            {
                Some(known) => {
                    *value = known.clone();
                    supplied.push(name.clone());
                }
                None => missing.push(name.clone()),
            }
        }
        let resource = &version.resource;
        if !missing.is_empty() {
            return Err(problem(
                format!(
                    "`{resource}` has to be made again, and corelift does not store the values of {}",
                    missing.join(", ")
                ),
                "put them back in the config, under its `environment`, and roll back again",
            ));
        }
        if !supplied.is_empty() {
            let names = supplied.join(", ");
            self.notices.push(format!(
                "`{resource}` is made again, with today's values of {names}."
            ));
        }
        Ok(())
    }

    /// Writes only what a release consists of. Of what came later, it removes only what the
    /// restored agent would use, so that a later release can be returned to as quickly.
    fn plan_restoring(
        &mut self,
        kept: &BTreeMap<String, String>,
        observed: Observed,
    ) -> Result<()> {
        let (graph, state) = (&self.graph, &self.snapshot.state);
        let mut untouched = BTreeSet::new();
        for node in graph.nodes() {
            if kept.contains_key(&node.id) {
                let inputs = node.needs.keys().filter_map(|id| graph.get(id));
                let code = inputs.filter(|it| it.artifact.is_some());
                untouched.extend(code.chain([node]).map(|it| it.id.clone()));
            } else if !is_restored(&node.id, node.kind) {
                untouched.insert(node.id.clone());
            }
        }
        let later = state
            .resources
            .iter()
            .filter(|(id, _)| graph.get(id).is_none());
        let later = later.filter(|(_, it)| it.kind != GatewayTarget::RULES.name);
        let later = later.filter(|(id, it)| it.replaced_by.is_none() || !is_restored(id, &it.kind));
        untouched.extend(later.map(|(id, _)| id.clone()));
        self.graph.kept_artifacts = kept_artifacts(&state.releases, &[]);
        self.untouched = Some(untouched.clone());
        self.plan_for(observed)?;

        // The slots of a runtime that is replaced go with it.
        let held = held_slots(&self.plan);
        untouched.retain(|id| Slot::owning(id).is_none_or(|slot| held.contains_key(&slot)));
        self.untouched = Some(untouched);
        self.plan_again()
    }
}

fn target<'a>(history: &'a History, to: Option<u32>, flags: &str) -> Result<&'a Release> {
    let kept = history.kept.iter().map(|it| it.number).join(", ");
    match to {
        _ if history.kept.is_empty() => Err(problem(
            "there is nothing to roll back to: the stack has no release",
            format!("`corelift deploy{flags}` makes one"),
        )),
        Some(number) => history.get(number).ok_or_else(|| {
            problem(
                format!(
                    "there is no release {number} to roll back to; those that are kept are {kept}"
                ),
                format!("`corelift releases{flags}` describes them"),
            )
        }),
        None => history.previous().ok_or_else(|| {
            problem(
                "there is nothing to roll back to: no sound release before the live one is kept",
                format!(
                    "`corelift releases{flags}` lists those that are, and --to takes any of them"
                ),
            )
        }),
    }
}

/// Whether its runtime or function, and all that it refers to, are still the same resources.
fn is_whole(version: &Version, observed: &Observed) -> bool {
    let owner = observed.get(&version.resource);
    let exists = |used: &String| {
        observed
            .values()
            .any(|it| identity(&it.outputs) == Some(used))
    };
    owner.is_some_and(|it| it.outputs.get("arn") == Some(&version.arn))
        && version.uses.iter().all(exists)
}

fn concealed_variables(node: &mut Node) -> impl Iterator<Item = (&String, &mut Value)> {
    let variables = node
        .spec
        .get_mut("environment")
        .and_then(Value::as_object_mut);
    variables
        .into_iter()
        .flatten()
        .filter(|(_, value)| value.as_str() == Some(CONCEALED))
}
