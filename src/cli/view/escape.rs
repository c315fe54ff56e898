//! Keeps text from steering the terminal.

/// The styles that corelift itself uses: none, bold, dim, and six colours.
const OWN_STYLES: [&str; 9] = [
    "[0m", "[1m", "[2m", "[31m", "[32m", "[33m", "[34m", "[35m", "[36m",
];

/// Spells each control character as JSON does, so a JSON document keeps its meaning.
pub fn escape_controls(text: &str, is_styled: bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for (index, character) in text.char_indices() {
        let is_own_style = is_styled
            && character == '\x1b'
            && OWN_STYLES
                .iter()
                .any(|style| text[index + 1..].starts_with(style));
        if character.is_control() && !matches!(character, '\n' | '\t') && !is_own_style {
            escaped += &format!("\\u{:04x}", u32::from(character));
        } else {
            escaped.push(character);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn only_our_own_styles_reach_the_terminal() {
        let text = "\x1b[31mé\x1b[0m\x1b[8m\u{9b}2J\r\n";
        assert_eq!(
            escape_controls(text, true),
            "\x1b[31mé\x1b[0m\\u001b[8m\\u009b2J\\u000d\n"
        );
        assert!(!escape_controls(text, false).contains('\x1b'));
    }

    #[test]
    fn json_keeps_its_meaning() {
        let document = json!({"a\u{9b}": "\\\u{7f}\u{85}\x1b"});
        let escaped = escape_controls(&format!("{document:#}"), true);
        assert_eq!(serde_json::from_str::<Value>(&escaped).unwrap(), document);
    }
}
