"""Agents that corelift did not write, and changing from one backend to another."""

import pytest

from support.artifacts import write
from support.bridge import HTTP, PASSWORD, User, sign_up
from support.project import Project
from support.thread import Thread, calls_of_the_agent, last_model_request

ECHO = {"pattern": "custom", "source": "agents/echo"}


def config(backend):
    return {"stack_name_base": "own", "backend": backend, "frontend": {"enabled": False}}


def test_a_python_folder_deploys_as_a_zip_and_passes_verify(folder):
    project = Project(folder, config({**ECHO, "deployment_type": "zip"}))
    project.deploy()
    project.run("invoke", "one", "--thread", "t")
    assert project.run("invoke", "two", "--thread", "t").stdout.strip() == "You said: one / two"


@pytest.mark.parametrize(
    "patterns",
    [["strands"], pytest.param(["parlant", "langgraph"], marks=pytest.mark.slow)],
    ids="-".join,
)
def test_a_change_of_pattern_keeps_users_threads_state_and_the_frontend(folder, patterns):
    site = {"frontend": {"source": "site"}}
    project = Project(write(folder, {"site/index.html": "<h1>Shop</h1>"}), config(ECHO) | site)
    todo = {"id": "1", "title": "Water the cactus", "description": "", "emoji": "", "status": "pending"}
    with project.dev():
        thread = Thread(sign_up(project, "ada@example.com"))
        thread.say("my name is Ada", state={"todos": [todo]})
    outputs = project.outputs()

    for count, pattern in enumerate(patterns, start=1):
        project.configure(config({"pattern": pattern}) | site)
        # What `dev` leaves is no release, so the plan also publishes the functions and makes a slot.
        routing = {"publish", "version", "environment.AGENTCORE_AG_UI_URL", "environment.RELEASE"}
        for change in project.json("plan")["changes"]:
            assert change["action"] == ("create" if ".slot_" in change["id"] else "update")
            if not change["id"].startswith("agent."):
                assert {field["path"] for field in change["fields"]} <= routing, change["id"]
        assert project.changes()["agent.image"] == "update"
        with project.dev() as url:
            assert project.outputs() == outputs
            assert HTTP.get(url).text.startswith("<h1>Shop</h1>")
            thread.user = User(outputs["bridge_url"], project.token("ada@example.com", PASSWORD))
            assert len(thread.say("add three tasks").todos) == 1 + 3 * count
            assert "You said: my name is Ada" in last_model_request(url)
            assert [each["id"] for each in thread.user.threads()] == [thread.id]


@pytest.mark.slow
def test_a_mastra_agent_calls_its_own_tool_and_the_pages(folder):
    project = Project(folder, config({"pattern": "custom", "source": "agents/mastra"}))
    with project.dev():
        thread = Thread(sign_up(project, "ada@example.com"))
        assert '"doubled":42' in thread.say('call double with {"number": 21}').text
        picker = thread.say("schedule a meeting").calls["scheduleTime"]
        assert "Tuesday" in thread.answer(picker, "Tuesday suits me.").text


@pytest.mark.slow
def test_an_agent_in_the_fast_layout_finds_what_it_expects(folder):
    backend = {
        "pattern": "strands-single-agent",
        "source": "agents/fast/patterns/strands-single-agent",
        "constraints": ["mcp<2"],
    }
    project = Project(folder, config(backend) | {"local": {"run_code": True}})
    with project.dev() as url:
        thread = Thread(sign_up(project, "ada@example.com"))
        assert "1048576" in thread.say("run code: print(2 ** 20)").text
        for way in ("vault", "cognito"):
            assert '"words":2' in thread.say(f'call {way}_sample___text_analysis with {{"text": "a b"}}').text
        # Its session manager read the first turn back from Memory.
        assert "1048576" in last_model_request(url)
        assert "ListEvents" in calls_of_the_agent(url)
