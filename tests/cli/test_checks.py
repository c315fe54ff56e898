"""`corelift test`, against the agent and the checks that `init` writes."""

import signal
import xml.etree.ElementTree as ET

import httpx
import pytest
import yaml

from support.emulator import eventually
from support.project import Project

PASSWORD = "Correct-horse-7"


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("checked"), None)
    # Its secrets then start with /app, as the paths in its image do.
    project.run("init", ".", "--name", "app")
    config = yaml.safe_load((project.folder / "config.yaml").read_text())
    project.configure(config | {"frontend": {"enabled": False}, "limits": {"concurrent_runs": 2}})
    agent = project.folder / "agent/agent.py"
    agent.write_text(agent.read_text().replace("list[str] = []", 'list[str] = ["execute_python"]'))
    with project.dev() as project.url:
        yield project


def write(project, cases, encoding="utf-8", **more):
    cases = [{"name": name, "turns": turns} for name, turns in cases.items()]
    file = project.folder / "mine.yaml"
    file.write_text(yaml.safe_dump({"version": 1, "cases": cases, **more}), encoding=encoding)
    return file.name


def test_the_starters_checks_pass_and_leave_no_thread(project):
    project.add_user("ada@example.com", PASSWORD)
    report = project.json("test", "--user", "ada@example.com", env={"CORELIFT_PASSWORD": PASSWORD})
    assert [(case["runs"], case["passed"]) for case in report["cases"]] == [(1, 1)] * 4
    bearer = {"Authorization": f"Bearer {project.token('ada@example.com', PASSWORD)}"}
    listed = httpx.get(project.outputs()["bridge_url"] + "/threads", headers=bearer, trust_env=False)
    assert listed.json()["threads"] == []


def test_a_turn_can_approve_deny_and_offer_a_tool(project):
    asked = {"say": "run code: 1 + 1", "expect": {"waits_for": "execute_python"}}
    parameters = {"type": "object", "properties": {"zoom": {"enum": [3, "4"]}}, "additionalProperties": True}
    offer = {"showMap": {"parameters": parameters, "result": "Drawn"}}
    mapped = {"arguments": {"showMap": {"zoom": 3}}, "text": "drawn"}
    turns = [
        asked,
        {"approve": True, "expect": {"results": {"execute_python": "no sandbox"}}},
        asked,
        {"approve": False, "expect": {"results": {"execute_python": "did not approve"}}},
        {"say": 'call showMap with {"zoom": 3}', "offer": offer, "expect": mapped},
    ]
    printed = project.run("test", write(project, {"all": turns}, encoding="utf-16"), "--repeat", 2).stdout
    assert "all: 2 of 2 runs passed (100%)" in printed
    sent = httpx.get(f"{project.url}/_emulator/model-requests", trust_env=False)
    assert '"enum":[3,"4"]' in sent.text


def test_a_report_that_cannot_be_written_is_named_before_anything_runs(project):
    result = project.run("test", "checks", "--junit", "agent", check=False)
    assert (result.stdout, result.stderr.splitlines()[0]) == ("", "error: could not write agent")


def test_each_failure_is_named_with_its_conversation(project):
    cases = {
        "wrong <text>": [{"say": "hello", "expect": {"text": "goodbye"}}],
        "nothing to approve": [{"say": "hello"}, {"approve": True}],
        "talks over a question": [{"say": "schedule a meeting"}, {"say": "hello"}],
        "broken": [{"say": "fail on purpose"}],
    }
    offer = yaml.safe_load((project.folder / "checks/demo.yaml").read_text())["offer"]
    result = project.run("test", write(project, cases, offer=offer), "--junit", "out/checks.xml", check=False)
    assert result.returncode == 1
    assert f"4 of 4 cases failed: {', '.join(cases)}" in result.stderr
    assert "| assistant: This is a scripted answer" in result.stdout
    failures = {
        case.get("name"): case[0].text for case in ET.parse(project.folder / "out/checks.xml").getroot()
    }
    assert list(failures) == list(cases)
    causes = ["matches `goodbye`", "nothing waits for approval", "an answer to scheduleTime", "agent failed"]
    for failure, cause in zip(failures.values(), causes, strict=True):
        assert cause in failure.splitlines()[-1]


def test_ctrl_c_removes_the_threads_of_the_cases_in_progress(project):
    file = write(project, {"long": [{"say": "tell me a long story"}] * 20})
    with project.start("test", file, "--repeat", 50) as run:
        eventually(lambda: project.json("threads", "list")["threads"])
        run.send_signal(signal.SIGINT)
        printed, _ = run.communicate()
    assert (run.returncode, printed) == (130, "")
    assert project.json("threads", "list")["threads"] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "has no `cases`"),
        ("version: 2", "`2` is not one of the choices"),
        ("cases: [{name: a}]", "has no turns"),
        ("cases: [{name: a, turns: [{expect: {text: a}}]}]", "exactly one thing"),
        ("cases: [{name: a, turns: [{say: a, expect: {tool: a}}]}]", "did you mean `tools`"),
        ("cases: [{name: a, turns: [{say: a, expect: {text: '('}}]}]", "expression: unclosed group"),
        ("cases: [{name: a, turns: [{say: a, text: a}]}]", "it belongs under `expect`"),
        ("cases: [{name: a, turns: [{say: a, expect: {text: ''}}]}]", "would check nothing"),
        ("cases: [{name: a, turns: [{say: a, expect: {results: {b: }}}]}]", "would check nothing"),
        ("cases: [{name: a, turns: [{say: a, expect: {not_tools: 'b, c'}}]}]", "not a tool's name"),
        ("cases: [{name: a, turns: [{say: a, expect: {arguments: {id: 7}}}]}]", "that tool's arguments"),
        ("cases:\n- name: a\n  turns:\n  - say: where is order #7", "as a comment"),
    ],
)
def test_a_mistake_in_a_check_is_named_before_anything_runs(tmp_path, text, cause):
    project = Project(tmp_path, {"stack_name_base": "shop"})
    (tmp_path / "checks").mkdir()
    (tmp_path / "checks/a.yml").write_text(text)
    assert cause in project.refusal("test")


def test_validate_reads_the_checks_of_the_gate(tmp_path):
    project = Project(tmp_path, {"stack_name_base": "shop", "release": {"checks": ["mine.yaml"]}})
    write(project, {"greets": []})
    assert "has no turns" in project.refusal("validate")


@pytest.mark.slow
def test_a_release_that_fails_a_check_is_not_switched_to(tmp_path):
    config = {"stack_name_base": "shop", "frontend": {"enabled": False}, "release": {"checks": ["mine.yaml"]}}
    project = Project(tmp_path, config)
    write(project, {"greets": [{"say": "hello", "expect": {"text": "scripted"}}]})
    project.deploy()
    write(project, {"greets": [{"say": "hello", "expect": {"text": "goodbye"}}]})
    project.configure(config | {"backend": {"max_tokens": 1000}})
    refusal = " ".join(project.refusal("deploy", "--yes").split())
    assert "`greets`, turn 1: expected text that matches `goodbye`" in refusal
    assert "users still have release 1" in refusal
