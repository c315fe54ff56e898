//! Runs an image that corelift did not assemble, in Docker or Podman.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::json;
use tempfile::TempDir;

use super::Image;
use super::process::{Launch, OfferedPort};
use crate::hint::problem;

/// `image` is absent when the engine has to pull `uri` itself.
pub fn launch(
    uri: &str,
    image: Option<&Image>,
    environment: BTreeMap<String, String>,
    scratch: TempDir,
    port: OfferedPort,
) -> Result<Launch> {
    let engine = engine(uri)?;
    let reference = match image {
        Some(image) => load(&engine, image, scratch.path())?,
        None => uri.to_owned(),
    };
    let name = format!("corelift-{}", uuid::Uuid::new_v4().simple());
    let mut command = tokio::process::Command::new(&engine);
    // The emulator listens on loopback, which only the host's network reaches.
    command.args(["run", "--rm", "--network", "host", "--name", &name]);
    for (variable, value) in environment {
        // Values stay off the command line, which other users can read.
        command.args(["--env", &variable]).env(variable, value);
    }
    command.arg(reference);
    let cleanup = vec![engine.into(), "rm".into(), "--force".into(), name.into()];
    Ok(Launch {
        command,
        cleanup,
        scratch,
        port,
        may_ignore_port: true,
    })
}

fn succeeds(engine: &Path, arguments: &[&str]) -> bool {
    Command::new(engine)
        .args(arguments)
        .output()
        .is_ok_and(|output| output.status.success())
}

fn engine(uri: &str) -> Result<PathBuf> {
    let mut installed = ["docker", "podman"]
        .into_iter()
        .filter_map(|name| which::which(name).ok());
    installed.find(|engine| succeeds(engine, &["info"])).ok_or_else(|| {
        problem(
            format!("{uri} was not assembled by corelift, so it needs a container engine, and none is running"),
            "start Docker or Podman, or deploy the agent from a Python or Node folder with no Dockerfile",
        )
    })
}

fn load(engine: &Path, image: &Image, scratch: &Path) -> Result<String> {
    let tag = format!(
        "localhost/corelift-agent:{}",
        image.digest.trim_start_matches("sha256:")
    );
    if succeeds(engine, &["image", "inspect", &tag]) {
        return Ok(tag);
    }
    let path = scratch.join("image.tar");
    let mut archive = tar::Builder::new(File::create(&path)?);
    let mut layers = Vec::new();
    for (digest, blob) in &image.layers {
        let name = digest.replace(':', "-");
        archive.append_path_with_name(blob, &name)?;
        layers.push(name);
    }
    let manifest = json!([{"Config": "config.json", "RepoTags": [tag], "Layers": layers}]);
    for (name, document) in [("config.json", &image.config), ("manifest.json", &manifest)] {
        let text = document.to_string();
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        header.set_mode(0o644);
        archive.append_data(&mut header, name, text.as_bytes())?;
    }
    archive.finish()?;
    let loaded = Command::new(engine)
        .args(["load", "--input"])
        .arg(&path)
        .output()?;
    std::fs::remove_file(path)?;
    ensure!(
        loaded.status.success(),
        "{} could not load the image: {}",
        engine.display(),
        String::from_utf8_lossy(&loaded.stderr)
    );
    Ok(tag)
}
