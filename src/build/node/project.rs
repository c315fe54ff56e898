//! Finds what installing a project takes: its workspace, its lock and the packages beside it.

use std::collections::{BTreeMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde_json::Value;

use super::install::{NodeLayout, NodePackages};
use super::lock::NodeLock;
use super::manager::{Installation, PNPM_WORKSPACE, PackageManager};
use super::package_json::{local_path, texts_in};
use super::{PACKAGE, PackageJson};
use crate::build::source::{InputFinder, Members, Tree, relative};
use crate::build::{BuildTarget, CodeSource};
use crate::hint::problem;

const MANAGERS_FILES: [&str; 5] = [
    ".pnpmfile.cjs",
    ".pnpmfile.mjs",
    ".yarnrc",
    ".yarnrc.yml",
    PNPM_WORKSPACE,
];
const MANAGERS_FOLDERS: [&str; 3] = ["patches", ".yarn/patches", ".yarn/plugins"];
/// What members extend.
const SHARED_BY_BUILDS: [&str; 2] = ["tsconfig.json", "tsconfig.base.json"];

pub struct NodeProject<'a> {
    source: &'a CodeSource,
    code: &'a Tree,
    folder: PathBuf,
    pub package: PackageJson,
}

impl<'a> NodeProject<'a> {
    /// The one nearest to the file `entry`.
    pub fn of(source: &'a CodeSource, code: &'a Tree, entry: &str) -> Result<Self> {
        let finder = InputFinder::new(source, code)?;
        let (mut folder, mut package) = (finder.root().to_owned(), PackageJson::default());
        for around in finder.around(entry) {
            // One that only sets a folder's `type` is no project.
            let is_project = |it: &PackageJson| {
                around == finder.root() || it.has_build() || it.wanted(true).next().is_some()
            };
            if let Some(found) = PackageJson::read(&finder, &around)?.filter(is_project) {
                (folder, package) = (around, found);
                break;
            }
        }
        Ok(Self {
            source,
            code,
            folder,
            package,
        })
    }

    /// What the project needs when it runs on `target`.
    pub fn to_run(&self, target: BuildTarget, libc: &'static str) -> Result<Option<NodePackages>> {
        let is_needed =
            self.package.wanted(false).next().is_some() || !self.package.workspaces().is_empty();
        let arm64_libc = (target == BuildTarget::LinuxArm64).then_some(libc);
        is_needed
            .then(|| self.packages(false, arm64_libc))
            .transpose()
    }

    pub fn to_build(&self) -> Result<Option<NodePackages>> {
        let dev = self.package.builds_with_dev_dependencies();
        let is_needed = self.package.wanted(dev).next().is_some()
            || !self.package.workspaces().is_empty()
            || self.package.has_build();
        let packages = is_needed.then(|| self.packages(dev, None)).transpose()?;
        // With no dependencies, a build still needs its place in a workspace or in the source.
        Ok(
            packages
                .filter(|it| self.package.wanted(dev).next().is_some() || !it.layout.is_plain()),
        )
    }

    fn packages(&self, dev: bool, arm64_libc: Option<&'static str>) -> Result<NodePackages> {
        let mut search = LocalSearch {
            finder: InputFinder::new(self.source, self.code)?,
            workspaces: Vec::new(),
            seen: HashSet::from([self.folder.clone()]),
            to_build: Vec::new(),
        };
        let workspace = search.workspace_of(&self.folder, &self.package)?;
        search.add_needs(&self.folder, &self.package, dev, workspace)?;
        // At a workspace's root, code may import any member without declaring it.
        let mut members = BTreeMap::new();
        if search.workspaces[workspace].folder == self.folder {
            members = search.workspaces[workspace].members.clone();
        }
        for member in members.values() {
            search.add_local(member, &self.folder, Some(workspace), false)?;
        }
        if dev || !search.to_build.is_empty() {
            let root = search.workspaces[workspace].folder.clone();
            for name in SHARED_BY_BUILDS.iter().filter(|_| root != self.folder) {
                search.finder.take(&root.join(name))?;
            }
        }

        let LocalSearch {
            finder,
            workspaces,
            seen,
            to_build,
        } = search;
        let root = finder.root().to_owned();
        let inputs = finder.finish();
        let installation = |workspace: NodeWorkspace| {
            let needed = workspace
                .members
                .values()
                .filter(|member| seen.contains(*member));
            Installation {
                folder: inputs.name_of(&workspace.folder),
                members: needed
                    .map(|member| relative(member, &workspace.folder))
                    .collect(),
                manager: workspace.manager,
                lock: workspace.lock_name,
            }
        };
        let layout = NodeLayout {
            source: inputs.name_of(&root),
            project: inputs.name_of(&self.folder),
            installations: workspaces.into_iter().map(installation).collect(),
            to_build: to_build
                .iter()
                .map(|folder| inputs.name_of(folder))
                .collect(),
            members: members
                .into_iter()
                .map(|(name, folder)| (name, inputs.name_of(&folder)))
                .collect(),
            has_local_packages: seen.len() > 1,
        };
        Ok(NodePackages {
            inputs,
            dev,
            arm64_libc,
            layout,
        })
    }
}

/// A folder in which a package manager runs. A project by itself is one with no members.
struct NodeWorkspace {
    folder: PathBuf,
    manager: PackageManager,
    lock_name: Option<&'static str>,
    lock: Option<NodeLock>,
    has_resolutions: bool,
    members: BTreeMap<String, PathBuf>,
}

struct LocalSearch<'a> {
    finder: InputFinder<'a>,
    workspaces: Vec<NodeWorkspace>,
    seen: HashSet<PathBuf>,
    /// Each after those that it needs.
    to_build: Vec<PathBuf>,
}

impl LocalSearch<'_> {
    /// Its index in `workspaces`.
    fn workspace_of(&mut self, folder: &Path, package: &PackageJson) -> Result<usize> {
        let (mut root, mut root_package, mut folders) =
            (folder.to_owned(), package.clone(), Vec::new());
        let (_, own_lock) = PackageManager::of(&self.finder, folder, package)?;
        let candidates = self.finder.upwards(folder).into_iter();
        for above in candidates.take(if own_lock.is_some() { 1 } else { usize::MAX }) {
            // What lies above need not be ours, nor valid.
            let above_package = PackageJson::read(&self.finder, &above)
                .ok()
                .flatten()
                .unwrap_or_default();
            let globs = self.member_globs(&above, &above_package)?;
            let members = Members::new(&globs);
            if !globs.is_empty() && members.include(&above, folder) {
                folders = members.find(&above, PACKAGE);
                (root, root_package) = (above, above_package);
                break;
            }
        }
        if let Some(known) = self.workspaces.iter().position(|it| it.folder == root) {
            return Ok(known);
        }
        let (manager, lock_name) = PackageManager::of(&self.finder, &root, &root_package)?;
        for name in [PACKAGE, ".npmrc"].into_iter().chain(lock_name) {
            self.finder.take(&root.join(name))?;
        }
        if manager != PackageManager::Npm {
            MANAGERS_FILES
                .iter()
                .try_for_each(|name| self.finder.take(&root.join(name)))?;
            MANAGERS_FOLDERS
                .iter()
                .try_for_each(|name| self.finder.take_folder(&root.join(name)).map(drop))?;
        }
        let mut members = BTreeMap::new();
        for member in folders {
            self.finder.take(&member.join(PACKAGE))?;
            if let Some(package) = PackageJson::read(&self.finder, &member)? {
                members.insert(
                    package.name.unwrap_or_else(|| relative(&member, &root)),
                    member,
                );
            }
        }
        let lock =
            lock_name.map(|name| NodeLock::read(&self.finder, root.join(name), manager.clone()));
        self.workspaces.push(NodeWorkspace {
            lock: lock.transpose()?,
            has_resolutions: root_package.resolutions.is_some(),
            folder: root,
            manager,
            lock_name,
            members,
        });
        Ok(self.workspaces.len() - 1)
    }

    fn member_globs(&self, folder: &Path, package: &PackageJson) -> Result<Vec<String>> {
        let path = folder.join(PNPM_WORKSPACE);
        let Some(text) = self.finder.text(&path)? else {
            return Ok(package.workspaces());
        };
        let settings: Value = crate::document::deserialize(&text)
            .with_context(|| format!("{} is not valid", path.display()))?;
        Ok(texts_in(&settings["packages"])
            .into_iter()
            .map(str::to_owned)
            .collect())
    }

    /// Checks `package` against the lock, and takes the local packages that it needs.
    fn add_needs(
        &mut self,
        folder: &Path,
        package: &PackageJson,
        dev: bool,
        index: usize,
    ) -> Result<()> {
        let workspace = &self.workspaces[index];
        let is_installed_there =
            workspace.folder == folder || workspace.members.values().any(|member| member == folder);
        if let Some(lock) = workspace.lock.as_ref().filter(|_| is_installed_there) {
            lock.check(folder, package, |name| {
                workspace.has_resolutions || workspace.members.contains_key(name)
            })?;
        }
        let manifest = folder.join(PACKAGE);
        for (name, wanted) in package.wanted(true) {
            let workspace = &self.workspaces[index];
            let is_needed = package.wanted(dev).any(|(other, _)| other == name);
            if let Some(path) = local_path(wanted) {
                let path = self.finder.follow(folder, path, &manifest)?;
                // A manager installs nothing for a package that it only links to.
                let is_linked = wanted.starts_with("link:")
                    || (workspace.manager == PackageManager::Npm
                        && !path.starts_with(&workspace.folder));
                if self.finder.has(&path) {
                    self.finder.take(&path)?;
                } else if is_needed {
                    self.add_local(&path, folder, (!is_linked).then_some(index), true)?;
                } else {
                    self.finder.take(&path.join(PACKAGE))?;
                }
            } else if let Some(member) = workspace.members.get(name).cloned() {
                if is_needed {
                    self.add_local(&member, folder, Some(index), true)?;
                }
            } else if wanted.starts_with("workspace:") {
                return Err(problem(
                    format!(
                        "{} needs the workspace member {name}, and there is none",
                        manifest.display()
                    ),
                    format!("list both folders in the root's `workspaces`, or in {PNPM_WORKSPACE}"),
                ));
            }
        }
        Ok(())
    }

    /// With no `workspace` that installs its dependencies, the package gets a run of its own.
    fn add_local(
        &mut self,
        folder: &Path,
        user: &Path,
        workspace: Option<usize>,
        may_build: bool,
    ) -> Result<()> {
        if !self.seen.insert(folder.to_owned()) {
            return Ok(());
        }
        let refuse = |fault: &str| {
            problem(
                format!(
                    "{} depends on {}, which {fault}",
                    user.join(PACKAGE).display(),
                    folder.display()
                ),
                "name the folder of a package that holds only what is shared",
            )
        };
        if self.finder.root().starts_with(folder) {
            return Err(refuse("holds the project itself"));
        }
        if !folder.exists() {
            return Err(refuse("does not exist"));
        }
        let package = PackageJson::read(&self.finder, folder)?
            .ok_or_else(|| refuse("is ignored or has no package.json"))?;
        let files = self.finder.take_folder(folder)?;
        let is_built = may_build && package.must_be_built(&files);
        if package.wanted(is_built).next().is_some() {
            let index = match workspace {
                Some(index) => index,
                None => self.workspace_of(folder, &package)?,
            };
            self.add_needs(folder, &package, is_built, index)?;
        }
        if is_built {
            self.to_build.push(folder.to_owned());
        }
        Ok(())
    }
}
