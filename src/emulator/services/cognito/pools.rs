//! User pools, and the state that holds everything in them but users.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::branding::Branding;
use super::domains::Domain;
use super::{invalid, sessions, users};
use crate::emulator::core::ids::{self, Arn};
use crate::emulator::core::tags::Tags;
use crate::emulator::core::timing::now;
use crate::emulator::{Call, Cloud, Error, Fields, Result, State};

const TOTP: &str = "SoftwareTokenMfaConfiguration";
/// What UpdateUserPool leaves as it is when the request does not mention it.
const LASTING: &[&str] = &[
    "Id",
    "Arn",
    "Name",
    "CreationDate",
    "UserPoolTier",
    "SchemaAttributes",
    "AliasAttributes",
    "UsernameAttributes",
    "UsernameConfiguration",
    "DcrConfiguration",
    TOTP,
];
const STANDARD_ATTRIBUTES: &str = "sub name given_name family_name middle_name nickname preferred_username \
    profile picture website email email_verified gender birthdate zoneinfo locale phone_number \
    phone_number_verified address updated_at";

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Pools(pub BTreeMap<String, Pool>);

impl State for Pools {
    const NAME: &'static str = "cognito";
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Pool {
    pub settings: Value,
    pub tags: Tags,
    pub domain: Option<Domain>,
    pub clients: BTreeMap<String, Value>,
    pub resource_servers: BTreeMap<String, Value>,
    pub brandings: BTreeMap<String, Branding>,
    pub groups: BTreeMap<String, Value>,
    pub providers: BTreeMap<String, Value>,
}

impl Pool {
    pub fn id(&self) -> &str {
        self.settings.text("Id")
    }

    pub fn region(&self) -> &str {
        self.id().split_once('_').map_or("", |(region, _)| region)
    }

    pub fn signs_in_by_email(&self) -> bool {
        self.settings.texts("UsernameAttributes").contains(&"email")
    }

    pub fn ignores_case(&self) -> bool {
        self.settings["UsernameConfiguration"]["CaseSensitive"] == false
    }

    pub fn allows_sign_up(&self) -> bool {
        !self.settings["AdminCreateUserConfig"].flag("AllowAdminCreateUserOnly")
    }

    /// The pool that the request names.
    pub fn of(call: &Call) -> Result<Self> {
        let id = call.text("UserPoolId");
        call.state::<Pools>()?
            .0
            .get(id)
            .cloned()
            .ok_or_else(|| missing(id))
    }

    pub fn change<T>(call: &Call, change: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let id = call.text("UserPoolId");
        call.update(|pools: &mut Pools| change(pools.0.get_mut(id).ok_or_else(|| missing(id))?))
    }

    /// Searches every account and region.
    pub fn find(cloud: &Cloud, wanted: impl Fn(&Self) -> bool) -> Result<Option<Self>> {
        cloud.find(|_, pools: &Pools| pools.0.values().find(|pool| wanted(pool)).cloned())
    }

    fn description(&self, cloud: &Cloud) -> Result<Value> {
        Ok(json!({"UserPool": self.settings.merged(json!({
            "UserPoolTags": self.tags,
            "Domain": self.live_domain(cloud).map(|domain| &domain.prefix),
            "EstimatedNumberOfUsers": users::table(cloud, self)?.lock().rows().len(),
        }))}))
    }
}

fn missing(id: &str) -> Error {
    Error::not_found(format!("User pool {id} does not exist."))
}

/// The request's settings, with Cognito's default for each that it leaves out.
fn settings(input: &Value, lasting: Value) -> Result<Value> {
    let (policies, admin) = (&input["Policies"], &input["AdminCreateUserConfig"]);
    let temporary_days = &policies["PasswordPolicy"]["TemporaryPasswordValidityDays"];
    let unused_days = &admin["UnusedAccountValidityDays"];
    if temporary_days.is_number() && unused_days.is_number() {
        return Err(invalid(
            "Please use TemporaryPasswordValidityDays in PasswordPolicy instead of UnusedAccountValidityDays",
        ));
    }
    check_messaging(&lasting.merged(input.clone()))?;
    let days = temporary_days
        .as_u64()
        .or(unused_days.as_u64())
        .filter(|&days| days > 0)
        .unwrap_or(7);
    let strict = !policies.has("PasswordPolicy");
    let password_policy = json!({
        "MinimumLength": 8,
        "RequireUppercase": strict,
        "RequireLowercase": strict,
        "RequireNumbers": strict,
        "RequireSymbols": strict,
    });
    let password_policy = password_policy.merged(policies["PasswordPolicy"].clone());
    let defaults = json!({
        "DeletionProtection": "INACTIVE",
        "LambdaConfig": {},
        "MfaConfiguration": "OFF",
        "UserPoolTier": "ESSENTIALS",
        "IssuerConfiguration": {"Type": "ORIGINAL"},
        "EmailConfiguration": {"EmailSendingAccount": "COGNITO_DEFAULT"},
        "VerificationMessageTemplate": {"DefaultEmailOption": "CONFIRM_WITH_CODE"},
        "UserAttributeUpdateSettings": {"AttributesRequireVerificationBeforeUpdate": []},
        "AccountRecoverySetting": {"RecoveryMechanisms": [
            {"Priority": 1, "Name": "verified_email"},
            {"Priority": 2, "Name": "verified_phone_number"},
        ]},
    });
    let mut settings = defaults.merged(lasting).merged(input.clone()).merged(json!({
        "LastModifiedDate": now(),
        "Policies": json!({"SignInPolicy": {"AllowedFirstAuthFactors": ["PASSWORD"]}}).merged(policies.clone()),
        "AdminCreateUserConfig": json!({"AllowAdminCreateUserOnly": false}).merged(admin.clone()),
    }));
    settings["Policies"]["PasswordPolicy"] =
        password_policy.merged(json!({"TemporaryPasswordValidityDays": days}));
    settings["AdminCreateUserConfig"]["UnusedAccountValidityDays"] = days.into();
    if input.has("PoolName") {
        settings["Name"] = input["PoolName"].clone();
    }
    Ok(settings)
}

fn check_messaging(input: &Value) -> Result<()> {
    let verified = input.texts("AutoVerifiedAttributes");
    let has_mfa = !matches!(input.text("MfaConfiguration"), "" | "OFF");
    let needs_sms = verified.contains(&"phone_number") || (has_mfa && !input[TOTP].flag("Enabled"));
    if needs_sms && !input.has("SmsConfiguration") {
        return Err(invalid(
            "SMS configuration is required when MFA or phone_number verification is turned on",
        ));
    }
    let guarded =
        input["UserAttributeUpdateSettings"].texts("AttributesRequireVerificationBeforeUpdate");
    if !guarded.iter().all(|attribute| verified.contains(attribute)) {
        return Err(invalid(
            "All attributes in AttributesRequireVerificationBeforeUpdate must exist in AutoVerifiedAttributes",
        ));
    }
    let template = &input["AdminCreateUserConfig"]["InviteMessageTemplate"];
    let mut bodies = ["EmailMessage", "SMSMessage"]
        .into_iter()
        .filter_map(|member| template[member].as_str());
    if bodies.any(|body| !body.contains("{username}") || !body.contains("{####}")) {
        return Err(invalid(
            "An invitation message must contain {username} and {####}",
        ));
    }
    Ok(())
}

fn schema(given: &[Value]) -> Vec<Value> {
    let describe = |name: &str| {
        let text = |shortest: &str, longest: &str| json!({"AttributeDataType": "String", "StringAttributeConstraints": {"MinLength": shortest, "MaxLength": longest}});
        let data_type = match name {
            "email_verified" | "phone_number_verified" => json!({"AttributeDataType": "Boolean"}),
            "updated_at" => {
                json!({"AttributeDataType": "Number", "NumberAttributeConstraints": {"MinValue": "0"}})
            }
            "sub" => text("1", "2048"),
            "birthdate" => text("10", "10"),
            _ if name.starts_with("custom:") => json!({"AttributeDataType": "String"}),
            _ => text("0", "2048"),
        };
        let is_sub = name == "sub";
        data_type.merged(json!({"Name": name, "DeveloperOnlyAttribute": false, "Mutable": !is_sub, "Required": is_sub}))
    };
    let mut attributes: Vec<Value> = STANDARD_ATTRIBUTES
        .split_whitespace()
        .map(describe)
        .collect();
    for entry in given {
        match attributes
            .iter_mut()
            .find(|standard| standard["Name"] == entry["Name"])
        {
            Some(standard) => *standard = standard.merged(entry.clone()),
            None => {
                let name = format!("custom:{}", entry.text("Name"));
                attributes.push(
                    describe(&name)
                        .merged(entry.clone())
                        .merged(json!({"Name": name})),
                );
            }
        }
    }
    attributes
}

pub fn create(call: &Call) -> Result<Value> {
    if !call.input.list("UsernameAttributes").is_empty()
        && !call.input.list("AliasAttributes").is_empty()
    {
        return Err(invalid(
            "Only one of the aliasAttributes or usernameAttributes can be set in a User Pool.",
        ));
    }
    let id = format!(
        "{}_{}",
        call.scope.region,
        ids::random(ids::ALPHANUMERIC, 9)
    );
    let identity = json!({
        "Id": id,
        "Arn": call.arn("cognito-idp", format_args!("userpool/{id}")),
        "CreationDate": now(),
        "SchemaAttributes": schema(call.input.list("Schema")),
    });
    let pool = Pool {
        settings: settings(&call.input, identity)?,
        tags: Tags::parse(&call.input["UserPoolTags"])?,
        ..Pool::default()
    };
    call.update(|pools: &mut Pools| Ok(pools.0.insert(id, pool.clone())))?;
    pool.description(&call.cloud)
}

pub fn describe(call: &Call) -> Result<Value> {
    Pool::of(call)?.description(&call.cloud)
}

pub fn update(call: &Call) -> Result<Value> {
    Pool::change(call, |pool| {
        pool.settings = settings(&call.input, pool.settings.pick(LASTING))?;
        if call.input.has("UserPoolTags") {
            pool.tags = Tags::parse(&call.input["UserPoolTags"])?;
        }
        Ok(json!({}))
    })
}

pub fn delete(call: &Call) -> Result<Value> {
    let id = call.text("UserPoolId");
    call.update(|pools: &mut Pools| {
        let pool = pools.0.remove(id).ok_or_else(|| missing(id))?;
        if pool.settings["DeletionProtection"] == "ACTIVE" {
            return Err(invalid("The user pool cannot be deleted because deletion protection is activated. Deletion protection must be inactivated first."));
        }
        if pool.live_domain(&call.cloud).is_some() {
            return Err(invalid("User pool cannot be deleted. It has a domain configured that should be deleted first."));
        }
        Ok(())
    })?;
    call.cloud.delete_table(&users::table_name(id))?;
    call.cloud.delete_table(&sessions::table_name(id))?;
    Ok(json!({}))
}

pub fn list(call: &Call) -> Result<Value> {
    let pools = call.state::<Pools>()?;
    let summaries = pools.0.iter().map(|(id, pool)| (id, pool.settings.clone()));
    let page = call.page(summaries, "NextToken", "MaxResults", 60)?;
    Ok(json!({"UserPools": page.items, "NextToken": page.next}))
}

pub fn mfa_config(call: &Call) -> Result<Value> {
    Ok(Pool::of(call)?.settings.pick(&["MfaConfiguration", TOTP]))
}

/// The setting is kept, but signing in never asks for a second factor.
pub fn set_mfa_config(call: &Call) -> Result<Value> {
    let others = [
        "SmsMfaConfiguration",
        "EmailMfaConfiguration",
        "WebAuthnConfiguration",
    ];
    if others.iter().any(|factor| call.input.has(factor)) {
        return Err(Error::unsupported(
            "second factors other than an authenticator app",
        ));
    }
    let config = json!({"MfaConfiguration": "OFF", TOTP: null})
        .merged(call.input.pick(&["MfaConfiguration", TOTP]));
    Pool::change(call, |pool| {
        pool.settings = pool.settings.merged(config.clone());
        check_messaging(&pool.settings).map(|()| config)
    })
}

pub fn tags(call: &Call) -> Result<Value> {
    let arn = Arn::parse(call.text("ResourceArn")).filter(|arn| arn.scope == call.scope);
    let id = arn
        .and_then(|arn| arn.resource.strip_prefix("userpool/"))
        .ok_or_else(|| invalid("Invalid resource ARN"))?;
    call.update(|pools: &mut Pools| {
        let tags = &mut pools.0.get_mut(id).ok_or_else(|| missing(id))?.tags;
        tags.remove(&call.input["TagKeys"]);
        tags.add(&call.input["Tags"])?;
        Ok(json!({"Tags": tags}))
    })
}
