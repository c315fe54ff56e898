//! A static site, built or ready.

use anyhow::Result;

use super::{Draft, inside};
use crate::build::limits::Destination;
use crate::build::node::{BUN_LOCKS, LOCKS, NodeProject, PACKAGE};
use crate::build::package::{EntryFile, Package};

use crate::build::{BuildTarget, CodeSource, SiteRecipe};
use crate::hint::problem;

impl Draft<'_> {
    pub(super) fn site(&mut self, site: &SiteRecipe) -> Result<Package> {
        let source = &site.source;
        let mut files = self.read(source)?;
        let output = site
            .output
            .as_ref()
            .map(|path| inside(source, "the output folder", path))
            .transpose()?;
        let built_to = output.as_deref().unwrap_or("dist");
        let project = NodeProject::of(source, &files, PACKAGE)?;
        let mut compilation = match &site.build_command {
            None => self.npm_build(source, &project, built_to)?,
            Some(command) => {
                // With only Bun's lock, installing is the command's business.
                let is_buns = BUN_LOCKS.iter().any(|lock| files.has(lock))
                    && !LOCKS.iter().any(|(lock, _)| files.has(lock));
                let packages = if is_buns { None } else { project.to_build()? };
                Some(self.compilation(source, command, packages, built_to)?)
            }
        };
        let entry = EntryFile {
            any_of: vec!["index.html".to_owned()],
            role: "the page",
            next_step: "set the frontend's output folder to the one that holds index.html",
        };
        if let Some(compilation) = &mut compilation {
            compilation.environment = site.environment.clone();
        } else if !site.environment.is_empty() {
            return Err(problem(
                format!("`frontend.environment` is for a build, and {source} has none"),
                "remove it, or set `frontend.build_command`",
            ));
        } else {
            let mut place = source.clone();
            if let (CodeSource::Folder(folder), Some(output)) = (source, output) {
                place = CodeSource::Folder(folder.join(output));
                files = self.read(&place)?;
            }
            entry.check_source(&files, &place)?;
        }
        Ok(Package {
            code: self.own_code(source, files, compilation, entry)?,
            dependencies: None,
            target: BuildTarget::LinuxArm64,
            destination: Destination::Amplify,
            image: None,
        })
    }
}
