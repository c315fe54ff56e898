//! The names that Bedrock takes. It refuses every request that offers a tool with any other.

use std::collections::HashSet;

use crate::config::rules::only;
use crate::document::problem::excerpt;

const MAX_LENGTH: usize = 64;
pub const PROPERTY_RULE: &str = "use up to 64 letters, digits, _, . and -";

pub fn is_property_name(name: &str) -> bool {
    (1..=MAX_LENGTH).contains(&name.len()) && only(name, "_.-")
}

pub struct ToolNames<'a> {
    target: &'a str,
    seen: HashSet<String>,
}

impl<'a> ToolNames<'a> {
    pub fn of(target: &'a str) -> Self {
        let seen = HashSet::new();
        Self { target, seen }
    }

    /// The error is what is wrong, and the fix.
    pub fn check(&mut self, name: &str) -> Result<(), (String, &'static str)> {
        let (shown, full) = (excerpt(name), format!("{}___{name}", self.target));
        if name.is_empty() {
            Err(("the tool has no name".into(), "name it"))
        } else if !only(name, "_-") {
            Err((
                format!("`{shown}` is not a tool's name"),
                "use letters, digits, _ and -",
            ))
        } else if full.len() > MAX_LENGTH {
            let what = format!(
                "`{}` is over Bedrock's {MAX_LENGTH} characters",
                excerpt(&full)
            );
            Err((what, "shorten the tool's name or the target's"))
        } else if !self.seen.insert(full) {
            Err((format!("two tools are named `{shown}`"), "rename one"))
        } else {
            Ok(())
        }
    }
}
