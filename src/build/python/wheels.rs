//! Tells from the file names in a lock whether a package can be installed for Linux ARM64.

use toml::Value;

use super::uv::PythonTarget;

/// A package that a lock installs on every machine.
pub struct LockedPackage {
    /// With its version.
    pub name: String,
    /// The names, paths or URLs of its wheels and of its source archive.
    files: Vec<String>,
}

impl LockedPackage {
    /// From its entry in the lock of uv, Poetry or PDM, or in `pylock.toml`.
    pub fn new(entry: &Value) -> Self {
        let text = |key: &str| entry.get(key).and_then(Value::as_str).unwrap_or_default();
        let lists = ["wheels", "files"].map(|key| entry.get(key).and_then(Value::as_array));
        let files = lists
            .into_iter()
            .flatten()
            .flatten()
            .chain(entry.get("sdist"));
        let name_of = |file: &Value| {
            let keys = ["file", "filename", "name", "path", "url"];
            let name = keys.into_iter().find_map(|key| file.get(key)?.as_str());
            name.unwrap_or_default().to_owned()
        };
        Self {
            name: format!("{} {}", text("name"), text("version")),
            files: files.map(name_of).collect(),
        }
    }

    /// Whether it has wheels, and all are for other machines or Pythons.
    pub fn lacks_wheel_for(&self, target: &PythonTarget) -> bool {
        let mut wheels = self.files.iter().filter_map(|it| tags(it)).peekable();
        wheels.peek().is_some() && !wheels.any(|(abi, platforms)| suits(abi, platforms, target))
    }

    pub fn has_source(&self) -> bool {
        self.files.iter().any(|file| tags(file).is_none())
    }
}

/// A wheel's ABI and platforms.
fn tags(file: &str) -> Option<(&str, &str)> {
    let mut parts = file
        .split(['?', '#'])
        .next()?
        .strip_suffix(".whl")?
        .rsplit('-');
    let platforms = parts.next()?;
    Some((parts.next()?, platforms))
}

/// Errs towards yes: the oldest Python and C library that a wheel takes are left to the installer.
fn suits(abi: &str, platforms: &str, target: &PythonTarget) -> bool {
    let is_musl = target.platform.is_some_and(|name| name.contains("musl"));
    let other_libc = if is_musl { "manylinux" } else { "musllinux" };
    let is_ours = |platform: &str| {
        platform == "any" || (platform.ends_with("_aarch64") && !platform.starts_with(other_libc))
    };
    let own_abi = format!("cp{}", target.version.replace('.', ""));
    abi.split('.')
        .any(|abi| ["none", "abi3", own_abi.as_str()].contains(&abi))
        && platforms.split('.').any(is_ours)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wheel_must_suit_the_processor_the_c_library_and_the_python() {
        let target = PythonTarget {
            version: "3.13".to_owned(),
            platform: Some(crate::build::python::ARM64),
        };
        for (file, is_lacking) in [
            ("a-1.tar.gz", false),
            ("a-1-py2.py3-none-any.whl", false),
            (
                "a-1-cp39-abi3-manylinux2014_aarch64.manylinux_2_17_aarch64.whl",
                false,
            ),
            (
                "https://example.com/a-1-cp313-cp313-manylinux_2_28_aarch64.whl?b=c-d",
                false,
            ),
            ("a-1-cp313-cp313t-manylinux_2_28_aarch64.whl", true),
            ("a-1-cp312-cp312-manylinux_2_28_aarch64.whl", true),
            ("a-1-cp313-cp313-musllinux_1_2_aarch64.whl", true),
            ("a-1-py3-none-macosx_11_0_arm64.whl", true),
        ] {
            let package = LockedPackage {
                name: "a 1".to_owned(),
                files: vec![file.to_owned()],
            };
            assert_eq!(package.lacks_wheel_for(&target), is_lacking, "{file}");
        }
    }
}
