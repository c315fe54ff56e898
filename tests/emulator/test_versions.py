"""What a release stands on: Lambda's versions and aliases, and a runtime's named endpoints."""

import json

import pytest

from support.agentcore import Pool, Runtime, allow, function, refused, unique, zipped
from support.emulator import ACCOUNT, Emulator

FUNCTION = (
    "def handler(event, context): return ['{}', context.function_version, context.invoked_function_arn]"
)
AGENT = """
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
class Agent(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(os.environ["WORD"].encode())
    do_POST = do_GET
HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Agent).serve_forever()
"""


@pytest.fixture(scope="module")
def emulator():
    with Emulator() as running:
        yield running


@pytest.fixture
def client(emulator):
    return emulator.client("lambda")


@pytest.fixture
def arn(emulator, client):
    """A function with versions 1 and 2, and the alias `live` on the first."""
    arn = function(emulator, FUNCTION.format("old"))
    client.publish_version(FunctionName=arn)
    client.create_alias(FunctionName=arn, Name="live", FunctionVersion="1")
    client.update_function_code(FunctionName=arn, ZipFile=zipped({"index.py": FUNCTION.format("new")}))
    client.publish_version(FunctionName=arn)
    return arn


def call(client, arn):
    return json.load(client.invoke(FunctionName=arn)["Payload"])


def test_an_alias_serves_its_version_until_it_is_moved(client, arn):
    assert call(client, f"{arn}:live") == ["old", "1", f"{arn}:live"]
    assert call(client, arn) == ["new", "$LATEST", arn]
    with refused("PreconditionFailedException"):
        client.update_alias(FunctionName=arn, Name="live", FunctionVersion="2", RevisionId="stale")
    with refused("ResourceNotFoundException"):
        client.update_alias(FunctionName=arn, Name="live", FunctionVersion="3")
    client.update_alias(FunctionName=arn, Name="live", FunctionVersion="2")
    assert call(client, f"{arn}:live")[:2] == ["new", "2"]


def test_a_version_is_made_only_by_a_change_and_its_number_is_not_used_again(client, arn):
    assert client.publish_version(FunctionName=arn)["Version"] == "2"
    with refused("ResourceConflictException", "live"):
        client.delete_function(FunctionName=arn, Qualifier="1")
    client.delete_function(FunctionName=arn, Qualifier="2")
    assert client.publish_version(FunctionName=arn)["Version"] == "3"
    listed = client.list_versions_by_function(FunctionName=arn)["Versions"]
    assert [it["Version"] for it in listed] == ["$LATEST", "1", "3"]


def test_a_grant_on_the_function_does_not_cover_its_alias(emulator, client, arn):
    grant = {"StatementId": "api", "Action": "lambda:InvokeFunction", "Principal": "s3.amazonaws.com"}
    client.add_permission(FunctionName=arn, **grant)
    with refused("ResourceNotFoundException"):
        client.get_policy(FunctionName=arn, Qualifier="live")
    client.add_permission(FunctionName=arn, Qualifier="live", **grant)
    (statement,) = json.loads(client.get_policy(FunctionName=f"{arn}:live")["Policy"])["Statement"]
    assert statement["Resource"] == f"{arn}:live"

    role = emulator.role(unique("caller"), ACCOUNT, [allow("lambda:InvokeFunction", arn)])
    caller = emulator.client("lambda", credentials=emulator.assume(role))
    assert call(caller, arn)[0] == "new"
    with refused("AccessDeniedException"):
        call(caller, f"{arn}:live")


@pytest.fixture
def laptop():
    """The agent has this machine's Python, whose zips AWS may no longer update."""
    with Emulator("--accept-host-architecture") as emulator:
        yield emulator


def test_a_named_endpoint_moves_only_when_told_and_a_session_keeps_its_code(laptop):
    agent = Runtime(Pool(laptop), {"agent.py": AGENT}, environmentVariables={"WORD": "old"})

    def say(session):
        path = f"{agent.path}?qualifier=blue"
        return laptop.http.post(path, headers=agent.headers(session)).text

    agent.control.create_agent_runtime_endpoint(agentRuntimeId=agent.id, name="blue")
    agent.update(environmentVariables={"WORD": "new"})
    assert (say("first"), agent.invoke().text) == ("old", "new")
    agent.control.update_agent_runtime_endpoint(agentRuntimeId=agent.id, endpointName="blue")
    # More than the emulator keeps processes for.
    assert {say(f"later-{number}") for number in range(5)} == {"new"}
    assert say("first") == "old"
    stop = agent.path.replace("/invocations", "/stopruntimesession?qualifier=blue")
    laptop.http.post(stop, headers=agent.headers("first")).raise_for_status()
    assert say("first") == "new"

    for number in range(8):
        agent.control.create_agent_runtime_endpoint(agentRuntimeId=agent.id, name=f"more{number}")
    with refused("ServiceQuotaExceededException"):
        agent.control.create_agent_runtime_endpoint(agentRuntimeId=agent.id, name="eleventh")
