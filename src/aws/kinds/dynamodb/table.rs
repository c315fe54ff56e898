//! An on-demand DynamoDB table with string keys.

use aws_sdk_dynamodb::types::{
    AttributeDefinition, BillingMode, KeySchemaElement, KeyType, ScalarAttributeType,
    TableDescription, Tag, TimeToLiveSpecification,
};

use super::TableProtection;
use crate::aws::DELETION_PROTECTION;
use crate::aws::calls::Conversations;
use crate::aws::fault::shows;
use crate::aws::kinds::prelude::*;
use crate::hint::with_hint;

const WAIT: Wait = Wait::minutes(5, "table");
const BUSY: &[Symptom] = &[("ResourceInUse", ""), ("LimitExceeded", "simultaneous")];
const GOING: &[Symptom] = &[("Validation", "in deleting state")];
const DONE_ALREADY: &[Symptom] = &[("Validation", "timetolive is already")];
const TOO_SOON: &[Symptom] = &[("Validation", "modified multiple times")];

/// Outputs: `name`, `arn`, `deletion_protection`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Table {
    pub name: String,
    pub partition_key: String,
    /// Empty for none.
    pub sort_key: String,
    /// Empty leaves expiry as it is.
    pub ttl_attribute: String,
    /// For the bridge's table: a change moves the expiry of every thread that it holds.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub retention_days: Option<u32>,
    #[serde(default)]
    pub protection: TableProtection,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for Table {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name"],
        replace_on: &[
            RENAME,
            ("partition_key", "a table's keys are fixed"),
            ("sort_key", "a table's keys are fixed"),
        ],
        data: Some("every conversation"),
        ..Rules::named("table")
    };

    async fn read(&self, cx: &Aws, _known: &Outputs) -> Result<Option<Live<Self>>> {
        let Some(table) = self.describe(cx).await? else {
            return Ok(None);
        };
        let mut health = health(&table);
        // A table tells neither its tags nor its expiry in the seconds that it takes to create.
        if health == Health::Busy("CREATING".into()) {
            let Some(settled) = WAIT.settled(|| self.look(cx)).await? else {
                return Ok(None);
            };
            health = settled;
        }
        if health == Health::Deleting {
            return Ok(Some(Live {
                health,
                ..Live::new(self.clone(), self.outputs(cx))
            }));
        }
        let refuses_deletion = table.deletion_protection_enabled == Some(true);
        let protection = self.protection.read(cx, &self.name, refuses_deletion);
        let details = try_join!(self.ownership(cx), self.expiry_attribute(cx), protection);
        let Some((ownership, ttl_attribute, protection)) =
            details.unless(&[MISSING, GOING].concat())?
        else {
            return Ok(None);
        };
        let key = |role| {
            text(
                table
                    .key_schema()
                    .iter()
                    .find(|key| key.key_type == role)
                    .map(|key| key.attribute_name()),
            )
        };
        let retention_days = ownership
            .tags
            .get(Self::RETENTION_TAG)
            .and_then(|days| days.parse().ok());
        let mut outputs = self.outputs(cx);
        outputs.insert(DELETION_PROTECTION.into(), refuses_deletion.to_string());
        Ok(Some(ownership.live(health, outputs, |tags| Self {
            name: self.name.clone(),
            partition_key: key(KeyType::Hash),
            sort_key: key(KeyType::Range),
            ttl_attribute,
            retention_days,
            protection,
            tags,
        })))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let request = cx
            .dynamodb()
            .create_table()
            .table_name(&self.name)
            .billing_mode(BillingMode::PayPerRequest);
        let mut request = request.set_tags(tag_list(&self.tags)?);
        let keys = [
            (&self.partition_key, KeyType::Hash),
            (&self.sort_key, KeyType::Range),
        ];
        for (name, role) in keys.into_iter().filter(|(name, _)| !name.is_empty()) {
            let attribute = AttributeDefinition::builder()
                .attribute_name(name)
                .attribute_type(ScalarAttributeType::S);
            let key = KeySchemaElement::builder()
                .attribute_name(name)
                .key_type(role);
            request = request
                .attribute_definitions(attribute.build()?)
                .key_schema(key.build()?);
        }
        if let Made::Earlier(outputs) = create!(self, cx, request, BUSY).await? {
            return Ok(outputs);
        }
        WAIT.ready(|| self.look(cx)).await?;
        if !self.ttl_attribute.is_empty() {
            self.set_expiry(cx, &self.ttl_attribute, true).await?;
        }
        self.protection
            .write(cx, &self.name, TableProtection::default())
            .await?;
        Ok(self.outputs(cx))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        if !self.ttl_attribute.is_empty() && self.ttl_attribute != live.spec.ttl_attribute {
            if !live.spec.ttl_attribute.is_empty() {
                self.set_expiry(cx, &live.spec.ttl_attribute, false).await?;
            }
            self.set_expiry(cx, &self.ttl_attribute, true).await?;
        }
        if let Some(days) = self.retention_days
            && self.retention_days != live.spec.retention_days
        {
            WAIT.ready(|| self.look(cx)).await?;
            let table = &self.name;
            Conversations { cx, table }.set_retention(days).await?;
        }
        self.protection
            .write(cx, &self.name, live.spec.protection)
            .await?;
        retag!(
            cx.dynamodb(),
            self.arn(&cx.place),
            &live.spec.tags,
            &self.tags,
            tag_list
        );
        if self.tags != live.spec.tags {
            // They show seconds late, and a plan straight afterwards would change them again.
            WAIT.ready(|| async {
                Ok(Some(if self.ownership(cx).await?.tags == self.tags {
                    Health::Ready
                } else {
                    Health::Busy("changing its tags".into())
                }))
            })
            .await?;
        }
        let mut outputs = self.outputs(cx);
        if self.protection.against_deletion == live.spec.protection.against_deletion {
            // The team's own may be on.
            outputs.remove(DELETION_PROTECTION);
        }
        Ok(outputs)
    }

    async fn wait_ready(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        WAIT.ready(|| self.look(cx)).await
    }

    async fn delete(&self, cx: &Aws, _outputs: &Outputs) -> Result<()> {
        WAIT.delete(
            || self.look(cx),
            send!(cx.dynamodb().delete_table().table_name(&self.name), BUSY),
        )
        .await
    }
}

impl Table {
    /// Among `tags`, with `retention_days` as its value. It is written once every thread's expiry
    /// has been moved, which nothing else can tell.
    pub const RETENTION_TAG: &str = "corelift:retention-days";

    async fn describe(&self, cx: &Aws) -> Result<Option<TableDescription>> {
        let reply = send!(cx.dynamodb().describe_table().table_name(&self.name))
            .await
            .found()?;
        Ok(reply.and_then(|reply| reply.table))
    }

    async fn look(&self, cx: &Aws) -> Polled {
        Ok(self.describe(cx).await?.as_ref().map(health))
    }

    async fn ownership(&self, cx: &Aws) -> Result<Ownership> {
        let request = cx.dynamodb().list_tags_of_resource();
        let tags = list!(request.resource_arn(self.arn(&cx.place)), tags).await?;
        Ok(Ownership::of(
            &self.tags,
            tags.into_iter().map(|tag| (tag.key, tag.value)),
        ))
    }

    /// Empty while nothing expires.
    async fn expiry_attribute(&self, cx: &Aws) -> Result<String> {
        let request = cx.dynamodb().describe_time_to_live().table_name(&self.name);
        let expiry = send!(request).await?.time_to_live_description;
        let enabled = expiry.filter(|it| text(it.time_to_live_status()).starts_with("ENABL"));
        Ok(text(enabled.and_then(|expiry| expiry.attribute_name)))
    }

    async fn set_expiry(&self, cx: &Aws, attribute: &str, enabled: bool) -> Result<()> {
        WAIT.ready(|| self.look(cx)).await?;
        let expiry = TimeToLiveSpecification::builder()
            .enabled(enabled)
            .attribute_name(attribute)
            .build()?;
        let request = cx
            .dynamodb()
            .update_time_to_live()
            .table_name(&self.name)
            .time_to_live_specification(expiry);
        match send!(request, BUSY).await {
            // A repeat after a lost reply is refused too.
            Err(error) if shows(&error, DONE_ALREADY) => Ok(()),
            Err(error) if shows(&error, TOO_SOON) => {
                if (self.expiry_attribute(cx).await? == attribute) == enabled {
                    return Ok(());
                }
                Err(with_hint(
                    error,
                    "DynamoDB allows one change to a table's time to live in an hour: run the same command again then",
                ))
            }
            outcome => outcome.map(drop),
        }
    }

    fn arn(&self, place: &Place) -> String {
        place.arn("dynamodb", &format!("table/{}", self.name))
    }

    fn outputs(&self, cx: &Aws) -> Outputs {
        let mut outputs = outputs([("name", &self.name), ("arn", &self.arn(&cx.place))]);
        outputs.insert(
            DELETION_PROTECTION.into(),
            self.protection.against_deletion.to_string(),
        );
        outputs
    }
}

fn health(table: &TableDescription) -> Health {
    match text(table.table_status()).as_str() {
        "ACTIVE" => Health::Ready,
        "DELETING" => Health::Deleting,
        status @ ("CREATING" | "UPDATING") => Health::Busy(status.into()),
        status => Health::Failed(format!("DynamoDB reports {status}"), Repair::Update),
    }
}

fn tag_list(tags: &Tags) -> Result<Option<Vec<Tag>>> {
    built_list(tags, |key, value| {
        Tag::builder().key(key).value(value).build()
    })
}

impl Described for Table {
    const CONSOLE_PAGE: Option<&'static str> = Some("dynamodbv2/home#table?name={name}");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        let mut grants = vec![
            Grant::on("dynamodb", [self.arn(place)])
                .read("DescribeTable DescribeTimeToLive DescribeContinuousBackups ListTagsOfResource")
                .write("CreateTable UpdateTable UpdateContinuousBackups UpdateTimeToLive TagResource UntagResource DeleteTable"),
        ];
        if self.retention_days.is_some() {
            let table = Grant::on("dynamodb", [self.arn(place)]);
            grants.push(table.write("PutItem Scan Query UpdateItem"));
        }
        grants
    }
}
