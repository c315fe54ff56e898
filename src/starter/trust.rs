//! The trust policies of the roles that the generated pipeline assumes.

use anyhow::Result;
use regex::Regex;
use serde_json::{Value, json};

use crate::deploy::Place;
use crate::hint::problem;

const PROVIDER: &str = "token.actions.githubusercontent.com";

/// `repository` is `OWNER/REPO`, or `OWNER@ID/REPO@ID`. `environment` is corelift's.
pub fn trust_policy(
    place: &Place,
    repository: &str,
    environment: Option<&str>,
    read_only: bool,
) -> Result<Value> {
    if place.account == "*" {
        return Err(problem(
            "a trust policy names its account, which is not known",
            "set `account` in the config",
        ));
    }
    let jobs = match environment {
        _ if read_only => vec!["pull_request".to_owned(), "ref:refs/heads/main".to_owned()],
        Some(name) if name.contains('*') => vec!["environment:preview".to_owned()],
        Some(name) => vec![format!("environment:{name}")],
        None => {
            return Err(problem(
                "a role that deploys is trusted for one environment",
                "add --env prod, --env staging or --env 'pr-*'",
            ));
        }
    };
    let subjects: Vec<String> = spellings(repository)?
        .iter()
        .flat_map(|name| jobs.iter().map(move |job| format!("repo:{name}:{job}")))
        .collect();
    Ok(json!({
        "Version": "2012-10-17",
        "Statement": [{
            "Effect": "Allow",
            "Principal": {"Federated": place.arn("iam", &format!("oidc-provider/{PROVIDER}"))},
            "Action": "sts:AssumeRoleWithWebIdentity",
            "Condition": {
                "StringEquals": {format!("{PROVIDER}:aud"): "sts.amazonaws.com"},
                "StringLike": {format!("{PROVIDER}:sub"): subjects},
            },
        }],
    }))
}

/// GitHub puts ids into the subjects of repositories made or renamed since July 2026.
fn spellings(repository: &str) -> Result<Vec<String>> {
    let plain = Regex::new(r"^(?-u)([\w-]+)/([\w.-]+)$")?;
    let with_ids = Regex::new(r"^(?-u)[\w-]+@\d+/[\w.-]+@\d+$")?;
    if with_ids.is_match(repository) {
        return Ok(vec![repository.to_owned()]);
    }
    let names = plain.captures(repository).ok_or_else(|| {
        problem(
            format!("`{repository}` is not a GitHub repository's name"),
            "give --trust OWNER/REPO, in GitHub's own letter case",
        )
    })?;
    let any_ids = format!("{}@*/{}@*", &names[1], &names[2]);
    Ok(vec![any_ids, repository.to_owned()])
}
