//! Deploys each save to the emulator. A mistake is shown, and what ran before goes on running.

use std::time::Instant;

use anyhow::Result;
use itertools::Itertools;

use crate::cli::app::App;
use crate::cli::view::progress::Progress;
use crate::cli::view::{duration, failure, outcome};
use crate::config::Paths;
use crate::deploy::gate::{self, Allowances};
use crate::deploy::{Intent, Project, Proposal, Session};
use crate::engine::Verb;
use crate::engine::step::Interrupted;
use crate::hint::{explain, problem};
use crate::local::{Server, Watch};
use crate::stack::{Address, Part, address};

pub struct Reloader<'a> {
    pub app: &'a App,
    pub server: Server,
    pub watch: Watch,
    pub session: Session,
    pub allowed: Allowances,
    /// Those that have been shown.
    pub warnings: Vec<String>,
    /// The hashes of sources whose build failed.
    pub unbuildable: Vec<String>,
    /// Whether something that was saved is not deployed.
    pub is_behind: bool,
}

impl Reloader<'_> {
    /// Returns at Ctrl-C, which is how `dev` ordinarily ends.
    pub async fn run(mut self) -> Result<()> {
        let stop = &self.app.stop;
        while stop
            .run_until_cancelled(self.watch.changed())
            .await
            .is_some()
        {
            match self.reload().await {
                Err(error) if Interrupted::caused(&error) => return Err(error),
                Err(error) => {
                    self.app.out.note(failure::text(&explain(&error)));
                    self.fall_behind();
                }
                Ok(()) => {}
            }
        }
        Ok(())
    }

    fn fall_behind(&mut self) {
        self.is_behind = true;
        self.app
            .out
            .note("Still serving the last version that worked; save to try again.");
    }

    async fn reload(&mut self) -> Result<()> {
        let began = Instant::now();
        self.read_config()?;
        let _turn = self.server.turn().await?;
        let mut proposal = self.propose().await?;
        let was_behind = std::mem::take(&mut self.is_behind);
        if proposal.is_idle() {
            if was_behind {
                self.app.out.note("up to date again");
            }
            return Ok(());
        }
        let wanted = proposal.plan.changes.len();
        // A build that fails holds back every other change, so those get a round without it.
        proposal.leave_out(&self.unbuildable)?;
        if proposal.is_idle() {
            // Nothing else is new, and the cause may lie outside the sources.
            self.unbuildable.clear();
            proposal.leave_out(&[])?;
        }
        self.is_behind = proposal.plan.changes.len() < wanted;
        while self.apply(proposal, began).await? {
            proposal = self.propose().await?;
            proposal.leave_out(&self.unbuildable)?;
        }
        Ok(())
    }

    fn read_config(&mut self) -> Result<()> {
        let old = &self.session.project;
        let load = |paths| Project::load(&old.loaded.file, old.location.clone(), paths);
        // A folder that the config names may be about to be made.
        let named = load(Paths::Ignored);
        self.watch.follow(named.as_ref().unwrap_or(old))?;
        let new = load(Paths::Needed)?;
        let (before, after) = (old.config(), new.config());
        let fixed = [
            (
                "stack_name_base",
                before.stack_name_base != after.stack_name_base,
            ),
            ("region", before.region != after.region),
            ("local", before.local != after.local),
        ];
        if let Some((key, _)) = fixed.into_iter().find(|(_, differs)| *differs) {
            return Err(problem(
                format!("`{key}` cannot change while `dev` runs"),
                "stop it and start it again, or undo the change",
            ));
        }
        self.session.project = new;
        Ok(())
    }

    async fn propose(&mut self) -> Result<Proposal> {
        let proposal = Proposal::make(&self.session, Intent::IN_PLACE).await?;
        self.watch.add(proposal.sources.folders())?;
        let current = proposal.sources.warnings.clone();
        let new = current.iter().filter(|it| !self.warnings.contains(it));
        self.app.out.warn_all(new);
        self.warnings = current;
        Ok(proposal)
    }

    /// Says whether a build failed that had not failed before.
    async fn apply(&mut self, proposal: Proposal, began: Instant) -> Result<bool> {
        if proposal.is_idle() {
            return Ok(false);
        }
        let (app, session) = (self.app, &self.session);
        let cleared = gate::pass(session, proposal, self.allowed).await?;
        let proposal = cleared.proposal();
        let changed = proposal.plan.changes.iter().map(|it| it.id.clone());
        let changed = changed.collect_vec();
        let uploads = proposal
            .uploads()
            .map(|(id, hash)| (id.to_owned(), hash.to_owned()));
        let uploads = uploads.collect_vec();

        let progress = Progress::of_slow_steps(&app.out);
        let _writing = app.writing().await;
        let applied = cleared.apply(session, progress.listener(), app.stop.clone());
        let applied = applied.await?;
        drop(progress);
        if applied.interrupted {
            return Err(Interrupted.into());
        }
        if applied.is_complete() {
            if changed.iter().any(|changed| changed == address::SITE.id()) {
                self.server.live.reload_pages();
            }
            if !changed.is_empty() {
                let parts = changed.iter().map(|id| part(id)).unique().join(", ");
                let took = duration(began.elapsed());
                app.out.note(format!("reloaded {parts} ({took})"));
            }
            return Ok(false);
        }
        outcome::show_failures(&app.out, &applied);
        self.fall_behind();
        let known = self.unbuildable.len();
        for (resource, hash) in uploads {
            let mut failed = applied.failures.iter().map(|(step, _)| step);
            if failed.any(|step| step.verb == Verb::Build && step.id == resource)
                && !self.unbuildable.contains(&hash)
            {
                self.unbuildable.push(hash);
            }
        }
        Ok(self.unbuildable.len() > known)
    }
}

/// `agent` for `agent.image`, and `tool orders` for `tool.orders.code`.
fn part(resource: &str) -> String {
    match Address::of(resource).map(|address| address.part) {
        Some(Part::Workload(workload)) => workload.to_string(),
        Some(part) => part.prefix(),
        None => resource.to_owned(),
    }
}
