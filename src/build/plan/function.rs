//! Lambda functions: a gateway tool, and the bridge.

use anyhow::{Context, Result};
use serde_json::Value;

use super::python::own_package;
use super::{Draft, dependencies, inside};
use crate::build::limits::Destination;
use crate::build::node::{NodeProject, PACKAGE};
use crate::build::package::{Dependencies, EntryFile, Installer, OwnCode, Package};
use crate::build::python::{self, OwnPackage, PythonTarget, Requirements};
use crate::build::source::{File, Tree};
use crate::build::{BuildTarget, CodeSource, LanguageRuntime, ToolRecipe};
use crate::hint::{Hinted, problem};

/// Every tool's handler on Lambda, which loads the user's.
pub const TOOL_LAUNCHER: &str = "corelift_tool.handler";
const PYTHON_LAUNCHER: (&str, &str) = (
    "corelift_tool.py",
    include_str!("../launchers/corelift_tool.py"),
);
const NODE_LAUNCHER: (&str, &str) = (
    "corelift_tool.mjs",
    include_str!("../launchers/corelift_tool.mjs"),
);
const PYTHON_CHECK: (&str, &str) = (
    "corelift_constraints.py",
    include_str!("../launchers/corelift_constraints.py"),
);
const NODE_CHECK: (&str, &str) = (
    "corelift_constraints.mjs",
    include_str!("../launchers/corelift_constraints.mjs"),
);
const PYTHON_SECRETS: (&str, &str) = (
    "corelift_secrets.py",
    include_str!("../launchers/corelift_secrets.py"),
);
const NODE_SECRETS: (&str, &str) = (
    "corelift_secrets.mjs",
    include_str!("../launchers/corelift_secrets.mjs"),
);
const ROLE: &str = "the handler's file";
const NAME_THE_HANDLER: &str = "name the handler as FILE.FUNCTION, such as handler.handler";

impl Draft<'_> {
    pub(super) fn tool(&mut self, tool: &ToolRecipe) -> Result<Package> {
        let ToolRecipe {
            source,
            target,
            handler,
            ..
        } = tool;
        let files = self.read(source)?;
        let module = handler
            .rsplit_once('.')
            .with_context(|| format!("the handler `{handler}` names no function"));
        let module = inside(source, ROLE, module.hint(NAME_THE_HANDLER)?.0)?;
        let python_file = format!("{}.py", module.replace('.', "/"));
        let node_files = ["js", "mjs", "cjs"].map(|ending| format!("{module}.{ending}"));
        let project = NodeProject::of(source, &files, &node_files[0])?;
        let is_node = !files.has(&python_file)
            && (files.has(PACKAGE)
                || project.package.has_build()
                || node_files.iter().any(|name| files.has(name)));

        let mut secrets_loader = secrets_loader(tool, is_node);
        let mut with_loader = files.clone();
        with_loader.append(&mut secrets_loader.clone());

        let (any_of, compilation, package, dependencies) = if is_node {
            self.planned.runtime = Some(LanguageRuntime::Node);
            let own = self.node_dependencies(source, &files, project.to_run(*target, "glibc")?)?;
            let sdk = super::node::lambdas_sdk(&with_loader, &project)?;
            (
                node_files.to_vec(),
                self.npm_build(source, &project, "")?,
                None,
                with_sdk(own, sdk, &files, *target)?,
            )
        } else {
            let (package, dependencies) =
                self.python_tool(tool, &files, &with_loader, &python_file)?;
            (vec![python_file], None, package, dependencies)
        };
        self.warn_of_crlf(source, &files, &any_of)?;
        let entry = EntryFile {
            any_of,
            role: ROLE,
            next_step: NAME_THE_HANDLER,
        };
        if compilation.is_none() {
            entry.check_source(&files, source)?;
        }
        let (name, text) = if is_node {
            NODE_LAUNCHER
        } else {
            PYTHON_LAUNCHER
        };
        let text = text.replace("\"{handler}\"", &serde_json::to_string(handler)?);
        let mut launcher = argument_check(tool, is_node)?;
        launcher.insert(name.to_owned(), File::holding(text));
        launcher.append(&mut secrets_loader);
        Ok(Package {
            code: OwnCode {
                package,
                launcher,
                ..self.own_code(source, files, compilation, entry)?
            },
            dependencies,
            target: *target,
            destination: Destination::Lambda,
            image: None,
        })
    }

    fn python_tool(
        &mut self,
        tool: &ToolRecipe,
        files: &Tree,
        with_loader: &Tree,
        entry: &str,
    ) -> Result<(Option<OwnPackage>, Option<Dependencies>)> {
        let requirements = Requirements::of(&tool.source, files, entry)?;
        let version =
            self.python_version(tool.python_version.as_deref(), tool.target, &requirements)?;
        self.planned.runtime = Some(LanguageRuntime::Python(version.clone()));
        // Before 3.12 Lambda runs on Amazon Linux 2, whose glibc is 2.26.
        let platform = if version.as_str() < "3.12" {
            "aarch64-manylinux2014"
        } else {
            python::ARM64
        };
        let packages = python::PythonPackages {
            requirements,
            extra: Vec::new(),
            constraints: Vec::new(),
            target: PythonTarget {
                version,
                platform: (tool.target == BuildTarget::LinuxArm64).then_some(platform),
            },
        };
        let package = own_package(&tool.source, &packages, false);
        let sdk = super::python::lambdas_sdk(with_loader, &packages)?;
        let own = self.python_dependencies(&tool.source, files, packages)?;
        Ok((package, with_sdk(own, sdk, files, tool.target)?))
    }

    /// A bundle of plain JavaScript, so one build serves AWS and the laptop.
    pub(super) fn bridge(&mut self, source: &CodeSource) -> Result<Package> {
        let files = self.read(source)?;
        let next_step = "the bridge's `npm run build` must write dist/index.js";
        let compilation =
            self.npm_build(source, &NodeProject::of(source, &files, PACKAGE)?, "dist")?;
        let compilation = compilation
            .with_context(|| format!("{source} has no `build` script"))
            .hint(next_step)?;
        let entry = EntryFile {
            any_of: vec!["index.js".to_owned()],
            role: ROLE,
            next_step,
        };
        self.planned.runtime = Some(LanguageRuntime::Node);
        Ok(Package {
            code: self.own_code(source, files, Some(compilation), entry)?,
            dependencies: None,
            target: BuildTarget::LinuxArm64,
            destination: Destination::Lambda,
            image: None,
        })
    }
}

/// The file with which the launcher fetches secrets, if the tool has any. It uses Lambda's SDK.
fn secrets_loader(tool: &ToolRecipe, is_node: bool) -> Tree {
    let (name, text) = if is_node {
        NODE_SECRETS
    } else {
        PYTHON_SECRETS
    };
    let file = (name.to_owned(), File::holding(text));
    tool.reads_secrets.then_some(file).into_iter().collect()
}

/// Lambda's runtimes come with the AWS SDK, and this machine's do not.
fn with_sdk(
    own: Option<Dependencies>,
    sdk: Option<Installer>,
    code: &Tree,
    target: BuildTarget,
) -> Result<Option<Dependencies>> {
    let provided = sdk.filter(|_| target == BuildTarget::Host);
    match own {
        Some(own) => Ok(Some(Dependencies { provided, ..own })),
        None => provided.map(|sdk| dependencies(code, sdk)).transpose(),
    }
}

/// The files with which the launcher checks a call's arguments.
fn argument_check(tool: &ToolRecipe, is_node: bool) -> Result<Tree> {
    let lacks_class = |schema: &Value| {
        [r"\\p{", r"\\P{"]
            .iter()
            .any(|class| schema.to_string().contains(class))
    };
    let unchecked = tool
        .constraints
        .iter()
        .find(|(_, schema)| !is_node && lacks_class(schema));
    if let Some((name, _)) = unchecked {
        return Err(problem(
            format!(
                "a `pattern` of the tool `{name}` has a class such as \\p{{L}}, which Python cannot check"
            ),
            r"write it with ranges or \w",
        ));
    }
    let (name, text) = if is_node { NODE_CHECK } else { PYTHON_CHECK };
    let schemas = serde_json::to_string(&tool.constraints)?;
    Ok(Tree::from_iter([
        (name.to_owned(), File::holding(text)),
        (
            "corelift_constraints.json".to_owned(),
            File::holding(schemas),
        ),
    ]))
}
