//! Files that hold credentials, and credentials inside files that must be shipped.

use std::borrow::Cow;
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::{File, Tree};

const SECRET_FOLDERS: [&str; 6] = [".aws", ".azure", ".gcloud", ".gnupg", ".kube", ".ssh"];
/// Each matches the last parts of a path.
const SECRET_FILES: &[&str] = &[
    ".bash_history",
    ".boto",
    ".cargo/credentials.toml",
    ".dev.vars",
    ".docker/config.json",
    ".dockercfg",
    ".envrc",
    ".git-credentials",
    ".htpasswd",
    ".my.cnf",
    ".netrc",
    ".pgpass",
    ".pypirc",
    ".s3cfg",
    ".streamlit/secrets.toml",
    ".terraformrc",
    ".vault-token",
    ".zsh_history",
    "_netrc",
    "application_default_credentials.json",
    "gh/hosts.yml",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
    "id_rsa",
    "pypoetry/auth.toml",
];
const SECRET_ENDINGS: [&str; 8] = [
    ".env",
    ".kdbx",
    ".ppk",
    ".tfplan",
    ".tfstate",
    ".tfstate.backup",
    ".tfvars",
    ".tfvars.json",
];
/// These hold private keys, unless they are named as a store of trusted certificates.
const KEY_STORE_ENDINGS: [&str; 4] = [".jks", ".keystore", ".p12", ".pfx"];
/// They tell an installer where packages come from, and often how to log in there.
const INSTALLER_SETTINGS: [&str; 9] = [
    ".npmrc",
    ".yarnrc",
    ".yarnrc.yml",
    "bunfig.toml",
    "pdm.toml",
    "pip.conf",
    "pip.ini",
    "poetry.toml",
    "uv.toml",
];
/// A program cannot do without these, whatever they hold.
const CODE_ENDINGS: [&str; 10] = [
    ".cjs", ".css", ".html", ".js", ".jsx", ".md", ".mjs", ".py", ".ts", ".tsx",
];
/// A file that is there to hold a key is far smaller.
const MAX_KEY_FILE_BYTES: u64 = 64 << 10;
const MAX_MANIFEST_BYTES: u64 = 16 << 20;

/// A private key in PEM, also inside JSON, and an AWS key as the CLI and the console save it.
static KEY: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r"(?-u)-----BEGIN [A-Z0-9 ]*PRIVATE KEY( BLOCK)?-----[[:ascii:]]{0,200}?[A-Za-z0-9+/]{32}",
        r#"|(?i)secret_?access_?key["']?[ \t]*[=:][ \t]*["']?[A-Za-z0-9+/]{40}"#,
        r"|Access key ID,Secret access key",
    ))
});
/// The login in a URL. One that comes from a variable is no secret.
static URL_LOGIN: LazyLock<Regex> = LazyLock::new(|| {
    compile(concat!(
        r#"(https?://)(?:[^\s/:"']*:(?:[^\s/$"']|\$[^\s/{A-Z])[^\s/"']*"#,
        r#"|[^\s/:$"'][^\s/:"']*:?)@"#,
    ))
});
static LOGIN_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    compile(r#"(?i-u)(token|password|_auth|ident)["']?[ \t]*[=: ][ \t]*["']?[A-Za-z0-9]"#)
});
/// PDM takes an index's password in `pyproject.toml`.
static PASSWORD_LINE: LazyLock<Regex> =
    LazyLock::new(|| compile(r#"(?m)^password *= *["'][^$"'].*$"#));
static REQUIREMENT_WITH_URL: LazyLock<Regex> = LazyLock::new(|| {
    compile(r"(?m)^ *(-[efi]|--(extra-)?index-url|--find-links|git\+|[^ \n]+ ?@ ?(git\+)?http)")
});

fn compile(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

fn base_name(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}

pub fn is_installer_settings(name: &str) -> bool {
    INSTALLER_SETTINGS.contains(&base_name(name))
}

pub(super) fn is_secret_folder(name: &str) -> bool {
    SECRET_FOLDERS.contains(&name.to_lowercase().as_str())
}

/// `name` is a path within a source. The installer's settings at its top are needed to build it.
pub(super) fn has_secret_name(name: &str) -> bool {
    let path = format!("/{}", name.to_lowercase());
    let base = base_name(&path);
    let ends_with = |endings: &[&str]| endings.iter().any(|end| base.ends_with(end));
    let is_named = |file: &&str| path.strip_suffix(file).is_some_and(|up| up.ends_with('/'));
    path.split('/').any(is_secret_folder)
        || SECRET_FILES.iter().any(is_named)
        || ends_with(&SECRET_ENDINGS)
        || (base.starts_with(".env.") && !ends_with(&[".example", ".sample", ".template"]))
        || (base.starts_with("client_secret") && base.ends_with(".json"))
        || (ends_with(&KEY_STORE_ENDINGS) && !base.contains("trust") && !base.contains("cacert"))
        || (name.contains('/') && is_installer_settings(base))
}

pub(super) fn holds_a_key(name: &str, file: &File) -> Result<bool> {
    if file.size > MAX_KEY_FILE_BYTES || CODE_ENDINGS.iter().any(|end| name.ends_with(end)) {
        return Ok(false);
    }
    let text = file.text()?;
    // Only in PEM does a key say that it is public.
    Ok(KEY.is_match(&text) || (name.ends_with(".key") && !text.contains("-----BEGIN")))
}

/// `text` with no user name or password in its URLs.
pub fn without_logins(text: &str) -> Cow<'_, str> {
    URL_LOGIN.replace_all(text, "$1")
}

/// Takes the logins to package indexes out of `files`, and names the files that had one. Those
/// that a `!` line brings back in `sources` stay as they are.
pub fn remove_logins(files: &mut Tree, sources: &Tree) -> Result<Vec<String>> {
    let mut changes = Vec::new();
    for (name, file) in files.iter() {
        if sources.brings_back(name) || file.size > MAX_MANIFEST_BYTES {
            continue;
        }
        if is_installer_settings(name) {
            let text = file.text()?;
            if LOGIN_SETTING.is_match(&text) || URL_LOGIN.is_match(&text) {
                changes.push((name.clone(), None));
            }
        } else if let Some(text) = manifest_text(name, file)? {
            let clean = PASSWORD_LINE
                .replace_all(&without_logins(&text), "")
                .into_owned();
            if clean != text {
                changes.push((name.clone(), Some(File::holding(clean))));
            }
        }
    }
    let names = changes.iter().map(|(name, _)| name.clone()).collect();
    for (name, clean) in changes {
        match clean {
            Some(file) => files.insert(name, file),
            None => files.remove(&name),
        };
    }
    Ok(names)
}

/// The text of a file that lists dependencies.
fn manifest_text(name: &str, file: &File) -> Result<Option<String>> {
    const MANIFESTS: [&str; 11] = [
        ".gitmodules",
        "Pipfile",
        "environment.yml",
        "npm-shrinkwrap.json",
        "package-lock.json",
        "package.json",
        "pnpm-lock.yaml",
        "pnpm-workspace.yaml",
        "pyproject.toml",
        "setup.cfg",
        "tox.ini",
    ];
    let base = base_name(name);
    if MANIFESTS.contains(&base) || base.ends_with(".lock") || base.starts_with("pylock.") {
        return file.text().map(Some);
    }
    if !base.ends_with(".txt") && !base.ends_with(".in") {
        return Ok(None);
    }
    let text = file.text()?;
    let is_named = name.contains("requirements") || name.contains("constraints");
    Ok((is_named || REQUIREMENT_WITH_URL.is_match(&text)).then_some(text))
}
