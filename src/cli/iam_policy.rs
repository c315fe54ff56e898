//! `corelift iam-policy`

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde_json::json;

use super::app::App;
use crate::config::Paths;
use crate::deploy::{Place, Project, SplitPolicy};
use crate::hint::{explain, problem};
use crate::local::Purpose;
use crate::stack::{self, Names};
use crate::starter::trust_policy;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only what `plan`, `status`, `outputs` and `logs` need
    #[arg(long)]
    read_only: bool,
    /// Print instead the role's trust policy, for this GitHub repository's pipeline
    #[arg(long, value_name = "OWNER/REPO", conflicts_with = "part")]
    trust: Option<String>,
    /// Print only this one of the managed policies that together hold the same rights, from 1
    #[arg(long, value_name = "N")]
    part: Option<std::num::NonZeroUsize>,
}

pub async fn run(app: &App, args: Args) -> Result<()> {
    let project = project(app)?;
    let (place, secrets) = look_up(app, &project).await?;
    if let Some(repository) = &args.trust {
        let environment = app.global.env.as_deref();
        let policy = trust_policy(&place, repository, environment, args.read_only)?;
        app.out.text(format!("{policy:#}"))?;
        return app.out.json(json!({"policy": policy}));
    }
    let policy = SplitPolicy::of(project.deployer_policy(&place, secrets, args.read_only)?);
    let count = policy.parts.len();
    let documents = match args.part {
        Some(number) => vec![policy.parts.get(number.get() - 1).ok_or_else(|| {
            problem(
                format!("the policy has no part {number}"),
                format!("give --part 1 to {count}"),
            )
        })?],
        None if policy.fits_inline() => vec![&policy.whole],
        None => {
            app.out.warn_all([format!(
                "IAM takes no single policy of this length, so these are {count} managed policies: save each with `--part 1` to `--part {count}`, and attach them all"
            )]);
            policy.parts.iter().collect()
        }
    };
    app.out.text(
        documents
            .iter()
            .map(|document| format!("{document:#}"))
            .join("\n"),
    )?;
    app.out
        .json(json!({"policy": policy.whole, "policies": policy.parts}))
}

/// The place and the providers' external secrets. The policy is needed before there are
/// credentials, so it does without them.
async fn look_up(app: &App, project: &Project) -> Result<(Place, BTreeMap<String, String>)> {
    if !project.location.mode.is_local() {
        project.connection().checked_region().await?;
    }
    let mut place = project.offline_place().await?;
    let session = || app.session(project.clone(), Purpose::Look);
    if project.config().account.is_none() {
        match session().await {
            Ok(session) => place = session.aws.place,
            Err(error) => {
                let why = explain(&error).message;
                app.out.warn_all([format!("the policy covers any account, because {why}; set `account` in the config to narrow it")]);
                place.account = "*".to_owned();
            }
        }
    }
    if stack::providers(project.config(), &place).is_empty() {
        return Ok((place, BTreeMap::new()));
    }
    let secrets = async { session().await?.external_secrets().await }.await;
    let secrets = secrets.unwrap_or_else(|error| {
        let why = explain(&error).message;
        app.out.warn_all([format!("{why}, so the policy covers no credential provider's secret of your own; if one has such a secret, add `secretsmanager:GetSecretValue` on it")]);
        BTreeMap::new()
    });
    Ok((place, secrets))
}

/// With an environment such as `pr-*`, its names are patterns.
fn project(app: &App) -> Result<Project> {
    let mut location = app.location();
    let pattern = app.global.env.as_deref().unwrap_or_default();
    let Some((start, _)) = pattern.split_once('*') else {
        return app.project(Paths::Ignored);
    };
    location.environment = Some(pattern.replace('*', "0"));
    let mut project = Project::load(&app.global.config, location, Paths::Ignored)?;
    let base = project.config().stack_name_base.clone();
    project.names = Names::matching(&base, start);
    let unrelated = Names::new(&base, Some("prod")).slug;
    if unrelated.starts_with(project.names.slug.trim_end_matches('*')) {
        app.out.warn_all([format!(
            "names are cut too short to tell `{pattern}` from the other environments, so this policy covers them too; use it in an account of its own"
        )]);
    }
    Ok(project)
}
