//! The variables that installers and builds see.
//!
//! A bundler can copy any variable into its output, and no variable is in a hash. So they get only
//! what it takes to run programs and to fetch packages.

use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs};

use anyhow::Result;
use tokio::process::Command;
use wildmatch::WildMatch;

use super::source::Tree;

/// In upper case, which is how names are compared.
const PASSED: &[&str] = &[
    // To run programs.
    "APPDATA",
    "COMSPEC",
    "HOME",
    "HOMEDRIVE",
    "HOMEPATH",
    "LD_LIBRARY_PATH",
    "LOCALAPPDATA",
    "NIX_LD*",
    "PATH",
    "PATHEXT",
    "PROGRAMDATA",
    "PROGRAMFILES*",
    "SYSTEMDRIVE",
    "SYSTEMROOT",
    "TEMP",
    "TMP",
    "TMPDIR",
    "USERPROFILE",
    "WINDIR",
    "XDG_*_HOME",
    // Version managers, whose shims stand in for those programs.
    "ASDF_*",
    "FNM_*",
    "MISE_*",
    "NODENV_*",
    "NVM_*",
    "PYENV_*",
    "VOLTA_*",
    // The network.
    "ALL_PROXY",
    "CURL_CA_BUNDLE",
    "HTTPS_PROXY",
    "HTTP_PROXY",
    "NODE_EXTRA_CA_CERTS",
    "NODE_USE_*",
    "NO_PROXY",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_*",
    "SSL_CLIENT_CERT",
    // Git.
    "GIT_ASKPASS",
    "GIT_CONFIG*",
    "GIT_SSH*",
    "GIT_SSL_*",
    "NETRC",
    "SSH_AUTH_SOCK",
    // Registries, logins and caches for Node.js.
    "BUN_CONFIG_REGISTRY",
    "BUN_CONFIG_TOKEN",
    "COREPACK_*",
    "NPM_CONFIG_*CACHE*",
    "NPM_CONFIG_*CONFIG",
    "NPM_CONFIG_*OFFLINE",
    "NPM_CONFIG_*PROXY",
    "NPM_CONFIG_*REGISTRY",
    "NPM_CONFIG_*_AUTH*",
    "NPM_CONFIG_//*",
    "NPM_CONFIG_CA*",
    "NPM_CONFIG_FETCH*",
    "NPM_CONFIG_STORE?DIR",
    "NPM_CONFIG_STRICT?SSL",
    "PNPM_HOME",
    "YARN_*_FOLDER",
    "YARN_HTTP*",
    "YARN_NPM_*",
    "YARN_REGISTRY",
    // And for Python.
    "PDM_CACHE_DIR",
    "PDM_PYPI_*",
    "PIP_*INDEX*",
    "PIP_CACHE_DIR",
    "PIP_CERT",
    "PIP_CONFIG_FILE",
    "PIP_FIND_LINKS",
    "PIP_TRUSTED_HOST",
    "POETRY_CERTIFICATES_*",
    "POETRY_HTTP_BASIC_*",
    "POETRY_REPOSITORIES_*",
    "UV_*CACHE*",
    "UV_*CONFIG*",
    "UV_*INDEX*",
    "UV_CONCURRENT_*",
    "UV_CREDENTIALS_DIR",
    "UV_EXCLUDE_NEWER",
    "UV_FIND_LINKS",
    "UV_HTTP_*",
    "UV_INSECURE_HOST",
    "UV_KEYRING_PROVIDER",
    "UV_NATIVE_TLS",
    "UV_OFFLINE",
    "UV_SYSTEM_CERTS",
];

/// A larger file is data, or a lock that names no variable.
const MAX_SETTINGS_BYTES: u64 = 4 << 20;

pub struct FetchEnvironment(Vec<(OsString, OsString)>);

impl FetchEnvironment {
    /// With the variables that `settings`, or the user's own for npm and Yarn, name as `${NAME}`.
    pub fn new(settings: &Tree) -> Result<Self> {
        let mut texts = personal_settings();
        for file in settings
            .values()
            .filter(|file| file.size <= MAX_SETTINGS_BYTES)
        {
            texts.push(file.text()?);
        }
        let named: Vec<_> = texts.iter().flat_map(|text| named_in(text)).collect();
        let patterns: Vec<_> = PASSED.iter().map(|name| WildMatch::new(name)).collect();
        let is_passed = |name: &str| {
            let upper = name.to_uppercase();
            named.contains(&name) || patterns.iter().any(|pattern| pattern.matches(&upper))
        };
        let passed = env::vars_os().filter(|(name, _)| name.to_str().is_some_and(is_passed));
        Ok(Self(passed.collect()))
    }

    /// With the AWS credentials too, if uv is to ask a keyring: CodeArtifact's logs in with them.
    pub fn with_keyring(mut self) -> Self {
        if env::var_os("UV_KEYRING_PROVIDER").is_some() {
            let is_aws = |name: &OsString| name.to_string_lossy().starts_with("AWS_");
            self.0
                .extend(env::vars_os().filter(|(name, _)| is_aws(name)));
        }
        self
    }

    pub fn apply(&self, command: &mut Command) {
        command.env_clear().envs(self.0.iter().cloned());
        command.env("LANG", "C.UTF-8");
    }
}

fn personal_settings() -> Vec<String> {
    let chosen = ["NPM_CONFIG_USERCONFIG", "npm_config_userconfig"]
        .into_iter()
        .filter_map(env::var_os)
        .map(PathBuf::from);
    let usual = [".npmrc", ".yarnrc.yml"]
        .into_iter()
        .filter_map(|name| Some(dirs::home_dir()?.join(name)));
    let paths = chosen.chain(usual);
    paths
        .filter_map(|path| fs::read_to_string(path).ok())
        .collect()
}

fn named_in(text: &str) -> impl Iterator<Item = &str> {
    let ends_a_name = |next: char| !next.is_ascii_alphanumeric() && next != '_';
    let references = text.split("${").skip(1);
    references.filter_map(move |rest| rest.split(ends_a_name).next())
}
