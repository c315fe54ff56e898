//! Whether an image suits the machine that will run it.

use anyhow::{Context, Result};
use itertools::Itertools;
use oci_client::manifest::{ImageIndexEntry, OciImageIndex};
use serde::Deserialize;

use crate::build::BuildTarget;
use crate::hint::problem;

pub fn architecture(target: BuildTarget) -> &'static str {
    if target.is_arm64() { "arm64" } else { "amd64" }
}

/// Refuses an image that `target` cannot run. `config` is the image's config blob.
pub fn check_image_platform(name: &str, config: &[u8], target: BuildTarget) -> Result<()> {
    #[derive(Deserialize)]
    struct Platform {
        os: String,
        architecture: String,
    }
    let found: Platform = serde_json::from_slice(config)
        .with_context(|| format!("{name} is not a container image"))?;
    // An engine on a laptop can emulate ARM64, and that is the image that AWS would get.
    if found.os == "linux" && [architecture(target), "arm64"].contains(&found.architecture.as_str())
    {
        return Ok(());
    }
    Err(wrong_platform(
        name,
        &format!("{}/{}", found.os, found.architecture),
    ))
}

/// The digest of the manifest in a multi-platform index that `target` can run.
pub fn choose_platform<'a>(
    name: &str,
    index: &'a OciImageIndex,
    target: BuildTarget,
) -> Result<&'a str> {
    let named = |entry: &'a ImageIndexEntry| {
        let on = entry.platform.as_ref()?;
        Some((
            format!("{}/{}", on.os, on.architecture),
            entry.digest.as_str(),
        ))
    };
    // buildx adds its attestations as `unknown/unknown`.
    let offered: Vec<_> = index
        .manifests
        .iter()
        .filter_map(named)
        .filter(|(platform, _)| !platform.starts_with("unknown"))
        .collect();
    let find = |architecture: &str| {
        let wanted = format!("linux/{architecture}");
        Some(offered.iter().find(|(platform, _)| *platform == wanted)?.1)
    };
    find(architecture(target)).or(find("arm64")).ok_or_else(|| {
        wrong_platform(
            name,
            &offered.iter().map(|(platform, _)| platform).join(", "),
        )
    })
}

fn wrong_platform(name: &str, found: &str) -> anyhow::Error {
    problem(
        format!("the image {name} is for {found}, and AgentCore runs linux/arm64"),
        "use an image that was built with `--platform linux/arm64`",
    )
}
