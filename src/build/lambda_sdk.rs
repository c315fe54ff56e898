//! The AWS SDK that Lambda's runtimes come with, for a function that runs on this machine.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use regex::Regex;
use serde::Serialize;
use serde_json::json;

use super::native::top_package_of;
use super::node::{NodeProject, PACKAGE};
use super::package::Installer;
use super::python::{PythonPackages, PythonTarget, Requirements};
use super::source::{File, Tree};
use super::{BuildTarget, CodeSource};

const BOTO3: &str = "boto3";
const PYTHON_IMPORT: &str = r"(?:import|from).*\b(boto3|botocore)\b";
const NODE_IMPORT: &str = r#"(?:require|import|from)[\s(]*["'](@aws-sdk/[a-z0-9-]+)["'/]"#;
/// A larger file is data.
const MAX_CODE_BYTES: u64 = 16 << 20;

/// Only the parts that are imported get installed: the whole is hundreds of packages.
#[derive(Serialize)]
pub struct LambdaSdk {
    /// `None` is Node.js.
    python: Option<PythonTarget>,
    /// The packages that the function's own code imports.
    imported: BTreeSet<String>,
}

impl LambdaSdk {
    pub fn new(python: Option<PythonTarget>, code: &Tree) -> Result<Self> {
        let imported = imports(code, python.is_some())?;
        Ok(Self { python, imported })
    }

    /// For what the code or its `installed` packages import, and those do not hold.
    pub fn installer(&self, installed: &Tree) -> Result<Option<Installer>> {
        // The SDK names optional parts of itself that Lambda lacks too.
        let others =
            installed.only(|name| !name.contains("@aws-sdk/") && !name.contains("@smithy/"));
        let mut lacking = &self.imported | &imports(&others, self.python.is_some())?;
        for name in installed.keys() {
            lacking.remove(top_package_of(name));
        }
        if lacking.is_empty() {
            return Ok(None);
        }
        if let Some(target) = &self.python {
            return Ok(Some(Installer::SitePackages(PythonPackages {
                requirements: Requirements::default(),
                extra: vec![BOTO3.to_owned()],
                constraints: Vec::new(),
                target: target.clone(),
            })));
        }
        let versions: BTreeMap<_, _> = lacking.into_iter().map(|name| (name, "3")).collect();
        let package = File::holding(json!({ "dependencies": versions }).to_string());
        let files = Tree::from_iter([(PACKAGE.to_owned(), package)]);
        let source = CodeSource::Template("lambda");
        let packages =
            NodeProject::of(&source, &files, PACKAGE)?.to_run(BuildTarget::Host, "glibc")?;
        Ok(packages.map(Installer::NodeModules))
    }
}

fn imports(files: &Tree, is_python: bool) -> Result<BTreeSet<String>> {
    let (pattern, endings) = if is_python {
        (PYTHON_IMPORT, &[".py"][..])
    } else {
        (NODE_IMPORT, &[".js", ".mjs", ".cjs", ".ts"][..])
    };
    let pattern = Regex::new(pattern)?;
    let is_code =
        |name: &str| endings.iter().any(|end| name.ends_with(end)) && !name.ends_with(".d.ts");
    let mut packages = BTreeSet::new();
    for (name, file) in files.iter() {
        if is_code(name) && file.size <= MAX_CODE_BYTES {
            let text = file.text()?;
            packages.extend(
                pattern
                    .captures_iter(&text)
                    .map(|found| found[1].to_owned()),
            );
        }
    }
    Ok(packages)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_counts_and_a_mention_does_not() {
        for (name, text, expected) in [
            ("a.py", "import os, boto3", Some("boto3")),
            (
                "a.py",
                "from botocore.config import Config",
                Some("botocore"),
            ),
            ("a.py", "# as boto3 does", None),
            (
                "a.js",
                "__require('@aws-sdk/client-s3')",
                Some("@aws-sdk/client-s3"),
            ),
            (
                "a.mjs",
                r#"import{A}from"@aws-sdk/core/client""#,
                Some("@aws-sdk/core"),
            ),
            ("a.js", "patch('@aws-sdk/client-*', '@aws-sdk/gone')", None),
        ] {
            let files = Tree::from_iter([(name.to_owned(), File::holding(text))]);
            let found = imports(&files, name.ends_with(".py")).unwrap();
            assert_eq!(found.first().map(String::as_str), expected, "{text}");
        }
    }
}
