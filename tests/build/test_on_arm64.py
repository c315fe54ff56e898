"""Runs the very artifacts that AWS gets, under QEMU with an ARM64 Python 3.13."""

import json
import os
import re
import subprocess
import tempfile
import time
from pathlib import Path

import httpx
import jwt
import pytest

from support.artifacts import DeployedImage, runtime, unzip_deployed
from support.dev import free_port

pytestmark = pytest.mark.slow

PYTHON = Path(__file__).parents[2] / "target/test-tools/arm64"
QEMU = ["qemu-aarch64-static", "-L", PYTHON / "aarch64-conda-linux-gnu/sysroot", PYTHON / "bin/python3.13"]
RUN = {"threadId": "t", "runId": "r", "state": {}, "tools": [], "context": [], "forwardedProps": {}}
# A question, and what its tool's result has. Parlant's tools are its own, and not the gateway's.
THROUGH_THE_GATEWAY = ("analyze this text: one two three", r"words\W+3")
TURNS = {
    "strands": THROUGH_THE_GATEWAY,
    "langgraph": THROUGH_THE_GATEWAY,
    "parlant": ("weather in Lisbon", "Lisbon"),
}


def unpack(emulator, kind, folder):
    """The folder to start in, the command's arguments, its variables and its user."""
    if kind == "zip":
        unzip_deployed(emulator, folder / "task")
        code = runtime(emulator)["agentRuntimeArtifact"]["codeConfiguration"]
        assert code["runtime"] == "PYTHON_3_13"
        return folder / "task", code["entryPoint"], {"HOME": "/tmp"}, 1000
    image = DeployedImage(emulator)
    root = image.unpack(folder)
    root.parent.chmod(0o755)
    config = image.config["config"]
    env = dict(pair.split("=", 1) for pair in config["Env"])
    assert env["PYTHON_VERSION"] == "3.13"
    env["PYTHONPATH"] = f"{root}{env['PYTHONPATH']}"
    return Path(f"{root}{config['WorkingDir']}"), config["Cmd"][1:], env, int(config["User"].split(":")[0])


def wait_for_health(process, client, log):
    while True:
        assert process.poll() is None, log.read_text()
        try:
            return client.get("/ping").raise_for_status()
        except httpx.ConnectError:
            time.sleep(0.5)


@pytest.mark.parametrize("kind", ["docker", "zip"])
@pytest.mark.parametrize("pattern", TURNS)
def test_a_starter_calls_a_tool_answers_and_remembers_on_arm64(bench, emulator, tmp_path, pattern, kind):
    project = bench(pattern=pattern, deployment_type=kind, direct_calls=True)
    project.env = {}
    project.run("init", "starter", "--name", "starter")
    # The emulator runs the tool on this machine, which its ARM64 packages may not suit.
    for requirements in (project.folder / "starter/tools").glob("requirements.*"):
        requirements.unlink()
    targets = {"sample": {"source": "starter/tools"}}
    project.configure(backend={"source": None}, memory={"enabled": True}, gateway={"targets": targets})
    project.deploy()
    port = free_port()
    deployed = runtime(emulator)
    given = deployed["environmentVariables"] | {
        name: value for name, value in emulator.env.items() if name.startswith("AWS_")
    }
    # Traces would be sent to AWS.
    given |= {"AGENT_OBSERVABILITY_ENABLED": "false", "HOST": "127.0.0.1", "PORT": str(port)}

    agentcore = emulator.client("bedrock-agentcore")
    # Only AgentCore gets a token for the runtime's own identity.
    emulator.client("bedrock-agentcore-control").create_workload_identity(name="stand-in")
    issued = agentcore.get_workload_access_token(workloadName="stand-in")
    headers = {
        "Authorization": f"Bearer {jwt.encode({'sub': 'ada'}, 'k' * 32)}",
        "WorkloadAccessToken": issued["workloadAccessToken"],
    }

    question, expected = TURNS[pattern]
    run = RUN | {"messages": [{"id": "m", "role": "user", "content": question}]}

    # Not in `tmp_path`, which only this user may enter.
    with tempfile.TemporaryDirectory() as name, (tmp_path / "log").open("w") as log:
        Path(name).chmod(0o755)
        folder, arguments, env, user = unpack(emulator, kind, Path(name))
        # Whoever is not root is already as unprivileged as the image's user.
        as_user = {"user": user, "group": user, "extra_groups": []} if os.geteuid() == 0 else {}
        if as_user:
            for path in [folder, *folder.rglob("*")]:
                os.chown(path, user, user)
        env |= given | {"PATH": os.environ["PATH"], "HOME": str(folder)}
        with (
            subprocess.Popen(
                [*QEMU, *arguments], cwd=folder, env=env, stdout=log, stderr=log, **as_user
            ) as agent,
            httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=600) as client,
        ):
            try:
                wait_for_health(agent, client, tmp_path / "log")
                reply = client.post("/invocations", json=run, headers=headers)
            finally:
                agent.kill()
    events = [json.loads(line[5:]) for line in reply.text.splitlines() if line.startswith("data:")]
    assert events[-1]["type"] == "RUN_FINISHED", (events[-1], (tmp_path / "log").read_text())
    assert "".join(event.get("delta", "") for event in events if event["type"].startswith("TEXT_MESSAGE"))
    (result,) = (event["content"] for event in events if event["type"] == "TOOL_CALL_RESULT")
    assert re.search(expected, result), result
    memory = project.project.outputs()["memory_id"]
    assert question in str(agentcore.list_events(memoryId=memory, actorId="ada", sessionId="t")["events"])
