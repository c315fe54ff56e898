//! Has each tool turn its own lock into a file that uv installs from.

use std::fs;

use anyhow::Result;

use super::requirements::{Manifest, Requirements};
use super::requirements_file::without_editable_git;
use super::uv::Uv;
use crate::build::work::{run, run_for_output};

const POETRY: [&str; 2] = [
    "--from=poetry==2.5.3",
    "--with=poetry-plugin-export==1.10.1",
];
/// PDM sets no upper bound on hishel, whose next version it cannot import.
const PDM: [&str; 2] = ["--from=pdm==2.29.4", "--with=hishel==1.4.0"];
const PIPENV: [&str; 1] = ["--from=pipenv==2026.14.2"];
const EXPORTED: &str = "requirements-from-lock.txt";

/// The name of that file, in uv's working folder. A tool refuses a lock that is not current.
pub async fn installable(
    uv: &Uv,
    manifest: Manifest,
    requirements: &Requirements,
) -> Result<&'static str> {
    let tool = |packages: &[&str], words: &[&str]| {
        let mut command = uv.command();
        command
            .args(["tool", "run", "--quiet", "--python"])
            .arg(&uv.python);
        command.args(packages).args(words);
        // They are to read a lock, and to make no environment for it.
        command.envs([
            ("POETRY_VIRTUALENVS_CREATE", "false"),
            ("PDM_CHECK_UPDATE", "false"),
            ("PDM_USE_VENV", "false"),
        ]);
        command.env("PDM_PYTHON", &uv.python);
        command
    };
    let exported = match manifest {
        Manifest::UvLock => {
            let standard = Manifest::StandardLock.file();
            let mut export = uv.command();
            export.args([
                "export",
                "--frozen",
                "--quiet",
                "--no-default-groups",
                "--no-editable",
            ]);
            if let Some(member) = &requirements.member {
                export.args(["--package", member, "--no-emit-project"]);
            }
            export.args(["--format=pylock.toml", "--output-file", standard]);
            run("uv export", &mut export).await?;
            return Ok(standard);
        }
        Manifest::PoetryLock => {
            let words = ["poetry", "export", "--only=main", "--with-credentials"];
            run_for_output("poetry export", &mut tool(&POETRY, &words)).await?
        }
        Manifest::PdmLock => {
            run(
                "pdm lock --check",
                &mut tool(&PDM, &["pdm", "lock", "--check"]),
            )
            .await?;
            let mut export = tool(&PDM, &["pdm", "export", "--prod", "--expandvars"]);
            // PDM writes hashes for all packages or for none, and one from a folder or git has none.
            let lock = fs::read_to_string(uv.folder.join(manifest.file()))?;
            if ["\npath = ", "\ngit = "]
                .iter()
                .any(|key| lock.contains(key))
            {
                export.arg("--no-hashes");
            }
            run_for_output("pdm export", &mut export).await?
        }
        Manifest::PipenvLock => {
            run("pipenv verify", &mut tool(&PIPENV, &["pipenv", "verify"])).await?;
            let words = ["pipenv", "requirements", "--hash"];
            run_for_output("pipenv requirements", &mut tool(&PIPENV, &words)).await?
        }
        Manifest::StandardLock | Manifest::Requirements | Manifest::Pyproject | Manifest::Setup => {
            return Ok(manifest.file());
        }
    };
    let plain = without_editable_git(&exported).unwrap_or(exported);
    fs::write(uv.folder.join(EXPORTED), plain)?;
    Ok(EXPORTED)
}
