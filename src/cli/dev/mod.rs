//! `corelift dev`

mod reload;
mod workloads;

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use tokio_util::task::AbortOnDropHandle;

use self::reload::Reloader;
use super::INTERRUPTED;
use super::app::App;
use super::apply::apply;

use crate::config::{Paths, Protocol};
use crate::deploy::gate::{self, Allowances};
use crate::deploy::{Deployed, Intent, Location, Project, Proposal, Session};
use crate::hint::problem;
use crate::local::{Purpose, Remote, Watch};
use crate::stack::{DEV_PORT, Mode};

/// The local user pool is on loopback and guards nothing, so everyone may have the same account.
const EMAIL: &str = "dev@example.com";
const PASSWORD: &str = "Corelift-dev-1";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The port on localhost; 0 keeps the stack's own if it is free, or picks one
    #[arg(long, value_name = "N", env = "CORELIFT_PORT", default_value_t = DEV_PORT)]
    port: u16,
    /// Use the deployed stack's login, gateway, memory and model, with your AWS credentials
    #[arg(long)]
    remote: bool,
    /// Go ahead although local users, memory or conversations would be lost
    #[arg(long)]
    allow_data_loss: bool,
}

pub async fn run(app: &App, args: Args) -> Result<ExitCode> {
    let (project, remote) = load(app, &args).await?;

    let mut watch = Watch::new()?;
    watch.follow(&project)?;
    let purpose = Purpose::Serve { port: args.port };
    let session = app
        .session_beside(remote.as_ref(), project, purpose)
        .await?;
    let server = app.server().await?;
    if let Some(remote) = &remote {
        remote.check_return_to(&server.url)?;
    }
    let relay = workloads::relay(
        app.out.clone(),
        session.project.names.clone(),
        server.live.activity(),
    );
    let _relay = AbortOnDropHandle::new(tokio::spawn(relay));

    let turn = server.turn().await?;
    let proposal = Proposal::make(&session, Intent::IN_PLACE).await?;
    watch.add(proposal.sources.folders())?;
    let warnings = proposal.sources.warnings.clone();
    app.out.warn_all(&warnings);
    let allowed = Allowances {
        data_loss: args.allow_data_loss,
        ..Allowances::default()
    };
    let cleared = gate::pass(&session, proposal, allowed).await?;
    app.out.warn_all(&cleared.warnings);
    let state = apply(app, &session, cleared).await?.state;
    drop(turn);
    server.live.warm_up()?;
    let deployed = Deployed { session, state };
    announce(app, &deployed, remote.as_ref(), &server.url).await?;

    let reloader = Reloader {
        app,
        server,
        watch,
        session: deployed.session,
        allowed,
        warnings,
        unbuildable: Vec::new(),
        is_behind: false,
    };
    Box::pin(reloader.run()).await?;
    Ok(ExitCode::from(INTERRUPTED))
}

async fn load(app: &App, args: &Args) -> Result<(Project, Option<Remote>)> {
    let mut found = None;
    let mut location = Location {
        mode: Mode::Local,
        ..app.location()
    };
    if args.remote {
        if app.global.local {
            return Err(problem(
                "--remote uses the stack on AWS, and --local uses none",
                "leave one of them out",
            ));
        }
        let remote = Remote::find(app.project(Paths::Ignored)?).await?;
        location.region = Some(remote.region().to_owned());
        location.mode = Mode::Remote(remote.borrowed.clone().into());
        found = Some(remote);
    }
    Ok((
        Project::load(&app.global.config, location, Paths::Needed)?,
        found,
    ))
}

async fn announce(
    app: &App,
    deployed: &Deployed,
    remote: Option<&Remote>,
    url: &str,
) -> Result<()> {
    let mut report = json!({"url": url, "bridge_url": deployed.output("bridge_url")?});
    let mut lines = services(&deployed.session, remote);
    if remote.is_none() {
        deployed.add_user(EMAIL, Some(PASSWORD)).await?;
        report["sign_in"] = json!({"email": EMAIL, "password": PASSWORD});
        lines.push(format!("Sign in as {EMAIL} with the password {PASSWORD}"));
    }
    if !deployed.session.project.config().frontend.is_enabled() {
        let bridge = deployed.output("bridge_url")?;
        lines.push(format!("There is no frontend. The bridge is at {bridge}"));
    }
    for agent in deployed
        .agents()
        .iter()
        .filter(|it| it.protocol != Protocol::Agui)
    {
        let (id, protocol) = (agent.id(), agent.protocol.name().to_uppercase());
        let url = deployed.output(&id.output("agent_url"))?;
        lines.push(format!("The {id} speaks {protocol} at {url}"));
    }
    app.out.note(format!("\n{}", lines.join("\n")));
    if app.out.is_json() {
        app.out.json_line(report)
    } else {
        app.out.result(format!("ready at {url}"))
    }
}

/// Says what is real and what is not.
fn services(session: &Session, remote: Option<&Remote>) -> Vec<String> {
    let (project, config) = (&session.project, session.project.config());
    if let Some(remote) = remote {
        let (stack, account, region) = (&project.names.display, &remote.account, remote.region());
        let flags = project.flags().replace(" --local", "");
        return vec![
            format!(
                "Login, gateway, memory and model are those of {stack} in account {account}, {region}."
            ),
            "The agent calls AWS with your credentials, not its role's.".into(),
            format!(
                "Sign in as a user of that stack; `corelift users add EMAIL{flags}` makes one."
            ),
        ];
    }
    let mut lines = vec![if config.local.bedrock {
        "Model calls go to Bedrock, with your AWS credentials.".to_owned()
    } else if let Some(model) = &config.local.model {
        format!("Model calls go to `{}` at {}.", model.name, model.url)
    } else {
        "The model is scripted; `local.model` or `local.bedrock: true` uses a real one.".to_owned()
    }];
    if config.agents().any(|it| it.settings.use_long_term_memory) {
        lines.push(
            "Long-term memory is scripted: it keeps sentences such as \"Remember that ...\"."
                .into(),
        );
    }
    lines
}
