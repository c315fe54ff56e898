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
use super::conform::RESERVED;
use crate::document::problem::{Position, Problem};
pub use crate::document::read;

fn refuse_noncharacters(text: &str) -> Option<Problem> {
    let what = "holds a Unicode noncharacter";
    text.contains(|character| RESERVED.contains(&character))
        .then(|| Problem::new(Position::START, "", what, "remove it"))
}

fn warning(
    file: &Path,
    Problem {
        at, message, hint, ..
    }: Problem,
) -> String {
    format!("{}:{}: {message}; {hint}", file.display(), at.line)
}
