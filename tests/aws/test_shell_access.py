"""A token that opens the chat opens no command and no shell in the agent's session."""

import json
from urllib.parse import quote

from support.agentcore import SESSION_HEADER, refused
from support.emulator import policy

HANDSHAKE = {
    "Connection": "Upgrade",
    "Upgrade": "websocket",
    "Sec-WebSocket-Version": "13",
    "Sec-WebSocket-Key": "dGhlIHNhbXBsZSBub25jZQ==",
}


def statuses(stack, arn, token, endpoint="DEFAULT"):
    """Of a command, a shell, and stopping a session that there is not."""
    base, http = f"/runtimes/{quote(arn, safe='')}", stack.emulator.http
    headers = {"Authorization": f"Bearer {token}", SESSION_HEADER: "s" * 40}
    asked = {"params": {"qualifier": endpoint}, "headers": headers}
    return [
        http.post(f"{base}/commands", json={"command": "id"}, **asked).status_code,
        http.get(f"{base}/ws/shells", **asked | {"headers": headers | HANDSHAKE}).status_code,
        http.post(f"{base}/stopruntimesession", **asked).status_code,
    ]


def shell_check(stack):
    checks = json.loads(stack.run("verify", "--json", check=False).stdout)["checks"]
    return next(check for check in checks if check["name"] == "shell access")


def test_a_runtime_with_no_policy_fails_verify_and_the_next_deploy_shuts_it(deployed):
    deployed.project.add_user("ada@example.com", "Us3r-passw0rd!")
    token = deployed.project.token("ada@example.com", "Us3r-passw0rd!")
    resources = deployed.resources()
    runtime = resources["agent.runtime"]
    deployed.agentcore.create_agent_runtime_endpoint(agentRuntimeId=runtime["id"], name="by_hand")
    for endpoint in ("DEFAULT", "by_hand"):
        assert statuses(deployed, runtime["arn"], token, endpoint) == [403, 403, 404]
    assert shell_check(deployed)["ok"]

    for it in resources.values():
        if it["kind"] == "runtime_policy":
            deployed.agentcore.delete_resource_policy(resourceArn=it["resource_arn"])
    assert statuses(deployed, runtime["arn"], token) == [200, 101, 404]
    assert statuses(deployed, runtime["arn"], "no-token") == [401, 401, 401]
    said = shell_check(deployed)["error"]["message"]
    assert all(door in said for door in ("a command on DEFAULT", "a shell on DEFAULT", "a shell on by_hand"))

    # A policy refuses what it does not allow, and names its own resource exactly.
    invoke = {"Effect": "Allow", "Principal": "*", "Action": "bedrock-agentcore:InvokeAgentRuntime"}
    with refused("ValidationException", "exactly"):
        deployed.agentcore.put_resource_policy(
            resourceArn=runtime["arn"], policy=policy([invoke | {"Resource": "*"}])
        )
    anything = invoke | {"Action": "bedrock-agentcore:InvokeAgentRuntime*", "Resource": runtime["arn"]}
    deployed.agentcore.put_resource_policy(resourceArn=runtime["arn"], policy=policy([anything]))
    assert statuses(deployed, runtime["arn"], token) == [200, 101, 403]

    deployed.deploy()
    assert statuses(deployed, runtime["arn"], token) == [403, 403, 404]

    before = deployed.emulator.mark()
    deployed.destroy()
    assert "DeleteResourcePolicy" not in [call["operation"] for call in deployed.emulator.writes(before)]
