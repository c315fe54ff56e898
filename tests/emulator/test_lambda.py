"""Lambda: its control plane, and functions in Python and Node."""

import base64
import hashlib
import json
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.agentcore import allow, function, logged, refused, zipped
from support.emulator import Emulator, eventually

NODE = "nodejs24.x"
WRITE_LOGS = [allow(["logs:CreateLogGroup", "logs:CreateLogStream", "logs:PutLogEvents"])]
PROBE = """
import os, time
def handler(event, context):
    print("handling", event)
    if event == "raise":
        raise KeyError("no such thing")
    if event == "exit":
        os._exit(7)
    while isinstance(event, list) and len(os.listdir(event[0])) < 2:
        open(f"{event[0]}/{os.getpid()}", "w").close()
        time.sleep(0.02)
    return {"pid": os.getpid(), "env": dict(os.environ), "name": context.function_name}
"""
STREAMING = """
const { existsSync } = require("node:fs");
exports.handler = awslambda.streamifyResponse(async ({ gate, fail }, stream) => {
  stream.write("first");
  while (!existsSync(gate)) await new Promise((resolve) => setTimeout(resolve, 20));
  if (fail) throw new Error("halfway");
  stream.end("second");
});
"""


@pytest.fixture(scope="module")
def emulator():
    with Emulator() as running:
        yield running


@pytest.fixture(scope="module")
def client(emulator):
    return emulator.client("lambda")


@pytest.fixture(scope="module")
def invoke(client):
    def call(arn, event=None):
        reply = client.invoke(FunctionName=arn, Payload=json.dumps(event))
        result = json.load(reply["Payload"])
        assert ("FunctionError" in reply) == (isinstance(result, dict) and "errorMessage" in result)
        return result

    return call


def test_a_function_runs_with_its_variables_and_role_and_stays_warm(emulator, invoke):
    arn = function(emulator, PROBE, statements=WRITE_LOGS, Environment={"Variables": {"COLOUR": "teal"}})
    first, second = invoke(arn, "one"), invoke(arn, "two")
    assert first["pid"] == second["pid"] and first["env"]["COLOUR"] == "teal"
    eventually(lambda: "handling two" in logged(emulator, f"/aws/lambda/{first['name']}"))
    with refused("AccessDeniedException", "lambda:ListFunctions"):
        emulator.client("lambda", credentials=first["env"]).list_functions()


def test_a_variable_that_only_looks_like_a_path_in_the_artifact_is_kept(emulator, invoke):
    names = {"PARAMETER": "/app/key", "OTHER": "/var/task/absent"}
    given = invoke(function(emulator, PROBE, Environment={"Variables": names | {"HERE": "/var/task"}}))["env"]
    assert given.items() >= names.items()
    assert given["HERE"] != "/var/task" and given["HERE"].endswith("/var/task")


def test_a_process_has_a_port_that_neither_the_system_nor_another_emulator_gives_away(emulator, invoke):
    port = int(invoke(function(emulator, PROBE))["env"]["CORELIFT_PORT"])
    assert port < 32768
    with socket.socket(type=socket.SOCK_DGRAM) as claim, pytest.raises(OSError, match="in use"):
        claim.bind(("127.0.0.1", port))


def test_a_role_that_may_not_log_leaves_no_logs(emulator, invoke):
    name = invoke(function(emulator, PROBE))["name"]
    with refused("ResourceNotFoundException"):
        logged(emulator, f"/aws/lambda/{name}")


def test_events_at_the_same_time_get_an_instance_each(emulator, invoke, tmp_path):
    arn = function(emulator, PROBE)
    with ThreadPoolExecutor() as threads:
        results = list(threads.map(lambda _: invoke(arn, [str(tmp_path)]), range(2)))
    assert results[0]["pid"] != results[1]["pid"]


def test_an_exception_keeps_the_instance_and_an_exit_replaces_it(emulator, invoke):
    arn = function(emulator, PROBE)
    pid = invoke(arn)["pid"]
    assert invoke(arn, "raise")["errorType"] == "KeyError"
    assert invoke(arn)["pid"] == pid
    assert "exit status: 7" in invoke(arn, "exit")["errorMessage"]
    assert invoke(arn)["pid"] != pid


@pytest.mark.parametrize(
    ("runtime", "source", "words"),
    [
        ("python3.13", "def handler(:", "SyntaxError"),
        ("python3.13", "import time\ndef handler(*_): time.sleep(60)", "timed out after 1.00 seconds"),
        (NODE, "exports.other = 1", "index.handler is undefined"),
        (NODE, "exports.handler = async () => { throw new Error('broken') }", "broken"),
        (NODE, "exports.handler = async () => 'x'.repeat(7e6)", "exceeded maximum allowed payload size"),
    ],
)
def test_a_failure_says_what_went_wrong(emulator, invoke, runtime, source, words):
    arn = function(emulator, source, runtime, Timeout=1 if "sleep" in source else 60)
    assert words in invoke(arn)["errorMessage"]


@pytest.mark.parametrize("fail", [False, True])
def test_a_response_streams_while_the_handler_runs(emulator, client, tmp_path, fail):
    event = json.dumps({"gate": str(tmp_path / "gate"), "fail": fail})
    arn = function(emulator, STREAMING, NODE)
    events = iter(client.invoke_with_response_stream(FunctionName=arn, Payload=event)["EventStream"])
    assert next(events)["PayloadChunk"]["Payload"] == b"first"
    (tmp_path / "gate").touch()
    *chunks, end = events
    assert [chunk["PayloadChunk"]["Payload"] for chunk in chunks] == ([] if fail else [b"second"])
    assert ("ErrorCode" in end["InvokeComplete"]) == fail


def test_an_update_keeps_omitted_settings_and_replaces_code_and_variables(emulator, client, invoke):
    arn = function(emulator, PROBE, MemorySize=512, Environment={"Variables": {"OLD": "1"}})
    invoke(arn)
    client.update_function_configuration(FunctionName=arn, Environment={"Variables": {"NEW": "1"}})
    assert {"OLD", "NEW"} & invoke(arn)["env"].keys() == {"NEW"}
    code = zipped({"index.py": "def handler(*_): return 'second'"})
    updated = client.update_function_code(FunctionName=arn, ZipFile=code)
    assert invoke(arn) == "second" and updated["MemorySize"] == 512
    assert base64.b64decode(updated["CodeSha256"]) == hashlib.sha256(code).digest()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"Environment": {"Variables": {"AWS_REGION": "x"}}}, "reserved keys"),
        ({"Environment": {"Variables": {"BIG": "x" * 4100}}}, "4KB limit"),
        ({"runtime": "nodejs14.x"}, "no longer supported"),
    ],
)
def test_settings_that_aws_refuses_beyond_its_model_are_refused(emulator, settings, words):
    with refused("InvalidParameterValueException", words):
        function(emulator, PROBE, **settings)


def test_the_role_must_trust_lambda_and_the_code_must_be_a_zip(emulator, client):
    arn = function(emulator, PROBE)
    with refused("InvalidParameterValueException", "cannot be assumed by Lambda"):
        client.update_function_configuration(FunctionName=arn, Role=emulator.role("ec2", "ec2.amazonaws.com"))
    with refused("InvalidParameterValueException", "Could not unzip"):
        client.update_function_code(FunctionName=arn, ZipFile=b"not a zip")


def test_a_permission_is_added_once_and_its_policy_goes_with_it(emulator, client):
    statement = {"FunctionName": function(emulator, PROBE), "StatementId": "api"}
    grant = {"Action": "lambda:InvokeFunction", "Principal": "apigateway.amazonaws.com"}
    client.add_permission(**statement, **grant)
    with refused("ResourceConflictException", "already exists"):
        client.add_permission(**statement, **grant)
    client.remove_permission(**statement)
    with refused("ResourceNotFoundException"):
        client.get_policy(FunctionName=statement["FunctionName"])


def test_a_function_runs_after_a_restart(tmp_path):
    emulator = Emulator(data_dir=tmp_path)
    with emulator:
        arn = function(emulator, "def handler(*_): return 'kept'")
    with emulator:
        assert json.load(emulator.client("lambda").invoke(FunctionName=arn)["Payload"]) == "kept"
