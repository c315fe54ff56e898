//! The steps that every Node.js project shares.

use std::collections::BTreeMap;

use anyhow::Result;

use super::{Draft, dependencies};
use crate::build::CodeSource;
use crate::build::node::{Compilation, NodePackages, NodeProject};
use crate::build::package::{Dependencies, Installer};
use crate::build::source::Tree;

pub const NPM_BUILD: &str = "npm run build";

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
