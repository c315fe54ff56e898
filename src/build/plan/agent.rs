//! Works out what kind of agent a folder holds.

use anyhow::Result;
use itertools::Itertools;

use super::python::{DEFAULT_PYTHON, own_package};
use super::siblings::imports;
use super::{BuildJob, Draft, inside, relative_name};
use crate::build::image::{Assembly, Dockerfile, RegistryImage};
use crate::build::limits::Destination;
use crate::build::node::{Compilation, NodeProject, PACKAGE, PackageJson};
use crate::build::package::{Dependencies, EntryFile, OwnCode, Package};
use crate::build::python::{self, OwnPackage, PYPROJECT, Pyproject, PythonTarget, Requirements};
use crate::build::source::{InputFinder, Tree};
use crate::build::{AgentRecipe, BuildTarget, LanguageRuntime, Packaging, launchers, native};
use crate::hint::problem;

const DOCKERFILES: [&str; 2] = ["Dockerfile", "Containerfile"];
/// Ours first, then those of the FAST template and its samples.
const PYTHON_ENTRIES: [&str; 5] = [
    "agent.py",
    "strands_agent.py",
    "langgraph_agent.py",
    "basic_agent.py",
    "main.py",
];
const NODE_ENTRIES: [&str; 6] = [
    "agent.js",
    "agent.mjs",
    "index.js",
    "index.mjs",
    "server.js",
    "server.mjs",
];
const NODE_ENDINGS: [&str; 3] = [".js", ".mjs", ".cjs"];
const NODE_SECRET_CLIENTS: [&str; 2] = ["@aws-sdk/client-secrets-manager", "@aws-sdk/client-ssm"];
/// FAST's Dockerfiles install these on top of an agent's requirements.
const FAST_EXTRAS: [&str; 2] = ["aws-opentelemetry-distro", "requests"];
const ENTRY_POINT: &str = "the entry point";
const NAME_THE_ENTRY: &str = "set `backend.entrypoint` to the file that starts the agent's server";

struct Language {
    runtime: LanguageRuntime,
    compilation: Option<Compilation>,
    package: Option<OwnPackage>,
    dependencies: Option<Dependencies>,
}

impl Draft<'_> {
    pub(super) fn agent(&mut self, agent: &AgentRecipe) -> Result<BuildJob> {
        let source = &agent.source;
        let mut files = self.read(source)?;
        let is_fast = self.add_siblings(source, &mut files)?;

        let mut entry = match &agent.entrypoint {
            Some(path) => inside(source, ENTRY_POINT, path)?,
            // FAST's Dockerfiles expect the whole repository as their context.
            None => usual_entry(
                &files,
                !is_fast && matches!(agent.packaging, Packaging::Image { .. }),
            )?,
        };
        let script = declared_script(agent, &files, &entry)?;
        if let Some(function) = &script {
            entry = module_file(&files, function);
        }
        let required = EntryFile {
            any_of: vec![entry.clone()],
            role: ENTRY_POINT,
            next_step: NAME_THE_ENTRY,
        };
        self.warn_of_crlf(source, &files, &required.any_of)?;
        let language = if entry.ends_with(".py") {
            let near = if script.is_some() { PYPROJECT } else { &entry };
            self.python_agent(agent, &files, near, is_fast)?
        } else if NODE_ENDINGS.iter().any(|end| entry.ends_with(end)) {
            self.node_agent(agent, &files, &entry)?
        } else if DOCKERFILES.iter().any(|name| entry.contains(name)) {
            required.check_source(&files, source)?;
            return self.dockerfile(agent, files, entry);
        } else {
            return Err(problem(
                format!("{ENTRY_POINT} {entry} is neither Python, JavaScript nor a Dockerfile"),
                "for TypeScript, add a `build` script to package.json and name the file that it writes",
            ));
        };
        let Language {
            runtime,
            compilation,
            package,
            dependencies,
        } = language;
        if compilation.is_none() {
            required.check_source(&files, source)?;
            native::check_code(&files, agent.target)?;
        }

        let launchers = if runtime == LanguageRuntime::Node {
            launchers::NODE
        } else {
            launchers::PYTHON
        };
        let name = launchers.agent_file();
        let mut launcher = launchers.for_agent(&script.unwrap_or(entry), agent.reads_secrets);
        if is_fast && imports(&files, "claude_agent_sdk")? {
            launcher.extend([launchers::claude_code()]);
        }
        let image = match &agent.packaging {
            Packaging::Zip => None,
            Packaging::Image { base, pin } => Some(Assembly {
                base: match base {
                    Some(base) => RegistryImage::named(base, pin.as_ref())?,
                    None => RegistryImage::default_for(&runtime, pin.as_ref())?,
                },
                runtime: runtime.clone(),
                launcher: name.to_owned(),
            }),
        };
        self.planned.entry_point = vec![name.to_owned()];
        self.planned.runtime = Some(runtime);
        let package = Package {
            code: OwnCode {
                package,
                launcher,
                ..self.own_code(source, files, compilation, required)?
            },
            dependencies,
            target: agent.target,
            destination: if image.is_some() {
                Destination::AgentImage
            } else {
                Destination::AgentZip
            },
            image,
        };
        Ok(BuildJob::Package(package.into()))
    }

    fn python_agent(
        &mut self,
        agent: &AgentRecipe,
        files: &Tree,
        entry: &str,
        is_fast: bool,
    ) -> Result<Language> {
        let requirements = Requirements::of(&agent.source, files, entry)?;
        let mut extra = Vec::new();
        let fast_extras = FAST_EXTRAS
            .into_iter()
            .filter(|_| is_fast && !requirements.is_closed());
        for package in fast_extras.chain(agent.reads_secrets.then_some("boto3")) {
            if !requirements.facts.names.contains(package) {
                extra.push(package.to_owned());
            }
        }
        if requirements.is_closed() && !extra.is_empty() {
            let what = format!(
                "reading secrets takes boto3, which the lock of {} lacks",
                agent.source
            );
            return Err(problem(what, "run `uv add boto3` there"));
        }
        if requirements.is_closed() && !agent.constraints.is_empty() {
            let what = format!("constraints cannot change the lock of {}", agent.source);
            return Err(problem(
                what,
                "put them in pyproject.toml as `tool.uv.constraint-dependencies`, and lock again",
            ));
        }
        let usual = (agent.target == BuildTarget::LinuxArm64).then_some(DEFAULT_PYTHON);
        let version = self.python_version(
            agent.python_version.as_deref().or(usual),
            agent.target,
            &requirements,
        )?;
        let platform = if is_alpine(agent) {
            "aarch64-unknown-linux-musl"
        } else {
            python::ARM64
        };
        let packages = python::PythonPackages {
            requirements,
            extra,
            constraints: agent.constraints.clone(),
            target: PythonTarget {
                version: version.clone(),
                platform: (agent.target == BuildTarget::LinuxArm64).then_some(platform),
            },
        };
        let package = own_package(&agent.source, &packages, true);
        let dependencies = self.python_dependencies(&agent.source, files, packages)?;
        Ok(Language {
            runtime: LanguageRuntime::Python(version),
            compilation: None,
            package,
            dependencies,
        })
    }

    fn node_agent(&mut self, agent: &AgentRecipe, files: &Tree, entry: &str) -> Result<Language> {
        let project = NodeProject::of(&agent.source, files, entry)?;
        let lacking = NODE_SECRET_CLIENTS
            .into_iter()
            .filter(|client| !project.package.dependencies.contains_key(*client));
        let lacking = lacking.collect_vec();
        if agent.reads_secrets && !lacking.is_empty() {
            let what = format!(
                "reading secrets takes AWS's clients, which {PACKAGE} in {} lacks",
                agent.source
            );
            return Err(problem(
                what,
                format!("run `npm install {}` there", lacking.join(" ")),
            ));
        }
        let packages = project.to_run(
            agent.target,
            if is_alpine(agent) { "musl" } else { "glibc" },
        )?;
        Ok(Language {
            runtime: LanguageRuntime::Node,
            compilation: self.npm_build(&agent.source, &project, "")?,
            package: None,
            dependencies: self.node_dependencies(&agent.source, files, packages)?,
        })
    }

    fn dockerfile(&mut self, agent: &AgentRecipe, files: Tree, file: String) -> Result<BuildJob> {
        let Packaging::Image { base, .. } = &agent.packaging else {
            return Err(problem(
                format!("{file} makes an image, not a zip"),
                "set `backend.deployment_type: docker`",
            ));
        };
        if base.is_some() || agent.python_version.is_some() || !agent.constraints.is_empty() {
            return Err(problem(
                format!("{file} decides the base image, the Python version and the packages"),
                "remove `backend.base_image`, `python_version` and `constraints`, or set `backend.entrypoint` to the agent's file to build without it",
            ));
        }
        if agent.has_escaped_variables {
            return Err(problem(
                format!(
                    "AgentCore takes no line break or tab in a variable, and an image from {file} has no code that restores them"
                ),
                "write each value under `backend.environment` on one line, or keep it in a file in the image",
            ));
        }
        if agent.reads_secrets {
            let warning = format!(
                "an image from {file} must fetch its own secrets, named in CORELIFT_SECRETS"
            );
            self.planned.warnings.push(warning);
        }
        let (context, _) = self.without_logins(&agent.source, &files)?;
        let folder = agent.source.to_string();
        Ok(BuildJob::Dockerfile(Dockerfile {
            context,
            file,
            target: agent.target,
            folder,
        }))
    }
}

fn usual_entry(files: &Tree, may_use_dockerfile: bool) -> Result<String> {
    let first = |names: &[&str]| {
        names
            .iter()
            .find(|name| files.has(name))
            .map(|&name| name.to_owned())
    };
    if let Some(name) = first(&DOCKERFILES)
        .filter(|_| may_use_dockerfile)
        .or_else(|| first(&PYTHON_ENTRIES))
    {
        return Ok(name);
    }
    let package = PackageJson::of(files)?;
    let declared = package.as_ref().and_then(|package| {
        let start = package
            .scripts
            .get("start")
            .and_then(|start| start.as_str()?.strip_prefix("node "));
        let started = start.and_then(|arguments| {
            arguments
                .split_whitespace()
                .find(|word| !word.starts_with('-'))
        });
        let name = relative_name(started.or(package.main.as_deref())?)?;
        // `npm init` writes a `main` whether or not there is such a file.
        (files.has(&name) || package.scripts.contains_key("build")).then_some(name)
    });
    let usual = if package.is_some() {
        NODE_ENTRIES[0]
    } else {
        PYTHON_ENTRIES[0]
    };
    Ok(declared
        .or_else(|| first(&NODE_ENTRIES))
        .unwrap_or_else(|| usual.to_owned()))
}

/// The `module:function` of the script that the config names. With no `entry` file and no name,
/// that of the project's only script.
fn declared_script(agent: &AgentRecipe, files: &Tree, entry: &str) -> Result<Option<String>> {
    if files.has(entry) && (agent.entrypoint.is_none() || entry.contains('.')) {
        return Ok(None);
    }
    let finder = InputFinder::new(&agent.source, files)?;
    let project = Pyproject::read(&finder, finder.root())?;
    let scripts = project.scripts().into_iter();
    let named = scripts.filter(|(name, _)| {
        agent
            .entrypoint
            .as_deref()
            .is_none_or(|wanted| wanted == *name)
    });
    let function = named
        .exactly_one()
        .ok()
        .and_then(|(_, function)| function.split('[').next());
    Ok(function.map(|function| function.replace(' ', "")))
}

/// The file that holds `module:function`, in whichever folder the package is built from.
fn module_file(files: &Tree, function: &str) -> String {
    let module = function
        .split(':')
        .next()
        .unwrap_or(function)
        .replace('.', "/");
    let ends = [format!("/{module}.py"), format!("/{module}/__init__.py")];
    let mut names = files.keys();
    let found = names.find(|name| ends.iter().any(|end| format!("/{name}").ends_with(end)));
    found.cloned().unwrap_or_else(|| format!("{module}.py"))
}

/// Alpine has musl in place of glibc, and so needs other binaries.
fn is_alpine(agent: &AgentRecipe) -> bool {
    matches!(&agent.packaging, Packaging::Image { base: Some(base), .. } if base.contains("alpine"))
}
