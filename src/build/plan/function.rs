//! Lambda functions: a gateway tool, and the bridge.

use anyhow::{Context, Result};

use super::python::own_package;
use super::{Draft, dependencies, inside};
use crate::build::lambda_sdk::LambdaSdk;
use crate::build::limits::Destination;
use crate::build::node::{NodeProject, PACKAGE};
use crate::build::package::{Dependencies, EntryFile, OwnCode, Package};
use crate::build::python::{self, OwnPackage, PythonTarget, Requirements};
use crate::build::source::Tree;
use crate::build::{BuildTarget, CodeSource, LanguageRuntime, ToolRecipe, launchers, native};
use crate::hint::{Hinted, problem};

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

        let launchers = if is_node {
            launchers::NODE
        } else {
            check_patterns(tool)?;
            launchers::PYTHON
        };
        let schemas = serde_json::to_string(&tool.constraints)?;
        let launcher = launchers.for_tool(handler, schemas, tool.reads_secrets);
        let mut code = files.clone();
        code.append(&mut launcher.clone());

        let (any_of, compilation, package, dependencies) = if is_node {
            self.planned.runtime = Some(LanguageRuntime::Node);
            let own = self.node_dependencies(source, &files, project.to_run(*target, "glibc")?)?;
            (
                node_files.to_vec(),
                self.npm_build(source, &project, "")?,
                None,
                with_sdk(own, None, &code, *target)?,
            )
        } else {
            let (python, package, own) = self.python_tool(tool, &files, &python_file)?;
            let dependencies = with_sdk(own, Some(python), &code, *target)?;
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
            native::check_code(&files, *target)?;
        }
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
        entry: &str,
    ) -> Result<(PythonTarget, Option<OwnPackage>, Option<Dependencies>)> {
        let requirements = Requirements::of(&tool.source, files, entry)?;
        let version = self.python_version(None, tool.target, &requirements)?;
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
        let python = packages.target.clone();
        let own = self.python_dependencies(&tool.source, files, packages)?;
        Ok((python, package, own))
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

/// Lambda's runtimes come with the AWS SDK, and this machine's do not.
fn with_sdk(
    own: Option<Dependencies>,
    python: Option<PythonTarget>,
    code: &Tree,
    target: BuildTarget,
) -> Result<Option<Dependencies>> {
    if target != BuildTarget::Host {
        return Ok(own);
    }
    let sdk = LambdaSdk::new(python, code)?;
    let Some(own) = own else {
        let installer = sdk.installer(&Tree::default())?;
        return installer.map(|it| dependencies(code, it)).transpose();
    };
    Ok(Some(Dependencies {
        provided: Some(sdk),
        ..own
    }))
}

/// Refuses a schema that Python's `re` could not check a call against.
fn check_patterns(tool: &ToolRecipe) -> Result<()> {
    for (name, schema) in &tool.constraints {
        let text = schema.to_string();
        if text.contains(r"\\p{") || text.contains(r"\\P{") {
            return Err(problem(
                format!(
                    "a `pattern` of the tool `{name}` has a class such as \\p{{L}}, which Python cannot check"
                ),
                r"write it with ranges or \w",
            ));
        }
    }
    Ok(())
}
