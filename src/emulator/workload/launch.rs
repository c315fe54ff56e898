//! Turns a deployed artifact into a command for this computer.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use itertools::Itertools;
use serde_json::Value;
use tempfile::TempDir;

use super::interpreter::Interpreter;
use super::native::{self, Machine};
use super::process::{Launch, OTHER_PORT_FILE, OfferedPort};
use super::{Image, Program, container, unpack};
use crate::hint::problem;

/// Where AWS unpacks a zip.
pub const TASK_ROOT: &str = "/var/task";
const MAPPED_FOLDERS: [&str; 3] = ["/app", "/opt/deps", TASK_ROOT];
/// What a program needs from the user's environment to run and to reach the network.
const INHERITED: [&str; 9] = [
    "SYSTEMROOT",
    "LD_LIBRARY_PATH",
    "SSL_CERT_FILE",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "http_proxy",
    "https_proxy",
];
const BUILD_FOR_HOST: &str = "deploy with `--local`, which builds for this computer";

type Environment = BTreeMap<String, String>;

/// What to run once the files are in place, in the artifact's own paths.
struct StartCommand {
    interpreter: Interpreter,
    arguments: Vec<String>,
    folder: String,
}

/// Blocks while it unpacks.
pub fn prepare(program: &Program, mut environment: Environment, cache: &Path) -> Result<Launch> {
    let scratch = tempfile::Builder::new().prefix("corelift-run-").tempdir()?;
    let port = OfferedPort::claim()?;
    environment.insert("PORT".into(), port.number.to_string());
    environment.insert("HOST".into(), "127.0.0.1".into());
    let root = scratch.path();
    let entry = match program {
        Program::Image {
            image: Some(image), ..
        } if image.is_assembled() => place_image(image, &mut environment, cache, root)?,
        Program::Image { uri, image } => {
            return container::launch(uri, image.as_ref(), environment, scratch, port);
        }
        Program::Zip {
            archive,
            interpreter,
            arguments,
        } => {
            place_zip(archive, cache, root)?;
            environment
                .entry("PYTHONPATH".into())
                .or_insert_with(|| TASK_ROOT.into());
            StartCommand {
                interpreter: interpreter.clone(),
                arguments: arguments.clone(),
                folder: TASK_ROOT.into(),
            }
        }
        Program::Script {
            interpreter,
            arguments,
        } => StartCommand {
            interpreter: interpreter.clone(),
            arguments: arguments.clone(),
            folder: TASK_ROOT.into(),
        },
    };
    on_host(&entry, &environment, cache, scratch, port)
}

fn place_zip(archive: &Path, cache: &Path, root: &Path) -> Result<()> {
    if let Some((name, machine)) =
        native::foreign_library(&mut unpack::open_zip(archive)?, Machine::HOST)?
    {
        let what = format!(
            "it was built for another architecture: {name} is for {machine}, and this computer is {}",
            Machine::HOST
        );
        return Err(problem(what, BUILD_FOR_HOST));
    }
    unpack::zip(archive, cache, &inside(root, TASK_ROOT)).context("could not unpack the zip")
}

fn place_image(
    image: &Image,
    environment: &mut Environment,
    cache: &Path,
    root: &Path,
) -> Result<StartCommand> {
    let (built_for, host) = (image.architecture(), native::host_image_architecture());
    if built_for != host {
        let what = format!(
            "it was built for another architecture: the image is {built_for}, and this computer is {host}"
        );
        return Err(problem(what, BUILD_FOR_HOST));
    }
    for (digest, blob) in &image.layers {
        unpack::layer(blob, digest, cache, root)
            .with_context(|| format!("could not unpack layer {digest}"))?;
    }
    let config = &image.config["config"];
    let strings = |key: &str| {
        config[key]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str)
    };
    for (name, value) in strings("Env").filter_map(|pair| pair.split_once('=')) {
        environment
            .entry(name.into())
            .or_insert_with(|| value.into());
    }
    let mut words = strings("Entrypoint").chain(strings("Cmd"));
    let interpreter = match words.next() {
        Some("node") => Interpreter::Node,
        Some("python" | "python3") => {
            let version = environment
                .get("PYTHON_VERSION")
                .context("the image does not set PYTHON_VERSION")?;
            Interpreter::Python(version.split('.').take(2).join("."))
        }
        _ => bail!("the image's command starts with neither `python` nor `node`"),
    };
    let folder = config["WorkingDir"].as_str().unwrap_or("/app").to_owned();
    Ok(StartCommand {
        interpreter,
        arguments: words.map(String::from).collect(),
        folder,
    })
}

fn on_host(
    entry: &StartCommand,
    environment: &Environment,
    cache: &Path,
    scratch: TempDir,
    port: OfferedPort,
) -> Result<Launch> {
    let root = scratch.path();
    let program = entry.interpreter.find(cache)?;
    let (folder, temporary) = (inside(root, &entry.folder), root.join("tmp"));
    std::fs::create_dir_all(&folder)?;
    std::fs::create_dir_all(&temporary)?;
    let host_path = std::env::var_os("PATH").unwrap_or_default();
    let path = program
        .parent()
        .map(PathBuf::from)
        .into_iter()
        .chain(std::env::split_paths(&host_path));

    let mut command = tokio::process::Command::new(&program);
    if matches!(entry.interpreter, Interpreter::Node) {
        let shim = root.join("own_port.cjs");
        std::fs::write(&shim, include_str!("own_port.cjs"))?;
        command.arg("--require").arg(shim);
    }
    command
        .args(
            entry
                .arguments
                .iter()
                .map(|argument| mapped(root, argument)),
        )
        .current_dir(folder)
        .env_clear()
        .envs(
            INHERITED
                .iter()
                .filter_map(|name| Some((name, std::env::var_os(name)?))),
        )
        .envs(
            environment
                .iter()
                .map(|(name, value)| (name, mapped(root, value))),
        )
        .envs(["HOME", "USERPROFILE", "TMPDIR", "TEMP"].map(|name| (name, &temporary)))
        .envs([
            ("PYTHONUNBUFFERED", "1"),
            ("PYTHONUTF8", "1"),
            ("TZ", "UTC"),
        ])
        .env("PATH", std::env::join_paths(path)?)
        .env("CORELIFT_PORT", port.number.to_string())
        .env("CORELIFT_OTHER_PORT_FILE", root.join(OTHER_PORT_FILE))
        .env_remove("PYTHONDONTWRITEBYTECODE");
    let cleanup = vec!["rm".into(), "-rf".into(), root.into()];
    Ok(Launch {
        command,
        cleanup,
        scratch,
        port,
        may_ignore_port: false,
    })
}

fn inside(root: &Path, absolute: &str) -> PathBuf {
    root.join(absolute.trim_start_matches('/'))
}

/// Rewrites a path, or a list of paths, that leads to the artifact's files. Other text is kept, such
/// as `/app/key`, the name of a parameter.
fn mapped(root: &Path, text: &str) -> String {
    let is_ours = |part: &str| {
        MAPPED_FOLDERS
            .iter()
            .any(|folder| Path::new(part).starts_with(folder))
    };
    let exists = |part: &str| inside(root, part).exists();
    if !(text.split(':').all(is_ours) && text.split(':').any(exists)) {
        return text.to_owned();
    }
    let paths = std::env::join_paths(text.split(':').map(|part| inside(root, part)));
    paths.map_or_else(
        |_| text.to_owned(),
        |paths| paths.to_string_lossy().into_owned(),
    )
}
