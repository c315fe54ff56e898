//! Which folder `emulator --data-dir .corelift/STACK/cloud` means.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::deploy::Project;
use crate::hint::problem;
use crate::stack::Names;

/// A stack's folder has a hash after its name. To take the name alone at its word would start an
/// empty store that no other command reads.
pub fn data_dir(given: PathBuf, project: impl FnOnce() -> Result<Project>) -> Result<PathBuf> {
    let Some((root, name)) = stack_folder(&given) else {
        return Ok(given);
    };
    if root.join(name).join("ports.json").exists() {
        return Ok(given);
    }
    let project = project()?;
    let base = &project.config().stack_name_base;
    let environment = name.strip_prefix(&format!("{base}-"));
    let slug = if [project.names.slug.as_str(), "STACK"].contains(&name) {
        project.names.slug
    } else if name == base || environment.is_some_and(|it| project.loaded.has_environment(it)) {
        Names::new(base, environment).slug
    } else {
        return Err(problem(
            format!("{} is not the data of a stack", given.display()),
            format!(
                "name the stack, as in `--data-dir .corelift/{}/cloud`",
                project.names.display
            ),
        ));
    };
    Ok(root.join(slug).join("cloud"))
}

/// The `.corelift` folder and the name in it.
fn stack_folder(path: &Path) -> Option<(&Path, &str)> {
    let stack = path.parent().filter(|_| path.ends_with("cloud"))?;
    let root = stack.parent().filter(|root| root.ends_with(".corelift"))?;
    Some((root, stack.file_name()?.to_str()?))
}
