//! The files of a new project.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use itertools::Itertools;

use crate::build::templates;
use crate::config::{self, Pattern};
use crate::deploy::agent_template;
use crate::hint::problem;

const MAX_NAME: usize = 35;
const WORKFLOW: &str = ".github/workflows/corelift.yml";
/// A repository often has these already.
const GIT_FILES: [&str; 2] = ["gitignore", "gitattributes"];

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

type Files = Vec<(String, Vec<u8>)>;

impl Starter {
    /// Writes nothing unless it can write everything, and never overwrites.
    pub fn write(&self) -> Result<Written> {
        let (mut files, mut warnings) = (Files::new(), Vec::new());
        let only_workflow = self.workflow && self.folder.join(config::DEFAULT_FILE).exists();
        if !only_workflow {
            files = self.project_files()?;
            self.git_files(&mut files, &mut warnings)?;
        }
        if self.workflow {
            files.push((WORKFLOW.to_owned(), template("ci/github.yml")?.into()));
        }
        let names = files.iter().map(|(name, _)| name.as_str());
        let roots = names.map(|name| {
            if name == WORKFLOW {
                name
            } else {
                name.split('/').next().unwrap_or(name)
            }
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
            create(&self.folder.join(name), bytes)?;
        }
        let files = roots.into_iter().map(str::to_owned).collect();
        Ok(Written { files, warnings })
    }

    fn project_files(&self) -> Result<Files> {
        let config = template("project/config.yaml")?
            .replace("PATTERN", self.pattern.name())
            .replace("STACK_NAME", &self.stack_name()?);
        let mut files = vec![
            (config::DEFAULT_FILE.to_owned(), config.into_bytes()),
            (
                "corelift.schema.json".to_owned(),
                format!("{:#}\n", config::schema()).into_bytes(),
            ),
        ];
        let agent = agent_template(self.pattern);
        for (template, folder) in [
            (agent, "agent"),
            ("tools", "tools"),
            ("bridge", "bridge"),
            ("frontend", "frontend"),
        ] {
            let copies = templates::files(template).into_iter();
            files.extend(copies.map(|(name, bytes)| (format!("{folder}/{name}"), bytes.to_vec())));
        }
        Ok(files)
    }

    fn git_files(&self, files: &mut Files, warnings: &mut Vec<String>) -> Result<()> {
        for name in GIT_FILES {
            let (wanted, name) = (template(&format!("project/{name}"))?, format!(".{name}"));
            let Ok(existing) = fs::read(self.folder.join(&name)) else {
                files.push((name, wanted.into()));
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

fn template(path: &str) -> Result<&'static str> {
    let bytes =
        templates::file(path).with_context(|| format!("the template {path} is not built in"))?;
    Ok(str::from_utf8(bytes)?)
}

fn create(path: &Path, bytes: &[u8]) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))
        .and_then(|()| fs::File::create_new(path)?.write_all(bytes))
        .with_context(|| format!("could not write {}", path.display()))
}
