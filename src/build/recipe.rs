//! What can be built, and what a plan learns about it without building.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::Prerequisite;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum CodeSource {
    /// A folder below `templates/`, such as `agents/strands`.
    Template(&'static str),
    Folder(PathBuf),
}

impl fmt::Display for CodeSource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Template(name) => write!(f, "the built-in template {name}"),
            Self::Folder(path) => path.display().fmt(f),
        }
    }
}

/// The machine that will run an artifact.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BuildTarget {
    LinuxArm64,
    Host,
}

impl BuildTarget {
    pub fn is_arm64(self) -> bool {
        self == Self::LinuxArm64 || cfg!(target_arch = "aarch64")
    }
}

/// As the platform itself, since a cache can be shared between machines.
impl Serialize for BuildTarget {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::LinuxArm64 => "linux/arm64".serialize(serializer),
            Self::Host => (std::env::consts::OS, std::env::consts::ARCH).serialize(serializer),
        }
    }
}

#[derive(Clone, Debug)]
pub enum Recipe {
    Agent(AgentRecipe),
    /// A finished image in a registry, copied as it is once its architecture is checked.
    ReadyImage {
        name: String,
        target: BuildTarget,
        pin: Option<Pin>,
    },
    Tool(ToolRecipe),
    /// `npm run build`, then a zip of `dist/`.
    Bridge(CodeSource),
    Site(SiteRecipe),
    /// An API's description, which is uploaded as it is.
    Document(String),
}

/// Python, Node or Dockerfile: the folder's files decide.
#[derive(Clone, Debug)]
pub struct AgentRecipe {
    pub source: CodeSource,
    pub target: BuildTarget,
    pub packaging: Packaging,
    /// The file to run, or `Dockerfile` to insist on it. `None` looks for the usual names.
    pub entrypoint: Option<String>,
    /// Such as `3.12`. `None` is 3.13 for AWS, and the host's own for the host.
    pub python_version: Option<String>,
    /// Requirement lines that narrow what gets installed.
    pub constraints: Vec<String>,
    /// Whether the launcher will have secrets to fetch, and so needs an AWS SDK.
    pub reads_secrets: bool,
    /// Whether the launcher will have line breaks to put back into variables.
    pub has_escaped_variables: bool,
}

#[derive(Clone, Debug)]
pub enum Packaging {
    Zip,
    Image {
        /// `None` is the official image for the language.
        base: Option<String>,
        /// No part of the input hash, and ignored if it is for another base.
        pin: Option<Pin>,
    },
}

/// What an image name pointed to once: the digest of its manifest for one platform.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pin {
    pub name: String,
    pub digest: String,
}

/// A Lambda function in Python or Node.
#[derive(Clone, Debug)]
pub struct ToolRecipe {
    pub source: CodeSource,
    pub target: BuildTarget,
    /// As Lambda takes it: `file.function`.
    pub handler: String,
    pub reads_secrets: bool,
    /// The JSON Schema that a tool's arguments must fit before the handler runs, by the tool's name.
    pub constraints: std::collections::BTreeMap<String, serde_json::Value>,
}

#[derive(Clone, Debug)]
pub struct SiteRecipe {
    pub source: CodeSource,
    /// A shell command. `None` is `npm run build` where there is a `package.json`, else nothing.
    pub build_command: Option<String>,
    /// `None` is `dist` after a build, else the folder itself.
    pub output: Option<String>,
    /// The variables that the build sees.
    pub environment: BTreeMap<String, String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub enum LanguageRuntime {
    /// With its version, such as `3.13`.
    Python(String),
    Node,
}

impl LanguageRuntime {
    /// The only one that AgentCore runs from a zip; images get the same.
    pub(super) const AGENT_NODE_VERSION: &str = "22";

    pub fn agentcore_name(&self) -> String {
        match self {
            Self::Python(version) => format!("PYTHON_{}", version.replace('.', "_")),
            Self::Node => format!("NODE_{}", Self::AGENT_NODE_VERSION),
        }
    }

    pub fn lambda_name(&self) -> String {
        match self {
            Self::Python(version) => format!("python{version}"),
            Self::Node => "nodejs24.x".to_owned(),
        }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Planned {
    /// Lower-case hex; the argument of [`Artifacts::get`](super::Artifacts::get).
    pub hash: String,
    /// `None` for a site, a Dockerfile and a ready image.
    pub runtime: Option<LanguageRuntime>,
    /// AgentCore's `entryPoint`, for an agent's zip.
    pub entry_point: Vec<String>,
    pub warnings: Vec<String>,
    /// What a build needs on this machine, unless the artifact is cached.
    pub prerequisites: Vec<Prerequisite>,
    /// The folders whose files went into the hash, and single files from outside them.
    pub folders: Vec<PathBuf>,
    /// The SHA-256 of each of those files, by its path from the source folder.
    pub files: BTreeMap<String, String>,
}
