//! `corelift emulator`: serve the emulator alone.

use std::io::Write;
use std::path::PathBuf;

use super::app::App;
use crate::config::Paths;
use crate::local::{EmulatorOptions, Timing, data_dir, start_emulator};
use crate::platform;

const LARGEST_TIME_SCALE: f64 = 1000.0;

#[derive(Debug, clap::Args)]
pub struct Args {
    /// The port on 127.0.0.1; 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 4566)]
    port: u16,
    /// Keep data in this folder across restarts [default: an empty temporary store]
    #[arg(long, value_name = "DIR")]
    data_dir: Option<PathBuf>,
    /// How long resources take to become ready
    #[arg(long, value_enum, default_value_t)]
    timing: Timing,
    /// Multiply the waits of `--timing aws` by this; 0.1 is ten times as fast
    #[arg(long, value_name = "X", default_value_t = 1.0, value_parser = time_scale)]
    time_scale: f64,
    /// Accept agents built for this machine too, where AWS takes only ARM64
    #[arg(long)]
    accept_host_architecture: bool,
    /// Rules that the scripted model tries before its own
    #[arg(long, value_name = "FILE")]
    model_script: Option<PathBuf>,
    /// Let Code Interpreter run code on this machine, with no sandbox
    #[arg(long)]
    run_code: bool,
}

pub async fn run(app: &App, args: Args) -> anyhow::Result<()> {
    let folder = args
        .data_dir
        .map(|given| data_dir(given, || app.project(Paths::Ignored)));
    let running = start_emulator(EmulatorOptions {
        port: args.port,
        data_dir: folder.transpose()?,
        timing: args.timing,
        time_scale: args.time_scale,
        accept_host_architecture: args.accept_host_architecture,
        model_script: args.model_script,
        run_code: args.run_code,
        ..EmulatorOptions::default()
    })
    .await?;
    // Polled first, so that a signal sent on seeing the address finds its handler in place.
    let announce = async { writeln!(std::io::stdout(), "listening on {}", running.url) };
    let served = futures::future::try_join(platform::termination(), announce).await;
    running.shutdown().await;
    served?;
    Ok(())
}

fn time_scale(text: &str) -> Result<f64, String> {
    let scale = text
        .parse()
        .ok()
        .filter(|scale| (0.0..=LARGEST_TIME_SCALE).contains(scale));
    scale.ok_or_else(|| format!("give a number from 0 to {LARGEST_TIME_SCALE}, such as 0.1"))
}
