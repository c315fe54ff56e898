//! Lambda functions: a gateway tool, and the bridge.

use anyhow::{Context, Result};

use super::{Draft, inside};
use crate::build::limits::Destination;
use crate::build::node::PackageJson;
use crate::build::package::{Dependencies, EntryFile, Package};
use crate::build::python::{self, Requirements};
use crate::build::source::Tree;
use crate::build::{BuildTarget, CodeSource, LanguageRuntime, ToolRecipe};
use crate::hint::Hinted;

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
        let package = PackageJson::of(&files)?;
        let is_node = !files.has(&python_file)
            && (package.is_some() || node_files.iter().any(|name| files.has(name)));

        let (any_of, compilation, dependencies) = if is_node {
            self.planned.runtime = Some(LanguageRuntime::Node);
            let package = package.unwrap_or_default();
            let dependencies =
                self.node_dependencies(source, &files, package.to_run(&files, *target, "glibc"))?;
            (
                node_files.to_vec(),
                self.npm_build(source, &files, &package, ""),
                dependencies,
            )
        } else {
            (vec![python_file], None, self.python_tool(tool, &files)?)
        };
        let entry = EntryFile {
            any_of,
            role: ROLE,
            next_step: NAME_THE_HANDLER,
        };
        if compilation.is_none() {
            entry.check_source(&files, source)?;
        }
        Ok(Package {
            code: self.own_code(source, files, compilation, entry)?,
            dependencies,
            target: *target,
            destination: Destination::Lambda,
            image: None,
        })
    }

    fn python_tool(&mut self, tool: &ToolRecipe, files: &Tree) -> Result<Option<Dependencies>> {
        let version = self.python_version(tool.python_version.as_deref(), tool.target)?;
        self.planned.runtime = Some(LanguageRuntime::Python(version.clone()));
        // Before 3.12 Lambda runs on Amazon Linux 2, whose glibc is 2.26.
        let platform = if version.as_str() < "3.12" {
            "aarch64-manylinux2014"
        } else {
            python::ARM64
        };
        let packages = python::PythonPackages {
            requirements: Requirements::of(files)?,
            extra: Vec::new(),
            constraints: Vec::new(),
            version,
            platform: (tool.target == BuildTarget::LinuxArm64).then_some(platform),
        };
        self.python_dependencies(&tool.source, files, packages)
    }

    /// A bundle of plain JavaScript, so one build serves AWS and the laptop.
    pub(super) fn bridge(&mut self, source: &CodeSource) -> Result<Package> {
        let files = self.read(source)?;
        let next_step = "the bridge's `npm run build` must write dist/index.js";
        let package = PackageJson::of(&files)?.unwrap_or_default();
        let compilation = self.npm_build(source, &files, &package, "dist");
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
