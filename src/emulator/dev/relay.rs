//! Hands a call on to real AWS, signed with the user's own credentials.

use std::time::SystemTime;

use anyhow::{Context, Result};
use aws_credential_types::Credentials;
use aws_sigv4::http_request::{SignableBody, SignableRequest, SigningSettings, sign};
use axum::body::Body;
use axum::response::Response;
use bytes::Bytes;
use http::{HeaderMap, HeaderName, Method, header};

use crate::emulator::workload::outbound_client;

pub struct Relayed<'a> {
    pub signing_name: &'a str,
    pub region: &'a str,
    pub method: Method,
    pub url: String,
    pub headers: &'a HeaderMap,
    pub body: Bytes,
}

/// The headers that carry members of a call or its reply.
fn is_passed_on(name: &HeaderName) -> bool {
    [header::CONTENT_TYPE, header::ACCEPT].contains(name) || name.as_str().starts_with("x-amzn-")
}

impl Relayed<'_> {
    pub async fn send(self, credentials: Credentials) -> Result<Response> {
        let identity = credentials.into();
        let signer = aws_sigv4::sign::v4::SigningParams::builder()
            .identity(&identity)
            .region(self.region)
            .name(self.signing_name)
            .time(SystemTime::now())
            .settings(SigningSettings::default())
            .build()?
            .into();
        let passed = self.headers.iter().filter(|(name, _)| is_passed_on(name));
        let passed = passed.filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let passed: Vec<_> = passed.collect();
        let signable = SignableRequest::new(
            self.method.as_str(),
            &self.url,
            passed.iter().copied(),
            SignableBody::Bytes(&self.body),
        )?;
        let (signature, _) = sign(signable, &signer)?.into_parts();

        let mut request = outbound_client()?.request(self.method, &self.url);
        for (name, value) in signature.headers().chain(passed) {
            request = request.header(name, value);
        }
        let reply = request.body(self.body).send().await;
        let reply = reply.with_context(|| format!("could not reach {}", self.signing_name))?;
        let mut response = Response::builder().status(reply.status());
        for (name, value) in reply.headers() {
            if is_passed_on(name) {
                response = response.header(name, value);
            }
        }
        Ok(response.body(Body::from_stream(reply.bytes_stream()))?)
    }
}
