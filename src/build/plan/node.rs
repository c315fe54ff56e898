//! The steps that every Node.js project shares.

use std::collections::BTreeMap;

use anyhow::Result;
use serde_json::json;

use super::{Draft, dependencies, mentions};
use crate::build::node::{Compilation, NodePackages, NodeProject, PACKAGE};
use crate::build::package::{Dependencies, Installer};
use crate::build::source::{File, Tree};
use crate::build::{BuildTarget, CodeSource};

pub const NPM_BUILD: &str = "npm run build";
const SDK_SCOPE: &str = "@aws-sdk/";

impl Draft<'_> {
    pub(super) fn node_dependencies(
        &mut self,
        source: &CodeSource,
        code: &Tree,
        packages: Option<NodePackages>,
    ) -> Result<Option<Dependencies>> {
        self.note_packages(source, packages.as_ref())?;
        packages
            .map(|packages| dependencies(code, Installer::NodeModules(packages)))
            .transpose()
    }

    /// `npm run build`, if the project has such a script.
    pub(super) fn npm_build(
        &mut self,
        source: &CodeSource,
        project: &NodeProject<'_>,
        output: &str,
    ) -> Result<Option<Compilation>> {
        if !project.package.has_build() {
            return Ok(None);
        }
        self.compilation(source, NPM_BUILD, project.to_build()?, output)
            .map(Some)
    }

    pub(super) fn compilation(
        &mut self,
        source: &CodeSource,
        command: &str,
        packages: Option<NodePackages>,
        output: &str,
    ) -> Result<Compilation> {
        self.note_packages(source, packages.as_ref())?;
        Ok(Compilation {
            command: command.to_owned(),
            packages,
            output: output.to_owned(),
            environment: BTreeMap::new(),
        })
    }

    fn note_packages(
        &mut self,
        source: &CodeSource,
        packages: Option<&NodePackages>,
    ) -> Result<()> {
        let Some(packages) = packages else {
            return Ok(());
        };
        for manager in packages.unlocked() {
            self.planned.warnings.push(format!(
                "the dependencies of {source} are not locked, so two builds may differ; \
                 `{manager} install` writes a lock"
            ));
        }
        self.note_inputs(source, &packages.inputs)
    }
}

/// The parts of the AWS SDK that a function imports and leaves for Lambda to provide.
pub fn lambdas_sdk(code: &Tree, project: &NodeProject<'_>) -> Result<Option<Installer>> {
    let mut names = Vec::new();
    for quote in ['"', '\''] {
        let quoted = mentions(
            code,
            &[".js", ".mjs", ".cjs", ".ts"],
            &format!("{quote}{SDK_SCOPE}"),
        )?;
        names.extend(quoted.iter().map(|name| name[1..].to_owned()));
    }
    names.retain(|name| {
        !name.ends_with(['/', '-']) && !project.package.dependencies.contains_key(name)
    });
    let versions: BTreeMap<_, _> = names.into_iter().map(|name| (name, "3")).collect();
    let package = File::holding(json!({ "dependencies": versions }).to_string());
    let (source, files) = (
        CodeSource::Template("lambda"),
        Tree::from_iter([(PACKAGE.to_owned(), package)]),
    );
    let packages = NodeProject::of(&source, &files, PACKAGE)?.to_run(BuildTarget::Host, "glibc")?;
    Ok(packages.map(Installer::NodeModules))
}
