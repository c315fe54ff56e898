//! Who a request says it is from. The signature itself is not verified.

use http::Method;
use http::request::Parts;

use super::cloud::DEFAULT_ACCOUNT;
use super::model::Service;
use super::{timing, wire};
use crate::emulator::services::iam;
use crate::emulator::{Caller, Error, Result, Scope};

pub struct Signature {
    access_key_id: String,
    region: String,
    pub signing_name: String,
    session_token: Option<String>,
}

impl Signature {
    /// From the `Authorization` header, or from the query of a presigned S3 URL.
    pub fn of(request: &Parts) -> Option<Self> {
        let header = |name| request.headers.get(name)?.to_str().ok();
        if let Some(fields) =
            header("authorization").and_then(|value| value.strip_prefix("AWS4-HMAC-SHA256"))
        {
            let credential = fields.split_once("Credential=")?.1.split(',').next()?;
            return Self::parse(credential, header("x-amz-security-token"));
        }
        let query = wire::read_form(request.uri.query()?.as_bytes());
        let token = query.get("X-Amz-Security-Token").map(String::as_str);
        Self::parse(query.get("X-Amz-Credential")?, token)
            // Any web page can send a POST here, though it cannot set a header.
            .filter(|signature| signature.signing_name == "s3" && request.method != Method::POST)
    }

    fn parse(credential: &str, session_token: Option<&str>) -> Option<Self> {
        let [_, signing_name, region, _, access_key_id] =
            credential.rsplitn(5, '/').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        Some(Self {
            access_key_id: access_key_id.to_owned(),
            region: region.to_owned(),
            signing_name: signing_name.to_owned(),
            session_token: session_token.map(str::to_owned),
        })
    }

    pub fn caller(
        &self,
        cloud: &crate::emulator::Cloud,
        service: &Service,
    ) -> Result<(Caller, Scope)> {
        let is_region_letter =
            |letter: char| letter.is_ascii_lowercase() || letter.is_ascii_digit() || letter == '-';
        if !(1..=32).contains(&self.region.len()) || !self.region.chars().all(is_region_letter) {
            return Err(Error::new(
                "InvalidSignatureException",
                "Credential should be scoped to a valid region.",
            )
            .status(403));
        }
        let key = self.access_key_id.as_str();
        if !iam::is_issued_key(key) {
            let is_account = key.len() == 12 && key.bytes().all(|byte| byte.is_ascii_digit());
            let account = if is_account { key } else { DEFAULT_ACCOUNT };
            return Ok((Caller::Administrator, Scope::new(account, &self.region)));
        }
        let session = self
            .session_token
            .as_deref()
            .and_then(|token| iam::Session::resume(cloud, token));
        let session = session.ok_or_else(|| service.invalid_token())?;
        if session
            .expires
            .is_some_and(|expires| expires <= timing::now())
        {
            return Err(service.expired_token());
        }
        let scope = Scope::new(&session.account, &self.region);
        Ok((Caller::Role(session), scope))
    }
}
