"""Every request of corelift's, and every reply of the emulator's, is valid by botocore's models."""

import json

import pytest

from aws.stack import Stack
from support import models
from support.emulator import ACCOUNT
from support.proxy import Proxy
from support.wire import Exchange

SERVICES = {
    *("amplify", "apigateway", "bedrock-agentcore-control", "cognito-idp", "dynamodb", "ec2", "ecr"),
    *("iam", "lambda", "logs", "s3", "scheduler", "secretsmanager", "ssm", "sts"),
}


def test_a_full_deploy_update_and_destroy(emulator, tmp_path):
    stack = Stack(tmp_path, emulator)
    with Proxy(emulator.url) as proxy:
        stack.env |= proxy.env
        # So that page tokens travel too.
        emulator.faults({"fault": "short_page"})
        stack.deploy()
        stack.change_everything()
        # The stubs do not pass, but each is tried.
        assert "failed its check" in stack.run("deploy", "--yes", check=False).stderr
        stack.deploy()
        stack.run("rollback", "--yes", "--no-verify")
        stack.configure(backend={"deployment_type": "zip", "use_long_term_memory": True})
        stack.deploy()
        assert stack.changes() == {}
        stack.destroy()
    assert emulator.leftovers() == []
    assert not (problems := models.problems(proxy.exchanges)), "\n".join(problems)
    assert {exchange.name.split(":")[0] for exchange in proxy.exchanges} >= SERVICES
    released = {
        "PublishVersion",
        "UpdateAlias",
        "Invoke",
        "InvokeWithResponseStream",
        "UpdateAgentRuntimeEndpoint",
    }
    assert {exchange.name.split(":")[-1] for exchange in proxy.exchanges} >= released


MEMORY = {"name": "recall", "eventExpiryDuration": 30}
CREATED = {
    "arn": f"arn:aws:bedrock-agentcore:us-east-1:{ACCOUNT}:memory/recall-0123456789",
    "id": "recall-0123456789",
    "status": "ACTIVE",
    "createdAt": 1,
    "updatedAt": 1,
} | MEMORY


@pytest.mark.parametrize(
    ("sent", "replied", "status", "problem"),
    [
        ({}, {}, 202, None),
        ({"name": "re-call"}, {}, 202, "request.name is 're-call', which does not match"),
        ({"name": None}, {}, 202, "request.name is missing"),
        ({"description": "x" * 4097}, {}, 202, "request.description has size 4097"),
        ({"colour": "red"}, {}, 202, "request.colour is unknown"),
        ({"memoryStrategies": [{}]}, {}, 202, "request.memoryStrategies[] is a union with 0 members"),
        ({}, {"status": "READY"}, 202, "reply.memory.status is 'READY', which is not in the enum"),
        ({}, {"createdAt": "2026-01-01"}, 202, "reply.memory.createdAt is a timestamp in the wrong format"),
        ({}, {}, 200, "reply has status 200, not 202"),
    ],
)
def test_the_check_finds_each_kind_of_mistake(sent, replied, status, problem):
    signed = {"authorization": "Credential=key/20260101/us-east-1/bedrock-agentcore/aws4_request"}
    request, reply = json.dumps(MEMORY | sent), json.dumps({"memory": CREATED | replied})
    exchange = Exchange("POST", "/memories/create", signed, request.encode(), status, {}, reply.encode())
    found = models.problems([exchange])
    assert [problem in text for text in found] == ([True] if problem else []), found
