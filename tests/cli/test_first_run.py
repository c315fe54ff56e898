"""The README's first command, and the commands that talk to the app."""

import json
import shutil
import socket
from pathlib import Path

import pytest

from support.project import Project


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("first run"), None)
    shutil.copy(Path(__file__).parents[2] / "config.yaml.example", project.folder / "config.yaml")
    return project, project.deploy()


@pytest.fixture
def local(first_run):
    return first_run[0]


def test_it_shows_the_plan_the_outputs_and_an_answer(first_run):
    project, result = first_run
    marks = [
        "Plan for corelift-demo",
        " to create",
        "app_url",
        "agent: answered: This is a scripted answer",
    ]
    assert [result.stdout.index(mark) for mark in marks] == sorted(
        result.stdout.index(mark) for mark in marks
    )
    assert "while `corelift dev` runs" in result.stderr
    assert "usually takes" not in result.stderr
    assert project.changes() == {}


def test_verify_checks_every_hop(local):
    hops = {hop["name"]: hop["ok"] for hop in local.json("verify")["checks"]}
    assert hops == dict.fromkeys(
        ["page", "anonymous call", "shell access", "permissions", "tools", "gateway", "memory", "agent"], True
    )


def test_invoke_prints_the_answer_or_one_event_a_line(local):
    assert (
        local.run("invoke", "add three tasks", "--thread", "t").stdout
        == "I added three tasks to your list.\n"
    )
    lines = local.run("invoke", "what is on my list", "--thread", "t", "--json").stdout.splitlines()
    events = [json.loads(line) for line in lines]
    assert (events[0]["type"], events[0]["threadId"], events[-1]["type"]) == (
        "RUN_STARTED",
        "t",
        "RUN_FINISHED",
    )
    assert "Draft the launch plan" in "".join(
        event["delta"] for event in events if event["type"] == "TEXT_MESSAGE_CONTENT"
    )


def test_a_failure_in_the_agent_fails_invoke_and_is_in_the_logs(local):
    result = local.run("invoke", "fail on purpose", "--json", check=False)
    assert result.returncode == 1 and "corelift logs agent --local" in result.stderr
    assert [json.loads(line)["type"] for line in result.stdout.splitlines()].count("RUN_ERROR") == 1
    assert "asked for this failure" in local.run("logs", "agent").stdout


def test_when_the_port_is_taken_a_deploy_moves_the_stack_with_its_data(local):
    before = local.outputs()
    with socket.create_server(("127.0.0.1", int(before["app_url"].rsplit(":", 1)[1]))):
        assert local.outputs() == before
        assert "port is in use" in local.refusal("invoke", "hello")
        local.deploy()
    after = local.outputs()
    assert after["app_url"] != before["app_url"]
    assert (after["user_pool_id"], after["memory_id"]) == (before["user_pool_id"], before["memory_id"])
