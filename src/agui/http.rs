//! HTTP with a bearer token, and errors that say which side is at fault.

use std::rc::Rc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures::future::LocalBoxFuture;
use reqwest::{Method, Request, RequestBuilder, Response, StatusCode, Url, header, redirect};
use serde_json::Value;

use crate::hint::{Hinted, problem, with_hint};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
/// API Gateway cuts a stream that is silent for this long, so no deployed agent may be.
const SILENCE_TIMEOUT: Duration = Duration::from_secs(300);
/// The bridge sends a whole conversation as one event, so this is well above any single message.
pub const MAX_MESSAGE_BYTES: usize = 32 << 20;
const MAX_SHOWN_CHARS: usize = 300;

/// Carries a request by other means than the network.
pub type Transport = Rc<dyn Fn(Request) -> LocalBoxFuture<'static, Result<Response>>>;

pub struct Endpoint {
    client: reqwest::Client,
    url: Url,
    token: Option<String>,
    pub transport: Option<Transport>,
}

impl Endpoint {
    pub fn new(url: &str, token: Option<&str>) -> Result<Self> {
        let url = Url::parse(url.trim())
            .ok()
            .filter(|url| matches!(url.scheme(), "http" | "https"))
            .ok_or_else(|| {
                problem(
                    format!("`{url}` is not an HTTP URL"),
                    "write it in full, such as http://localhost:8080/invocations",
                )
            })?;
        let mut client = reqwest::Client::builder()
            .connect_timeout(CONNECT_TIMEOUT)
            .read_timeout(SILENCE_TIMEOUT)
            // The other kinds of redirect would turn the POST into a GET.
            .redirect(redirect::Policy::custom(|attempt| {
                let keeps_method = matches!(attempt.status().as_u16(), 307 | 308);
                if keeps_method && attempt.previous().len() < 5 {
                    attempt.follow()
                } else {
                    attempt.stop()
                }
            }));
        if matches!(url.host_str(), Some("localhost" | "127.0.0.1" | "[::1]")) {
            client = client.no_proxy();
        }
        Ok(Self {
            client: client.build()?,
            url,
            token: token.map(|token| token.trim().to_owned()),
            transport: None,
        })
    }

    /// A request to the URL with `path` added, each segment encoded.
    pub fn request(&self, method: Method, path: &[&str]) -> RequestBuilder {
        let mut url = self.url.clone();
        if let (false, Ok(mut segments)) = (path.is_empty(), url.path_segments_mut()) {
            segments.pop_if_empty().extend(path);
        }
        let request = self.client.request(method, url);
        match &self.token {
            Some(token) => request.bearer_auth(token),
            None => request,
        }
    }

    /// The response, whatever its status.
    pub async fn reach(&self, request: RequestBuilder) -> Result<Response> {
        if let Some(transport) = &self.transport {
            return transport(request.build()?).await;
        }
        request
            .send()
            .await
            .map_err(reqwest::Error::without_url)
            .with_context(|| format!("could not reach {}", shown(&self.url)))
            .hint("check the URL, and that the server is running")
    }

    /// The response, if it is a success.
    pub async fn send(&self, request: RequestBuilder) -> Result<Response> {
        let response = self.reach(request).await?;
        let status = response.status();
        if status.is_success() {
            return Ok(response);
        }
        let url = shown(response.url());
        let mut reason = reason(response).await;
        if let Some(token) = self.token.as_ref().filter(|token| !token.is_empty()) {
            reason = reason.replace(token, "[token]");
        }
        let error = anyhow!("{url} answered {status}: {}", excerpt(&reason));
        let hint = match status {
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN if self.token.is_none() => {
                "it needs a bearer token; `corelift token` prints one for this stack"
            }
            StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => {
                "the token was refused: it may have expired or be another stack's; \
                 `corelift token` prints a fresh one"
            }
            StatusCode::NOT_FOUND | StatusCode::METHOD_NOT_ALLOWED => "check the URL's path",
            _ if status.is_redirection() => "use the URL that it redirects to",
            _ => return Err(error),
        };
        Err(with_hint(error, hint))
    }
}

pub fn content_type(response: &Response) -> String {
    let value = response.headers().get(header::CONTENT_TYPE);
    let value = value.and_then(|value| value.to_str().ok());
    value.unwrap_or("no content type").to_ascii_lowercase()
}

pub async fn json(response: Response) -> Result<Value> {
    let url = shown(response.url());
    let body = body(response).await?;
    serde_json::from_str(&body)
        .with_context(|| format!("{url} did not answer with JSON: {}", excerpt(&body)))
}

pub async fn body(mut response: Response) -> Result<String> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        ensure!(
            bytes.len() <= MAX_MESSAGE_BYTES,
            "the answer is over {} MiB",
            MAX_MESSAGE_BYTES >> 20
        );
    }
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}

/// The `message` of a JSON or JSON-RPC error or of AgentCore's `RUN_ERROR` frame, or else the whole body.
async fn reason(response: Response) -> String {
    let body = body(response).await.unwrap_or_default();
    let error: Value = serde_json::from_str(body.trim_start_matches("data:")).unwrap_or_default();
    let message = error["message"]
        .as_str()
        .or(error["error"]["message"].as_str());
    message.map_or(body, str::to_owned)
}

/// The start of another program's text, on one line and with nothing that steers a terminal.
pub fn excerpt(text: &str) -> String {
    let mut chars = text.trim().chars();
    let printable = |c: char| if c.is_control() { ' ' } else { c };
    let mut start: String = chars
        .by_ref()
        .take(MAX_SHOWN_CHARS)
        .map(printable)
        .collect();
    start.extend(chars.next().map(|_| '…'));
    start
}

/// Without the password and query, which can be secret.
pub fn shown(url: &Url) -> String {
    format!("{}{}", url.origin().ascii_serialization(), url.path())
}
