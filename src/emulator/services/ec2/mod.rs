//! EC2: the network resources that a runtime in VPC mode refers to. None carries traffic.

mod runtime_interfaces;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use wildmatch::WildMatch;

use crate::emulator::core::ids;
use crate::emulator::core::tags::Tags;
use crate::emulator::{Call, Cloud, Error, Fields, Permission, Reply, Result, Scope, State};
pub use runtime_interfaces::connect_runtime;

struct ResourceType {
    prefix: &'static str,
    /// As in ARNs.
    name: &'static str,
    id_member: &'static str,
    /// Of a describe call's reply.
    list_member: &'static str,
    not_found: &'static str,
}

const VPC: ResourceType = ResourceType {
    prefix: "vpc-",
    name: "vpc",
    id_member: "VpcId",
    list_member: "Vpcs",
    not_found: "InvalidVpcID.NotFound",
};
const SUBNET: ResourceType = ResourceType {
    prefix: "subnet-",
    name: "subnet",
    id_member: "SubnetId",
    list_member: "Subnets",
    not_found: "InvalidSubnetID.NotFound",
};
const GROUP: ResourceType = ResourceType {
    prefix: "sg-",
    name: "security-group",
    id_member: "GroupId",
    list_member: "SecurityGroups",
    not_found: "InvalidGroup.NotFound",
};
const INTERFACE: ResourceType = ResourceType {
    prefix: "eni-",
    name: "network-interface",
    id_member: "NetworkInterfaceId",
    list_member: "NetworkInterfaces",
    not_found: "InvalidNetworkInterfaceID.NotFound",
};

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Ec2 {
    resources: BTreeMap<String, Resource>,
}

impl State for Ec2 {
    const NAME: &'static str = "ec2";
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
struct Resource {
    description: Value,
    tags: Tags,
    /// The ids of what cannot be deleted before it.
    pins: Vec<String>,
    /// The id of the runtime that AgentCore made this network interface for.
    runtime: Option<String>,
    /// When that runtime stopped using it, in epoch seconds.
    left_at: Option<f64>,
}

impl Ec2 {
    fn get(&self, kind: &ResourceType, id: &str) -> Result<&Value> {
        let resource = self
            .resources
            .get(id)
            .filter(|_| id.starts_with(kind.prefix));
        let missing = || {
            Error::new(
                kind.not_found,
                format!("The {} ID '{id}' does not exist", kind.name),
            )
        };
        resource
            .map(|resource| &resource.description)
            .ok_or_else(missing)
    }
}

impl Resource {
    fn describe(&self) -> Value {
        self.description
            .merged(json!({"Tags": self.tags.to_list(), "TagSet": self.tags.to_list()}))
    }

    /// A filter's name is a member's, in lower case with hyphens.
    fn passes(&self, filter: &Value) -> Result<bool> {
        let name = filter.text("Name");
        let is_named = |member: &&String| member.eq_ignore_ascii_case(&name.replace('-', ""));
        let member = self
            .description
            .as_object()
            .and_then(|members| members.keys().find(is_named));
        let given: Vec<&str> = match (name.strip_prefix("tag:"), member) {
            (Some(key), _) => self
                .tags
                .0
                .get(key)
                .map(String::as_str)
                .into_iter()
                .collect(),
            (_, Some(member)) => vec![self.description.text(member)],
            _ if name == "group-id" => self.pins.iter().map(String::as_str).collect(),
            _ => {
                return Err(Error::new(
                    "InvalidParameterValue",
                    format!("The filter '{name}' is invalid"),
                ));
            }
        };
        Ok(filter.texts("Values").iter().any(|wanted| {
            given
                .iter()
                .any(|given| WildMatch::new(wanted).matches(given))
        }))
    }
}

pub struct Placement {
    pub vpc_id: String,
    /// Such as `use1-az1`.
    pub zone_id: String,
}

pub fn subnet(cloud: &Cloud, scope: &Scope, id: &str) -> Result<Option<Placement>> {
    Ok(cloud
        .state::<Ec2>(scope)?
        .get(&SUBNET, id)
        .ok()
        .map(|subnet| Placement {
            vpc_id: subnet.text("VpcId").to_owned(),
            zone_id: subnet.text("AvailabilityZoneId").to_owned(),
        }))
}

/// The id of the VPC that the security group is in.
pub fn security_group_vpc(cloud: &Cloud, scope: &Scope, id: &str) -> Result<Option<String>> {
    Ok(cloud
        .state::<Ec2>(scope)?
        .get(&GROUP, id)
        .ok()
        .map(|group| group.text("VpcId").to_owned()))
}

fn kind_of(operation: &str) -> Option<&'static ResourceType> {
    match operation {
        "CreateVpc" | "DescribeVpcs" | "DeleteVpc" => Some(&VPC),
        "CreateSubnet" | "DescribeSubnets" | "DeleteSubnet" => Some(&SUBNET),
        "CreateSecurityGroup" | "DescribeSecurityGroups" | "DeleteSecurityGroup" => Some(&GROUP),
        "CreateNetworkInterface" | "DescribeNetworkInterfaces" | "DeleteNetworkInterface" => {
            Some(&INTERFACE)
        }
        _ => None,
    }
}

pub fn permissions(call: &Call) -> Vec<Permission> {
    if call.operation.starts_with("Describe") {
        return vec![call.on("*")];
    }
    let ec2 = call.cloud.state::<Ec2>(&call.scope).unwrap_or_default();
    let mut ids = call.input.texts("Resources");
    ids.extend(
        [VPC, SUBNET, GROUP, INTERFACE]
            .iter()
            .filter_map(|kind| call.optional(kind.id_member)),
    );
    let on_existing = |id: &str| {
        let kind = [VPC, SUBNET, GROUP, INTERFACE]
            .into_iter()
            .find(|kind| id.starts_with(kind.prefix));
        let tags = ec2
            .resources
            .get(id)
            .map(|resource| resource.tags.clone())
            .unwrap_or_default();
        call.on(call.arn(
            "ec2",
            format_args!("{}/{id}", kind.map_or("*", |kind| kind.name)),
        ))
        .tagged(&tags)
    };
    let mut permissions: Vec<_> = ids.into_iter().map(on_existing).collect();
    if let Some(kind) = kind_of(call.operation).filter(|_| call.operation.starts_with("Create")) {
        let new = call.arn("ec2", format_args!("{}/*", kind.name));
        permissions.push(call.on(&new));
        if call.input.has("TagSpecifications") {
            permissions.push(
                Permission::new("ec2:CreateTags", new).when("ec2:CreateAction", call.operation),
            );
        }
    }
    permissions
}

pub fn handle(call: &Call) -> Result<Reply> {
    if call.input.flag("DryRun") {
        return Err(Error::new(
            "DryRunOperation",
            "Request would have succeeded, but DryRun flag is set.",
        )
        .status(412));
    }
    runtime_interfaces::release_due(call)?;
    let output = match (call.operation, kind_of(call.operation)) {
        ("CreateTags" | "DeleteTags", _) => call.update(|ec2| retag(call, ec2)),
        (name, Some(kind)) if name.starts_with("Create") => {
            call.update(|ec2| create(call, ec2, kind))
        }
        (name, Some(kind)) if name.starts_with("Delete") => {
            call.update(|ec2| delete(call, ec2, kind))
        }
        (_, Some(kind)) => describe(call, kind),
        _ => Err(call.unsupported()),
    };
    output.map(Reply::from)
}

fn create(call: &Call, ec2: &mut Ec2, kind: &ResourceType) -> Result<Value> {
    let input = &call.input;
    let parent = || {
        ec2.get(&VPC, call.text("VpcId"))
            .map(|_| vec![call.text("VpcId")])
    };
    let (details, pins) = match call.operation {
        "CreateVpc" => (
            json!({"State": "available", "IsDefault": false}),
            Vec::new(),
        ),
        "CreateSubnet" => (zone(call).merged(json!({"State": "available"})), parent()?),
        "CreateSecurityGroup" => {
            let identity = |description: &Value| description.pick(&["VpcId", "GroupName"]);
            if ec2
                .resources
                .values()
                .any(|other| identity(&other.description) == identity(input))
            {
                let message = format!(
                    "The security group '{}' already exists for VPC '{}'",
                    call.text("GroupName"),
                    call.text("VpcId")
                );
                return Err(Error::new("InvalidGroup.Duplicate", message));
            }
            (
                json!({"IpPermissions": [], "IpPermissionsEgress": [{"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]}]}),
                parent()?,
            )
        }
        _ => {
            let groups: Vec<_> = input
                .texts("Groups")
                .into_iter()
                .map(|id| ec2.get(&GROUP, id))
                .collect::<Result<_>>()?;
            let details =
                json!({"Status": "available", "InterfaceType": "interface", "Groups": groups});
            let placement = ec2.get(&SUBNET, call.text("SubnetId"))?.pick(&[
                "VpcId",
                "SubnetId",
                "AvailabilityZone",
            ]);
            (
                details.merged(placement),
                [input.texts("Groups"), vec![call.text("SubnetId")]].concat(),
            )
        }
    };
    let id = format!("{}{}", kind.prefix, ids::random(ids::HEX, 17));
    let given = input.pick(&["VpcId", "CidrBlock", "GroupName", "Description"]);
    let resource = Resource {
        description: given
            .merged(details)
            .merged(json!({kind.id_member: id, "OwnerId": call.scope.account})),
        tags: Tags::parse(&input["TagSpecifications"][0]["Tags"])?,
        pins: pins.into_iter().map(str::to_owned).collect(),
        ..Resource::default()
    };
    // A security group's reply is flat, and the others wrap the resource.
    let output = resource
        .describe()
        .merged(json!({kind.list_member.trim_end_matches('s'): resource.describe()}));
    ec2.resources.insert(id, resource);
    Ok(output)
}

/// Here zone `a` is always `az1`; on AWS that differs between accounts.
fn zone(call: &Call) -> Value {
    let region = &call.scope.region;
    let short = ["north", "south", "east", "west", "central"]
        .iter()
        .fold(region.replace('-', ""), |short, word| {
            short.replace(word, &word[..1])
        });
    let last = |member| call.text(member).bytes().last();
    let index = last("AvailabilityZoneId")
        .map(|digit| digit.wrapping_sub(b'1'))
        .or(last("AvailabilityZone").map(|letter| letter.wrapping_sub(b'a')));
    let index = index.unwrap_or(0) % 9;
    json!({"AvailabilityZone": format!("{region}{}", char::from(b'a' + index)), "AvailabilityZoneId": format!("{short}-az{}", index + 1)})
}

fn delete(call: &Call, ec2: &mut Ec2, kind: &ResourceType) -> Result<Value> {
    let id = call.text(kind.id_member);
    if ec2.get(kind, id)?["RequesterManaged"] == true {
        let message = format!("Network interface '{id}' is currently in use.");
        return Err(Error::new("InvalidParameterValue", message));
    }
    if ec2
        .resources
        .values()
        .any(|other| other.pins.iter().any(|pinned| pinned == id))
    {
        return Err(Error::new(
            "DependencyViolation",
            format!("resource {id} has a dependent object"),
        ));
    }
    ec2.resources.remove(id);
    Ok(json!({"Return": true, kind.id_member: id}))
}

fn describe(call: &Call, kind: &ResourceType) -> Result<Value> {
    let ec2 = call.state::<Ec2>()?;
    let ids = call.input.texts(&format!("{}s", kind.id_member));
    ids.iter().try_for_each(|id| ec2.get(kind, id).map(drop))?;
    let mut chosen = Vec::new();
    for (id, resource) in ec2
        .resources
        .iter()
        .filter(|(id, _)| id.starts_with(kind.prefix))
    {
        let verdicts: Vec<bool> = call
            .input
            .list("Filters")
            .iter()
            .map(|filter| resource.passes(filter))
            .collect::<Result<_>>()?;
        if !verdicts.contains(&false) && (ids.is_empty() || ids.contains(&id.as_str())) {
            chosen.push((id, resource.describe()));
        }
    }
    let page = call.page(chosen, "NextToken", "MaxResults", 1000)?;
    Ok(json!({kind.list_member: page.items, "NextToken": page.next}))
}

fn retag(call: &Call, ec2: &mut Ec2) -> Result<Value> {
    for id in call.input.texts("Resources") {
        let resource = ec2
            .resources
            .get_mut(id)
            .ok_or_else(|| Error::new("InvalidID", format!("The ID '{id}' is not valid")))?;
        if call.operation == "CreateTags" {
            resource.tags.add(&call.input["Tags"])?;
        } else {
            let is_named = |key: &str, value: &str| {
                call.input
                    .list("Tags")
                    .iter()
                    .any(|tag| tag["Key"] == key && (!tag.has("Value") || tag["Value"] == value))
            };
            resource
                .tags
                .0
                .retain(|key, value| call.input.has("Tags") && !is_named(key, value));
        }
    }
    Ok(json!({}))
}
