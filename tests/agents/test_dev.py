"""All four protocols under `dev`, with the official packages on both ends."""

import asyncio
import shutil
from pathlib import Path

import httpx2
import pytest
from mcp import Client
from mcp.client.streamable_http import streamable_http_client

from support.bridge import HTTP, User, events_of, said, sign_up
from support.dev import AGENT, answer, reloaded, save
from support.project import Project

pytestmark = pytest.mark.slow

SOURCES = Path(__file__).parents[1] / "backends/agents/protocols"
SPOKEN = {"calculator": "mcp", "expert": "a2a", "front": "http"}
CONFIG = {
    "stack_name_base": "laptop",
    "agents": {
        name: {"source": name, "entrypoint": f"{name}.py", "protocol": protocol}
        for name, protocol in SPOKEN.items()
    }
    | {"plain": {"source": "plain", "pattern": "custom"}},
    "gateway": {"targets": {"sums": {"agent": "calculator"}}},
    "frontend": {"enabled": False},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("protocols"), CONFIG)
    for name in SPOKEN:
        (project.folder / name).mkdir()
        for file in [f"{name}.py", "requirements.txt"]:
            shutil.copy(SOURCES / file, project.folder / name)
    (project.folder / "plain").mkdir()
    (project.folder / "plain/agent.py").write_text(AGENT)
    with project.dev():
        project.user, project.urls = sign_up(project, "ada@example.com"), project.outputs()
        yield project


def edit(project, name, old, new):
    path = f"{name}/{'agent' if name == 'plain' else name}.py"
    text = (project.folder / path).read_text()
    assert old in text
    return reloaded(save(project, {path: text.replace(old, new)}))


def ask_front(project, **payload):
    headers = {"Authorization": f"Bearer {project.user.token}"}
    return HTTP.post(project.urls["agent_url_front"], json=payload, headers=headers).json()["result"]


def test_verify_checks_each_agent(project):
    checks = project.json("verify")["checks"]
    assert {it["name"] for it in checks} >= {"agent", "agent plain", *(f"agent {name}" for name in SPOKEN)}


def test_one_agent_asks_another_over_a2a_and_both_reload(project):
    assert ask_front(project, ask="tea") == ["first opinion on tea"]
    assert edit(project, "expert", "first opinion", "second opinion") == ["agent expert"]
    assert ask_front(project, ask="tea") == ["second opinion on tea"]
    assert edit(project, "front", "front heard", "front has heard") == ["agent front"]
    assert ask_front(project, prompt="you") == "front has heard you"


def test_a_second_chat_agent_reloads(project):
    user = User(project.user.url, project.user.token, "plain")
    assert answer(user) == "first"
    assert edit(project, "plain", '"first"', '"second"') == ["agent plain"]
    assert answer(user) == "second"


def test_an_mcp_server_answers_the_official_client_and_the_starter_agent_after_a_save(project):
    async def add():
        headers = {"Authorization": f"Bearer {project.run('token').stdout.strip()}"}
        async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
            transport = streamable_http_client(project.urls["agent_url_calculator"], http_client=http)
            async with Client(transport, mode="legacy") as client:
                return (await client.call_tool("add", {"left": 2, "right": 3})).content[0].text

    def result_of(tool):
        prompt = f'call sums___{tool} with {{"left": 2, "right": 3}}'
        events = events_of(project.user.run("sums", messages=[said(prompt)]))
        return [it["content"] for it in events if it["type"] == "TOOL_CALL_RESULT"]

    assert (asyncio.run(add()), result_of("add")) == ("5", ["5"])
    edit(project, "calculator", "def add(", "def plus(")
    assert result_of("plus") == ["5"]
