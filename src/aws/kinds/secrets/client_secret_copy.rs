//! A Secrets Manager secret that holds an app client's secret, fetched when it is written.
//!
//! After a rotation it is the one place that has the secret: the team's own, or one added for it.

use aws_sdk_secretsmanager::operation::describe_secret::DescribeSecretOutput;
use aws_sdk_secretsmanager::types::Tag;

use crate::aws::client_secret;
use crate::aws::kinds::prelude::*;
use crate::engine::reference;

const WAIT: Wait = Wait::minutes(3, "secret");
const NAME_STILL_HELD: &[Symptom] = &[
    ("InvalidRequest", "for deletion"),
    ("InvalidRequest", "was deleted"),
];
const LONGEST_VERSION_ID: usize = 64;
/// A version that does not hold the original secret is named by a bare UUID.
const UUID_LENGTH: usize = 36;

/// Outputs: `name`, `arn`, and `rotated_secret`: the ARN, a space and the version, once it holds one.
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
        changing_outputs: &["rotated_secret"],
        labels: &["tags"],
        ..Rules::named("client_secret_copy")
    };

    /// The current version's id tells whose secret it is, so a plan never reads the value.
    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(secret) = self.describe(cx).await? else {
            return Ok(None);
        };
        let mut versions = secret.version_ids_to_stages().into_iter().flatten();
        let current = versions.find(|(_, stages)| stages.iter().any(|stage| stage == "AWSCURRENT"));
        let version = text(current.map(|(id, _)| id));
        let holds_original = version.len() > UUID_LENGTH;
        let is_rotated = !self.client_id.contains(reference::OPEN)
            && client_secret::is_rotated(cx, &self.pool_id, &self.client_id).await?;
        let (client_id, rotation) = if holds_original {
            (text(version.split('-').next()), None)
        } else if is_rotated {
            (self.client_id.clone(), Some(version.as_str()))
        } else {
            (String::new(), None)
        };
        let health = if secret.deleted_date.is_some() {
            Health::Failed("it is scheduled for deletion".into(), Repair::Replace)
        } else if is_rotated && holds_original {
            Health::Failed(
                "it holds a secret that was rotated out".into(),
                Repair::Update,
            )
        } else {
            Health::Ready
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
            self.outputs(secret.arn(), rotation),
            |tags| Self {
                client_id,
                tags,
                ..self.clone()
            },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let version = self.new_version(cx).await?;
        let request = cx.secrets().create_secret().name(&self.name);
        let request = request
            .client_request_token(&version.id)
            .secret_string(&version.secret);
        let made = create!(
            self,
            cx,
            request.set_tags(tag_list(&self.tags)),
            NAME_STILL_HELD
        )
        .await?;
        made.outputs(|reply| Ok(self.outputs(reply.arn(), version.rotation())))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let (secrets, name) = (cx.secrets(), &self.name);
        let mut outputs = live.outputs.clone();
        if self.client_id != live.spec.client_id || live.health != Health::Ready {
            let version = self.new_version(cx).await?;
            let request = secrets.put_secret_value().secret_id(name);
            send!(
                request
                    .client_request_token(&version.id)
                    .secret_string(&version.secret)
            )
            .await?;
            outputs = self.outputs(Some(output(&live.outputs, "arn")?), version.rotation());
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
        Ok(outputs)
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

    async fn new_version(&self, cx: &Aws) -> Result<SecretVersion> {
        let (pool_id, client_id) = (&self.pool_id, &self.client_id);
        Ok(
            match client_secret::original(cx, pool_id, client_id).await? {
                Some(secret) => {
                    let id = format!("{client_id}-{}", new_token());
                    let id = id.chars().take(LONGEST_VERSION_ID).collect();
                    SecretVersion { id, secret }
                }
                None => SecretVersion {
                    id: new_token(),
                    secret: client_secret::add(cx, pool_id, client_id).await?.value,
                },
            },
        )
    }

    fn outputs(&self, arn: Option<&str>, rotation: Option<&str>) -> Outputs {
        let arn = text(arn);
        let rotated = text(rotation.map(|version| format!("{arn} {version}")));
        outputs([
            ("name", &self.name),
            ("arn", &arn),
            ("rotated_secret", &rotated),
        ])
    }
}

struct SecretVersion {
    id: String,
    secret: String,
}

impl SecretVersion {
    fn rotation(&self) -> Option<&str> {
        (self.id.len() <= UUID_LENGTH).then_some(self.id.as_str())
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
            .write(
                "CreateSecret GetSecretValue PutSecretValue TagResource UntagResource DeleteSecret",
            ),
        ]
    }
}
