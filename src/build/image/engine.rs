//! A project's own Dockerfile, built by docker, podman or buildah.

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::{fmt, fs, io};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::process::Command;

use super::platform::architecture;
use super::{CachedImage, ImageLayer, check_image_platform};
use crate::build::cache::Cache;
use crate::build::digest::sha256;
use crate::build::pack::compress_layer;
use crate::build::source::Tree;
use crate::build::work::{BuildContext, Stop, run};
use crate::build::{BuildTarget, BuiltImage};
use crate::hint::{Hinted, problem, with_hint};

const CHOICE: &str = "CORELIFT_CONTAINER_ENGINE";

#[derive(Clone, Copy, PartialEq)]
pub enum ContainerEngine {
    Docker,
    Podman,
    Buildah,
}

impl fmt::Display for ContainerEngine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Docker => "docker",
            Self::Podman => "podman",
            Self::Buildah => "buildah",
        })
    }
}

impl ContainerEngine {
    /// The first that answers: a docker client often has no engine behind it.
    pub async fn find() -> Result<Self> {
        let mut engines = vec![Self::Docker, Self::Podman, Self::Buildah];
        if let Some(choice) = std::env::var(CHOICE)
            .ok()
            .filter(|choice| !choice.is_empty())
        {
            engines.retain(|engine| engine.to_string().eq_ignore_ascii_case(&choice));
            if engines.is_empty() {
                return Err(problem(
                    format!("{CHOICE} is `{choice}`"),
                    "set it to docker, podman or buildah",
                ));
            }
        }
        let mut faults = Vec::new();
        for engine in engines {
            if which::which(engine.to_string()).is_err() {
                faults.push(format!("{engine} is not installed"));
            } else if run("info", engine.command().arg("info")).await.is_err() {
                faults.push(format!("`{engine} info` fails"));
            } else {
                return Ok(engine);
            }
        }
        Err(problem(
            format!(
                "a Dockerfile needs a container engine, and there is none: {}",
                faults.join(", ")
            ),
            "start or install one, or set `backend.entrypoint` to the agent's file to build without the Dockerfile",
        ))
    }

    fn command(self) -> Command {
        Command::new(self.to_string())
    }
}

#[derive(Serialize)]
pub struct Dockerfile {
    pub context: Tree,
    /// Its name within the context.
    pub file: String,
    pub target: BuildTarget,
    /// The same for every build of one folder, so that old images can be pruned.
    #[serde(skip)]
    pub folder: String,
}

impl Dockerfile {
    pub async fn build(&self, context: &BuildContext, hash: &str) -> Result<BuiltImage> {
        let layers = context
            .cache
            .once(hash, Box::pin(self.run_engine(context)))
            .await?;
        layers.into_image(&context.cache, &[])
    }

    async fn run_engine(&self, context: &BuildContext) -> Result<CachedImage> {
        let engine = ContainerEngine::find().await?;
        context.report(format!("building {} with {engine}", self.file));
        let scratch = context.cache.scratch()?;
        self.context.write_to(&scratch.path().join("context"))?;
        let id = sha256(self.folder.as_bytes());
        let _tag_is_ours = context.cache.lock(&id).await?;
        let tag = format!("localhost/corelift-build:{}", &id[..12]);

        let mut build = engine.command();
        build.args(match engine {
            ContainerEngine::Docker => {
                ["buildx", "build", "--load", "--provenance=false"].as_slice()
            }
            ContainerEngine::Podman | ContainerEngine::Buildah => &["build", "--layers"],
        });
        build.arg(format!("--platform=linux/{}", architecture(self.target)));
        build
            .args(["--tag", &tag])
            .arg(format!("--file={}", self.file))
            .arg(".");
        let built = run(
            &format!("{engine} build"),
            build.current_dir(scratch.path().join("context")),
        )
        .await;
        built.map_err(|error| {
            if format!("{error:#}").to_lowercase().contains("exec format error") {
                with_hint(error, "RUN steps for ARM64 need QEMU here: install qemu-user-static, or build on an ARM64 machine")
            } else {
                error
            }
        })?;

        let mut save = engine.command();
        match engine {
            ContainerEngine::Docker | ContainerEngine::Podman => {
                save.args(["save", "--output=image.tar", &tag])
            }
            ContainerEngine::Buildah => {
                save.args(["push", "--quiet", &tag, "docker-archive:image.tar"])
            }
        };
        run(&format!("{engine} save"), save.current_dir(scratch.path())).await?;
        context.report("packing the image");
        let layers = context
            .on_thread(move |cache, stop| import(scratch.path(), cache, stop))
            .await?;
        let config = fs::read(context.cache.path(&layers.config))?;
        check_image_platform(&format!("from {}", self.file), &config, self.target)
            .hint("a `--platform` on the last FROM line overrides what corelift asks for")?;
        Ok(layers)
    }
}

/// Reads `image.tar`, in the form of `docker save`, whose layers may or may not be compressed.
fn import(folder: &Path, cache: &Cache, stop: &Stop) -> Result<CachedImage> {
    #[derive(Deserialize)]
    #[serde(rename_all = "PascalCase")]
    struct Saved {
        config: String,
        layers: Vec<String>,
    }
    let unpacked = folder.join("image");
    tar::Archive::new(BufReader::new(fs::File::open(folder.join("image.tar"))?))
        .unpack(&unpacked)?;
    let saved: Vec<Saved> = serde_json::from_slice(&fs::read(unpacked.join("manifest.json"))?)?;
    let saved = saved.first().context("the engine saved no image")?;
    let mut layers = Vec::new();
    for name in &saved.layers {
        let mut layer = BufReader::new(fs::File::open(unpacked.join(name))?);
        layers.push(ImageLayer::gzipped(
            if layer.fill_buf()?.starts_with(&[0x1f, 0x8b]) {
                let mut copy = cache.scratch_file()?;
                io::copy(&mut layer, &mut copy)?;
                cache.keep(copy)?
            } else {
                compress_layer(layer, cache, stop)?
            },
        ));
    }
    let config = cache.keep_bytes(&fs::read(unpacked.join(&saved.config))?)?;
    Ok(CachedImage {
        config,
        layers,
        origin: None,
    })
}
