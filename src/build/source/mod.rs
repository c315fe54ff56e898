//! Which files make up a source, and what they hold.

mod inputs;
mod rules;
mod scan;
pub mod secrets;
pub mod templates;
mod tree;

pub use inputs::{InputFinder, InstallerInputs, Members, relative, with_path_replaced};
pub use rules::{IGNORE_FILE, patterns};
pub use scan::{Ignored, Scanned, generated, read};
pub use tree::{File, Tree};

fn decode(bytes: &[u8]) -> String {
    encoding_rs::UTF_8.decode(bytes).0.into_owned()
}
