"""What comes first, and what has to wait, when a stack that serves users changes."""

import json
import shutil
from pathlib import Path
from uuid import uuid4

import pytest

from aws.stack import Clients, Stack, failure
from changes import serving
from support.bridge import PuppetStack, events_of, run_input, sign_up
from support.emulator import Emulator


def runtimes(stack):
    return [it["agentRuntimeId"] for it in stack.agentcore.list_agent_runtimes()["agentRuntimes"]]


def test_a_failed_replacement_leaves_the_old_runtime_serving_and_its_logs_outlive_it(deployed):
    (old,), before = runtimes(deployed), deployed.project.outputs()
    logs = deployed.resources()["agent.logs"]["name"]
    deployed.configure(backend={"deployment_type": "zip"})
    assert deployed.changes()["agent.runtime"].items() >= {"action": "replace", "outage": False}.items()
    deployed.emulator.faults({"fault": "fail_resource", "operation": "CreateAgentRuntime"})
    failure(deployed.deploy(check=False))
    assert serving.runtime(deployed)["agentRuntimeId"] == old
    assert deployed.project.outputs() == before

    deployed.emulator.faults()
    assert "Pending delete of agent.logs.old-1: kept until" in deployed.deploy().stderr
    assert runtimes(deployed) == [serving.runtime(deployed)["agentRuntimeId"]] != [old]
    assert deployed.changes() == {}
    (group,) = deployed.logs.describe_log_groups(logGroupNamePrefix=logs)["logGroups"]
    assert group["retentionInDays"] == 30

    state = deployed.project.state()
    state["resources"]["agent.logs.old-1"]["pending"]["until"] = "2020-01-01T00:00:00Z"
    deployed.s3.put_object(**deployed.project.state_object(), Body=json.dumps(state))
    deployed.deploy()
    assert deployed.logs.describe_log_groups(logGroupNamePrefix=logs)["logGroups"] == []


def test_the_plan_says_where_aws_forces_an_outage(deployed):
    deployed.configure(gateway={"targets": {"words": {"source": None, "mcp_url": "https://example.com/mcp"}}})
    assert [id for id, change in deployed.changes().items() if change["outage"]] == ["tool.words.target"]
    assert "OUTAGE" in deployed.run("plan").stdout


def test_the_page_ships_last_and_an_own_agent_waits_for_its_services(tmp_path, emulator):
    stack = Stack(tmp_path, emulator, backend={"pattern": "strands"})
    for failing, held_back in [("CreateMemory", "CreateAgentRuntime"), ("CreateFunction", "StartDeployment")]:
        emulator.faults({"fault": "fail_resource", "operation": failing})
        failure(stack.deploy(check=False))
        assert held_back not in [write["operation"] for write in emulator.writes()]
    emulator.faults()
    stack.deploy()
    assert {"CreateAgentRuntime", "StartDeployment"} <= {write["operation"] for write in emulator.writes()}


def test_a_role_narrows_only_when_the_run_in_progress_has_ended(tmp_path, emulator):
    puppet = PuppetStack(tmp_path / "project", emulator)
    project, user = puppet.project, sign_up(puppet.project, "ada@example.com")
    aws = Clients(emulator)
    role = serving.runtime(aws)["roleArn"]

    def may_call(model):
        return serving.is_allowed(aws, role, "bedrock:InvokeModel", serving.model_arn(model))

    config = (project.folder / "config.yaml").read_text()
    project.configure(config.replace("backend:\n", "backend:\n  model: test.new\n"))
    gate = tmp_path / "gate"
    with user.stream("run", run_input(str(uuid4()), [{"wait_for": str(gate)}])) as frames:
        assert next(frames).event["type"] == "RUN_STARTED"
        with project.start("deploy", "--yes", "--no-verify") as deploy:
            assert any("old runs: 1 still running" in line for line in deploy.stderr)
            assert may_call("test.old") and may_call("test.new")
            gate.touch()
            assert events_of(frames)[-1]["type"] == "RUN_FINISHED"
            deploy.communicate()
    assert deploy.returncode == 0
    assert may_call("test.new") and not may_call("test.old")


@pytest.mark.parametrize(
    ("deployment_type", "kept"), [("zip", 5), pytest.param("docker", 20, marks=pytest.mark.slow)]
)
def test_pruning_spares_what_is_served(tmp_path, emulator, deployment_type, kept):
    stack = Stack(tmp_path, emulator, backend={"deployment_type": deployment_type})
    stack.deploy()
    first = (stack.folder / "agent/agent.py").read_text()

    def stored():
        if deployment_type == "zip":
            return stack.s3.list_objects_v2(Bucket=stack.bucket, Prefix="code/agent/")["KeyCount"]
        name = stack.resources()["agent.repository"]["name"]
        return len(stack.ecr.describe_images(repositoryName=name)["imageDetails"])

    emulator.faults({"fault": "access_denied", "operation": "UpdateAgentRuntime"})
    for _ in range(kept + 1):
        stack.project.edit("agent/agent.py")
        failure(stack.deploy(check=False))
    serving.assert_serves(stack)
    assert stored() == kept + 2

    emulator.faults()
    stack.write("agent/agent.py", first)
    stack.deploy()
    serving.assert_serves(stack)
    assert stored() == kept + 1


def test_a_stack_of_the_first_release_opens_and_replaces_nothing(tmp_path):
    """The fixture is an emulator's data after 0.1.0 deployed `Stack`. Never regenerate it."""
    shutil.unpack_archive(Path(__file__).with_name("stack-1.tar.gz"), tmp_path / "cloud", filter="data")
    with Emulator(data_dir=tmp_path / "cloud") as emulator:
        (subnet,) = emulator.client("ec2").describe_subnets()["Subnets"]
        network = {"vpc_id": subnet["VpcId"], "subnet_ids": [subnet["SubnetId"]]}
        stack = Stack(tmp_path / "project", emulator, backend={"vpc": network})
        before = stack.resources()
        assert stack.project.state()["format_version"] == 1
        removals = {id for id, it in stack.changes().items() if it["action"] in ("replace", "delete")}
        # The API's permission moves to the bridge's alias.
        assert removals == {"agent.lifecycle_policy", "bridge.permission"}

        stack.deploy()
        after = stack.resources()
        for id in before.keys() - removals:
            assert [after[id].get(name) for name in ("id", "arn")] == [
                before[id].get(name) for name in ("id", "arn")
            ]
        assert stack.changes() == {}
        serving.assert_serves(stack)
        stack.destroy()
        assert emulator.leftovers() == []
