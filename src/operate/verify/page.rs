//! Whether a page has the scripts and styles that it names.

use std::io::Read;
use std::sync::LazyLock;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use backon::Retryable;
use itertools::Itertools;
use percent_encoding::percent_decode_str;
use regex::Regex;
use serde_json::Value;
use url::Url;
use zip::ZipArchive;

use super::Verifier;
use crate::aws::CodeObject;
use crate::deploy::Deployed;
use crate::hint::problem;
use crate::stack::{WorkloadId, address};

const INDEX: &str = "index.html";
const LOADED_LINKS: [&str; 2] = ["stylesheet", "modulepreload"];

impl Verifier<'_> {
    pub(super) async fn page(&self) -> Result<Option<String>> {
        let resources = &self.deployed.state.resources;
        let Some(candidate) = self.candidate else {
            if !resources.contains_key(address::SITE.id())
                || !self.deployed.state.outputs.contains_key("app_url")
            {
                return Ok(None);
            }
            let served = || served(self.deployed);
            return served.retry(self.settling).await.map(Some);
        };
        let code = WorkloadId::Site.address().child("code");
        let hash = candidate
            .parts
            .values()
            .find_map(|it| it.artifacts.get(code.id()));
        let (Some(hash), Some(record)) = (hash, resources.get(code.id())) else {
            return Ok(None);
        };
        let zip = CodeObject {
            extension: None,
            source_hash: hash.clone(),
            ..serde_json::from_value(record.spec.clone())?
        };
        staged(self.deployed, &zip).await.map(Some)
    }
}

/// Looks into the zip that is about to be uploaded.
async fn staged(deployed: &Deployed, zip: &CodeObject) -> Result<String> {
    let file = zip.download(&deployed.session.aws).await?;
    let mut zip = ZipArchive::new(file.context("its zip is not in the stack's bucket")?)?;
    let mut html = Vec::new();
    zip.by_name(INDEX)?.read_to_end(&mut html)?;
    let mut needed = own_files(&String::from_utf8_lossy(&html));
    needed.retain(|path| {
        zip.index_for_name(&percent_decode_str(path).decode_utf8_lossy())
            .is_none()
    });
    none_missing(&needed)?;
    Ok("has its scripts and styles".to_owned())
}

async fn served(deployed: &Deployed) -> Result<String> {
    let bridge_url = deployed.url("bridge_url")?;
    // Not at its own domain, whose DNS is no part of a release.
    let url = deployed.state.output(address::SITE_BRANCH.id(), "url");
    let url = url.context("the site has no branch")?;
    let http = deployed.session.aws.http()?;
    let get = |path: &str| {
        http.get(format!("{url}/{path}"))
            .timeout(Duration::from_secs(30))
            .send()
    };
    let html = get("").await?.error_for_status()?.text().await?;
    let settings = get("aws-exports.json").await?.error_for_status()?;
    let settings: Value = settings
        .json()
        .await
        .context("its aws-exports.json is not JSON")?;
    ensure!(
        settings["copilotKitRuntimeUrl"] == bridge_url,
        "its aws-exports.json does not name the bridge"
    );
    let mut missing = Vec::new();
    for path in own_files(&html) {
        let reply = get(&path).await?;
        // A single-page site may answer any path with its page.
        let kind = reply.headers().get("content-type");
        if !reply.status().is_success()
            || kind.is_some_and(|it| it.as_bytes().starts_with(b"text/html"))
        {
            missing.push(path);
        }
    }
    none_missing(&missing)?;
    Ok("loads, with its settings, scripts and styles".to_owned())
}

fn none_missing(missing: &[String]) -> Result<()> {
    if missing.is_empty() {
        return Ok(());
    }
    Err(problem(
        format!(
            "{INDEX} needs {}, which the site does not have",
            missing.join(", ")
        ),
        "correct the path, or have the frontend's build write that file to its output folder",
    ))
}

/// The paths, from the site's root, of the scripts and styles that a page loads from its own site.
fn own_files(html: &str) -> Vec<String> {
    // Comments and the text of scripts are matched so that tags inside them are passed over.
    static TAG: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?is)<!--.*?-->|<(script)\b([^>]*)>.*?</script|<(link|base)\b([^>]*)>")
            .expect("the pattern is valid")
    });
    let Ok(root) = Url::parse("https://site.invalid/") else {
        return Vec::new();
    };
    let (mut base, mut paths) = (root.clone(), Vec::new());
    for tag in TAG.captures_iter(html) {
        let Some((name, attributes)) = tag
            .iter()
            .skip(1)
            .flatten()
            .map(|it| it.as_str())
            .collect_tuple()
        else {
            continue;
        };
        let address = |name| {
            base.join(&attribute(attributes, name).filter(|it| !it.is_empty())?)
                .ok()
        };
        let relation = attribute(attributes, "rel")
            .unwrap_or_default()
            .to_lowercase();
        let url = match name.to_lowercase().as_str() {
            "base" => {
                base = address("href").unwrap_or_else(|| base.clone());
                None
            }
            "script" => address("src"),
            _ => address("href").filter(|_| {
                relation
                    .split_whitespace()
                    .any(|it| LOADED_LINKS.contains(&it))
            }),
        };
        paths.extend(
            url.filter(|it| it.origin() == root.origin())
                .map(|it| it.path()[1..].to_owned()),
        );
    }
    paths.into_iter().unique().collect()
}

fn attribute(attributes: &str, name: &str) -> Option<String> {
    static ATTRIBUTE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"([^\s=]+)\s*=\s*(?:"([^"]*)"|'([^']*)'|(\S+))"#)
            .expect("the pattern is valid")
    });
    let mut pairs = ATTRIBUTE
        .captures_iter(attributes)
        .map(|it| it.extract::<2>().1);
    let [_, value] = pairs.find(|[key, _]| key.eq_ignore_ascii_case(name))?;
    Some(html_escape::decode_html_entities(value).into_owned())
}

#[cfg(test)]
mod tests {
    use super::own_files;

    #[test]
    fn only_the_sites_own_scripts_and_styles_are_needed() {
        let html = r#"<!-- <script src="old.js"></script> -->
            <SCRIPT type=module SRC=./app.js?v=2></SCRIPT>
            <script>document.write('<link rel="stylesheet" href="text.css">')</script>
            <script src="https://cdn.example.com/lib.js"></script>
            <script data-src="later.js"></script>
            <link href='/assets/a b.css' rel='stylesheet'><link rel="icon" href="/icon.svg">
            <base href="/next/"><link rel="modulepreload" href="chunk.js">"#;
        assert_eq!(
            own_files(html),
            ["app.js", "assets/a%20b.css", "next/chunk.js"]
        );
    }
}
