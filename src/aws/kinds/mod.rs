//! A folder for each service, and a file for each resource kind: its spec, then how it is read,
//! created, updated and deleted.

mod agentcore;
mod amplify;
mod apigateway;
mod cognito;
mod dynamodb;
mod ec2;
mod ecr;
mod iam;
mod lambda;
mod logs;
mod prelude;
mod s3;
mod scheduler;
mod secrets;
mod ssm;

pub use self::agentcore::*;
pub use self::amplify::*;
pub use self::apigateway::*;
pub use self::cognito::*;
pub use self::dynamodb::*;
pub use self::ec2::*;
pub use self::ecr::*;
pub use self::iam::*;
pub use self::lambda::*;
pub use self::logs::*;
pub use self::s3::*;
pub use self::scheduler::*;
pub use self::secrets::*;
pub use self::ssm::*;

use anyhow::{Context, Result};
use serde_json::Value;

use super::access::Grant;
use super::{Aws, Place};
use crate::engine::{Kind, KindOps};

/// The output that is `true` while AWS would refuse to delete the resource.
pub const DELETION_PROTECTION: &str = "deletion_protection";

/// What `iam-policy` and `status` need to know of a kind.
pub trait Described: Kind<Context = Aws> {
    /// Its page in the AWS console, with outputs and `account` in braces.
    const CONSOLE_PAGE: Option<&'static str> = None;

    /// What a deployer needs for it, the grant on the resource itself first.
    fn grants(&self, place: &Place) -> Vec<Grant>;
}

pub(super) struct KindInfo {
    name: &'static str,
    holds_data: bool,
    operations: fn() -> KindOps<Aws>,
    pub console_page: Option<&'static str>,
    pub grants: fn(&Value, &Place) -> Result<Vec<Grant>>,
}

const fn info<K: Described>() -> KindInfo {
    KindInfo {
        name: K::RULES.name,
        holds_data: K::RULES.data.is_some(),
        operations: KindOps::of::<K>,
        console_page: K::CONSOLE_PAGE,
        grants: |spec, place| Ok(K::deserialize(spec)?.grants(place)),
    }
}

const KINDS: &[KindInfo] = &[
    info::<Alias>(),
    info::<AmplifyApp>(),
    info::<AmplifyBranch>(),
    info::<AmplifyDomain>(),
    info::<AppClient>(),
    info::<ClientSecretCopy>(),
    info::<CodeObject>(),
    info::<Function>(),
    info::<Gateway>(),
    info::<GatewayTarget>(),
    info::<IdentityProvider>(),
    info::<Image>(),
    info::<LifecyclePolicy>(),
    info::<LogGroup>(),
    info::<LoginBranding>(),
    info::<Memory>(),
    info::<OauthProvider>(),
    info::<Parameter>(),
    info::<Permission>(),
    info::<Repository>(),
    info::<ResourceServer>(),
    info::<RestApi>(),
    info::<Role>(),
    info::<Runtime>(),
    info::<RuntimeEndpoint>(),
    info::<RuntimePolicy>(),
    info::<Schedule>(),
    info::<SecretLink>(),
    info::<SecurityGroup>(),
    info::<SiteContent>(),
    info::<StateBucket>(),
    info::<StoreBucket>(),
    info::<StoreTable>(),
    info::<Table>(),
    info::<User>(),
    info::<UserGroup>(),
    info::<UserPool>(),
    info::<UserPoolDomain>(),
];

pub fn kinds() -> Vec<KindOps<Aws>> {
    KINDS.iter().map(|kind| (kind.operations)()).collect()
}

pub fn holds_data(kind: &str) -> bool {
    described(kind).is_ok_and(|kind| kind.holds_data)
}

pub(super) fn described(name: &str) -> Result<&'static KindInfo> {
    let found = KINDS.iter().find(|kind| kind.name == name);
    found.with_context(|| format!("there is no resource kind `{name}`"))
}
