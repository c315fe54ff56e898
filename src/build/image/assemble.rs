//! A base image plus our layers, with no container engine.

use std::collections::BTreeMap;
use std::fs;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::{CachedImage, ImageLayer, RegistryImage};
use crate::build::cache::Cache;
use crate::build::pack::Packed;
use crate::build::{BuiltImage, LanguageRuntime};
use crate::hint::problem;

pub const APP_FOLDER: &str = "app";
pub const PACKAGES_FOLDER: &str = "opt/deps";
/// A number, so that the base needs no such account, and AgentCore need not look one up.
pub const USER_ID: u64 = 1000;
const CREATED: &str = "1980-01-02T00:00:00Z";
const DEFAULT_PATH: &str = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin";

#[derive(Serialize)]
pub struct Assembly {
    pub base: RegistryImage,
    pub runtime: LanguageRuntime,
    pub launcher: String,
}

/// What we read of a base's config. Its other fields describe a program that is no longer run.
#[derive(Deserialize)]
struct BaseConfig {
    architecture: String,
    variant: Option<String>,
    config: Option<BaseSettings>,
    rootfs: RootFs,
    history: Option<Vec<Value>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "PascalCase")]
struct BaseSettings {
    env: Option<Vec<String>>,
    labels: Option<Map<String, Value>>,
}

#[derive(Deserialize)]
struct RootFs {
    diff_ids: Vec<String>,
}

impl Assembly {
    pub fn assemble(
        &self,
        cache: &Cache,
        mut image: CachedImage,
        parts: &[Packed],
    ) -> Result<BuiltImage> {
        let base: BaseConfig = serde_json::from_slice(&fs::read(cache.path(&image.config))?)
            .with_context(|| format!("could not read the config of {}", self.base.name))?;
        let settings = base.config.unwrap_or_default();
        let mut labels = settings.labels.unwrap_or_default();
        labels.insert("corelift.assembled".to_owned(), "true".into());
        let mut diff_ids = base.rootfs.diff_ids;
        // Where there is a history, it must have an entry for every layer.
        let mut history = base
            .history
            .filter(|steps| !steps.is_empty())
            .unwrap_or_else(|| vec![json!({}); diff_ids.len()]);
        for part in parts {
            diff_ids.extend(part.diff_id.clone());
            history.push(json!({ "created": CREATED, "created_by": "corelift" }));
            image.layers.push(ImageLayer::gzipped(part.stored.clone()));
        }
        let program = if self.runtime == LanguageRuntime::Node {
            "node"
        } else {
            "python"
        };
        let mut config = json!({
            "created": CREATED,
            "os": "linux",
            "architecture": base.architecture,
            "config": {
                "Cmd": [program, self.launcher],
                "Env": self.environment(&settings.env.unwrap_or_default())?,
                "ExposedPorts": { "8080/tcp": {} },
                "Labels": labels,
                "User": format!("{USER_ID}:{USER_ID}"),
                "WorkingDir": format!("/{APP_FOLDER}"),
            },
            "rootfs": { "type": "layers", "diff_ids": diff_ids },
            "history": history,
        });
        if let Some(variant) = base.variant {
            config["variant"] = variant.into();
        }
        image.config = cache.keep_bytes(config.to_string().as_bytes())?;
        let largest: Vec<_> = parts.iter().flat_map(|part| part.largest.clone()).collect();
        image.into_image(cache, &largest)
    }

    fn environment(&self, inherited: &[String]) -> Result<Vec<String>> {
        let mut variables: BTreeMap<_, _> = inherited
            .iter()
            .filter_map(|line| line.split_once('='))
            .collect();
        let packages = format!("/{PACKAGES_FOLDER}");
        let path = format!(
            "{packages}/bin:{}",
            variables.get("PATH").unwrap_or(&DEFAULT_PATH)
        );
        // Our user has no entry in /etc/passwd for libraries to find these in.
        variables.extend([("HOME", "/tmp"), ("USER", "agent")]);
        match &self.runtime {
            LanguageRuntime::Python(version) => {
                if let Some(found) = variables.get("PYTHON_VERSION")
                    && !self.base.is_default
                    && !found.split('.').take(2).eq(version.split('.'))
                {
                    return Err(problem(
                        format!(
                            "{} has Python {found}, and the packages are for {version}",
                            self.base.name
                        ),
                        "set `backend.python_version` to the version in the base image",
                    ));
                }
                variables.extend([
                    ("PYTHON_VERSION", version.as_str()),
                    ("PYTHONUNBUFFERED", "1"),
                ]);
                variables.extend([("PYTHONPATH", packages.as_str()), ("PATH", &path)]);
            }
            LanguageRuntime::Node => {
                variables
                    .entry("NODE_VERSION")
                    .or_insert(LanguageRuntime::AGENT_NODE_VERSION);
                variables.insert("NODE_ENV", "production");
            }
        }
        Ok(variables
            .iter()
            .map(|(name, value)| format!("{name}={value}"))
            .collect())
    }
}
