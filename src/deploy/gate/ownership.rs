//! Keeps one project from changing the stack of another that has the same name.

use anyhow::Result;

use crate::hint::problem;

pub(super) fn check(stack: &str, other_project: Option<&str>, take_over: bool) -> Result<()> {
    let Some(other) = other_project.filter(|_| !take_over) else {
        return Ok(());
    };
    Err(problem(
        format!(
            "nothing was changed, because another project deployed stack {stack}: the one with {other}"
        ),
        "choose another `stack_name_base`; if this is that project, give each of its checkouts the same `project_id`; or pass --take-over to make the stack this project's",
    ))
}
