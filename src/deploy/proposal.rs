//! A plan with all that it was made from, ready to be shown, saved or applied.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::facts::Facts;
use super::release::Planned;
use super::{ChangedFiles, Project, Session, Sources, first_user};
use crate::aws::{self, Place};
use crate::build::Pin;
use crate::engine::{self, Action, Goal, Graph, Observed, Plan, Refreshed, Snapshot};
use crate::hint::{explain, problem};
use crate::stack::{self, Slot, WorkloadId, address};

/// Which parts a deploy touches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    pub skip_frontend: bool,
    pub skip_backend: bool,
    /// Move each agent to its base image's newest digest.
    pub pull: bool,
    /// Stage nothing and make no release: each change serves at once, as under `dev`.
    #[serde(skip)]
    pub in_place: bool,
}

impl Selection {
    const NOTHING: Self = Self {
        skip_frontend: true,
        skip_backend: true,
        pull: false,
        in_place: false,
    };

    /// Whether it leaves a workload as it is; `None` stands for what belongs to no workload.
    pub(super) fn skips(self, workload: Option<&WorkloadId>) -> bool {
        match workload {
            Some(WorkloadId::Site) => self.skip_frontend,
            _ => self.skip_backend,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "command", rename_all = "snake_case")]
pub enum Intent {
    Deploy(Selection),
    Rollback { to: u32 },
    Destroy { keep_data: bool },
}

impl Intent {
    /// A save under `dev`.
    pub const IN_PLACE: Self = Self::Deploy(Selection {
        skip_frontend: false,
        skip_backend: false,
        pull: false,
        in_place: true,
    });

    pub fn name(self) -> &'static str {
        match self {
            Self::Deploy(_) => "deploy",
            Self::Rollback { .. } => "rollback",
            Self::Destroy { .. } => "destroy",
        }
    }

    fn selection(self) -> Selection {
        match self {
            Self::Deploy(selection) => selection,
            Self::Rollback { .. } | Self::Destroy { .. } => Selection::NOTHING,
        }
    }
}

pub struct Proposal {
    pub project: Project,
    pub place: Place,
    pub intent: Intent,
    pub sources: Sources,
    pub plan: Plan,
    /// Made with no connection, as if nothing existed.
    pub offline: bool,
    pub changed_files: BTreeMap<WorkloadId, ChangedFiles>,
    /// While there is one, the plan may lack changes.
    pub unreadable: BTreeMap<String, anyhow::Error>,
    /// What a reader of the plan should know besides its changes.
    pub notices: Vec<String>,
    pub(super) graph: Graph,
    pub(super) release: Planned,
    /// What it leaves as it is, if its graph is not the config's.
    pub(super) untouched: Option<BTreeSet<String>>,
    pub(super) snapshot: Snapshot,
    pub(super) facts: Facts,
    /// The base image that `--pull` moves each agent to.
    pub(super) pulled: BTreeMap<WorkloadId, Pin>,
    /// The hashes of sources that are not to be deployed.
    left_out: Vec<String>,
}

impl Proposal {
    /// Reads the sources, the state and every resource. Writes nothing.
    pub async fn make(session: &Session, intent: Intent) -> Result<Self> {
        let (project, place) = (session.project.clone(), session.place().clone());
        let drafting = tokio::task::spawn_blocking(move || Self::draft(project, place, intent));
        let snapshot = Snapshot::load(session.store.as_ref()).await;
        let mut proposal = drafting.await??;
        proposal.snapshot = snapshot?;
        proposal.gather_facts(session).await?;
        let state = &proposal.snapshot.state;
        let engine = session.engine();
        let (refreshed, changed_files) = tokio::join!(
            engine.refresh(&proposal.graph, state),
            proposal.compare_files(session.store.as_ref())
        );
        proposal.changed_files = changed_files;
        let Refreshed {
            observed,
            unreadable,
        } = refreshed?;
        proposal
            .sources
            .warnings
            .extend(unreadable.values().map(|error| {
                format!(
                    "{}; the plan takes it to be as it was deployed",
                    explain(error).sentence()
                )
            }));
        proposal.unreadable = unreadable;
        if intent.selection().pull {
            proposal.pulled = proposal.sources.newest_bases().await?;
            proposal.pulled.retain(|agent, newest| {
                let image = observed.get(agent.image().id());
                image.and_then(|it| it.outputs.get("base_digest")) != Some(&newest.digest)
            });
        }
        proposal.decide(observed)?;
        Ok(proposal)
    }

    pub async fn offline(project: Project, intent: Intent) -> Result<Self> {
        let place = project.offline_place().await?;
        let draft = Self::draft(project, place, intent)?;
        let mut proposal = Self {
            offline: true,
            ..draft
        };
        proposal.decide(Observed::new())?;
        Ok(proposal)
    }

    /// Plans again, leaving as it is each resource whose sources have one of these hashes.
    pub fn leave_out(&mut self, hashes: &[String]) -> Result<()> {
        if self.left_out == hashes {
            return Ok(());
        }
        self.left_out = hashes.to_vec();
        self.decide(self.plan.observed.clone())
    }

    fn draft(project: Project, place: Place, intent: Intent) -> Result<Self> {
        let mut sources = Sources::read(&project, &place, &intent.selection())?;
        if let Intent::Deploy(Selection {
            in_place: false, ..
        }) = intent
        {
            let agents = project.config().agents();
            sources.inputs.slots.chosen = agents.map(|agent| Slot::first(agent.into())).collect();
        }
        let graph = stack::graph(project.config(), &project.names, &place, &sources.inputs)?;
        Ok(Self::unplanned(project, place, intent, sources, graph))
    }

    /// For a graph that is not made from the sources, and whose artifacts are uploaded.
    pub(super) fn of_graph(
        project: Project,
        place: Place,
        intent: Intent,
        graph: Graph,
        snapshot: Snapshot,
    ) -> Result<Self> {
        let sources = Sources::read(&project, &place, &Selection::NOTHING)?;
        Ok(Self {
            snapshot,
            ..Self::unplanned(project, place, intent, sources, graph)
        })
    }

    fn unplanned(
        project: Project,
        place: Place,
        intent: Intent,
        sources: Sources,
        graph: Graph,
    ) -> Self {
        Self {
            graph,
            notices: Vec::new(),
            release: Planned::Nothing,
            untouched: None,
            project,
            place,
            intent,
            sources,
            plan: Plan::default(),
            offline: false,
            changed_files: BTreeMap::new(),
            unreadable: BTreeMap::new(),
            snapshot: Snapshot::default(),
            facts: Facts::default(),
            pulled: BTreeMap::new(),
            left_out: Vec::new(),
        }
    }

    pub(super) fn plan_for(&mut self, mut observed: Observed) -> Result<()> {
        let goal = match self.intent {
            Intent::Deploy(_) | Intent::Rollback { .. } => Goal::Deploy {
                skipped: self
                    .untouched
                    .clone()
                    .unwrap_or_else(|| self.skipped(self.intent.selection())),
                forced: self
                    .pulled
                    .iter()
                    .map(|(agent, pin)| {
                        (
                            agent.image().id().to_owned(),
                            format!("{} is now {}", pin.name, pin.digest),
                        )
                    })
                    .collect::<BTreeMap<_, _>>(),
                now: jiff::Timestamp::now(),
            },
            Intent::Destroy { keep_data } => Goal::Destroy {
                keep: keep_data.then(|| [address::BUCKET.id().to_owned()].into()),
            },
        };
        let mut saved = self.snapshot.state.clone();
        if self.untouched.is_none() && !self.intent.selection().skip_backend {
            first_user::let_go(&self.graph, &mut saved, &mut observed);
        }
        self.plan = engine::plan(&aws::kinds(), &self.graph, &saved, observed, &goal)?;
        self.complete_plan()
    }

    fn decide(&mut self, observed: Observed) -> Result<()> {
        self.plan_for(observed)?;
        let Intent::Deploy(selection) = self.intent else {
            return Ok(());
        };
        self.plan_release(selection)?;
        if selection.skip_backend
            && let Some(needed) = self
                .plan
                .changes
                .iter()
                .find(|it| WorkloadId::owning(&it.id) != Some(WorkloadId::Site))
        {
            return Err(problem(
                format!("the frontend needs `{}`, which is not deployed", needed.id),
                "deploy once without --skip-backend",
            ));
        }
        Ok(())
    }

    fn skipped(&self, selection: Selection) -> BTreeSet<String> {
        let desired = self.graph.nodes().iter().map(|node| &node.id);
        let is_skipped = |id: &&String| selection.skips(WorkloadId::owning(id).as_ref());
        let left_out = self.graph.nodes().iter().filter(|node| {
            node.artifact
                .as_ref()
                .is_some_and(|hash| self.left_out.contains(hash))
        });
        desired
            .chain(self.snapshot.state.resources.keys())
            .filter(is_skipped)
            .chain(left_out.map(|node| &node.id))
            .chain(self.unreadable.keys())
            .cloned()
            .collect()
    }

    /// Whether applying it would do nothing at all.
    pub fn is_idle(&self) -> bool {
        match self.intent {
            Intent::Deploy(_) | Intent::Rollback { .. } => {
                let is_released = match self.release {
                    Planned::Nothing => true,
                    Planned::Same => !self.snapshot.state.releases.switching,
                    Planned::New(_) | Planned::Restored { .. } => false,
                };
                is_released && self.plan.is_idle(&self.snapshot.state)
            }
            Intent::Destroy { .. } => self.plan.changes.is_empty(),
        }
    }

    /// The hash of each artifact that the plan uploads, by the resource that holds it.
    pub fn uploads(&self) -> impl Iterator<Item = (&str, &str)> {
        let writes = self
            .plan
            .changes
            .iter()
            .filter(|change| change.action != Action::Delete && self.untouched.is_none());
        writes.filter_map(|change| {
            let hash = self.graph.get(&change.id)?.artifact.as_deref()?;
            Some((change.id.as_str(), hash))
        })
    }
}
