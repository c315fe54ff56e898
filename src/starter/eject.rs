//! Writes a built-in part's source into the project, and points the config at it.

use anyhow::Result;

use super::files;
use super::originals::Originals;
use crate::config::{self, Config, Paths, Pattern};
use crate::deploy::{Project, agent_template};
use crate::hint::problem;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ejectable {
    Agent,
    Tools,
    Bridge,
    Frontend,
}

pub struct Ejected {
    pub folder: &'static str,
    /// The key that now has to name the folder.
    pub key: String,
    /// False where the config is written in a way that corelift does not edit.
    pub is_configured: bool,
}

impl Ejectable {
    fn folder(self) -> &'static str {
        match self {
            Self::Agent => "agent",
            Self::Tools => "tools",
            Self::Bridge => "bridge",
            Self::Frontend => "frontend",
        }
    }

    fn key(self) -> &'static [&'static str] {
        match self {
            Self::Agent => &["backend", "source"],
            Self::Tools => &["gateway", "targets", "sample", "source"],
            Self::Bridge => &["bridge", "source"],
            Self::Frontend => &["frontend", "source"],
        }
    }

    fn is_built_in(self, config: &Config) -> bool {
        match self {
            Self::Agent => !config.backend.is_own_code(),
            Self::Tools => config.gateway.targets.is_none(),
            Self::Bridge => config.bridge.source.is_none(),
            Self::Frontend => config.frontend.source.is_none(),
        }
    }
}

/// Never overwrites.
pub fn eject(project: &Project, part: Ejectable) -> Result<Ejected> {
    let (root, folder) = (&project.loaded.folder, part.folder());
    if !part.is_built_in(project.config()) {
        return Err(problem(
            format!("the config does not use the built-in {folder}, so there is nothing to eject"),
            "`corelift upgrade` brings a copy up to date",
        ));
    }
    if root.join(folder).symlink_metadata().is_ok() {
        return Err(problem(
            format!(
                "nothing was written, because `{folder}` already exists in {}",
                root.display()
            ),
            "move it away first",
        ));
    }
    let template = match part {
        Ejectable::Agent => agent_template(project.config().backend.pattern),
        _ => folder,
    };
    let mut originals = Originals::read(root)?;
    for (name, bytes) in originals.add(folder, template)? {
        files::create(&root.join(folder).join(name), &bytes)?;
    }
    originals.save(root)?;
    Ok(Ejected {
        folder,
        key: part.key().join("."),
        is_configured: configure(project, part)?,
    })
}

/// Edits the text, so that comments stay, and keeps the edit only if it has the intended meaning.
fn configure(project: &Project, part: Ejectable) -> Result<bool> {
    let file = &project.loaded.file;
    let Ok(text) = std::fs::read_to_string(file) else {
        return Ok(false);
    };
    let backend = &project.config().backend;
    let mut edited = with_key(&text, part.key(), part.folder());
    // Defaults that only the built-in part has.
    match part {
        Ejectable::Agent if project.config().memory.per_thread.is_none() => {
            edited = with_key(&edited, &["memory", "per_thread"], "true");
        }
        Ejectable::Tools => edited = with_sibling(&edited, "source: tools", "pass_user: true"),
        Ejectable::Bridge
            if backend.direct_calls.is_none() && backend.pattern != Pattern::Custom =>
        {
            edited = with_key(&edited, &["backend", "direct_calls"], "false");
        }
        _ => {}
    }
    let draft = tempfile::NamedTempFile::new_in(&project.loaded.folder)?;
    std::fs::write(&draft, &edited)?;
    let loaded = config::load(draft.path(), None, Paths::Ignored);
    let is_right = loaded.is_ok_and(|loaded| !part.is_built_in(&loaded.config));
    if is_right {
        files::write(file, edited.as_bytes())?;
    }
    Ok(is_right)
}

/// Adds a line after the first that is `setting`, indented and ended alike.
fn with_sibling(text: &str, setting: &str, sibling: &str) -> String {
    let mut lines = text.split_inclusive('\n');
    match lines.find(|line| line.trim() == setting) {
        Some(line) => text.replacen(
            line,
            &(line.to_owned() + &line.replace(setting, sibling)),
            1,
        ),
        None => text.to_owned(),
    }
}

/// Adds a nested key below its top-level section, which is added too if the text lacks it.
fn with_key(text: &str, key: &[&str], value: &str) -> String {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let mut lines: Vec<String> = text.lines().map(str::to_owned).collect();
    let heading = format!("{}:", key[0]);
    let found = lines.iter().position(|line| line.starts_with(&heading));
    let section = found.unwrap_or_else(|| {
        lines.extend([String::new(), heading]);
        lines.len() - 1
    });
    let mut settings = lines[section + 1..]
        .iter()
        .filter(|line| !line.trim().is_empty() && !line.trim().starts_with('#'));
    let indent = settings
        .next()
        .map(|line| line.len() - line.trim_start().len());
    let indent = indent.filter(|&width| width > 0).unwrap_or(2);
    let nested = key.iter().enumerate().skip(1);
    let nested: Vec<String> = nested
        .map(|(depth, name)| format!("{}{name}:", " ".repeat(indent * depth)))
        .collect();
    lines.insert(section + 1, format!("{} {value}", nested.join(end)));
    lines.join(end) + end
}
