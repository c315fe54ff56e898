//! The files of a new project.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::files::{self, Files, PIPELINE, PIPELINE_FOLDER, SCHEMA, SCHEMA_FOLDER};
use super::originals::{self, Originals};
use crate::config::{self, Pattern};
use crate::deploy::agent_template;
use crate::hint::problem;

const MAX_NAME: usize = 35;
const README: &str = "README.md";
/// A repository often has these already.
const GIT_FILES: [&str; 2] = ["gitignore", "gitattributes"];
/// A `ruff.toml` of ours would take the place of any of these.
const RUFF_FILES: [&str; 3] = ["ruff.toml", ".ruff.toml", "pyproject.toml"];

pub struct Starter {
    pub folder: PathBuf,
    /// `None` takes the folder's name.
    pub name: Option<String>,
    pub pattern: Pattern,
    pub workflow: bool,
}

#[derive(Default, serde::Serialize)]
pub struct Written {
    pub files: Vec<String>,
    pub warnings: Vec<String>,
}

impl Starter {
    /// Writes nothing unless it can write everything, and never overwrites.
    pub fn write(&self) -> Result<Written> {
        let (mut files, mut warnings) = (Files::new(), Vec::new());
        let (mut originals, mut copies) = (Originals::default(), Vec::new());
        if self.workflow && self.folder.join(config::DEFAULT_FILE).exists() {
            originals = Originals::read(&self.folder)?;
            warnings.extend(self.missing_environments());
        } else {
            files = self.own_files()?;
            self.git_files(&mut files, &mut warnings)?;
            copies.extend([
                (SCHEMA_FOLDER, SCHEMA),
                ("agent", agent_template(self.pattern)),
                ("tools", "tools"),
                ("frontend", "frontend"),
            ]);
        }
        copies.extend(self.workflow.then_some((PIPELINE_FOLDER, PIPELINE)));
        for (folder, template) in copies {
            let copied = originals.add(folder, template)?.into_iter();
            files.extend(copied.map(|(name, bytes)| (files::within(folder, &name), bytes)));
        }
        let roots = files.keys().map(|name| match name.split_once('/') {
            Some((root, _)) if !name.starts_with(PIPELINE_FOLDER) => root,
            _ => name,
        });
        let roots: Vec<&str> = roots.unique().collect();
        let taken = roots
            .iter()
            .filter(|root| self.folder.join(root).symlink_metadata().is_ok())
            .join(", ");
        if !taken.is_empty() {
            return Err(problem(
                format!(
                    "nothing was written, because these already exist in {}: {taken}",
                    self.folder.display()
                ),
                "choose another folder, as in `corelift init my-app`",
            ));
        }
        for (name, bytes) in &files {
            files::create(&self.folder.join(name), bytes)?;
        }
        originals.save(&self.folder)?;
        let files = roots
            .into_iter()
            .chain([originals::FILE])
            .map(str::to_owned)
            .collect();
        Ok(Written { files, warnings })
    }

    /// Those that the pipeline deploys.
    fn missing_environments(&self) -> Option<String> {
        let file = self.folder.join(config::DEFAULT_FILE);
        let loaded = config::load(&file, None, config::Paths::Ignored).ok()?;
        let missing = ["staging", "prod", "pr-*"]
            .into_iter()
            .filter(|name| !loaded.has_environment(name))
            .map(|name| format!("`{name}: {{}}`"))
            .join(", ");
        (!missing.is_empty()).then(|| {
            format!("the pipeline needs these under `environments` in the config: {missing}")
        })
    }

    /// The files that are the user's from the start, which `upgrade` never touches.
    fn own_files(&self) -> Result<Files> {
        let mut own = Files::new();
        let (prompt, demo) = match self.pattern {
            Pattern::Parlant => ("agent/assistant.py", "project/checks-demo-parlant.yaml"),
            _ => ("agent/shared/prompt.py", "project/checks-demo.yaml"),
        };
        for name in [config::DEFAULT_FILE, README] {
            let text = files::text(&format!("project/{name}"))?
                .replace("PATTERN", self.pattern.name())
                .replace("PROMPT_FILE", prompt)
                .replace("PROJECT_ID", &uuid::Uuid::new_v4().to_string())
                .replace("STACK_NAME", &self.stack_name()?);
            own.insert(name.to_owned(), text.into_bytes());
        }
        if !self.folder.join("checks").exists() {
            for (name, template) in [("starter", "project/checks.yaml"), ("demo", demo)] {
                own.insert(format!("checks/{name}.yaml"), files::text(template)?.into());
            }
        }
        if !RUFF_FILES
            .iter()
            .any(|name| self.folder.join(name).exists())
        {
            own.insert("ruff.toml".into(), files::text("project/ruff.toml")?.into());
        }
        if self.folder.join(README).exists() {
            own.remove(README);
        }
        Ok(own)
    }

    fn git_files(&self, files: &mut Files, warnings: &mut Vec<String>) -> Result<()> {
        for name in GIT_FILES {
            let (wanted, name) = (files::text(&format!("project/{name}"))?, format!(".{name}"));
            let Ok(existing) = fs::read(self.folder.join(&name)) else {
                files.insert(name, wanted.into());
                continue;
            };
            let existing = encoding_rs::UTF_8.decode(&existing).0;
            let is_missing =
                |line: &&str| !line.starts_with('#') && !existing.lines().contains(line);
            let missing = wanted
                .lines()
                .filter(is_missing)
                .map(|line| format!("`{line}`"))
                .join(", ");
            if !missing.is_empty() {
                warnings.push(format!(
                    "{name} was left as it is; add these lines to it: {missing}"
                ));
            }
        }
        Ok(())
    }

    fn stack_name(&self) -> Result<String> {
        let legal = |text: &str| {
            let words = text.split(|it: char| !it.is_ascii_alphanumeric() && !"-_".contains(it));
            let joined = words.filter(|word| !word.is_empty()).join("-");
            joined
                .trim_start_matches(['-', '_'])
                .chars()
                .take(MAX_NAME)
                .collect::<String>()
        };
        match &self.name {
            Some(name) if !name.is_empty() && legal(name) == *name => Ok(name.clone()),
            Some(name) => Err(problem(
                format!("{name:?} is not a stack's name"),
                format!(
                    "give --name up to {MAX_NAME} letters, digits, hyphens and underscores, starting with a letter or digit"
                ),
            )),
            None => {
                let folder = std::path::absolute(&self.folder)?;
                let name = legal(&folder.file_name().unwrap_or_default().to_string_lossy());
                Ok(if name.is_empty() {
                    "my-app".to_owned()
                } else {
                    name
                })
            }
        }
    }
}
