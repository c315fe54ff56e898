//! A Secrets Manager secret that holds an app client's secret, fetched when it is written.

use aws_sdk_secretsmanager::operation::describe_secret::DescribeSecretOutput;
use aws_sdk_secretsmanager::types::Tag;

use crate::aws::calls::client_secret;
use crate::aws::kinds::prelude::*;

const WAIT: Wait = Wait::minutes(3, "secret");
const NAME_STILL_HELD: &[Symptom] = &[
    ("InvalidRequest", "for deletion"),
    ("InvalidRequest", "was deleted"),
];
const LONGEST_VERSION_ID: usize = 64;
/// A version that somebody else wrote is named by a bare UUID.
const UUID_LENGTH: usize = 36;

/// Outputs: `name`, `arn`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClientSecretCopy {
    pub name: String,
    pub pool_id: String,
    pub client_id: String,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for ClientSecretCopy {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        replace_on: &[RENAME],
        ..Rules::named("client_secret_copy")
    };

    /// The current version's id tells whose secret it is, so a plan never reads the value.
    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(secret) = self.describe(cx).await? else {
            return Ok(None);
        };
        let mut versions = secret.version_ids_to_stages().into_iter().flatten();
        let current = versions.find(|(_, stages)| stages.iter().any(|stage| stage == "AWSCURRENT"));
        let ours = current
            .map(|(id, _)| id)
            .filter(|id| id.len() > UUID_LENGTH);
        let client_id = text(ours.and_then(|id| id.split('-').next()));
        let health = match secret.deleted_date {
            Some(_) => Health::Failed("it is scheduled for deletion".into(), Repair::Replace),
            None => Health::Ready,
        };
        let ownership = Ownership::of(
            &self.tags,
            secret
                .tags()
                .iter()
                .map(|tag| (text(tag.key()), text(tag.value()))),
        );
        Ok(Some(ownership.live(
            health,
            self.outputs(secret.arn()),
            |tags| Self {
                client_id,
                tags,
                ..self.clone()
            },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .secrets()
            .create_secret()
            .name(&self.name)
            .client_request_token(self.new_version_id());
        let request =
            request.secret_string(client_secret(cx, &self.pool_id, &self.client_id).await?);
        let made = create!(
            self,
            cx,
            request.set_tags(tag_list(&self.tags)),
            NAME_STILL_HELD
        )
        .await?;
        made.outputs(|reply| Ok(self.outputs(reply.arn())))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let (secrets, name) = (cx.secrets(), &self.name);
        if self.client_id != live.spec.client_id {
            let request = secrets
                .put_secret_value()
                .secret_id(name)
                .client_request_token(self.new_version_id());
            send!(request.secret_string(client_secret(cx, &self.pool_id, &self.client_id).await?))
                .await?;
        }
        let (set, removed) = tag_changes(&live.spec.tags, &self.tags);
        if let Some(tags) = set {
            send!(
                secrets
                    .tag_resource()
                    .secret_id(name)
                    .set_tags(tag_list(&tags))
            )
            .await?;
        }
        if removed.is_some() {
            send!(
                secrets
                    .untag_resource()
                    .secret_id(name)
                    .set_tag_keys(removed)
            )
            .await?;
        }
        Ok(live.outputs.clone())
    }

    /// A plain delete would hold the name for 30 days, and Cognito has the original.
    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        let request = cx
            .secrets()
            .delete_secret()
            .secret_id(&self.name)
            .force_delete_without_recovery(true);
        let look = || async { Ok(self.describe(cx).await?.map(|_| Health::Ready)) };
        WAIT.delete(look, send!(request)).await
    }
}

impl ClientSecretCopy {
    async fn describe(&self, cx: &Aws) -> Result<Option<DescribeSecretOutput>> {
        send!(cx.secrets().describe_secret().secret_id(&self.name))
            .await
            .found()
    }

    fn new_version_id(&self) -> String {
        let id = format!("{}-{}", self.client_id, new_token());
        id.chars().take(LONGEST_VERSION_ID).collect()
    }

    fn outputs(&self, arn: Option<&str>) -> Outputs {
        outputs([("name", &self.name), ("arn", &text(arn))])
    }
}

fn tag_list(tags: &Tags) -> Option<Vec<Tag>> {
    Some(
        tags.iter()
            .map(|(key, value)| Tag::builder().key(key).value(value).build())
            .collect(),
    )
}

impl Described for ClientSecretCopy {
    fn grants(&self, place: &Place) -> Vec<Grant> {
        // An ARN ends in six random characters, but only once the secret exists.
        vec![
            Grant::on(
                "secretsmanager",
                [place.arn("secretsmanager", &format!("secret:{}*", self.name))],
            )
            .read("DescribeSecret")
            .write("CreateSecret PutSecretValue TagResource UntagResource DeleteSecret"),
        ]
    }
}
