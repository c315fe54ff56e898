//! A Lambda function whose code is a [`CodeObject`](crate::aws::CodeObject).

use aws_sdk_lambda::operation::get_function::GetFunctionOutput;
use aws_sdk_lambda::types::{self, Environment, FunctionConfiguration, LoggingConfig};
use base64::prelude::{BASE64_STANDARD, Engine};

use super::versions::{self, LATEST};
use crate::aws::kinds::prelude::*;
use crate::engine::Mentions;

const WAIT: Wait = Wait::minutes(5, "function");
/// With another change to the function, its aliases or its policies.
pub(super) const BUSY: Symptom = ("ResourceConflict", "operation");
const NOT_YET: &[Symptom] = &[
    ("InvalidParameterValue", "cannot be assumed by lambda"),
    (
        "InvalidParameterValue",
        "execution role does not have permissions",
    ),
    (
        "InvalidParameterValue",
        "kms key is invalid for creategrant",
    ),
    ("InvalidParameterValue", "throttled by ec2"),
    BUSY,
];

/// Outputs: `name`, `arn`, and `version`, which has its code and settings.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Function {
    pub name: String,
    pub role_arn: String,
    /// Such as `nodejs24.x`.
    pub runtime: String,
    pub handler: String,
    /// `arm64` or `x86_64`.
    pub architecture: String,
    pub memory_mb: i32,
    pub timeout_seconds: i32,
    pub environment: BTreeMap<String, String>,
    pub log_group: String,
    pub code: FunctionCode,
    /// Whether each change is frozen in a numbered version. If not, `version` is `$LATEST`.
    #[serde(default)]
    pub publish: bool,
    pub tags: Tags,
}

/// The outputs of a code object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FunctionCode {
    pub bucket: String,
    pub key: String,
    pub sha256: String,
}

#[async_trait(?Send)]
impl Kind for Function {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        replace_on: &[RENAME],
        changing_outputs: &["version"],
        labels: &["tags"],
        prunes: true,
        private: &["environment"],
        ..Rules::named("function")
    };

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let last_published = async {
            if self.publish {
                versions::last_published(cx, &self.name, known).await
            } else {
                Ok(None)
            }
        };
        let (Some(reply), published) = try_join!(self.get(cx), last_published)? else {
            return Ok(None);
        };
        let now = present(reply.configuration, "function configuration")?;
        let spec = self.described(&now)?;
        let (version, publish) = match &published {
            Some(it) => (
                text(it.version()),
                it.version() != Some(LATEST) && self.described(it)? == spec,
            ),
            None => (LATEST.to_owned(), false),
        };
        let ownership = Ownership::of(&self.tags, reply.tags.unwrap_or_default());
        Ok(Some(ownership.live(
            health(&now),
            self.outputs(cx, &version),
            |tags| Self {
                publish,
                tags,
                ..spec
            },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let code = types::FunctionCode::builder()
            .s3_bucket(&self.code.bucket)
            .s3_key(&self.code.key);
        let request = cx
            .lambda()
            .create_function()
            .function_name(&self.name)
            .code(code.build())
            .architectures(self.architecture.as_str().into())
            .environment(self.variables())
            .handler(&self.handler)
            .logging_config(LoggingConfig::builder().log_group(&self.log_group).build())
            .memory_size(self.memory_mb)
            .role(&self.role_arn)
            .runtime(self.runtime.as_str().into())
            .timeout(self.timeout_seconds)
            .set_tags(map(&self.tags));
        match create!(self, cx, request, NOT_YET).await? {
            Made::Now(_) => self.publish_version(cx).await,
            Made::Earlier(outputs) => Ok(outputs),
        }
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let (was, failed) = (&live.spec, matches!(live.health, Health::Failed(..)));
        let same_but_for_settings = Self {
            architecture: was.architecture.clone(),
            code: was.code.clone(),
            publish: was.publish,
            tags: was.tags.clone(),
            ..self.clone()
        };
        if failed || same_but_for_settings != *was {
            WAIT.settled(|| self.look(cx)).await?;
            self.configure(cx).await?;
        }
        if failed || self.code.sha256 != was.code.sha256 || self.architecture != was.architecture {
            WAIT.settled(|| self.look(cx)).await?;
            let request = cx.lambda().update_function_code().function_name(&self.name);
            let request = request.s3_bucket(&self.code.bucket).s3_key(&self.code.key);
            send!(
                request.architectures(self.architecture.as_str().into()),
                NOT_YET
            )
            .await?;
        }
        let (set, removed) = tag_changes(&was.tags, &self.tags);
        if let Some(tags) = set {
            send!(
                cx.lambda()
                    .tag_resource()
                    .resource(self.arn(&cx.place))
                    .set_tags(map(&tags)),
                NOT_YET
            )
            .await?;
        }
        if removed.is_some() {
            send!(
                cx.lambda()
                    .untag_resource()
                    .resource(self.arn(&cx.place))
                    .set_tag_keys(removed),
                NOT_YET
            )
            .await?;
        }
        if needs_write(live, self) {
            self.publish_version(cx).await
        } else {
            Ok(live.outputs.clone())
        }
    }

    async fn wait_ready(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        WAIT.ready(|| self.look(cx)).await
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        send!(
            cx.lambda().delete_function().function_name(&self.name),
            NOT_YET
        )
        .await
        .or_gone()
    }

    async fn prune(&self, cx: &Aws, in_use: &Mentions) -> Result<()> {
        if self.publish {
            versions::prune(cx, &self.name, in_use).await?;
        }
        Ok(())
    }
}

impl Function {
    /// `self`, with the code and settings of the function or of one of its versions.
    fn described(&self, now: &FunctionConfiguration) -> Result<Self> {
        let variables = now.environment().and_then(|it| it.variables.clone());
        Ok(Self {
            role_arn: text(now.role()),
            runtime: text(now.runtime()),
            handler: text(now.handler()),
            architecture: text(now.architectures().first()),
            memory_mb: now.memory_size.unwrap_or_default(),
            timeout_seconds: now.timeout.unwrap_or_default(),
            environment: variables.into_iter().flatten().collect(),
            log_group: text(now.logging_config().and_then(LoggingConfig::log_group)),
            // Lambda keeps a copy of the zip and forgets where it came from.
            code: FunctionCode {
                sha256: hex::encode(BASE64_STANDARD.decode(text(now.code_sha256()))?),
                ..self.code.clone()
            },
            ..self.clone()
        })
    }

    /// Lambda gives the last version again if nothing has changed since, so this can be repeated.
    async fn publish_version(&self, cx: &Aws) -> Result<Outputs> {
        if !self.publish {
            return Ok(self.outputs(cx, LATEST));
        }
        WAIT.ready(|| self.look(cx)).await?;
        let request = cx
            .lambda()
            .publish_version()
            .function_name(&self.name)
            .code_sha256(BASE64_STANDARD.encode(hex::decode(&self.code.sha256)?));
        let version = present(send!(request, NOT_YET).await?.version, "version")?;
        Ok(self.outputs(cx, &version))
    }

    async fn get(&self, cx: &Aws) -> Result<Option<GetFunctionOutput>> {
        let Some(reply) = send!(cx.lambda().get_function().function_name(&self.name))
            .await
            .found()?
        else {
            return Ok(None);
        };
        // Without the right to list tags the call still succeeds, and the function would look foreign.
        if let Some(error) = &reply.tags_error {
            anyhow::bail!(
                "lambda:GetFunction could not read tags: {}: {}",
                error.error_code,
                error.message
            );
        }
        Ok(Some(reply))
    }

    async fn look(&self, cx: &Aws) -> Polled {
        Ok(self
            .get(cx)
            .await?
            .and_then(|reply| reply.configuration)
            .as_ref()
            .map(health))
    }

    /// Fields that are left out keep their values, but the logging settings are one field.
    async fn configure(&self, cx: &Aws) -> Result<()> {
        let now = self
            .get(cx)
            .await?
            .and_then(|reply| reply.configuration?.logging_config);
        let mut logging = now.unwrap_or_else(|| LoggingConfig::builder().build());
        logging.log_group = Some(self.log_group.clone());
        let request = cx
            .lambda()
            .update_function_configuration()
            .function_name(&self.name)
            .role(&self.role_arn)
            .runtime(self.runtime.as_str().into())
            .handler(&self.handler)
            .memory_size(self.memory_mb)
            .timeout(self.timeout_seconds)
            .environment(self.variables())
            .logging_config(logging);
        send!(request, NOT_YET).await.map(drop)
    }

    fn variables(&self) -> Environment {
        Environment::builder()
            .set_variables(map(&self.environment))
            .build()
    }

    fn arn(&self, place: &Place) -> String {
        place.arn("lambda", &format!("function:{}", self.name))
    }

    fn outputs(&self, cx: &Aws, version: &str) -> Outputs {
        outputs([
            ("name", &self.name),
            ("arn", &self.arn(&cx.place)),
            ("version", version),
        ])
    }
}

/// `Inactive` is an idle function, which wakes when it is invoked.
fn health(function: &FunctionConfiguration) -> Health {
    match (
        text(function.state()).as_str(),
        text(function.last_update_status()).as_str(),
    ) {
        ("Failed", _) => Health::Failed(text(function.state_reason()), Repair::Replace),
        ("Deleting", _) => Health::Deleting,
        (status @ "Pending", _) | (_, status @ "InProgress") => Health::Busy(status.into()),
        (_, "Failed") => Health::Failed(text(function.last_update_status_reason()), Repair::Update),
        _ => Health::Ready,
    }
}

impl Described for Function {
    const CONSOLE_PAGE: Option<&'static str> = Some("lambda/home#/functions/{name}");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        vec![
            Grant::on("lambda", [self.arn(place), self.arn(place) + ":*"])
                .read("GetFunction ListTags ListVersionsByFunction")
                .write("CreateFunction UpdateFunctionCode UpdateFunctionConfiguration PublishVersion InvokeFunction TagResource UntagResource DeleteFunction"),
            Grant::pass_role(&self.role_arn),
        ]
    }
}
