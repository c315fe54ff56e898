//! Filter patterns for unstructured text: `all of these`, `?any ?of`, `-not`, `"a phrase"`, `%regex%`.

use std::sync::LazyLock;

use regex::Regex;

use super::invalid;
use crate::emulator::{Error, Result};

static TERM: LazyLock<Result<Regex, regex::Error>> = LazyLock::new(|| {
    Regex::new(r#"^([?-]?)(?:"((?:\\.|[^"\\])*)"|%([^%]+)%|([[:word:].][[:word:].-]*))(?: +|$)"#)
});

#[derive(Default)]
pub struct Pattern {
    all: Vec<Regex>,
    any: Vec<Regex>,
    none: Vec<Regex>,
}

impl Pattern {
    pub fn parse(text: &str) -> Result<Self> {
        let mut rest = text.trim();
        if rest.starts_with(['{', '[']) {
            return Err(Error::unsupported(
                "JSON and space-delimited filter patterns",
            ));
        }
        let mut pattern = Self::default();
        while !rest.is_empty() {
            let term = TERM.as_ref().map_err(Error::internal)?.captures(rest);
            let term =
                term.ok_or_else(|| invalid(format!("Invalid character(s) in term '{rest}'")))?;
            let literal = term
                .get(2)
                .or(term.get(4))
                .map(|text| text.as_str().replace("\\\"", "\"").replace("\\\\", "\\"));
            let source =
                literal.map_or_else(|| term[3].to_owned(), |literal| regex::escape(&literal));
            let list = match &term[1] {
                "?" => &mut pattern.any,
                "-" => &mut pattern.none,
                _ => &mut pattern.all,
            };
            list.push(Regex::new(&source).map_err(|_| invalid("Invalid filter pattern"))?);
            rest = &rest[term[0].len()..];
        }
        Ok(pattern)
    }

    pub fn matches(&self, message: &str) -> bool {
        let found = |term: &Regex| term.is_match(message);
        // AWS ignores optional terms when there are others.
        let ignores_optional = self.any.is_empty() || !self.all.is_empty() || !self.none.is_empty();
        self.all.iter().all(found)
            && !self.none.iter().any(found)
            && (ignores_optional || self.any.iter().any(found))
    }
}
