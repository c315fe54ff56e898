//! Finds the packages that a project takes from folders: workspace members and path dependencies.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::Value;

use super::dependency::Dependency;
use super::pyproject::{PYPROJECT, Pyproject};
use crate::build::source::InputFinder;
use crate::hint::{Hinted, problem};

/// Takes each into the inputs, and those that it needs in turn.
pub struct LocalPackages<'a, 'f> {
    finder: &'a mut InputFinder<'f>,
    seen: HashSet<PathBuf>,
    pub found: Vec<Pyproject>,
}

impl<'a, 'f> LocalPackages<'a, 'f> {
    pub fn new(finder: &'a mut InputFinder<'f>) -> Self {
        Self {
            finder,
            seen: HashSet::new(),
            found: Vec::new(),
        }
    }

    /// `manifest`, in the folder of `project`, declares the `dependencies`.
    pub fn take_for(
        &mut self,
        project: &Pyproject,
        manifest: &Path,
        dependencies: &[Dependency],
    ) -> Result<()> {
        let reads_sources = manifest == project.path();
        let workspace = if reads_sources {
            project.workspace(self.finder)?
        } else {
            None
        };
        if let Some(workspace) = &workspace {
            self.finder.take(&workspace.path())?;
        }
        for dependency in dependencies {
            if let Some(path) = &dependency.path {
                self.take(
                    &self.finder.follow(&project.folder, path, manifest)?,
                    manifest,
                )?;
            }
            let mut owners = [project]
                .into_iter()
                .chain(&workspace)
                .filter(|_| reads_sources);
            let Some(owner) = owners.find(|it| !it.sources_of(&dependency.name).is_empty()) else {
                continue;
            };
            for source in owner.sources_of(&dependency.name) {
                if let Some(path) = source.get("path").and_then(Value::as_str) {
                    self.take(
                        &self.finder.follow(&owner.folder, path, &owner.path())?,
                        manifest,
                    )?;
                } else if source.get("workspace").is_some() {
                    let members = workspace
                        .as_ref()
                        .map(|root| self.members(root))
                        .transpose()?;
                    let member = members
                        .into_iter()
                        .flatten()
                        .find(|member| member.name().as_ref() == Some(&dependency.name))
                        .with_context(|| {
                            format!(
                                "{} needs the workspace member {}, and there is none",
                                manifest.display(),
                                dependency.name
                            )
                        })
                        .hint(
                            "list its folder under `members` in the root's [tool.uv.workspace]",
                        )?;
                    self.take(&member.folder, manifest)?;
                }
            }
        }
        Ok(())
    }

    /// For a workspace whose root is no project, and so stands for all its members.
    pub fn take_members(&mut self, workspace: &Pyproject) -> Result<()> {
        for member in self.members(workspace)?.iter().skip(1) {
            self.take(&member.folder, &workspace.path())?;
        }
        Ok(())
    }

    /// The root comes first.
    fn members(&self, workspace: &Pyproject) -> Result<Vec<Pyproject>> {
        let folders = workspace
            .members()
            .map(|members| members.find(&workspace.folder, PYPROJECT));
        let others = folders
            .into_iter()
            .flatten()
            .map(|folder| Pyproject::read(self.finder, &folder));
        [Ok(workspace.clone())].into_iter().chain(others).collect()
    }

    fn take(&mut self, path: &Path, named_in: &Path) -> Result<()> {
        if !self.seen.insert(path.to_owned()) {
            return Ok(());
        }
        if self.finder.has(path) {
            return self.finder.take(path);
        }
        if ![PYPROJECT, "setup.py"]
            .iter()
            .any(|name| self.finder.has(&path.join(name)))
        {
            let fault = if path.exists() {
                "is ignored or has no pyproject.toml"
            } else {
                "does not exist"
            };
            return Err(problem(
                format!(
                    "{} depends on {}, which {fault}",
                    named_in.display(),
                    path.display()
                ),
                "name a wheel, or the folder of a package, by its path from the project",
            ));
        }
        self.finder.take_folder(path)?;
        let package = Pyproject::read(self.finder, path)?;
        let needed = [package.dependencies(), package.optional_dependencies()].concat();
        self.take_for(&package, &package.path(), &needed)?;
        self.found.push(package);
        Ok(())
    }
}
