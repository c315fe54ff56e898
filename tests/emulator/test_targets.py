"""Each sort of gateway target: added, changed and removed by `deploy`, and called by the real agent."""

import json

import pytest

from support.agentcore import function
from support.artifacts import write
from support.emulator import Emulator
from support.project import Project
from support.tool_server import API_KEY, CLIENT_ID, CLIENT_SECRET, ToolServer

TEXT = {"type": "object", "properties": {"text": {"type": "string"}}}
PYTHON_TOOL = "import os\ndef handler(event, _): return [{version}, os.environ['COLOUR'], event]"
NODE_TOOL = (
    "exports.handler = async (event, context) => [context.clientContext.custom.bedrockAgentCoreToolName]"
)


def schema(name):
    return json.dumps([{"name": name, "description": "A tool", "inputSchema": TEXT}])


def openapi(url):
    parameters = [
        {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}},
        {"name": "fields", "in": "query", "schema": {"type": "string"}},
    ]
    body = {"content": {"application/json": {"schema": {"$ref": "#/components/schemas/Note"}}}}
    paths = {
        "/orders/{id}": {"get": {"operationId": "getOrder", "parameters": parameters}},
        "/notes": {"post": {"operationId": "addNote", "requestBody": body}},
    }
    described = {"openapi": "3.0.3", "servers": [{"url": url}], "components": {"schemas": {"Note": TEXT}}}
    return json.dumps(described | {"paths": paths})


class Stack:
    def __init__(self, folder, server):
        self.project, self.server = Project(folder, None), server
        self.env = {"SSL_CERT_FILE": str(server.bundle)}
        write(folder, {"model.yaml": "version: 1\nrules: []"})
        self.deploy({})
        with self.emulator() as emulator:
            self.functions = [function(emulator, f"def handler(*_): return {n}") for n in (1, 2)]
            control = emulator.client("bedrock-agentcore-control")
            control.create_api_key_credential_provider(name="shop-key", apiKey=API_KEY)
            discovery = {"discoveryUrl": f"{server.url}/.well-known/openid-configuration"}
            client = {"clientId": CLIENT_ID, "clientSecret": CLIENT_SECRET, "oauthDiscovery": discovery}
            control.create_oauth2_credential_provider(
                name="shop-login",
                credentialProviderVendor="CustomOauth2",
                oauth2ProviderConfigInput={"customOauth2ProviderConfig": client},
            )

    def emulator(self):
        """On the stack's own data, to make and see what is not corelift's."""
        (data,) = self.project.folder.glob(".corelift/*/cloud")
        return Emulator(data_dir=data)

    def configure(self, targets):
        rest = {"frontend": {"enabled": False}, "local": {"model_script": "model.yaml"}}
        self.project.configure({"stack_name_base": "tools", "gateway": {"targets": targets}} | rest)

    def deploy(self, targets, **options):
        self.configure(targets)
        return self.project.deploy("--no-verify", **{"env": self.env} | options)

    def call(self, calls):
        """Has the agent call each tool in one turn, and gives their results by name."""
        steps = [{"call": name, "with": arguments} for name, arguments in calls.items()]
        script = {"version": 1, "rules": [{"steps": [*steps, {"say": "{{results}}"}]}]}
        write(self.project.folder, {"model.yaml": json.dumps(script)})
        said = self.project.run("invoke", "go", env=self.env).stdout
        return dict(zip(calls, json.loads(said), strict=True)) if said.startswith("[") else said


@pytest.fixture(scope="module")
def stack(tmp_path_factory):
    with ToolServer(tmp_path_factory.mktemp("tls")) as server:
        yield Stack(tmp_path_factory.mktemp("targets"), server)


def test_each_sort_is_added_called_changed_and_removed(stack):
    project, url = stack.project, stack.server.url
    files = {
        "python/handler.py": PYTHON_TOOL.format(version=1),
        "python/tools.json": schema("paint"),
        "node/index.js": NODE_TOOL,
        "node/tools.json": schema("first_name"),
        "existing.json": schema("count"),
        "shop.json": openapi(f"{url}/v1"),
    }
    write(project.folder, files)
    key, login = {"provider": "shop-key"}, {"provider": "shop-login", "scopes": ["read"]}
    targets = {
        "python": {"source": "python", "environment": {"COLOUR": "red"}},
        "node": {"source": "node", "handler": "index.handler"},
        "existing": {"function_arn": stack.functions[0], "schema": "existing.json"},
        "docs": {"mcp_url": f"{url}/mcp", "oauth": login},
        "shop": {"openapi": "shop.json", "api_key": key},
    }
    calls = {
        "python___paint": {"text": "wall"},
        "node___first_name": {},
        "existing___count": {},
        "docs___search": {"text": "é"},
        "shop___getOrder": {"id": "a b?", "fields": "x&y"},
        "shop___addNote": {"text": "hi"},
    }
    stack.deploy(targets)
    assert project.changes() == {}
    assert stack.call(calls) == {
        "python___paint": [1, "red", {"text": "wall"}],
        "node___first_name": ["node___first_name"],
        "existing___count": 1,
        "docs___search": {"path": "/mcp", "proof": "token for read", "arguments": {"text": "é"}},
        "shop___getOrder": {
            "path": "/v1/orders/a b?",
            "proof": "key in header",
            "arguments": {"fields": "x&y"},
        },
        "shop___addNote": {"path": "/v1/notes", "proof": "key in header", "arguments": {"text": "hi"}},
    }

    changed = {"python/handler.py": PYTHON_TOOL.format(version=2), "node/tools.json": schema("second_name")}
    write(project.folder, changed | {"shop.json": openapi(f"{url}/v2")})
    targets["python"]["environment"]["COLOUR"] = "blue"
    targets["existing"]["function_arn"] = stack.functions[1]
    targets["docs"] = {"mcp_url": f"{url}/mcp2", "api_key": key | {"query": "key"}}
    targets["shop"] = {"openapi": "shop.json", "oauth": login | {"scopes": ["write"]}}
    stack.configure(targets)
    assert {name.split(".")[0] for name in project.changes()} == {"tool", "gateway"}
    stack.deploy(targets)
    del calls["node___first_name"], calls["shop___getOrder"]
    assert stack.call(calls | {"node___second_name": {}}) == {
        "python___paint": [2, "blue", {"text": "wall"}],
        "node___second_name": ["node___second_name"],
        "existing___count": 2,
        "docs___search": {"path": "/mcp2", "proof": "key in query", "arguments": {"text": "é"}},
        "shop___addNote": {"path": "/v2/notes", "proof": "token for write", "arguments": {"text": "hi"}},
    }
    stored = list(project.folder.glob(".corelift/*/cloud/files/s3/**/*"))
    assert stored
    for file in stored:
        assert file.is_dir() or not any(
            secret.encode() in file.read_bytes() for secret in (API_KEY, CLIENT_SECRET)
        )

    stack.deploy({})
    offered = stack.call(calls).partition("it offers:")[2]
    assert "query_data" in offered and "___" not in offered
    with stack.emulator() as emulator:
        functions = {each["FunctionArn"] for each in emulator.client("lambda").list_functions()["Functions"]}
        assert {arn for arn in functions if not arn.endswith("-bridge")} == set(stack.functions)
        assert emulator.client("bedrock-agentcore-control").get_api_key_credential_provider(name="shop-key")


def test_a_remote_target_gets_the_users_token_only_while_it_asks_for_it(stack):
    write(stack.project.folder, {"shop.json": openapi(f"{stack.server.url}/v1")})
    key = {"api_key": {"provider": "shop-key"}}
    for asks in (True, False):
        docs = {"mcp_url": f"{stack.server.url}/mcp", "pass_user": asks}
        stack.deploy({"docs": docs | key, "shop": {"openapi": "shop.json", "pass_user": not asks} | key})
        assert stack.project.changes() == {}
        seen = stack.call({"docs___search": {}, "shop___addNote": {"text": "hi"}})
        assert ["knows_user" in each for each in seen.values()] == [asks, not asks]


def test_a_target_can_become_another_sort(stack):
    write(stack.project.folder, {"existing.json": schema("count")})
    stack.deploy({"one": {"function_arn": stack.functions[0], "schema": "existing.json"}})
    remote = {"one": {"mcp_url": f"{stack.server.url}/mcp", "api_key": {"provider": "shop-key"}}}
    stack.configure(remote)
    assert stack.project.changes()["tool.one.target"] == "replace"
    stack.deploy(remote)
    assert stack.project.changes() == {}


@pytest.mark.parametrize(
    ("credentials", "is_trusted", "words"),
    [
        ({}, True, "401"),
        ({"api_key": {"provider": "absent"}}, True, "not found for absent. This is the local emulator"),
        ({"api_key": {"provider": "shop-key", "query": "key"}}, False, "certificate"),
    ],
)
def test_a_server_that_cannot_be_used_fails_the_deploy_with_the_reason(stack, credentials, is_trusted, words):
    target = {"mcp_url": f"{stack.server.url}/mcp"}
    failed = stack.deploy({"bad": target | credentials}, check=False, env=stack.env if is_trusted else {})
    assert failed.returncode == 1 and "tool.bad.target" in failed.stderr and words in failed.stderr
    assert API_KEY not in failed.stderr
    stack.deploy({"bad": target | {"api_key": {"provider": "shop-key"}}})
    assert stack.project.changes() == {}
    stack.deploy({})
