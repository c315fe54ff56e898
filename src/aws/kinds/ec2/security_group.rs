//! A security group that lets nothing in and, as a new group does, everything out.

use std::slice::from_ref;

use crate::aws::ec2::{self, Parameters};
use crate::aws::fault::shows;
use crate::aws::kinds::prelude::*;
use crate::aws::retry::Backoff;
use crate::aws::xml::Element;
use crate::engine::Pending;
use crate::hint::with_hint;

const WAIT: Wait = Wait::minutes(2, "security group");
const IN_USE: &[Symptom] = &[("DependencyViolation", "")];

/// Outputs: `id`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SecurityGroup {
    pub name: String,
    pub vpc_id: String,
    pub tags: Tags,
}

#[async_trait(?Send)]
impl Kind for SecurityGroup {
    type Context = Aws;

    const RULES: Rules = Rules {
        found_by: &["name", "vpc_id"],
        replace_on: &[RENAME, ("vpc_id", "it belongs to its VPC")],
        ..Rules::named("security_group")
    };

    async fn read(&self, cx: &Aws, known: &Outputs) -> Result<Option<Live<Self>>> {
        let filters = [
            ("group-name", from_ref(&self.name)),
            ("vpc-id", from_ref(&self.vpc_id)),
        ];
        let Some(group) = ec2::describe(cx, ec2::SECURITY_GROUPS, &filters)
            .await?
            .pop()
        else {
            return Ok(None);
        };
        let tags = group
            .items("tagSet")
            .iter()
            .map(|tag| (tag.text("key"), tag.text("value")));
        let ownership = Ownership::of(&self.tags, tags).or_recorded(known, group.text("groupId"));
        Ok(Some(ownership.live(
            Health::Ready,
            outputs([("id", group.text("groupId"))]),
            |tags| Self {
                tags,
                ..self.clone()
            },
        )))
    }

    async fn create(&self, cx: &Aws) -> Result<Outputs> {
        let mut parameters = tag_parameters("TagSpecification.1.Tag", &self.tags);
        parameters.extend(outputs([
            ("GroupName", &self.name),
            (
                "GroupDescription",
                "Outbound traffic of an agent deployed by corelift",
            ),
            ("VpcId", &self.vpc_id),
            ("TagSpecification.1.ResourceType", "security-group"),
        ]));
        let made = create!(
            self,
            cx,
            ec2::request(cx, "CreateSecurityGroup", &parameters).await?
        )
        .await?;
        // Other services find the group only once EC2 lists it.
        WAIT.ready(|| async {
            Ok(self
                .read(cx, &Outputs::new())
                .await?
                .map(|live| live.health))
        })
        .await?;
        made.outputs(|reply| Ok(outputs([("id", Element::parse(&reply)?.text("groupId"))])))
    }

    async fn update(&self, cx: &Aws, live: &Live<Self>) -> Result<Outputs> {
        let (set, removed) = tag_changes(&live.spec.tags, &self.tags);
        let set = set.map(|tags| tag_parameters("Tag", &tags));
        let removed = removed.map(|keys| {
            (1..)
                .zip(keys)
                .map(|(n, key)| (format!("Tag.{n}.Key"), key))
                .collect()
        });
        for (action, parameters) in [("CreateTags", set), ("DeleteTags", removed)] {
            if let Some(mut parameters) = parameters {
                parameters.push(("ResourceId.1".into(), output(&live.outputs, "id")?.into()));
                send!(ec2::request(cx, action, &parameters).await?).await?;
            }
        }
        Ok(live.outputs.clone())
    }

    async fn delete(&self, cx: &Aws, outputs: &Outputs) -> Result<()> {
        let id = output(outputs, "id")?.to_owned();
        let request =
            ec2::request(cx, "DeleteSecurityGroup", &[("GroupId".into(), id.clone())]).await?;
        let error = match Backoff::brief(IN_USE).run(|| request.clone().send()).await {
            Err(error) if shows(&error, IN_USE) => error,
            result => return result.or_gone(),
        };
        let Some(reason) = held_by_interfaces(cx, &id).await? else {
            return Err(with_hint(
                error,
                "remove the rules of other security groups that name this one",
            ));
        };
        Err(with_hint(
            error.context(reason),
            "AgentCore releases a deleted runtime's network interfaces within 8 hours: run the same command again then",
        ))
    }

    /// A runtime's network interfaces stay for hours after it has left the group.
    async fn retire(&self, cx: &Aws, outputs: &Outputs) -> Result<Option<Pending>> {
        match held_by_interfaces(cx, output(outputs, "id")?).await? {
            Some(reason) => Ok(Some(Pending::Blocked {
                reason: format!("{reason}, for up to 8 hours"),
            })),
            None => self.delete(cx, outputs).await.map(|()| None),
        }
    }
}

/// Names the network interfaces in a group, if there are any.
async fn held_by_interfaces(cx: &Aws, group: &str) -> Result<Option<String>> {
    let filter = ("group-id", &[group.to_owned()][..]);
    let interfaces = ec2::describe(cx, ec2::NETWORK_INTERFACES, &[filter]).await?;
    let ids = interfaces.iter().map(|it| it.text("networkInterfaceId"));
    let ids = itertools::join(ids, ", ");
    let reason = format!("the network interfaces {ids} still use the security group {group}");
    Ok((!interfaces.is_empty()).then_some(reason))
}

fn tag_parameters(prefix: &str, tags: &Tags) -> Parameters {
    let pair = |(n, (key, value))| {
        [
            (format!("{prefix}.{n}.Key"), key),
            (format!("{prefix}.{n}.Value"), value),
        ]
    };
    (1..).zip(tags.clone()).flat_map(pair).collect()
}

impl Described for SecurityGroup {
    const CONSOLE_PAGE: Option<&'static str> = Some("ec2/home#SecurityGroup:groupId={id}");

    fn grants(&self, place: &Place) -> Vec<Grant> {
        let groups = place.arn("ec2", "security-group/*");
        vec![
            Grant::on("ec2", [groups.clone()]).write("CreateTags DeleteTags DeleteSecurityGroup"),
            Grant::on(
                "ec2",
                [groups, place.arn("ec2", &format!("vpc/{}", self.vpc_id))],
            )
            .write("CreateSecurityGroup"),
            Grant::anywhere("ec2")
                .read("DescribeSecurityGroups")
                .write("DescribeNetworkInterfaces"),
        ]
    }
}
