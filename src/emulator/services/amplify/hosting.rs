//! Serving a branch's site, straight from its zip.

use std::io::Read;
use std::sync::Arc;

use axum::extract::State;
use axum::response::{IntoResponse, Response};
use http::{HeaderMap, Method, StatusCode, Uri, header};
use percent_encoding::percent_decode_str;
use serde_json::Value;

use super::apps::Apps;
use super::jobs::Job;
use super::rules::{Effect, Rule};
use crate::emulator::{Cloud, Error, Fields, Result};

struct Site {
    /// `/_site/<app>/<branch>`
    root: String,
    app: Value,
    job: Job,
}

fn sites(cloud: &Cloud) -> Result<Vec<Site>> {
    let mut sites = Vec::new();
    for scope in cloud.store.scopes::<Apps>()? {
        for (id, app) in &cloud.state::<Apps>(&scope)?.0 {
            sites.extend(app.branches.values().filter_map(|branch| {
                Some(Site {
                    root: format!("/_site/{id}/{}", branch.settings.text("displayName")),
                    app: app.settings.clone(),
                    job: branch.live_job(cloud)?.clone(),
                })
            }));
        }
    }
    Ok(sites)
}

fn not_found(why: &'static str) -> Response {
    (StatusCode::NOT_FOUND, why).into_response()
}

fn redirect(status: StatusCode, location: &str, uri: &Uri) -> Response {
    let query = uri
        .query()
        .filter(|_| !location.contains('?'))
        .map(|query| format!("?{query}"));
    (
        status,
        [(
            header::LOCATION,
            format!("{location}{}", query.unwrap_or_default()),
        )],
    )
        .into_response()
}

pub async fn serve_site(
    State(cloud): State<Arc<Cloud>>,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response> {
    for site in sites(&cloud)? {
        match uri.path().strip_prefix(&site.root) {
            Some("") => {
                return Ok(redirect(
                    StatusCode::FOUND,
                    &format!("{}/", site.root),
                    &uri,
                ));
            }
            Some(path) if path.starts_with('/') => {
                return site.serve(&cloud, &site.root, path, &uri, &headers);
            }
            _ => {}
        }
    }
    Ok(not_found("Nothing has been deployed to this branch.\n"))
}

/// Answers every plain request that no route takes.
pub async fn serve_latest_site(
    State(cloud): State<Arc<Cloud>>,
    method: Method,
    uri: Uri,
    headers: HeaderMap,
) -> Result<Response> {
    if method != Method::GET && method != Method::HEAD {
        return Err(
            Error::new("MissingAuthenticationToken", "Missing Authentication Token").status(403),
        );
    }
    match sites(&cloud)?
        .into_iter()
        .max_by(|a, b| a.job.created.total_cmp(&b.job.created))
    {
        Some(site) => site.serve(&cloud, "", uri.path(), &uri, &headers),
        None => Ok(not_found("No site has been deployed to this emulator.\n")),
    }
}

impl Site {
    /// `base` is what stands before `path` in the browser's address.
    fn serve(
        &self,
        cloud: &Cloud,
        base: &str,
        path: &str,
        uri: &Uri,
        request: &HeaderMap,
    ) -> Result<Response> {
        let mut archive = self.job.open_archive(cloud)?;
        let entry = |path: &str| {
            let decoded = percent_decode_str(path.strip_prefix('/')?)
                .decode_utf8()
                .ok()?;
            let names = match decoded.as_ref() {
                folder if folder.is_empty() || folder.ends_with('/') => {
                    vec![format!("{folder}index.html")]
                }
                file => vec![file.to_owned(), format!("{file}.html")],
            };
            names
                .into_iter()
                .find(|name| archive.index_for_name(name).is_some())
        };
        let mut found = entry(path);
        let rules = Rule::all(&self.app["customRules"]).map_err(Error::internal)?;
        let applies = |rule: &&Rule| {
            found.is_none()
                || !matches!(
                    rule.effect,
                    Effect::RedirectIfMissing | Effect::RewriteIfMissing
                )
        };
        if let Some((effect, target)) = rules
            .iter()
            .filter(applies)
            .find_map(|rule| Some((rule.effect, rule.target_for(path)?)))
        {
            let is_local = target.starts_with('/');
            let location = if is_local {
                format!("{base}{target}")
            } else {
                target.clone()
            };
            match effect {
                Effect::MovedPermanently => {
                    return Ok(redirect(StatusCode::MOVED_PERMANENTLY, &location, uri));
                }
                Effect::Found | Effect::RedirectIfMissing => {
                    return Ok(redirect(StatusCode::FOUND, &location, uri));
                }
                Effect::Rewrite | Effect::RewriteIfMissing if is_local => found = entry(&target),
                Effect::Rewrite | Effect::RewriteIfMissing => {
                    return Err(Error::unsupported("rewrites to another host"));
                }
            }
        }
        let Some(name) = found else {
            return Ok(match entry(&format!("{path}/")) {
                Some(_) => redirect(
                    StatusCode::MOVED_PERMANENTLY,
                    &format!("{base}{path}/"),
                    uri,
                ),
                None => not_found("The site has no such file.\n"),
            });
        };
        let mut file = archive.by_name(&name).map_err(Error::internal)?;
        let etag = format!("\"{:08x}{:x}\"", file.crc32(), file.size());
        let (mut status, mut content) = (StatusCode::NOT_MODIFIED, Vec::new());
        if request
            .get(header::IF_NONE_MATCH)
            .is_none_or(|known| *known != etag)
        {
            status = StatusCode::OK;
            file.read_to_end(&mut content)?;
        }
        let headers = [
            (
                header::CONTENT_TYPE,
                mime_guess::from_path(&name)
                    .first_or_octet_stream()
                    .to_string(),
            ),
            (
                header::CACHE_CONTROL,
                "public, max-age=0, s-maxage=31536000".to_owned(),
            ),
            (header::ETAG, etag),
        ];
        let mut response = (status, headers, content).into_response();
        self.job.headers.add_to(response.headers_mut(), path);
        Ok(response)
    }
}
