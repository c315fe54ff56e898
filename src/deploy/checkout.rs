//! What git says of the project's folder. Outside a repository, or with no git, it says nothing.

use std::path::Path;
use std::process::{Output, Stdio};

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use tokio::process::Command;

#[derive(Clone, Debug, Default)]
pub struct Checkout {
    /// As `host/path`, with `origin` first.
    pub remotes: Vec<String>,
    pub head: Option<Commit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Commit {
    pub id: String,
    /// Seconds since 1970.
    pub time: i64,
}

impl Checkout {
    pub async fn at(folder: &Path) -> Self {
        let (remotes, head) = tokio::join!(
            printed(
                folder,
                &["config", "--local", "--get-regexp", r"^remote\..*\.url$"]
            ),
            printed(
                folder,
                &["rev-list", "--timestamp", "--max-count=1", "HEAD"]
            ),
        );
        let remotes = remotes.lines().filter_map(|line| line.split_once(' '));
        let remotes = remotes.sorted_by_key(|(key, _)| *key != "remote.origin.url");
        let head = head.trim().split_once(' ').and_then(|(time, id)| {
            let (id, time) = (id.to_owned(), time.parse().ok()?);
            Some(Commit { id, time })
        });
        Self {
            remotes: remotes.map(|(_, url)| repository(url)).collect(),
            head,
        }
    }

    /// A commit that was never fetched here is judged by its time.
    pub async fn is_older_than(&self, folder: &Path, other: &Commit) -> bool {
        let Some(head) = self.head.as_ref().filter(|head| head.id != other.id) else {
            return false;
        };
        let arguments = [
            "merge-base",
            "--is-ancestor",
            "--end-of-options",
            &head.id,
            &other.id,
        ];
        match git(folder, &arguments)
            .await
            .and_then(|output| output.status.code())
        {
            Some(0) => true,
            _ => head.time < other.time,
        }
    }
}

async fn git(folder: &Path, arguments: &[&str]) -> Option<Output> {
    let mut command = Command::new("git");
    command
        .current_dir(folder)
        .args(arguments)
        .stdin(Stdio::null());
    command.output().await.ok()
}

async fn printed(folder: &Path, arguments: &[&str]) -> String {
    let output = git(folder, arguments).await;
    output.map_or_else(String::new, |output| {
        String::from_utf8_lossy(&output.stdout).into()
    })
}

/// The same for a repository's SSH and HTTPS addresses, and without the token that one may hold.
fn repository(remote: &str) -> String {
    let address = match url::Url::parse(remote) {
        Ok(url) if url.has_authority() => {
            format!("{}{}", url.host_str().unwrap_or_default(), url.path())
        }
        _ => remote
            .rsplit('@')
            .next()
            .unwrap_or_default()
            .replacen(":/", ":", 1)
            .replacen(':', "/", 1),
    };
    address
        .trim_end_matches('/')
        .trim_end_matches(".git")
        .to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::repository;

    #[test]
    fn a_repository_has_one_name_and_no_credentials() {
        for remote in [
            "git@example.com:Acme/shop.git",
            "example.com:acme/shop",
            "ssh://git@example.com:2222/acme/shop.git",
            "https://example.com/acme/shop/",
            "https://runner:t0ken@example.com/acme/shop.git?token=t0ken",
        ] {
            assert_eq!(repository(remote), "example.com/acme/shop", "{remote}");
        }
    }
}
