//! The network interfaces that AgentCore makes for a runtime, and releases hours after it has left.

use serde_json::{Value, json};

use super::{Ec2, GROUP, INTERFACE, Resource, SUBNET};
use crate::emulator::core::ids;
use crate::emulator::core::timing::{Wait, now};
use crate::emulator::{Call, Fields, Result};

/// Gives the runtime an interface in each subnet of `vpc`, a `networkModeConfig` or null, and
/// leaves the others that it has.
pub fn connect_runtime(call: &Call, runtime: &str, vpc: &Value) -> Result<()> {
    let groups = vpc.texts("securityGroups");
    let pins_in = |subnet| [groups.as_slice(), &[subnet]].concat();
    let mut missing: Vec<Vec<&str>> = vpc.texts("subnets").into_iter().map(pins_in).collect();
    call.update(|ec2: &mut Ec2| {
        for interface in ec2.resources.values_mut() {
            if interface.runtime.as_deref() != Some(runtime) || interface.left_at.is_some() {
                continue;
            }
            if let Some(index) = missing.iter().position(|pins| *pins == interface.pins) {
                missing.remove(index);
            } else {
                interface.left_at = Some(now());
            }
        }
        for pins in missing {
            let subnet = ec2.get(&SUBNET, pins[groups.len()])?;
            let groups: Result<Vec<_>> = groups.iter().map(|id| ec2.get(&GROUP, id)).collect();
            let id = format!("{}{}", INTERFACE.prefix, ids::random(ids::HEX, 17));
            let details = json!({
                "NetworkInterfaceId": id,
                "InterfaceType": "agentic_ai",
                "RequesterManaged": true,
                "Status": "in-use",
                "Groups": groups?,
                "OwnerId": call.scope.account,
            });
            let interface = Resource {
                description: details.merged(subnet.pick(&[
                    "VpcId",
                    "SubnetId",
                    "AvailabilityZone",
                ])),
                pins: pins.into_iter().map(str::to_owned).collect(),
                runtime: Some(runtime.to_owned()),
                ..Resource::default()
            };
            ec2.resources.insert(id, interface);
        }
        Ok(())
    })
}

pub(super) fn release_due(call: &Call) -> Result<()> {
    let is_due = |left_at| call.cloud.has_passed(Wait::InterfaceRelease, left_at);
    call.update(|ec2: &mut Ec2| {
        ec2.resources
            .retain(|_, it| !it.left_at.is_some_and(is_due));
        Ok(())
    })
}
