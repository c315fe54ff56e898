//! Where one of the user's secrets is kept.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Place;

/// Each holds a name or an ARN. As JSON, it is what a launcher finds in `CORELIFT_SECRETS`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SecretId {
    Secret(String),
    Parameter(String),
}

impl SecretId {
    pub fn name(&self) -> &str {
        let (Self::Secret(name) | Self::Parameter(name)) = self;
        name
    }

    /// The region in its ARN, if it is given by one.
    pub(super) fn region(&self) -> Option<&str> {
        self.name().strip_prefix("arn:")?.split(':').nth(2)
    }

    /// What a policy has to name to cover it. A secret's ARN ends in six random characters.
    pub fn arns(&self, place: &Place) -> Vec<String> {
        match (self, self.region()) {
            (Self::Secret(arn), Some(_)) => vec![arn.clone(), format!("{arn}-??????")],
            (Self::Secret(name), None) => {
                vec![place.arn("secretsmanager", &format!("secret:{name}-??????"))]
            }
            (Self::Parameter(arn), Some(_)) => vec![arn.clone()],
            (Self::Parameter(name), None) => {
                let path = name.trim_start_matches('/');
                vec![place.arn("ssm", &format!("parameter/{path}"))]
            }
        }
    }
}

impl fmt::Display for SecretId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Secret(name) => write!(f, "the secret `{name}`"),
            Self::Parameter(name) => write!(f, "the parameter `{name}`"),
        }
    }
}
