"""`network_mode: VPC`."""

from aws.stack import Stack, failure
from support.dev import free_port
from support.emulator import Emulator


def network(stack):
    runtime = stack.agentcore.get_agent_runtime(agentRuntimeId=stack.resources()["agent.runtime"]["id"])
    return runtime["networkConfiguration"]


def groups(stack):
    return {group["GroupId"]: group for group in stack.ec2.describe_security_groups()["SecurityGroups"]}


def test_a_security_group_is_made_only_while_none_is_given(deployed):
    ((made, group),) = groups(deployed).items()
    assert (group["VpcId"], group["IpPermissions"]) == (deployed.vpc, [])
    assert network(deployed) == {
        "networkMode": "VPC",
        "networkModeConfig": {"subnets": [deployed.subnet], "securityGroups": [made]},
    }

    given = deployed.ec2.create_security_group(GroupName="ours", Description="x", VpcId=deployed.vpc)[
        "GroupId"
    ]
    deployed.configure(backend={"vpc": {"security_group_ids": [given]}})
    deployed.deploy()
    assert network(deployed)["networkModeConfig"]["securityGroups"] == list(groups(deployed)) == [given]

    deployed.configure(backend={"network_mode": "PUBLIC", "vpc": None})
    deployed.deploy()
    assert network(deployed) == {"networkMode": "PUBLIC"}
    assert list(groups(deployed)) == [given]


def test_every_unusable_subnet_is_named_before_the_first_write(stack):
    other_vpc = stack.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
    missing, no_group = "subnet-0123456789abcdef0", "sg-0123456789abcdef0"
    elsewhere, bad_zone = stack.new_subnet("use1-az1", other_vpc), stack.new_subnet("use1-az3")
    subnets = [stack.subnet, missing, elsewhere, bad_zone]
    stack.configure(backend={"vpc": {"subnet_ids": subnets, "security_group_ids": [no_group]}})
    mark = stack.emulator.mark()
    message = failure(stack.deploy(check=False))
    assert f"`{missing}` does not exist" in message
    assert f"`{no_group}` does not exist" in message
    assert f"`{elsewhere}` is in `{other_vpc}`" in message
    assert f"`{bad_zone}` is in the zone use1-az3" in message
    assert stack.emulator.writes(mark) == []


def test_destroy_explains_network_interfaces_that_aws_releases_late(deployed):
    (group,) = groups(deployed)
    made = deployed.ec2.create_network_interface(SubnetId=deployed.subnet, Groups=[group])
    interface = made["NetworkInterface"]["NetworkInterfaceId"]
    message = failure(deployed.destroy(check=False))
    assert interface in message and "within 8 hours" in message
    assert {line.split(":")[0] for line in deployed.emulator.leftovers()} == {"bucket", "security group"}

    deployed.ec2.delete_network_interface(NetworkInterfaceId=interface)
    deployed.destroy()
    assert deployed.emulator.leftovers() == []


def test_a_move_leaves_the_old_group_pending_until_aws_releases_its_interfaces(tmp_path):
    cloud = {"data_dir": tmp_path / "cloud", "port": free_port()}
    with Emulator(**cloud) as emulator:
        stack = Stack(tmp_path / "project", emulator)
        stack.deploy()
        (old,) = groups(stack)
        vpc = stack.ec2.create_vpc(CidrBlock="10.0.0.0/16")["Vpc"]["VpcId"]
        subnet = stack.new_subnet("use1-az2", vpc)
    with Emulator(**cloud, timing="aws", time_scale=0.02) as stack.emulator:
        stack.project.emulator = stack.emulator
        stack.configure(backend={"vpc": {"vpc_id": vpc, "subnet_ids": [subnet]}})
        assert f"still use the security group {old}" in stack.deploy().stderr
        (new,) = groups(stack).keys() - {old}
        assert network(stack)["networkModeConfig"] == {"subnets": [subnet], "securityGroups": [new]}
        assert stack.changes() == {}

        stack.configure(backend={"network_mode": "PUBLIC", "vpc": None})
        stack.deploy()
        assert len(stack.project.json("plan")["pending"]) == len(groups(stack)) == 2
    with Emulator(**cloud) as stack.emulator:
        stack.project.emulator = stack.emulator
        stack.deploy()
        assert groups(stack) == stack.project.json("plan")["pending"] == {}
