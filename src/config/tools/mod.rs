//! The files that describe a gateway target's tools: a list of tools, or an OpenAPI description.

mod keywords;
mod list;
mod names;
mod openapi;
mod shape;
mod translate;

use std::path::Path;

pub use self::list::ToolList;
pub use self::openapi::OpenApi;
use crate::document::problem::{Position, Problem};
pub use crate::document::read;

/// The engine's placeholders are made of these.
fn refuse_noncharacters(text: &str) -> Option<Problem> {
    text.contains(|character| ('\u{FDD0}'..='\u{FDEF}').contains(&character))
        .then(|| {
            Problem::new(
                Position::START,
                "",
                "holds a Unicode noncharacter",
                "remove it",
            )
        })
}

fn warning(
    file: &Path,
    Problem {
        at, message, hint, ..
    }: Problem,
) -> String {
    format!("{}:{}: {message}; {hint}", file.display(), at.line)
}
