//! A Cognito user pool whose users sign in with their email address.

use aws_sdk_cognitoidentityprovider::types::{
    AccountRecoverySettingType, AdminCreateUserConfigType, DeletionProtectionType,
    IssuerConfigurationType, RecoveryOptionNameType, RecoveryOptionType,
    UserAttributeUpdateSettingsType, UserPoolTierType, UserPoolType, UsernameAttributeType,
    UsernameConfigurationType, VerifiedAttributeType,
};
use aws_smithy_runtime_api::client::orchestrator::HttpRequest;

use super::Invitation;
use crate::aws::DELETION_PROTECTION;
use crate::aws::context::REQUEST_TIMEOUT;
use crate::aws::create::create_once;
use crate::aws::http::fetch;
use crate::aws::kinds::prelude::*;
use crate::aws::retry::Backoff;

const WAIT: Wait = Wait::minutes(3, "user pool");
const LARGEST_PAGE: i32 = 60;
pub(super) const NO_SUCH_DOMAIN: &[Symptom] = &[("InvalidParameter", "no such domain")];

/// Outputs: `id`, `arn`, `issuer`, `discovery_url`, `deletion_protection`. Ready once that URL answers.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UserPool {
    pub name: String,
    pub self_sign_up: bool,
    #[serde(default)]
    pub invitation: Invitation,
    /// Deletion protection that corelift turned on. The team's own is neither seen nor changed.
    #[serde(default)]
    pub protected: bool,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for UserPool {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        data: Some("every user and password"),
        ..Rules::named("user_pool")
    };

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        if let Some(id) = known.get("id")
            && let Some(live) = self.read_id(cx, id, known).await?
        {
            return Ok(Some(live));
        }
        // Names need not be unique, so somebody else's pool of this name is not in our way.
        for pool in list!(
            cx.cognito().list_user_pools().max_results(LARGEST_PAGE),
            user_pools
        )
        .await?
        {
            if pool.name() == Some(&self.name)
                && let Some(live) = self.read_id(cx, &text(pool.id), known).await?
                && !live.foreign
            {
                return Ok(Some(live));
            }
        }
        Ok(None)
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let recovery = RecoveryOptionType::builder()
            .name(RecoveryOptionNameType::VerifiedEmail)
            .priority(1)
            .build()?;
        let verify_changes = UserAttributeUpdateSettingsType::builder()
            .attributes_require_verification_before_update(VerifiedAttributeType::Email);
        let request = cx
            .cognito()
            .create_user_pool()
            .pool_name(&self.name)
            .username_attributes(UsernameAttributeType::Email)
            .username_configuration(
                UsernameConfigurationType::builder()
                    .case_sensitive(false)
                    .build()?,
            )
            .auto_verified_attributes(VerifiedAttributeType::Email)
            .user_attribute_update_settings(verify_changes.build())
            .account_recovery_setting(
                AccountRecoverySettingType::builder()
                    .recovery_mechanisms(recovery)
                    .build(),
            )
            .admin_create_user_config(self.sign_up(None))
            .deletion_protection(self.protection())
            // Managed login needs this tier, and `Endpoints::issuer` this issuer.
            .user_pool_tier(UserPoolTierType::Essentials)
            .issuer_configuration(
                IssuerConfigurationType::builder()
                    .r#type("ORIGINAL".into())
                    .build(),
            )
            .set_user_pool_tags(map(&self.tags));
        let send = || {
            request
                .clone()
                .customize()
                .mutate_request(drop_unused_days)
                .send()
        };
        create_once(self, cx, &[], send)
            .await?
            .outputs(|reply| Ok(pool_outputs(cx, &present(reply.user_pool, "user pool")?)))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let mut outputs = live.outputs.clone();
        if needs_write(live, self) {
            let mut pool = present(describe(cx, output(&outputs, "id")?).await?, "user pool")?;
            if self.protected != live.spec.protected {
                pool.deletion_protection = Some(self.protection());
            }
            outputs = pool_outputs(cx, &pool);
            self.rewrite(cx, pool).await?;
        }
        retag!(
            cx.cognito(),
            output(&live.outputs, "arn")?,
            &live.spec.tags,
            &self.tags
        );
        Ok(outputs)
    }

    /// A gateway or runtime made before the discovery document is served fails for good.
    async fn wait_ready(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let (client, url) = (cx.http()?, output(outputs, "discovery_url")?);
        WAIT.ready(|| async {
            let reply = fetch("GET", client.get(url).timeout(REQUEST_TIMEOUT)).await;
            let busy =
                |fault| Health::Busy(format!("not serving its discovery document ({fault})"));
            Ok(Some(reply.map_or_else(busy, |_| Health::Ready)))
        })
        .await
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let id = output(outputs, "id")?;
        // A domain that the team gave the pool, such as a custom one, would block this for good.
        let pool = describe(cx, id).await?.filter(|pool| !is_protected(pool));
        for domain in pool
            .into_iter()
            .flat_map(|pool| [pool.domain, pool.custom_domain])
            .flatten()
        {
            let request = cx.cognito().delete_user_pool_domain().user_pool_id(id);
            send!(request.domain(domain))
                .await
                .unless(&[NO_SUCH_DOMAIN, MISSING].concat())?;
        }
        let request = cx.cognito().delete_user_pool().user_pool_id(id);
        send!(request, &[("InvalidParameter", "domain configured")])
            .await
            .or_gone()
    }
}

impl UserPool {
    async fn read_id(&self, cx: &Aws, id: &str, known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(pool) = describe(cx, id).await? else {
            return Ok(None);
        };
        let outputs = pool_outputs(cx, &pool);
        let protected = self.protected && is_protected(&pool);
        let joining = pool.admin_create_user_config();
        let closed = joining.is_some_and(|it| it.allow_admin_create_user_only);
        let invitation = self
            .invitation
            .found(joining.and_then(|it| it.invite_message_template()));
        let ownership = Ownership::of(&self.tags, pool.user_pool_tags.unwrap_or_default())
            .or_recorded(known, id);
        let spec = |tags| Self {
            name: text(pool.name),
            self_sign_up: !closed,
            invitation,
            protected,
            tags,
        };
        Ok(Some(ownership.live(Health::Ready, outputs, spec)))
    }

    fn protection(&self) -> DeletionProtectionType {
        if self.protected {
            DeletionProtectionType::Active
        } else {
            DeletionProtectionType::Inactive
        }
    }

    fn sign_up(&self, now: Option<AdminCreateUserConfigType>) -> AdminCreateUserConfigType {
        AdminCreateUserConfigType::builder()
            .allow_admin_create_user_only(!self.self_sign_up)
            .set_invite_message_template(
                self.invitation
                    .template(now.and_then(|now| now.invite_message_template)),
            )
            .build()
    }

    /// UpdateUserPool resets whatever it is not sent. The template stands for the three older
    /// verification message fields, which mirror it.
    async fn rewrite(&self, cx: &Aws, now: UserPoolType) -> Result<()> {
        let request = cx
            .cognito()
            .update_user_pool()
            .set_user_pool_id(now.id)
            .pool_name(&self.name)
            .admin_create_user_config(self.sign_up(now.admin_create_user_config))
            .set_account_recovery_setting(now.account_recovery_setting)
            .set_acr_configuration(now.acr_configuration)
            .set_auto_verified_attributes(now.auto_verified_attributes)
            .set_deletion_protection(now.deletion_protection)
            .set_device_configuration(now.device_configuration)
            .set_email_configuration(now.email_configuration)
            .set_issuer_configuration(now.issuer_configuration)
            .set_key_configuration(now.key_configuration)
            .set_lambda_config(now.lambda_config)
            .set_mfa_configuration(now.mfa_configuration)
            .set_policies(now.policies)
            .set_sms_authentication_message(now.sms_authentication_message)
            .set_sms_configuration(now.sms_configuration)
            .set_user_attribute_update_settings(now.user_attribute_update_settings)
            .set_user_pool_add_ons(now.user_pool_add_ons)
            .set_user_pool_tags(now.user_pool_tags)
            .set_user_pool_tier(now.user_pool_tier)
            .set_verification_message_template(now.verification_message_template);
        let send = || {
            request
                .clone()
                .customize()
                .mutate_request(drop_unused_days)
                .send()
        };
        Backoff::new(&[]).run(send).await.map(drop)
    }
}

/// Cognito refuses `UnusedAccountValidityDays` beside a password policy, and the SDK always sends it.
fn drop_unused_days(request: &mut HttpRequest) {
    let body = request.body().bytes().unwrap_or_default();
    if let Ok(mut input) = serde_json::from_slice::<Value>(body)
        && let Some(settings) = input["AdminCreateUserConfig"].as_object_mut()
    {
        settings.remove("UnusedAccountValidityDays");
        let body = input.to_string();
        request
            .headers_mut()
            .insert("content-length", body.len().to_string());
        *request.body_mut() = body.into();
    }
}

async fn describe(cx: &Aws, id: &str) -> Result<Option<UserPoolType>> {
    let reply = send!(cx.cognito().describe_user_pool().user_pool_id(id))
        .await
        .found()?;
    Ok(reply.and_then(|reply| reply.user_pool))
}

fn is_protected(pool: &UserPoolType) -> bool {
    pool.deletion_protection == Some(DeletionProtectionType::Active)
}

fn pool_outputs(cx: &Aws, pool: &UserPoolType) -> Outputs {
    let (id, endpoints) = (text(pool.id()), &cx.place.endpoints);
    outputs([
        ("id", &id),
        ("arn", &text(pool.arn())),
        ("issuer", &endpoints.issuer(&id)),
        ("discovery_url", &endpoints.discovery(&id)),
        (DELETION_PROTECTION, &is_protected(pool).to_string()),
    ])
}

/// A grant on the stack's pool, for the kinds that live in it.
pub(super) fn in_pool() -> Grant {
    Grant::on_parent("cognito-idp", UserPool::RULES.name)
}

impl Described for UserPool {
    const CONSOLE_PAGE: Option<&'static str> = Some("cognito/v2/idp/user-pools/{id}/overview");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        vec![
            Grant::on("cognito-idp", [place.arn("cognito-idp", "userpool/*")])
                .read("DescribeUserPool")
                .write("UpdateUserPool TagResource UntagResource DeleteUserPool"),
            Grant::anywhere("cognito-idp")
                .read("ListUserPools")
                .write("CreateUserPool"),
        ]
    }
}
