//! A failed request, in one form for every service, and what can be done about it.

use std::any::type_name;
use std::error::Error;
use std::fmt;

use anyhow::Result;
use aws_smithy_runtime_api::client::orchestrator::HttpResponse;
use aws_smithy_runtime_api::client::result::SdkError;
use aws_smithy_types::error::metadata::ProvideErrorMetadata;

use crate::hint::with_hint;

/// Part of an error code, and part of its message in lower case. Empty text matches anything.
pub type Symptom = (&'static str, &'static str);

pub const MISSING: &[Symptom] = &[("NotFound", ""), ("NoSuch", "")];

pub const EXISTS: &[Symptom] = &[
    ("Exists", ""),
    ("Duplicate", ""),
    ("BucketAlreadyOwnedByYou", ""),
    ("", "already exist"),
];

const THROTTLED: &[Symptom] = &[
    ("Throttl", ""),
    ("TooManyRequests", ""),
    ("TooManyUpdates", ""),
    ("RequestLimitExceeded", ""),
    ("SlowDown", ""),
    // An account's first runtime, whose service-linked role IAM was too busy to make.
    ("QuotaExceeded", "rate limit exceeded"),
    ("ConcurrentModification", ""),
    ("ConditionalRequestConflict", ""),
    ("OperationAborted", ""),
    // Amplify's CreateApp, and a DynamoDB table within seconds of a change to its tags.
    ("BadRequest", "rate exceeded"),
    ("LimitExceeded", "tags are being updated"),
];

/// S3 gives this the status of a client's error.
const STALLED_UPLOAD: &[Symptom] = &[("RequestTimeout", "")];

const EXPIRED: &[Symptom] = &[
    ("ExpiredToken", ""),
    ("RequestExpired", ""),
    ("", "token included in the request is expired"),
];

const WRONG_CLOCK: &[Symptom] = &[
    ("RequestTimeTooSkewed", ""),
    ("Signature", "signature expired"),
    ("Signature", "signature not yet current"),
];

const BAD_CREDENTIALS: &[Symptom] = &[
    ("AuthFailure", ""),
    ("InvalidClientTokenId", ""),
    ("UnrecognizedClient", ""),
    ("InvalidAccessKeyId", ""),
    ("SignatureDoesNotMatch", ""),
    ("InvalidSignature", ""),
];

pub const DENIED: &[Symptom] = &[("AccessDenied", ""), ("UnauthorizedOperation", "")];

/// A service cannot assume the role that it was given, or that role lacks a right.
const ROLE_REFUSED: &[Symptom] = &[
    ("Validation", "role validation failed"),
    ("Validation", "access denied"),
    ("Validation", "assumerole"),
    ("Validation", "assume the role"),
    ("Validation", "lacks permission"),
    ("InvalidParameterValue", "cannot be assumed"),
    ("InvalidParameterValue", "execution role"),
];

const OVER_QUOTA: &[Symptom] = &[
    ("QuotaExceeded", ""),
    ("LimitExceeded", ""),
    ("CodeStorageExceeded", ""),
    ("TooManyBuckets", ""),
    ("BadRequest", "maximum number of"),
];

pub const SIGN_IN_HINT: &str = "sign in (`aws login` or `aws sso login`), choose a profile with --profile, or use --local, which needs no account";

#[derive(Debug)]
pub struct Fault {
    /// Such as `iam:CreateRole`.
    pub operation: String,
    pub code: String,
    pub message: String,
    pub request_id: Option<String>,
    pub delivery: Delivery,
}

/// How far a failed request got.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Delivery {
    /// The service answered with this HTTP status.
    Status(u16),
    /// The request may or may not have been acted on.
    NoReply,
    /// The service acted, and its reply could not be parsed.
    Unparsed,
    NotSent,
}

impl Fault {
    pub fn unanswered(operation: &str, delivery: Delivery, cause: &(dyn Error + 'static)) -> Self {
        let causes = std::iter::successors(Some(cause), |&cause| cause.source());
        Self {
            operation: operation.into(),
            code: String::new(),
            message: itertools::join(causes, ": "),
            request_id: None,
            delivery,
        }
    }

    pub fn shows(&self, symptoms: &[Symptom]) -> bool {
        let message = self.message.to_lowercase();
        let matches = |(code, text): &Symptom| self.code.contains(code) && message.contains(text);
        matches!(self.delivery, Delivery::Status(_)) && symptoms.iter().any(matches)
    }

    pub fn is_throttle(&self) -> bool {
        self.delivery == Delivery::Status(429) && !self.is_quota() || self.shows(THROTTLED)
    }

    /// API Gateway and Amplify answer a full quota with the status of a throttle.
    fn is_quota(&self) -> bool {
        self.shows(OVER_QUOTA) && !self.shows(THROTTLED)
    }

    /// Whether the service may have acted although the call failed.
    pub fn is_uncertain(&self) -> bool {
        matches!(
            self.delivery,
            Delivery::NoReply | Delivery::Unparsed | Delivery::Status(408 | 500 | 502..=504)
        ) || self.shows(STALLED_UPLOAD)
    }

    fn next_step(&self) -> Option<String> {
        Some(if self.shows(EXPIRED) {
            "your AWS credentials have expired: renew them, then run the same command again".into()
        } else if self.shows(WRONG_CLOCK) {
            "set this computer's clock, which is more than five minutes off".into()
        } else if self.shows(BAD_CREDENTIALS) {
            format!("AWS does not accept these credentials: {SIGN_IN_HINT}")
        } else if self.shows(DENIED) {
            "give these credentials the policy that `corelift iam-policy` prints".into()
        } else if self.is_quota() {
            "delete resources that you no longer use, or raise this quota in the Service Quotas console".into()
        } else if self.delivery == Delivery::NoReply {
            "check your network, proxy and AWS_ENDPOINT_URL, then run the same command again".into()
        } else if self.delivery == Delivery::Unparsed {
            "run the same command again; if it lasts, undo what was last changed on this resource outside corelift, or upgrade corelift".into()
        } else if self.is_throttle() || self.is_uncertain() {
            "AWS is busy or having trouble: run the same command again in a few minutes".into()
        } else {
            return None;
        })
    }

    pub fn explained(self) -> anyhow::Error {
        match self.next_step() {
            Some(next_step) => with_hint(self.into(), next_step),
            None => self.into(),
        }
    }

    pub fn behind(error: &anyhow::Error) -> Option<&Self> {
        error.chain().find_map(|link| link.downcast_ref())
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let operation = &self.operation;
        match self.delivery {
            Delivery::Status(status) if self.code.is_empty() => {
                write!(f, "{operation} returned HTTP {status}")
            }
            Delivery::Status(_) => write!(f, "{operation} returned {}", self.code),
            Delivery::NoReply => write!(f, "{operation} got no reply"),
            Delivery::Unparsed => write!(f, "{operation} gave a reply that corelift cannot read"),
            Delivery::NotSent => write!(f, "{operation} could not be sent"),
        }?;
        if !self.message.is_empty() {
            write!(f, ": {}", self.message)?;
        }
        match &self.request_id {
            Some(id) => write!(f, " (request id {id})"),
            None => Ok(()),
        }
    }
}

impl Error for Fault {}

impl<E: ProvideErrorMetadata + Error + 'static> From<SdkError<E, HttpResponse>> for Fault {
    fn from(error: SdkError<E, HttpResponse>) -> Self {
        let operation = operation_of(type_name::<E>());
        let delivery = match &error {
            SdkError::ServiceError(reply) if reply.raw().status().is_success() => {
                Delivery::Unparsed
            }
            SdkError::ServiceError(reply) => {
                let (meta, raw) = (reply.err().meta(), reply.raw());
                return Self {
                    operation,
                    code: meta.code().unwrap_or_default().into(),
                    message: meta.message().unwrap_or_default().into(),
                    request_id: request_id(|name| raw.headers().get(name)),
                    delivery: Delivery::Status(raw.status().as_u16()),
                };
            }
            SdkError::DispatchFailure(failure)
                if failure.is_io() || failure.is_timeout() || failure.as_other().is_some() =>
            {
                Delivery::NoReply
            }
            SdkError::DispatchFailure(_) | SdkError::ConstructionFailure(_) => Delivery::NotSent,
            _ => Delivery::NoReply,
        };
        Self::unanswered(&operation, delivery, error.source().unwrap_or(&error))
    }
}

pub fn request_id<'a>(header: impl Fn(&'static str) -> Option<&'a str>) -> Option<String> {
    let id = header("x-amzn-requestid").or_else(|| header("x-amz-request-id"));
    id.map(String::from)
}

/// The SDK's errors do not hold their operation, but their type is named after it.
fn operation_of(error_type: &str) -> String {
    let (krate, _) = error_type.split_once("::").unwrap_or_default();
    let (_, name) = error_type.rsplit_once("::").unwrap_or_default();
    let service = match krate.trim_start_matches("aws_sdk_") {
        "bedrockagentcore" | "bedrockagentcorecontrol" => "bedrock-agentcore",
        "cloudwatchlogs" => "logs",
        "cognitoidentityprovider" => "cognito-idp",
        service => service,
    };
    format!("{service}:{}", name.trim_end_matches("Error"))
}

/// Turns the faults that are an answer, such as "not found", into `None`.
pub trait Tolerant<T>: Sized {
    fn unless(self, symptoms: &[Symptom]) -> Result<Option<T>>;

    fn found(self) -> Result<Option<T>> {
        self.unless(MISSING)
    }

    /// For a delete: what is not there has been deleted.
    fn or_gone(self) -> Result<()> {
        self.found().map(drop)
    }
}

impl<T> Tolerant<T> for Result<T> {
    fn unless(self, symptoms: &[Symptom]) -> Result<Option<T>> {
        match self {
            Ok(reply) => Ok(Some(reply)),
            Err(error) if shows(&error, symptoms) => Ok(None),
            Err(error) => Err(error),
        }
    }
}

pub fn shows(error: &anyhow::Error, symptoms: &[Symptom]) -> bool {
    Fault::behind(error).is_some_and(|fault| fault.shows(symptoms))
}

/// Whether a service refused the role that a resource runs under, as against the caller's.
pub fn refuses_role(error: &anyhow::Error) -> bool {
    shows(error, ROLE_REFUSED)
}

/// A field that the API's model leaves optional, but that AWS always sends.
pub fn present<T>(field: Option<T>, name: &str) -> Result<T> {
    field.ok_or_else(|| anyhow::anyhow!("AWS's reply has no {name}"))
}
