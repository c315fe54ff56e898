//! Works out how a Python project declares its dependencies, and which files decide them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::dependency::{Dependency, normalise};
use super::local::LocalPackages;
use super::lock::PythonLock;
use super::pyproject::{PYPROJECT, Pyproject, TomlFile};
use super::requirements_file::RequirementsFile;
use super::versions::VersionRange;
use super::wheels::LockedPackage;
use crate::build::CodeSource;
use crate::build::source::{InputFinder, InstallerInputs, Tree, relative};
use crate::hint::problem;

const PIPFILE: &str = "Pipfile";
const COMPILED_FROM: &str = "requirements.in";
const SETTINGS: [&str; 4] = [PYPROJECT, "uv.toml", "poetry.toml", "pdm.toml"];

/// The file that decides what is installed.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Manifest {
    UvLock,
    StandardLock,
    PoetryLock,
    PdmLock,
    PipenvLock,
    Requirements,
    Pyproject,
    Setup,
}

impl Manifest {
    pub const LOCKS: [Self; 5] = [
        Self::UvLock,
        Self::StandardLock,
        Self::PoetryLock,
        Self::PdmLock,
        Self::PipenvLock,
    ];

    pub fn file(self) -> &'static str {
        match self {
            Self::UvLock => "uv.lock",
            Self::StandardLock => "pylock.toml",
            Self::PoetryLock => "poetry.lock",
            Self::PdmLock => "pdm.lock",
            Self::PipenvLock => "Pipfile.lock",
            Self::Requirements => "requirements.txt",
            Self::Pyproject => PYPROJECT,
            Self::Setup => "setup.py",
        }
    }
}

#[derive(Default, Serialize)]
pub struct Requirements {
    pub manifest: Option<Manifest>,
    pub inputs: InstallerInputs,
    /// Where the manifest is, among the inputs.
    pub folder: String,
    /// The member to install, for the lock of a uv workspace.
    pub member: Option<String>,
    #[serde(skip)]
    pub facts: ProjectFacts,
}

/// What a plan needs to know of a project.
#[derive(Default)]
pub struct ProjectFacts {
    /// The packages that are known to be installed.
    pub names: BTreeSet<String>,
    /// Those that a lock installs on every machine.
    pub locked: Vec<LockedPackage>,
    /// Those whose version may differ from one build to the next.
    pub unpinned: Vec<String>,
    pub has_dependencies: bool,
    /// The Pythons that it and its local packages allow, each with the file that says so.
    pub pythons: Vec<(VersionRange, PathBuf)>,
    /// Its folder within the source, if it is a package itself.
    pub package: Option<String>,
    pub unread_locks: Vec<&'static str>,
}

impl Requirements {
    /// Those of the project nearest to the file `entry`.
    pub fn of(source: &CodeSource, code: &Tree, entry: &str) -> Result<Self> {
        let mut finder = InputFinder::new(source, code)?;
        for folder in finder.around(entry) {
            let project = Pyproject::read(&finder, &folder)?;
            let workspace = if project.is_project() {
                project.workspace(&finder)?
            } else {
                None
            };
            let root = workspace.unwrap_or_else(|| project.clone());
            let found = manifests(&finder, &project, &root)?;
            let Some(&manifest) = found.first() else {
                continue;
            };
            let within = relative(&folder, finder.root());
            let mut facts = ProjectFacts {
                package: project.is_package(&code.below(&within)).then_some(within),
                unread_locks: found[1..]
                    .iter()
                    .filter(|it| Manifest::LOCKS.contains(it))
                    .map(|it| it.file())
                    .collect(),
                ..ProjectFacts::default()
            };
            gather(&mut finder, manifest, &project, &root, &mut facts)?;
            let (inputs, is_uvs) = (finder.finish(), manifest == Manifest::UvLock);
            return Ok(Self {
                manifest: Some(manifest),
                folder: inputs.name_of(if is_uvs { &root.folder } else { &folder }),
                member: project.name().filter(|_| is_uvs),
                inputs,
                facts,
            });
        }
        Ok(Self::default())
    }

    /// Whether uv installs it as it stands, so that nothing can be added or narrowed.
    pub fn is_closed(&self) -> bool {
        matches!(
            self.manifest,
            Some(Manifest::UvLock | Manifest::StandardLock)
        )
    }
}

/// Those that the project has, the one that counts first. `root` is its workspace, or itself.
fn manifests(
    finder: &InputFinder<'_>,
    project: &Pyproject,
    root: &Pyproject,
) -> Result<Vec<Manifest>> {
    let has = |name: &str| finder.has(&project.folder.join(name));
    let is_there = |manifest: &Manifest| match manifest {
        Manifest::UvLock => project.is_project() && finder.has(&root.folder.join(manifest.file())),
        Manifest::PoetryLock | Manifest::PdmLock | Manifest::Pyproject => {
            project.is_project() && has(manifest.file())
        }
        Manifest::PipenvLock => has(PIPFILE) && has(manifest.file()),
        Manifest::Setup => {
            let text = finder.text(&project.folder.join(manifest.file()));
            matches!(text, Ok(Some(text)) if text.contains("install_requires"))
        }
        Manifest::StandardLock | Manifest::Requirements => has(manifest.file()),
    };
    let others = [Manifest::Requirements, Manifest::Pyproject, Manifest::Setup];
    let found: Vec<_> = Manifest::LOCKS
        .into_iter()
        .chain(others)
        .filter(is_there)
        .collect();
    let has_versions = found
        .first()
        .is_some_and(|first| !others[1..].contains(first));
    let unlocked = |file: &str, command: &str| {
        let what = format!(
            "{} has no lock beside it, or the lock is ignored",
            project.folder.join(file).display()
        );
        Err(problem(
            what,
            format!("run `{command}` there, and commit the lock"),
        ))
    };
    if !has_versions && project.dependencies().is_empty() && has(PIPFILE) {
        return unlocked(PIPFILE, "pipenv lock");
    }
    if !has_versions && project.has_poetry_table() {
        return unlocked(PYPROJECT, "poetry lock");
    }
    Ok(found)
}

/// Takes the inputs, checks that a lock is current, and fills in `facts`.
fn gather(
    finder: &mut InputFinder<'_>,
    manifest: Manifest,
    project: &Pyproject,
    root: &Pyproject,
    facts: &mut ProjectFacts,
) -> Result<()> {
    let home = if manifest == Manifest::UvLock {
        root
    } else {
        project
    };
    let file = home.folder.join(manifest.file());
    finder.take(&file)?;
    for (name, owner) in SETTINGS.into_iter().cartesian_product([project, root]) {
        finder.take(&owner.folder.join(name))?;
    }
    let overridden = overridden(finder, root)?;
    let (mut declared_in, mut declared) = (project.path(), project.dependencies());
    let lock = match manifest {
        Manifest::UvLock => Some(PythonLock::from_toml(finder, &file, "uv lock")?),
        Manifest::StandardLock => Some(PythonLock::from_toml(
            finder,
            &file,
            "uv export -o pylock.toml",
        )?),
        Manifest::PoetryLock => Some(PythonLock::from_toml(finder, &file, "poetry lock")?),
        Manifest::PdmLock => Some(PythonLock::from_toml(finder, &file, "pdm lock")?),
        Manifest::PipenvLock => {
            declared_in = project.folder.join(PIPFILE);
            finder.take(&declared_in)?;
            declared = TomlFile::read(finder, &declared_in)?.dependencies("packages");
            Some(PythonLock::from_pipenv(finder, &file)?)
        }
        Manifest::Requirements => {
            declared = RequirementsFile::read(finder, &file)?.take(finder)?;
            check_compiled(finder, &file, &declared, project, &overridden)?;
            declared_in = file.clone();
            None
        }
        Manifest::Pyproject | Manifest::Setup => None,
    };
    let is_dynamic =
        manifest == Manifest::Setup || (manifest == Manifest::Pyproject && project.is_dynamic());
    if is_dynamic {
        finder.take_folder(&project.folder)?;
    }
    let mut indexes = root.toml.texts("tool.uv.find-links");
    let uv_settings = TomlFile::read(finder, &root.folder.join("uv.toml"))?;
    indexes.extend(uv_settings.texts("find-links"));
    indexes.extend(lock.iter().flat_map(PythonLock::local_indexes));
    for index in indexes.into_iter().filter(|index| !index.contains("://")) {
        if let Ok(folder) = finder.follow(&root.folder, index, &file) {
            finder.take_folder(&folder)?;
        }
    }

    let mut local = LocalPackages::new(finder);
    local.take_for(project, &declared_in, &declared)?;
    if let Some(lock) = &lock {
        local.take_for(project, &file, &lock.local_packages())?;
    }
    if manifest == Manifest::UvLock && project.name().is_none() {
        local.take_members(project)?;
    }
    for package in [project].into_iter().chain(&local.found) {
        facts.pythons.extend(
            package
                .pythons()
                .into_iter()
                .map(|range| (range, package.path())),
        );
    }
    facts.has_dependencies = is_dynamic || lock.is_some() || !declared.is_empty();

    let Some(lock) = lock else {
        let loose = declared.iter().filter(|it| !it.is_exact());
        facts.unpinned = loose
            .map(|it| {
                it.url
                    .as_ref()
                    .map_or(it.name.as_str(), |_| "a git branch")
                    .to_owned()
            })
            .unique()
            .collect();
        facts.names = declared.into_iter().map(|it| it.name).collect();
        return Ok(());
    };
    lock.check(&declared_in, &declared, &overridden)?;
    for package in &local.found {
        lock.check(&package.path(), &package.dependencies(), &overridden)?;
    }
    if manifest == Manifest::UvLock {
        let mut packages = [project].into_iter().chain(&local.found);
        packages.try_for_each(|package| lock.check_recorded(package))?;
    }
    facts.names = lock.names_for(project.name());
    facts.locked = lock.unconditional(project.name());
    Ok(())
}

/// The packages for which a resolver was told to depart from what is declared.
fn overridden(finder: &InputFinder<'_>, root: &Pyproject) -> Result<Vec<String>> {
    let settings = TomlFile::read(finder, &root.folder.join("uv.toml"))?;
    let lines = [
        settings.texts("override-dependencies"),
        settings.texts("exclude-dependencies"),
        root.toml.texts("tool.uv.override-dependencies"),
        root.toml.texts("tool.uv.exclude-dependencies"),
        root.toml.texts("tool.pdm.resolution.excludes"),
    ];
    let pdms = root
        .toml
        .entries("tool.pdm.resolution.overrides")
        .into_iter();
    let names = lines
        .into_iter()
        .flatten()
        .map(|line| Dependency::parse(line).name);
    Ok(names.chain(pdms.map(|(name, _)| normalise(name))).collect())
}

/// A compiled `requirements.txt` starts with the command that made it, which names its input.
fn check_compiled(
    finder: &InputFinder<'_>,
    file: &Path,
    pins: &[Dependency],
    project: &Pyproject,
    overridden: &[String],
) -> Result<()> {
    let text = finder.text(file)?.unwrap_or_default();
    let header = text.lines().take_while(|line| line.starts_with('#'));
    let mut commands = header.map(|line| line.trim_matches(['#', ' ']));
    let Some(command) =
        commands.find(|line| line.starts_with("uv pip compile") || line.starts_with("pip-compile"))
    else {
        return Ok(());
    };
    // These make the result differ from the input on purpose.
    if ["--override", "--no-emit-package", "--unsafe-package"]
        .iter()
        .any(|option| command.contains(option))
    {
        return Ok(());
    }
    let input = project.folder.join(COMPILED_FROM);
    let (input, declared) = if command.contains(PYPROJECT) {
        (project.path(), project.dependencies())
    } else if finder.has(&input) {
        let declared = RequirementsFile::read(finder, &input)?.dependencies;
        (input, declared)
    } else {
        return Ok(());
    };
    // pip-compile leaves these out unless it is told not to.
    let left_out = [overridden, &["pip".to_owned(), "setuptools".to_owned()]].concat();
    PythonLock::from_pins(file, command, pins).check(&input, &declared, &left_out)
}
