//! Requests without an SDK client: plain ones, and signed ones to services that get a call or two.

use std::time::SystemTime;

use anyhow::Result;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use aws_sigv4::sign::v4::SigningParams;
use reqwest::{Method, RequestBuilder};
use serde::Deserialize;

use super::Aws;
use super::context::REQUEST_TIMEOUT;
use super::fault::{Delivery, Fault, request_id};
use super::xml::Element;

/// The fields of an error body in AWS's JSON protocols and in OAuth.
#[derive(Default, Deserialize)]
#[serde(default)]
struct JsonError {
    error: String,
    #[serde(alias = "error_description")]
    message: String,
    /// A body may have both spellings, which an alias would refuse.
    #[serde(rename = "Message")]
    capital_message: Option<String>,
}

/// Sends a request once and gives the body of a successful reply.
pub async fn fetch(operation: &str, request: RequestBuilder) -> Result<String, Fault> {
    // An upload URL is a credential, so no URL goes into a message.
    let no_reply = |error: reqwest::Error| {
        Fault::unanswered(operation, Delivery::NoReply, &error.without_url())
    };
    let reply = request.send().await.map_err(no_reply)?;
    let (status, headers) = (reply.status(), reply.headers().clone());
    let body = reply.text().await.map_err(no_reply)?;
    if status.is_success() {
        return Ok(body);
    }
    let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
    let (code, message) = match serde_json::from_str::<JsonError>(&body) {
        Ok(json) => {
            let code = header("x-amzn-errortype").and_then(|code| code.split(':').next());
            let message = json.capital_message.unwrap_or(json.message);
            (code.map_or(json.error, String::from), message)
        }
        Err(_) => {
            let xml = Element::parse(&body).unwrap_or_default();
            (xml.text("Code").into(), xml.text("Message").into())
        }
    };
    Err(Fault {
        operation: operation.into(),
        code,
        message,
        request_id: request_id(header),
        delivery: Delivery::Status(status.as_u16()),
    })
}

/// A request with a SigV4 signature, which stays valid for longer than it is retried.
#[derive(Clone)]
pub struct Signed {
    operation: String,
    client: reqwest::Client,
    request: http::Request<String>,
}

impl Signed {
    /// `operation` is `service:Name`, where the service is also the host's and the signature's.
    pub async fn new(
        cx: &Aws,
        operation: &str,
        method: Method,
        path: &str,
        (content_type, body): (&str, String),
    ) -> Result<Self> {
        let (service, _) = operation.split_once(':').unwrap_or_default();
        let url = format!("{}{path}", cx.place.endpoints.service(service));
        let identity = cx.credentials().await?.into();
        let parameters = SigningParams::builder()
            .identity(&identity)
            .region(&cx.place.region)
            .name(service)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?;
        let headers = [("content-type", content_type)].into_iter();
        let signable = SignableRequest::new(
            method.as_str(),
            &url,
            headers,
            SignableBody::Bytes(body.as_bytes()),
        )?;
        let (signature, _) = sign(signable, &parameters.into())?.into_parts();
        let request = http::Request::builder().method(method).uri(&url);
        let mut request = request.header("content-type", content_type).body(body)?;
        signature.apply_to_request_http1x(&mut request);
        Ok(Self {
            operation: operation.into(),
            client: cx.http()?,
            request,
        })
    }

    pub async fn send(self) -> Result<String, Fault> {
        let (head, body) = self.request.into_parts();
        let request = self
            .client
            .request(head.method, head.uri.to_string())
            .headers(head.headers);
        fetch(&self.operation, request.body(body).timeout(REQUEST_TIMEOUT)).await
    }
}
