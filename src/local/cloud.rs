//! The emulator behind `--local`: started in this process, or joined where `dev` serves.

use std::fs::{self, File, TryLockError};
use std::io;
use std::net::Ipv6Addr;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};

use super::Remote;
use crate::deploy::Project;
use crate::emulator::{self, Live, ModelServer, Options, Running};
use crate::hint::{Hinted, problem};
use crate::stack::DEV_PORT;
use crate::{build, config};

const FORMAT_VERSION: u64 = 1;
const PORT_VARIABLE: &str = "CORELIFT_PORT";
/// Below the ports that systems hand out, so a stack's is not given away between two commands.
const SPARE_PORTS: Range<u16> = 23_000..32_000;
const SPARE_PORTS_TRIED: usize = 20;
const POLL: Duration = Duration::from_millis(50);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    /// Uses what is there, and leaves no folder behind where there is none.
    Look,
    /// As `Look`, for so long that other commands join it.
    Watch,
    /// Keeps something for a later deploy.
    Store,
    Deploy,
    /// Serves on exactly this port, and other commands join it.
    Serve {
        port: u16,
    },
}

/// `ports.json` in a stack's folder.
#[derive(Default, Serialize, Deserialize)]
struct Ports {
    format_version: u64,
    /// The one in the deployed stack's URLs.
    deployed: Option<u16>,
    /// The one that the emulator last listened on.
    listening: u16,
}

pub struct LocalCloud {
    pub url: String,
    /// `None` when another process serves.
    running: Option<Running>,
    folder: Folder,
    _locks: Vec<File>,
}

/// The emulator in this process, as `dev` uses it.
pub struct Server {
    pub url: String,
    pub live: Live,
    folder: Folder,
}

impl Server {
    /// While this is held, a `deploy` that has joined waits.
    pub async fn turn(&self) -> Result<File> {
        self.folder.turn().await
    }
}

impl LocalCloud {
    /// `waiting` is called once if another short command has the data.
    pub async fn open(
        project: &Project,
        purpose: Purpose,
        remote: Option<&Remote>,
        waiting: impl FnOnce(),
    ) -> Result<Self> {
        if matches!(purpose, Purpose::Serve { .. }) {
            // The bridge runs on it, even when there is nothing to build.
            build::Prerequisite::Node.check().await?;
        }
        let root = project.loaded.folder.join(".corelift");
        let ending = project.location.mode.borrowed().map_or("", |_| "-remote");
        let folder = Folder(root.join(format!("{}{ending}", project.names.slug)));
        if matches!(purpose, Purpose::Look | Purpose::Watch) && !folder.0.exists() {
            let running = start(
                options(project, purpose, remote, None).await?,
                purpose,
                None,
            )
            .await?;
            return Ok(Self::own(running, &folder, Vec::new()));
        }
        fs::create_dir_all(&folder.0)
            .and_then(|()| fs::write(root.join(".gitignore"), "*\n"))
            .with_context(|| format!("could not write local data to {}", folder.0.display()))?;
        let mut waiting = Some(waiting);
        loop {
            if let Some(owner) = folder.try_lock("owner.lock")? {
                return Self::serve(project, purpose, remote, &folder, owner).await;
            }
            if folder.try_lock("serving.lock")?.is_none() {
                return Self::join(purpose, folder).await;
            }
            waiting.take().into_iter().for_each(|waiting| waiting());
            tokio::time::sleep(POLL).await;
        }
    }

    async fn serve(
        project: &Project,
        purpose: Purpose,
        remote: Option<&Remote>,
        folder: &Folder,
        owner: File,
    ) -> Result<Self> {
        let mut ports = folder.ports()?;
        let options = options(project, purpose, remote, Some(folder.0.join("cloud"))).await?;
        let running = start(options, purpose, ports.deployed).await?;
        ports.listening = running.port;
        if matches!(purpose, Purpose::Deploy | Purpose::Serve { .. }) {
            ports.deployed = Some(running.port);
        }
        folder.save(ports)?;
        let mut locks = vec![owner];
        if matches!(purpose, Purpose::Watch | Purpose::Serve { .. }) {
            let serving = folder.lock_file("serving.lock")?;
            serving.lock()?;
            locks.insert(0, serving);
        }
        Ok(Self::own(running, folder, locks))
    }

    fn own(running: Running, folder: &Folder, locks: Vec<File>) -> Self {
        Self {
            url: origin(running.port),
            running: Some(running),
            folder: folder.clone(),
            _locks: locks,
        }
    }

    async fn join(purpose: Purpose, folder: Folder) -> Result<Self> {
        let url = origin(folder.ports()?.listening);
        match purpose {
            Purpose::Serve { .. } => Err(problem(
                format!("corelift is already serving this stack at {url}"),
                "use that one, or stop it first",
            )),
            _ => Ok(Self {
                url,
                running: None,
                _locks: match purpose {
                    Purpose::Deploy => vec![folder.turn().await?],
                    _ => Vec::new(),
                },
                folder,
            }),
        }
    }

    pub fn is_joined(&self) -> bool {
        self.running.is_none()
    }

    pub fn server(&self) -> Option<Server> {
        Some(Server {
            url: self.url.clone(),
            live: self.running.as_ref()?.live(),
            folder: self.folder.clone(),
        })
    }

    pub async fn close(self) {
        if let Some(running) = self.running {
            running.shutdown().await;
        }
    }
}

fn origin(port: impl std::fmt::Display) -> String {
    format!("http://localhost:{port}")
}

async fn options(
    project: &Project,
    purpose: Purpose,
    remote: Option<&Remote>,
    data_dir: Option<PathBuf>,
) -> Result<Options> {
    let local = &project.config().local;
    let script = local
        .model_script
        .as_ref()
        .map(|file| config::resolve(&project.loaded.folder, file));
    let model_server = local.model.as_ref().map(|model| ModelServer {
        url: model.url.clone(),
        name: model.name.clone(),
        key_variable: model.api_key_env.clone(),
    });
    if let (Some(server), Purpose::Serve { .. }) = (&model_server, purpose) {
        server
            .key()
            .hint("export it, or remove that key from the config")?;
    }
    Ok(Options {
        data_dir,
        model_server,
        public_origin: Some(origin("{port}")),
        accept_host_architecture: true,
        is_local_stack: true,
        // A stack can be destroyed after its script is gone.
        model_script: script.filter(|file| file.exists()),
        run_code: local.run_code,
        bedrock: if local.bedrock {
            project.connection().credentials_provider().await?
        } else {
            None
        },
        cache_dir: build::default_cache_dir()?,
        live: matches!(purpose, Purpose::Serve { .. }),
        remote: remote.map(|it| it.link.clone()),
        ..Options::default()
    })
}

/// Takes the port that was asked for, else the stack's own if it is free, else any.
async fn start(options: Options, purpose: Purpose, deployed: Option<u16>) -> Result<Running> {
    let on = |port| {
        listen(Options {
            port,
            ..options.clone()
        })
    };
    let asked = match (
        purpose,
        std::env::var(PORT_VARIABLE)
            .ok()
            .filter(|text| !text.is_empty()),
    ) {
        (Purpose::Serve { port }, _) => Some(port),
        (_, None) => None,
        (_, Some(text)) => Some(
            text.parse()
                .with_context(|| format!("{PORT_VARIABLE} is `{text}`"))
                .hint("give a port, or 0 for any")?,
        ),
    };
    if let Some(port @ 1..) = asked {
        return on(port).await;
    }
    let usual = deployed.or(asked.is_none().then_some(DEV_PORT));
    let spare = std::iter::repeat_with(|| fastrand::u16(SPARE_PORTS)).take(SPARE_PORTS_TRIED);
    for port in usual.into_iter().chain(spare) {
        match on(port).await {
            Err(error) if is_in_use(&error) => {}
            started => return started,
        }
    }
    on(0).await
}

async fn listen(options: Options) -> Result<Running> {
    // `localhost` leads to ::1 first, where another server would get the emulator's requests.
    let port = options.port;
    let beside = std::net::TcpListener::bind((Ipv6Addr::LOCALHOST, port)).map(drop);
    match beside {
        Err(error) if error.kind() == io::ErrorKind::AddrInUse => Err(error)
            .with_context(|| format!("could not listen on port {port}"))
            .hint("stop the program that uses it, or choose another with --port"),
        _ => emulator::start(options).await,
    }
}

fn is_in_use(error: &anyhow::Error) -> bool {
    let mut causes = error
        .chain()
        .filter_map(|cause| cause.downcast_ref::<io::Error>());
    causes.any(|cause| cause.kind() == io::ErrorKind::AddrInUse)
}

/// One stack's local data.
#[derive(Clone)]
struct Folder(PathBuf);

impl Folder {
    fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.0.join(name);
        File::create(&path).with_context(|| format!("could not write {}", path.display()))
    }

    fn try_lock(&self, name: &str) -> Result<Option<File>> {
        let file = self.lock_file(name)?;
        // Those who only ask whether somebody serves must not look like a server to each other.
        let locked = if name == "serving.lock" {
            file.try_lock_shared()
        } else {
            file.try_lock()
        };
        match locked {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(error.into()),
        }
    }

    /// `dev` deploys each save, and takes turns with a `deploy` of the same one.
    async fn turn(&self) -> Result<File> {
        loop {
            match self.try_lock("turn.lock")? {
                Some(turn) => return Ok(turn),
                None => tokio::time::sleep(POLL).await,
            }
        }
    }

    fn ports_file(&self) -> PathBuf {
        self.0.join("ports.json")
    }

    fn ports(&self) -> Result<Ports> {
        let file = self.ports_file();
        if !file.exists() {
            return Ok(Ports::default());
        }
        read_json(&file).hint("delete that file; the next deploy chooses a port again")
    }

    fn save(&self, ports: Ports) -> Result<()> {
        let draft = tempfile::NamedTempFile::new_in(&self.0)?;
        serde_json::to_writer(
            &draft,
            &Ports {
                format_version: FORMAT_VERSION,
                ..ports
            },
        )?;
        draft.persist(self.ports_file())?;
        Ok(())
    }
}

fn read_json(file: &Path) -> Result<Ports> {
    serde_json::from_slice(&fs::read(file)?)
        .with_context(|| format!("{} is damaged", file.display()))
}
