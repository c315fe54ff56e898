//! The code that each service gives to a refusal that all of them make.

use super::wire::Refusal;
use super::{model::Protocol, model::Service};
use crate::emulator::Error;

impl Service {
    /// The awsJson services answer every client error with 400.
    fn forbidden(&self, code: &str, message: String) -> Error {
        let is_json = self
            .model()
            .is_ok_and(|model| model.protocol == Protocol::Json);
        Error::new(code, message).status(if is_json { 400 } else { 403 })
    }

    pub fn invalid(&self, refusal: Refusal) -> Error {
        let (code, message) = match refusal {
            Refusal::Malformed(message) => match self.name {
                "s3" => ("MalformedXML", message),
                "iam" | "sts" => ("MalformedInput", message),
                "ec2" => ("InvalidParameterValue", message),
                _ => ("SerializationException", message),
            },
            Refusal::Constraints(message) => match self.name {
                "amplify" | "apigateway" => ("BadRequestException", message),
                "cognito-idp" | "ecr" | "logs" => ("InvalidParameterException", message),
                "iam" | "sts" => ("ValidationError", message),
                "s3" => ("InvalidArgument", message),
                "ec2" => ("InvalidParameterValue", message),
                _ => ("ValidationException", message),
            },
        };
        Error::new(code, message).status(400)
    }

    pub fn denied(&self, message: String) -> Error {
        let code = match self.name {
            "iam" | "sts" | "s3" => "AccessDenied",
            "ec2" => "UnauthorizedOperation",
            _ => "AccessDeniedException",
        };
        self.forbidden(code, message)
    }

    pub fn unsigned(&self) -> Error {
        self.forbidden(
            "MissingAuthenticationTokenException",
            "Missing Authentication Token".into(),
        )
    }

    pub fn invalid_token(&self) -> Error {
        let code = match self.name {
            "iam" | "sts" => "InvalidClientTokenId",
            "s3" => "InvalidAccessKeyId",
            "ec2" => "AuthFailure",
            _ => "UnrecognizedClientException",
        };
        self.forbidden(
            code,
            "The security token included in the request is invalid.".into(),
        )
    }

    pub fn expired_token(&self) -> Error {
        let message = "The security token included in the request is expired".to_owned();
        match self.name {
            "iam" | "sts" => self.forbidden("ExpiredToken", message),
            "s3" => Error::new("ExpiredToken", "The provided token has expired."),
            "ec2" => Error::new("RequestExpired", "Request has expired."),
            _ => self.forbidden("ExpiredTokenException", message),
        }
    }

    pub fn throttled(&self, operation: &str) -> Error {
        if (self.name, operation) == ("amplify", "CreateApp") {
            return Error::new(
                "BadRequestException",
                "Rate exceeded while calling CreateApp, please slow down or try again later.",
            );
        }
        if operation == "CreateAgentRuntime" {
            let message = "Failed creating service linked role. Rate limit exceeded from IAM";
            return Error::new("ServiceQuotaExceededException", message).status(402);
        }
        let (code, status) = match self.name {
            "amplify" | "apigateway" | "lambda" => ("TooManyRequestsException", 429),
            "cognito-idp" => ("TooManyRequestsException", 400),
            "iam" | "sts" => ("Throttling", 400),
            "s3" => ("SlowDown", 503),
            "ec2" => ("RequestLimitExceeded", 503),
            "dynamodb" | "ecr" | "logs" | "secretsmanager" | "ssm" => ("ThrottlingException", 400),
            _ if self.name == "xray" || operation.contains("Memor") => ("ThrottledException", 429),
            _ => ("ThrottlingException", 429),
        };
        Error::new(code, "Rate exceeded").status(status)
    }

    pub fn over_quota(&self) -> Error {
        let code = match self.name {
            "amplify" | "apigateway" | "cognito-idp" | "dynamodb" | "ecr" | "logs"
            | "secretsmanager" => "LimitExceededException",
            "iam" => "LimitExceeded",
            "lambda" => "CodeStorageExceededException",
            "s3" => "TooManyBuckets",
            "ssm" => "ParameterLimitExceeded",
            "ec2" => "ResourceLimitExceeded",
            _ => "ServiceQuotaExceededException",
        };
        Error::new(
            code,
            "The account's quota for this resource has been reached",
        )
    }

    pub fn server_error(&self) -> Error {
        let code = if self.name == "s3" {
            "InternalError"
        } else {
            "InternalFailure"
        };
        Error::new(code, "We encountered an internal error. Please try again.").status(500)
    }

    /// The largest request that it takes, in bytes.
    pub fn body_limit(&self) -> usize {
        const MIB: usize = 1 << 20;
        match self.name {
            "bedrock-agentcore" => 100 * MIB,
            "lambda" => 70 * MIB,
            "bedrock-runtime" | "ecr" => 28 * MIB,
            "dynamodb" => 16 * MIB,
            _ => 6 * MIB,
        }
    }
}
