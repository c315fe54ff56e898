//! Files that people write in YAML or JSON, read into a tree that knows each value's line.

mod json;
pub mod problem;
mod tree;
mod typed;
mod yaml;

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, bail};
use serde::de::DeserializeOwned;

use self::problem::{Position, Problem};
pub use self::tree::{Content, MapEntry, Node, duplicate};

/// For a config or a tool schema.
const MAX_MIB: u64 = 1;

pub fn read(path: &Path) -> Result<String> {
    read_up_to(path, MAX_MIB)
}

pub fn read_up_to(path: &Path, limit_mib: u64) -> Result<String> {
    let (mut bytes, limit) = (Vec::new(), limit_mib << 20);
    std::fs::File::open(path)
        .and_then(|file| file.take(limit + 1).read_to_end(&mut bytes))
        .with_context(|| format!("could not read {}", path.display()))?;
    if bytes.len() as u64 > limit {
        let name = path.display();
        let what = format!("{name} is larger than the limit of {limit_mib} MiB");
        return Err(crate::hint::problem(
            what,
            "check that this is the right file",
        ));
    }
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// The tree, and the problems that did not stop it from being read.
pub fn parse(text: &str) -> Result<(Node, Vec<Problem>), Problem> {
    refuse_undecodable(text)?;
    match json::recognise(text) {
        Ok(root) => json::parse(text, root),
        Err(as_json) if json::starts_comment(text, as_json.at) => Err(Problem::new(
            as_json.at,
            "",
            "JSON has no comments",
            "remove this one",
        )),
        Err(as_json) => yaml::parse(text).map_err(|as_yaml| {
            let opening = |it: char| it.is_whitespace() || "[{".contains(it);
            let looks_like_json = text.trim_start().starts_with(['[', '{'])
                && text.trim_start_matches(opening).starts_with('"');
            if looks_like_json { as_json } else { as_yaml }
        }),
    }
}

/// The document as a `T`, or its first problem.
pub fn deserialize<T: DeserializeOwned>(text: &str) -> Result<T> {
    let (tree, problems) = parse(text)
        .unwrap_or_else(|problem| (Node::new(Position::START, Content::Null), vec![problem]));
    if let Some(first) = problems.first() {
        bail!(
            "{} on line {}; {}",
            first.message,
            first.at.line,
            first.hint
        );
    }
    Ok(T::deserialize(&tree)?)
}

fn refuse_undecodable(text: &str) -> Result<(), Problem> {
    for (index, line) in text.lines().enumerate() {
        let content = line.split(" #").next().unwrap_or_default();
        let unreadable = |character| matches!(character, '\0' | char::REPLACEMENT_CHARACTER);
        if !line.starts_with('#') && content.contains(unreadable) || line.contains('\0') {
            let at = Position {
                line: index + 1,
                column: 1,
            };
            let what = "this line is neither UTF-8 nor UTF-16 with a byte-order mark";
            return Err(Problem::new(at, "", what, "save the file as UTF-8"));
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn json_is_read_as_json_with_its_positions() {
        let text =
            "{\n\t\"\\ud83d\\ude00\": [1.5, \"é\\/\", true, null],\n\t\"b\": {\"c\": \"1\"}}";
        let (tree, problems) = parse(text).unwrap();
        assert_eq!(problems, []);
        let at = tree.get("b").unwrap().entries()[0].at;
        assert_eq!((at.line, at.column), (3, 8));
        assert_eq!(
            deserialize::<Value>(text).unwrap(),
            json!({"😀": [1.5, "é/", true, null], "b": {"c": "1"}})
        );
    }

    #[test]
    fn broken_json_is_not_blamed_on_yaml() {
        let problem = parse("[{\"a\": 1,\n \"b\" 2]").unwrap_err();
        assert!(problem.message.starts_with("not valid JSON"), "{problem:?}");
        assert_eq!(problem.at.line, 2);
        assert!(parse(&"[".repeat(100_000)).is_err());
        assert!(parse(&("[".repeat(100_000) + &"]".repeat(100_000))).is_err());
    }

    #[test]
    fn what_came_with_a_paste_is_named() {
        for (text, cause, line) in [
            ("```yaml\na: 1\nb: 2\n```\n", "Markdown fence", 1),
            ("a: 1\nb:\u{a0}2\nc: 3\n", "no-break space", 2),
            ("a:\n\tb: 1\n", "tab", 2),
            ("// exported\n[1]", "no comments", 1),
            ("{\"é\": 1, /* or 2 */\n\"b\": 2}", "no comments", 1),
            ("{\"a\": 1,\n // or 2\n \"b\": 2}", "no comments", 2),
        ] {
            let problem = parse(text).unwrap_err();
            assert!(problem.message.contains(cause), "{problem:?}");
            assert_eq!(problem.at.line, line);
        }
    }

    #[test]
    fn a_yaml_scalar_is_what_its_type_asks_for() {
        let text = "[3.10, 3.10, '7', 007, True]";
        let read: (String, f64, Value, Value, Value) = deserialize(text).unwrap();
        assert_eq!(
            read,
            ("3.10".into(), 3.1, json!("7"), json!("007"), json!(true))
        );
        let error = deserialize::<Vec<u8>>("- 1\n- x").unwrap_err();
        assert!(error.to_string().ends_with("on line 2"), "{error}");
    }
}
