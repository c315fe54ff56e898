//! Code and its dependencies, each packed and cached by itself, then joined into one artifact.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;
use serde::Serialize;

use super::cache::Cache;
use super::digest::key;
use super::image::{self, Assembly};
use super::lambda_sdk::LambdaSdk;
use super::limits::Destination;
use super::pack::{self, PackFormat, Packed};
use super::source::{self, IGNORE_FILE, Ignored, Tree, secrets};
use super::work::BuildContext;
use super::{Artifact, BuildTarget, CodeSource, native, node, python};
use crate::hint::problem;

#[derive(Serialize)]
pub struct Package {
    pub code: OwnCode,
    pub dependencies: Option<Dependencies>,
    pub target: BuildTarget,
    pub destination: Destination,
    /// `None` makes a zip.
    pub image: Option<Assembly>,
}

#[derive(Serialize)]
pub struct OwnCode {
    pub files: Tree,
    /// The files that are installed from as they are, and shipped without their logins.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub with_logins: Vec<String>,
    pub compilation: Option<node::Compilation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub package: Option<python::OwnPackage>,
    /// Added last.
    pub launcher: Tree,
    pub entry: EntryFile,
}

/// The file without which an artifact could not start.
#[derive(Serialize)]
pub struct EntryFile {
    pub any_of: Vec<String>,
    #[serde(skip)]
    pub role: &'static str,
    #[serde(skip)]
    pub next_step: &'static str,
}

impl EntryFile {
    /// `files` are those of `source` that get shipped.
    pub fn check_source(&self, files: &Tree, source: &CodeSource) -> Result<()> {
        self.check(files, &source.to_string()).map_err(|missing| {
            let left_out = |name: &&String| match source {
                CodeSource::Folder(folder) => {
                    let path = folder.join(name);
                    path.is_file() && Ignored::new(folder).contains(&path)
                }
                CodeSource::Template(_) => false,
            };
            self.any_of.iter().find(left_out).map_or(missing, |name| {
                problem(
                    format!("{} {name} is in {source}, but is ignored", self.role),
                    format!(
                        "bring it back with a `!` line in {IGNORE_FILE}, such as `!{}`",
                        name.split('/').next().unwrap_or(name)
                    ),
                )
            })
        })
    }

    fn check(&self, files: &Tree, place: &str) -> Result<()> {
        if self.any_of.iter().any(|name| files.has(name)) {
            return Ok(());
        }
        let mut what = format!(
            "{} {} is missing from {place}",
            self.role,
            self.any_of.join(" or ")
        );
        let distance = |name: &&String| {
            self.any_of
                .iter()
                .map(|wanted| strsim::levenshtein(wanted, name))
                .min()
        };
        if let Some(near) = files.keys().find(|name| distance(name) <= Some(2)) {
            what += &format!(", which has {near}");
        }
        Err(problem(what, self.next_step))
    }
}

#[derive(Serialize)]
pub struct Dependencies {
    pub installer: Installer,
    /// Ignore patterns, below `site-packages/` or `node_modules/`.
    pub pruned: Vec<String>,
    /// On this machine, stands in for the SDK that Lambda has. The project's own packages win.
    pub provided: Option<LambdaSdk>,
}

#[derive(Serialize)]
pub enum Installer {
    SitePackages(python::PythonPackages),
    NodeModules(node::NodePackages),
}

impl Installer {
    /// The folder that ignore patterns name.
    pub fn folder(&self) -> &'static str {
        match self {
            Self::SitePackages(_) => "site-packages",
            Self::NodeModules(_) => node::MODULES,
        }
    }

    /// The contents of that folder. They lie in `scratch`.
    async fn install(&self, context: &BuildContext, scratch: &Path) -> Result<Tree> {
        match self {
            Self::SitePackages(packages) => Box::pin(packages.install(context, scratch)).await,
            Self::NodeModules(packages) => Box::pin(packages.install(context, scratch)).await,
        }
    }
}

impl Package {
    fn format(&self) -> PackFormat {
        if self.image.is_some() {
            PackFormat::Layer
        } else {
            PackFormat::Zip
        }
    }

    fn key_of(&self, part: &impl Serialize) -> Result<String> {
        key(&(part, self.target, self.format()))
    }

    pub fn is_cached(&self, cache: &Cache) -> bool {
        let has = |key: Result<String>| key.is_ok_and(|key| cache.lists::<Packed>(&key));
        has(self.key_of(&self.code)) && self.dependencies.iter().all(|part| has(self.key_of(part)))
    }

    pub async fn build(self: &Arc<Self>, context: &BuildContext, hash: &str) -> Result<Artifact> {
        let parts = async {
            let code_key = self.key_of(&self.code)?;
            let code = context
                .cache
                .once(&code_key, Box::pin(self.pack_code(context)))
                .await?;
            let Some(dependencies) = &self.dependencies else {
                return anyhow::Ok((None, code));
            };
            let packing = Box::pin(self.pack_dependencies(context, dependencies));
            Ok((
                Some(
                    context
                        .cache
                        .once(&self.key_of(dependencies)?, packing)
                        .await?,
                ),
                code,
            ))
        };
        if let Some(assembly) = &self.image {
            let base = Box::pin(assembly.base.pull(context, self.target));
            let (base, (dependencies, code)) = tokio::try_join!(base, parts)?;
            let parts: Vec<_> = dependencies.into_iter().chain([code]).collect();
            return Ok(Artifact::Image(assembly.assemble(
                &context.cache,
                base,
                &parts,
            )?));
        }
        let zip = match parts.await? {
            (None, code) => code,
            (Some(dependencies), code) => {
                let joining =
                    context.on_thread(|cache, stop| pack::overlay(dependencies, code, cache, stop));
                context.cache.once(hash, joining).await?
            }
        };
        self.destination
            .check(zip.stored.size, zip.unpacked_bytes, &zip.largest)?;
        Ok(Artifact::Zip(context.cache.archive(zip.stored)))
    }

    async fn pack_code(self: &Arc<Self>, context: &BuildContext) -> Result<Packed> {
        let OwnCode {
            files: sources,
            compilation,
            package,
            launcher,
            entry,
            ..
        } = &self.code;
        let (mut files, lock) = match compilation {
            None => (sources.clone(), None),
            Some(compilation) => {
                let (output, lock) = compilation.run(context, sources).await?;
                let place = format!(
                    "what `{}` left in ./{}",
                    compilation.command, compilation.output
                );
                entry.check(&output, &place)?;
                (output, Some(lock))
            }
        };
        let scratch = context.cache.scratch()?;
        if let Some(package) = package {
            let mut installed = Box::pin(package.install(context, sources, scratch.path())).await?;
            files.append(&mut installed);
        }
        files.append(&mut launcher.clone());
        // Locks can outweigh the code, and an installer's settings can hold a token.
        let used_up = python::Manifest::LOCKS
            .map(python::Manifest::file)
            .into_iter()
            .chain(node::LOCKS.map(|(lock, _)| lock))
            .chain(node::BUN_LOCKS)
            .chain(["uv.toml", ".npmrc", ".yarnrc.yml"]);
        for name in used_up.filter(|name| !sources.brings_back(name)) {
            files.remove(name);
        }
        secrets::remove_logins(&mut files, sources)?;
        context.report("packing the code");
        let package = self.clone();
        context
            .on_thread(move |cache, stop| {
                let _held = (lock, scratch);
                if package.destination != Destination::Amplify {
                    native::check_code(&files, package.target)?;
                }
                let part = pack::pack(
                    files.clone(),
                    package.format(),
                    image::APP_FOLDER,
                    cache,
                    stop,
                )?;
                files.ensure_unchanged()?;
                Ok(part)
            })
            .await
    }

    async fn pack_dependencies(
        &self,
        context: &BuildContext,
        dependencies: &Dependencies,
    ) -> Result<Packed> {
        let scratch = [context.cache.scratch()?, context.cache.scratch()?];
        let mut tree = dependencies
            .installer
            .install(context, scratch[0].path())
            .await?;
        if let Some(sdk) = &dependencies.provided
            && let Some(provided) = sdk.installer(&tree)?
        {
            let mut provided = provided.install(context, scratch[1].path()).await?;
            let own: HashSet<_> = tree
                .keys()
                .map(|name| native::top_package_of(name))
                .collect();
            provided.retain(|name, _| !own.contains(native::top_package_of(name)));
            tree.append(&mut provided);
        }
        let pruned = source::patterns("".as_ref(), dependencies.pruned.iter().map(String::as_str));
        let named = dependencies.installer.folder();
        context.report("packing the dependencies");
        let (format, target) = (self.format(), self.target);
        context
            .on_thread(move |cache, stop| {
                let _scratch = scratch;
                tree.retain(|name, _| {
                    !pruned
                        .matched_path_or_any_parents(format!("{named}/{name}"), false)
                        .is_ignore()
                });
                let mut folder = image::PACKAGES_FOLDER;
                if named == node::MODULES {
                    (tree, folder) = (tree.under(node::MODULES), image::APP_FOLDER);
                    node::check_compiled(&tree)?;
                    node::add_commands(&mut tree)?;
                }
                if target == BuildTarget::LinuxArm64 {
                    native::prune_packages(&mut tree)?;
                }
                pack::pack(tree, format, folder, cache, stop)
            })
            .await
    }
}
