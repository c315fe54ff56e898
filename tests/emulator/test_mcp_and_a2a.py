"""MCP and A2A runtimes, with the official packages as both server and client."""

import asyncio
import sysconfig
from pathlib import Path

import httpx
import httpx2
import pytest
from a2a.client import A2ACardResolver, ClientConfig, create_client
from a2a.helpers.proto_helpers import get_stream_response_text, new_text_message
from a2a.types import Role, SendMessageRequest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from support.agentcore import AGENTCORE, SESSION_HEADER, Pool, Runtime, allow, refused, unique
from support.emulator import REGION, Emulator, policy

AGENTS = Path(__file__).parents[1] / "backends/agents/protocols"
BOTH = {"Accept": "application/json, text/event-stream"}
SESSIONLESS = {"Mcp-Protocol-Version": "2026-07-28"}
# Answers with the status that it is asked for, and says what it was sent.
MIRROR = """
import json, os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

class Mirror(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200 if "HAS_PING" in os.environ else 404)
        self.end_headers()

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        self.send_response_only(asked.get("status", 200))
        self.end_headers()
        headers = {name.lower(): value for name, value in self.headers.items()}
        self.wfile.write(json.dumps({"path": self.path, "pid": os.getpid(), "headers": headers}).encode())

ThreadingHTTPServer(("0.0.0.0", int(os.environ["LISTEN"])), Mirror).serve_forever()
"""


@pytest.fixture(scope="module")
def pool():
    with Emulator() as emulator:
        yield Pool(emulator)


def official(pool, protocol, file, variables=None, **settings):
    return Runtime(
        pool,
        {file: (AGENTS / file).read_text()},
        protocolConfiguration={"serverProtocol": protocol},
        environmentVariables={"PYTHONPATH": sysconfig.get_path("purelib")} | (variables or {}),
        **settings,
    )


def mirror(pool, protocol, listen, variables=None, **chosen):
    return Runtime(
        pool,
        {"agent.py": MIRROR},
        protocolConfiguration={"serverProtocol": protocol} | chosen,
        environmentVariables={"LISTEN": str(listen)} | (variables or {}),
    )


def bearer(pool):
    return {"Authorization": f"Bearer {pool.token()}"}


def post(runtime, message, headers):
    return runtime.emulator.http.post(runtime.path, json=message, headers=bearer(runtime.pool) | headers)


def failure(reply):
    return reply.status_code, reply.json()["error"]["code"]


@pytest.fixture(scope="module")
def calculator(pool):
    return official(pool, "MCP", "calculator.py")


def use_calculator(runtime, mode, headers=None):
    """Gives the tools, a sum, and the processes that answered two further calls."""

    async def talk():
        sent = bearer(runtime.pool) | (headers or {})
        async with httpx2.AsyncClient(headers=sent, timeout=120, trust_env=False) as http:
            transport = streamable_http_client(runtime.emulator.url + runtime.path, http_client=http)
            async with Client(transport, mode=mode) as client:
                tools = [tool.name for tool in (await client.list_tools()).tools]
                total = await client.call_tool("add", {"left": 2, "right": 3})
                processes = {(await client.call_tool("process")).content[0].text for _ in range(2)}
                return tools, total.content[0].text, len(processes)

    return asyncio.run(talk())


def test_a_client_with_a_handshake_stays_in_the_session_that_the_platform_names(calculator):
    assert use_calculator(calculator, "legacy") == (["add", "process"], "5", 1)


def test_a_client_of_sessionless_mcp_stays_in_the_runtime_session_that_it_names(calculator):
    session = {SESSION_HEADER: "s" * 33}
    assert use_calculator(calculator, "2026-07-28", session) == (["add", "process"], "5", 1)


def test_a_stateful_server_names_the_session_itself(pool):
    stateful = official(pool, "MCP", "calculator.py", {"STATEFUL": "1"})
    assert use_calculator(stateful, "legacy") == (["add", "process"], "5", 1)


def test_the_header_that_routes_an_mcp_request_depends_on_its_version(pool):
    server, named = mirror(pool, "MCP", 8000), {SESSION_HEADER: "s" * 33}

    def processes(headers):
        return len({post(server, {}, BOTH | headers).json()["pid"] for _ in range(2)})

    assert processes({"Mcp-Session-Id": "short"}) == 1
    assert processes(named) == 2
    assert processes(named | SESSIONLESS) == 1
    reply = post(server, {}, BOTH)
    assert reply.json()["path"] == "/mcp"
    assert reply.json()["headers"]["mcp-session-id"] == reply.headers["mcp-session-id"]


def test_mcp_errors_have_real_statuses_only_in_the_sessionless_version(pool):
    server, old = mirror(pool, "MCP", 8000), BOTH | {"Mcp-Session-Id": "one"}
    new = old | SESSIONLESS
    broken = post(server, {"id": 7, "status": 500}, old)
    assert (failure(broken), broken.json()["id"]) == ((200, -32010), 7)
    assert failure(post(server, {"status": 500}, new)) == (424, -32010)
    assert failure(post(server, {"status": 404}, old)) == (200, -32010)
    assert post(server, {"status": 404}, new).status_code == 404
    assert post(server, {"status": 202}, old).status_code == 202
    assert failure(post(server, {}, {"Accept": "application/json"})) == (406, -32011)
    assert failure(post(server, {}, old | {"Authorization": "Bearer no"})) == (401, -32001)


def test_the_official_client_reads_an_a2a_agents_card_and_follows_it(pool):
    headers = {"requestHeaderAllowlist": ["A2A-Version"]}
    expert = official(pool, "A2A", "expert.py", requestHeaderConfiguration=headers)

    async def ask():
        async with httpx.AsyncClient(headers=expert.headers(), timeout=120, trust_env=False) as http:
            card = await A2ACardResolver(http, pool.emulator.url + expert.path).get_agent_card()
            client = await create_client(card, ClientConfig(httpx_client=http))
            request = SendMessageRequest(message=new_text_message("tea", role=Role.ROLE_USER))
            return [get_stream_response_text(reply) async for reply in client.send_message(request)]

    assert asyncio.run(ask()) == ["first opinion on tea"]

    only_invoke = allow("bedrock-agentcore:InvokeAgentRuntime", expert.arn) | {"Principal": "*"}
    expert.control.put_resource_policy(resourceArn=expert.arn, policy=policy([only_invoke]))
    card = pool.emulator.http.get(f"{expert.path}/.well-known/agent-card.json", headers=expert.headers())
    assert card.status_code == 403 and "GetAgentCard" in card.text


def test_a2a_errors_keep_their_status_and_the_version_header_needs_listing(pool):
    agent, session = mirror(pool, "A2A", 9000, {"HAS_PING": "1"}), {SESSION_HEADER: "s" * 33}
    seen = post(agent, {}, session | {"A2A-Version": "1.0"}).json()
    assert seen["path"] == "/" and "a2a-version" not in seen["headers"]
    assert failure(post(agent, {"status": 500}, session)) == (424, -32055)
    assert failure(post(agent, {}, {SESSION_HEADER: "short"})) == (400, -32052)


def test_a_runtime_may_choose_its_port_and_path(pool):
    server = mirror(pool, "MCP", 8123, port=8123, path="/v1/tools")
    assert post(server, {}, BOTH).json()["path"] == "/v1/tools"
    with refused("ValidationException", "reserved"):
        mirror(pool, "MCP", 8443, port=8443)


def test_an_agent_that_asks_for_another_protocols_port_is_told_so(pool):
    source = "import socket; socket.socket().bind(('0.0.0.0', 9000))"
    assert (
        "it asks for port 9000, and its protocol's port is 8080"
        in Runtime(pool, {"a.py": source}).invoke().text
    )


def test_an_mcp_runtime_is_a_gateway_target_whose_session_is_kept_on_request(pool, calculator):
    control, name = calculator.control, unique("gateway")
    login = {"oauthDiscovery": {"discoveryUrl": pool.discovery_url}}
    login |= {"clientId": pool.client["ClientId"], "clientSecret": pool.client["ClientSecret"]}
    provider = control.create_oauth2_credential_provider(
        name=name,
        credentialProviderVendor="CustomOauth2",
        oauth2ProviderConfigInput={"customOauth2ProviderConfig": login},
    )["credentialProviderArn"]
    gateway = control.create_gateway(
        name=name,
        roleArn=pool.emulator.role(name, AGENTCORE, [allow(["bedrock-agentcore:*", "secretsmanager:*"])]),
        protocolType="MCP",
        authorizerType="CUSTOM_JWT",
        authorizerConfiguration=pool.authorizer,
    )
    oauth = {"oauthCredentialProvider": {"providerArn": provider, "scopes": ["api/use"]}}
    endpoint = f"https://bedrock-agentcore.{REGION}.amazonaws.com{calculator.path}?qualifier=DEFAULT"
    target = {
        "gatewayIdentifier": gateway["gatewayId"],
        "name": "sums",
        "targetConfiguration": {"mcp": {"mcpServer": {"endpoint": endpoint}}},
        "credentialProviderConfigurations": [
            {"credentialProviderType": "OAUTH", "credentialProvider": oauth}
        ],
    }
    target_id = control.create_gateway_target(**target)["targetId"]

    def call(tool, headers=None, **arguments):
        params = {"name": f"sums___{tool}", "arguments": arguments}
        message = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        reply = pool.emulator.http.post(
            gateway["gatewayUrl"], json=message, headers=bearer(pool) | (headers or {})
        )
        return reply.json()["result"]["content"][0]["text"], reply.headers.get("Mcp-Session-Id")

    assert call("add", left=2, right=3) == ("5", None)

    both_ways = {"allowedRequestHeaders": ["Mcp-Session-Id"], "allowedResponseHeaders": ["Mcp-Session-Id"]}
    control.update_gateway_target(**target, targetId=target_id, metadataConfiguration=both_ways)
    process, session = call("process")
    assert process.isdigit() and call("process", {"Mcp-Session-Id": session}) == (process, session)
