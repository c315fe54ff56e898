//! Sources to content-addressed artifacts.
//!
//! `plan` reads a recipe's `source` into a job, whose hash names the artifact. To build it,
//! `package` installs with `python` or `node`, `pack` makes archives, and `image` puts them on a
//! base. Every result stays in the `cache`.

mod artifact;
mod builder;
mod cache;
mod digest;
mod environment;
mod image;
mod lambda_sdk;
mod launchers;
mod limits;
mod native;
mod node;
mod pack;
mod package;
mod plan;
mod prerequisite;
mod python;
mod recipe;
mod source;
mod work;

pub use artifact::{Archive, Artifact, Artifacts, Blob, BuiltImage};
pub use builder::{Builder, Reporter};
pub use cache::default_cache_dir;
pub use image::{check_image_platform, choose_platform};
pub use launchers::TOOL_LAUNCHER;
pub use prerequisite::Prerequisite;
pub use recipe::{
    AgentRecipe, BuildTarget, CodeSource, LanguageRuntime, Packaging, Pin, Planned, Recipe,
    SiteRecipe, ToolRecipe,
};
pub use source::{Ignored, templates};
