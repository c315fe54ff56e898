//! Arguments, prompts, progress and rendering. One file per command; `view` draws.

mod app;
mod apply;
mod args;
mod completions;
mod deploy;
mod destroy;
mod dev;
mod doctor;
mod eject;
mod emulator;
mod iam_policy;
mod init;
mod invoke;
mod logs;
mod outputs;
mod plan;
mod prompt;
mod release;
mod releases;
mod rollback;
mod secrets;
mod status;
mod test;
mod threads;
mod token;
mod unlock;
mod upgrade;
mod user_access;
mod user_data;
mod users;
mod validate;
mod verify;
mod view;

use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use self::app::App;
use self::args::{Cli, Command};
use self::view::Output;
use crate::engine::step::Interrupted;

const FAILURE: u8 = 1;
const CHANGES_PENDING: u8 = 2;
const INTERRUPTED: u8 = 130;

/// Runs the command line and gives its exit status.
pub fn main() -> ExitCode {
    crate::platform::keep_no_large_blocks();
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(error) => return usage(&error),
    };
    if cli.global.verbose > 0 {
        // The SDK's own logs can hold whole requests, secrets included.
        let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), tracing::Level::DEBUG);
        let lines = tracing_subscriber::fmt::layer().with_writer(std::io::stderr);
        tracing_subscriber::registry().with(lines).with(ours).init();
    }
    let out = Output::new(cli.global.json);
    let app = App::new(cli.global, out.clone());
    let result = tokio::runtime::Runtime::new()
        .map_err(Into::into)
        .and_then(|runtime| {
            let result = runtime.block_on(run(&app, cli.command));
            // A prompt may still be reading the terminal.
            runtime.shutdown_background();
            result
        });
    result.unwrap_or_else(|error| {
        view::failure::show(&out, &error);
        ExitCode::from(if Interrupted::caused(&error) {
            INTERRUPTED
        } else {
            FAILURE
        })
    })
}

/// Clap's own status for a usage error is 2, which here means that changes are pending.
fn usage(error: &clap::Error) -> ExitCode {
    let _ = error.print();
    if !error.use_stderr() {
        return ExitCode::SUCCESS;
    }
    if std::env::args_os().any(|word| word == "--json") {
        let text = error.to_string();
        let message = text
            .split("\n\n")
            .next()
            .unwrap_or_default()
            .trim_start_matches("error: ");
        view::failure::as_json(&Output::new(true), &anyhow::anyhow!("{message}"));
    }
    ExitCode::from(FAILURE)
}

async fn run(app: &App, command: Command) -> Result<ExitCode> {
    let result = match command {
        // A server has no work to lose, so a signal is its ordinary end.
        Command::Emulator(_) => dispatch(app, command).await,
        _ => {
            app.until_interrupted(Box::pin(dispatch(app, command)))
                .await
        }
    };
    app.close().await;
    result
}

async fn dispatch(app: &App, command: Command) -> Result<ExitCode> {
    match command {
        Command::Plan(args) => return plan::run(app, args).await,
        Command::Init(args) => init::run(app, args),
        Command::Upgrade(args) => upgrade::run(app, args).await,
        Command::Eject(args) => eject::run(app, args),
        Command::Validate => validate::run(app).await,
        Command::Deploy(args) => deploy::run(app, args).await,
        Command::Releases => releases::run(app).await,
        Command::Rollback(args) => rollback::run(app, args).await,
        Command::Destroy(args) => destroy::run(app, args).await,
        Command::Outputs => outputs::run(app).await,
        Command::Dev(args) => return dev::run(app, args).await,
        Command::Invoke(args) => invoke::run(app, args).await,
        Command::Verify(args) => verify::run(app, args).await,
        Command::Test(args) => test::run(app, args).await,
        Command::Users(action) => users::run(app, action).await,
        Command::Threads(action) => threads::run(app, action).await,
        Command::Secrets(action) => secrets::run(app, action).await,
        Command::Token(args) => token::run(app, args).await,
        Command::Status => status::run(app).await,
        Command::Logs(args) => logs::run(app, args).await,
        Command::Doctor => doctor::run(app).await,
        Command::Unlock(args) => unlock::run(app, args).await,
        Command::IamPolicy(args) => iam_policy::run(app, args).await,
        Command::Schema => app.out.result(format!("{:#}", crate::config::schema())),
        Command::Completions(args) => completions::run(app, args),
        Command::Emulator(args) => emulator::run(app, args).await,
    }?;
    Ok(ExitCode::SUCCESS)
}
