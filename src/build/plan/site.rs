//! A static site, built or ready.

use anyhow::Result;

use super::{Draft, inside};
use crate::build::limits::Destination;
use crate::build::node::{Compilation, NPM_LOCKS, OTHER_LOCKS, PackageJson};
use crate::build::package::{Code, EntryFile, Package};
use crate::build::source::Tree;
use crate::build::{Site, Source, Target};

impl Draft<'_> {
    pub(super) fn site(&mut self, site: &Site) -> Result<Package> {
        let source = &site.source;
        let mut files = self.read(source)?;
        let output = site
            .output
            .as_ref()
            .map(|path| inside(source, "the output folder", path))
            .transpose()?;
        let built_to = output.as_deref().unwrap_or("dist");
        let package = PackageJson::of(&files)?.unwrap_or_default();
        let compilation = match &site.build_command {
            None => self.npm_build(source, &files, &package, built_to),
            Some(command) => {
                // With another package manager's lock, installing is the command's business.
                let has = |locks: &[&str]| locks.iter().any(|lock| files.has(lock));
                let packages = package
                    .to_build(&files)
                    .filter(|_| has(&NPM_LOCKS) || !has(&OTHER_LOCKS));
                self.warn_unless_locked(source, packages.as_ref());
                Some(Compilation {
                    command: command.clone(),
                    packages,
                    output: built_to.to_owned(),
                })
            }
        };
        let entry = EntryFile {
            any_of: vec!["index.html".to_owned()],
            role: "the page",
            next_step: "set the frontend's output folder to the one that holds index.html",
        };
        if compilation.is_none() {
            let mut place = source.clone();
            if let (Source::Folder(folder), Some(output)) = (source, output) {
                place = Source::Folder(folder.join(output));
                files = self.read(&place)?;
            }
            entry.check_source(&files, &place)?;
        }
        Ok(Package {
            code: Code {
                files,
                compilation,
                launcher: Tree::default(),
                entry,
            },
            dependencies: None,
            target: Target::LinuxArm64,
            destination: Destination::Amplify,
            image: None,
        })
    }
}
