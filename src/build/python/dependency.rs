//! One dependency, as a line of requirements or an entry of Poetry's or Pipenv's declares it.

use percent_encoding::percent_decode_str;
use toml::Value;

use super::versions::VersionRange;

const ARCHIVE_ENDINGS: [&str; 3] = [".whl", ".tar.gz", ".zip"];
/// How PDM, uv and Hatch spell the project's own folder.
const PROJECT_FOLDER: [&str; 3] = ["/${PROJECT_ROOT}", "${PROJECT_ROOT}", "{root:uri}"];

#[derive(Clone, Default)]
pub struct Dependency {
    /// Normalised. Empty for a bare path or URL.
    pub name: String,
    pub range: Option<VersionRange>,
    /// It is installed only on some machines, or only with an extra.
    pub is_conditional: bool,
    pub path: Option<String>,
    pub url: Option<String>,
}

impl Dependency {
    pub fn parse(line: &str) -> Self {
        let line = line.split(" --").next().unwrap_or(line);
        let (wanted, marker) = line.split_once(';').unwrap_or((line, ""));
        let wanted = wanted.trim();
        let ends_a_name = |next: char| !next.is_alphanumeric() && !"-_.".contains(next);
        let (name, rest) = wanted.split_at(wanted.find(ends_a_name).unwrap_or(wanted.len()));
        let rest = match rest.trim_start().strip_prefix('[') {
            Some(extras) => extras.split_once(']').map_or("", |(_, rest)| rest).trim(),
            None => rest.trim(),
        };
        let is_named = name.starts_with(char::is_alphanumeric)
            && !ARCHIVE_ENDINGS.iter().any(|end| name.ends_with(end))
            && (rest.is_empty() || rest.starts_with(['@', '<', '>', '=', '!', '~', '(']));
        let mut dependency = Self {
            is_conditional: !marker.is_empty(),
            ..Self::default()
        };
        if !is_named {
            dependency.locate(wanted);
            return dependency;
        }
        dependency.name = normalise(name);
        match rest.strip_prefix('@') {
            Some(location) => dependency.locate(location.trim()),
            None => dependency.range = VersionRange::parse(rest),
        }
        dependency
    }

    fn locate(&mut self, location: &str) {
        let file = location.strip_prefix("file:");
        let place = file.map_or(location, |rest| rest.trim_start_matches("//"));
        let place = match PROJECT_FOLDER
            .iter()
            .find_map(|root| place.strip_prefix(root))
        {
            Some(rest) => format!(".{rest}"),
            None => place.to_owned(),
        };
        if place.contains("://") || place.starts_with("${") {
            self.url = Some(location.to_owned());
        } else {
            let path = place.split(['[', '#']).next().unwrap_or(&place);
            self.path = Some(percent_decode_str(path).decode_utf8_lossy().into_owned());
        }
    }

    /// `NAME = "RANGE"`, `NAME = { ... }`, or a list of those for several machines.
    pub fn from_entry(name: &str, entry: &Value) -> Vec<Self> {
        if let Some(choices) = entry.as_array() {
            let all = choices
                .iter()
                .flat_map(|choice| Self::from_entry(name, choice));
            return all
                .map(|choice| Self {
                    is_conditional: true,
                    ..choice
                })
                .collect();
        }
        let text = |key: &str| entry.get(key).and_then(Value::as_str);
        let conditions = ["markers", "optional", "platform", "python", "sys_platform"];
        let mut dependency = Self {
            name: normalise(name),
            range: entry
                .as_str()
                .or(text("version"))
                .and_then(VersionRange::parse),
            is_conditional: conditions.iter().any(|key| entry.get(key).is_some()),
            ..Self::default()
        };
        if let Some(location) = text("path").or(text("file")) {
            dependency.locate(location);
        }
        vec![dependency]
    }

    /// Whether two builds get the same code for it.
    pub fn is_exact(&self) -> bool {
        let is_commit =
            |part: &str| part.len() == 40 && part.bytes().all(|byte| byte.is_ascii_hexdigit());
        match &self.url {
            Some(url) => !url.starts_with("git+") || url.split(['@', '#']).any(is_commit),
            None => {
                self.path.is_some()
                    || self
                        .range
                        .as_ref()
                        .is_some_and(|range| range.exact().is_some())
            }
        }
    }
}

pub fn normalise(name: &str) -> String {
    name.to_lowercase().replace(['_', '.'], "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_form_of_a_line_is_read() {
        for (line, name, path, is_exact) in [
            (
                "Py_JWT[crypto] == 2.1 ; os_name == 'posix' --hash=sha256:0",
                "py-jwt",
                None,
                true,
            ),
            ("six==1.*", "six", None, false),
            ("../shared[fast]", "", Some("../shared"), true),
            ("libs/shop", "", Some("libs/shop"), true),
            (
                "shop-1.0-py3-none-any.whl",
                "",
                Some("shop-1.0-py3-none-any.whl"),
                true,
            ),
            (
                "shop @ file:///${PROJECT_ROOT}/../my%20lib",
                "shop",
                Some("./../my lib"),
                true,
            ),
            (
                "shop @ file:///home/ada/lib",
                "shop",
                Some("/home/ada/lib"),
                true,
            ),
            (
                "git+https://example.com/shop@main#egg=shop",
                "",
                None,
                false,
            ),
        ] {
            let found = Dependency::parse(line);
            let found = (found.name.as_str(), found.path.as_deref(), found.is_exact());
            assert_eq!(found, (name, path, is_exact), "{line}");
        }
    }
}
