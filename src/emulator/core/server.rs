//! Starting and stopping the emulator.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Context;
use aws_credential_types::provider::SharedCredentialsProvider;
use tokio::net::TcpListener;

use super::front;
use super::store::Store;
use crate::emulator::services::bedrock;
use crate::emulator::{Cloud, Live, Remote, Timing};
use crate::hint::Hinted;

#[derive(Clone, Debug)]
pub struct Options {
    /// 0 picks a free one.
    pub port: u16,
    /// Without one, data is temporary.
    pub data_dir: Option<PathBuf>,
    pub timing: Timing,
    /// Multiplies every wait of [`Timing::Aws`].
    pub time_scale: f64,
    /// What URLs and tokens begin with, in place of each request's Host. `{port}` stands for
    /// the port that was bound.
    pub public_origin: Option<String>,
    /// Accept artifacts built for this machine, beside the ARM64 ones that AWS takes.
    pub accept_host_architecture: bool,
    /// It holds a project's local stack, whose config may name what exists only in the real account.
    pub is_local_stack: bool,
    /// Rules that the scripted model tries before its own.
    pub model_script: Option<PathBuf>,
    /// Let Code Interpreter run code on this machine.
    pub run_code: bool,
    /// With these, model calls go to real Bedrock.
    pub bedrock: Option<SharedCredentialsProvider>,
    /// With this, they go to an OpenAI-compatible server.
    pub model_server: Option<bedrock::ModelServer>,
    /// For unpacked dependencies; emulators can share it.
    pub cache_dir: PathBuf,
    /// Start workloads as soon as they exist, and move open sessions to new code.
    pub live: bool,
    /// The deployed stack that the agent uses in place of the services here.
    pub remote: Option<Remote>,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            port: 0,
            data_dir: None,
            timing: Timing::Instant,
            time_scale: 1.0,
            public_origin: None,
            accept_host_architecture: false,
            is_local_stack: false,
            model_script: None,
            run_code: false,
            bedrock: None,
            model_server: None,
            cache_dir: default_cache_dir(),
            live: false,
            remote: None,
        }
    }
}

fn default_cache_dir() -> PathBuf {
    let chosen = std::env::var_os("CORELIFT_CACHE_DIR").filter(|folder| !folder.is_empty());
    chosen.map_or_else(
        || {
            dirs::cache_dir()
                .unwrap_or_else(std::env::temp_dir)
                .join("corelift")
        },
        PathBuf::from,
    )
}

pub struct Running {
    /// `http://127.0.0.1:PORT`
    pub url: String,
    pub port: u16,
    cloud: Arc<Cloud>,
    _temporary_data: Option<tempfile::TempDir>,
}

/// A port in use fails with an [`std::io::Error`] of kind `AddrInUse` in the chain.
pub async fn start(mut options: Options) -> anyhow::Result<Running> {
    if let Some(script) = &options.model_script {
        bedrock::Script::load(script)?;
    }
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, options.port))
        .await
        .with_context(|| format!("could not listen on port {}", options.port))
        .hint("stop the program that uses it, or choose another with --port")?;
    let port = listener.local_addr()?.port();
    let url = format!("http://127.0.0.1:{port}");
    options.port = port;
    options.public_origin = options
        .public_origin
        .map(|origin| origin.replace("{port}", &port.to_string()));

    let (store, temporary_data) = match &options.data_dir {
        Some(folder) => (Store::open(folder)?, None),
        None => {
            let folder = tempfile::Builder::new()
                .prefix("corelift-emulator-")
                .tempdir()?;
            (Store::open(folder.path())?, Some(folder))
        }
    };
    let cloud = Arc::new(Cloud::new(options, url.clone(), store));
    let serving = front::serve(cloud.clone(), listener);
    cloud
        .tasks
        .spawn(cloud.stopping.clone().run_until_cancelled_owned(serving));
    Ok(Running {
        url,
        port,
        cloud,
        _temporary_data: temporary_data,
    })
}

impl Running {
    pub fn live(&self) -> Live {
        let cloud = self.cloud.clone();
        Live { cloud }
    }

    /// Stops serving and ends every workload's process.
    pub async fn shutdown(self) {
        self.cloud.stopping.cancel();
        crate::emulator::workload::stop_all(&self.cloud);
        self.cloud.tasks.close();
        self.cloud.tasks.wait().await;
        self.cloud.store.release();
    }
}
