"""`verify`, `invoke` and `test` with an agent of each protocol, and with one that speaks another."""

import json
import shutil
from pathlib import Path

import pytest

from support.artifacts import write
from support.bridge import HTTP
from support.emulator import eventually
from support.project import Project
from support.thread import failures

# With no dependencies. SPEAKS decides its port and its answers.
CHAMELEON = """
import json, os
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

SPEAKS = os.environ["SPEAKS"]

class Agent(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response_only(200)
        self.end_headers()

    def do_POST(self):
        asked = json.loads(self.rfile.read(int(self.headers["content-length"])))
        needed = {"agui": "runId", "picky": "question"}.get(SPEAKS, "prompt")
        self.send_response_only(200 if needed in asked else 422)
        self.send_header("content-type", "text/event-stream")
        self.end_headers()
        if needed not in asked:
            return
        if SPEAKS == "agui":
            run = {"threadId": asked["threadId"], "runId": asked["runId"]}
            events = [{"type": "RUN_STARTED"} | run, {"type": "RUN_FINISHED"} | run]
        elif SPEAKS == "broken":
            events = [{"status": "error", "error": "out of cheese"}]
        else:
            events = [{"init": True}, {"data": "heard "}, {"data": asked[needed]}]
        self.wfile.write("".join(f"data: {json.dumps(event)}\\n\\n" for event in events).encode())

ThreadingHTTPServer(("0.0.0.0", 8000 if SPEAKS == "mcp" else 8080), Agent).serve_forever()
"""


def chameleon(speaks, protocol):
    return {"source": "chameleon", "protocol": protocol, "environment": {"SPEAKS": speaks}}


def official(file, protocol):
    return {"source": "official", "entrypoint": file, "protocol": protocol}


def config(backend, **agents):
    rest = {"frontend": {"enabled": False}, "gateway": {"targets": {}}}
    return {"stack_name_base": "protocols", "backend": backend, "agents": agents} | rest


SOUND = config(
    chameleon("http", "http"),
    chat=chameleon("agui", "agui"),
    picky=chameleon("picky", "http"),
    sums=official("calculator.py", "mcp"),
    expert=official("expert.py", "a2a"),
)


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = write(tmp_path_factory.mktemp("protocols"), {"chameleon/agent.py": CHAMELEON})
    shutil.copytree(Path(__file__).parent / "agents/protocols", folder / "official")
    project = Project(folder, SOUND)
    project.report = project.json("deploy", "--yes")
    return project


def test_a_deploy_checks_each_agent_in_its_protocol(project):
    seen = {hop["name"]: hop["detail"] for hop in project.report["checks"]}
    assert seen["agent"] == "answered: heard Say hello in one short sentence."
    assert "2 valid AG-UI events" in seen["agent chat"]
    assert "refused the check's `prompt` with 422" in seen["agent picky"]
    assert seen["agent sums"] == "lists 2 tools"
    assert "first opinion on Say hello" in seen["agent expert"]


def test_invoke_talks_to_each(project):
    def said(*args):
        return project.run("invoke", *args).stdout

    assert said("tea") == "heard tea\n"
    assert [json.loads(line) for line in said("tea", "--json").splitlines()][-1] == {"data": "tea"}
    assert said("--agent", "picky", "--payload", '{"question": "why"}') == "heard why\n"
    assert said("--agent", "sums", 'add {"left": 2, "right": 3}') == "5\n"
    assert said("--agent", "expert", "tea") == "first opinion on tea\n"
    assert "--agent chat" in project.run("invoke", "--agent", "chat", "tea").stderr
    assert "its tools are add, process" in project.refusal("invoke", "--agent", "sums", "hello there")
    assert "no agent `nobody`" in project.refusal("invoke", "--agent", "nobody", "tea")
    assert "`http` agent" in project.refusal("invoke", "--agent", "chat", "--payload", "{}")


def test_a_case_names_its_agent(project):
    def run(**cases):
        listed = [{"name": name} | case for name, case in cases.items()]
        write(project.folder, {"case.yaml": json.dumps({"cases": listed})})
        return project.run("test", "case.yaml", check=False)

    def case(agent, say, **expect):
        return {"agent": agent, "turns": [{"say": say, "expect": expect}]}

    ran = run(
        chats=case("chat", "hi", not_tools=["refund"]),
        adds=case("sums", 'add {"left": 2, "right": 3}', text="^5$"),
        misses=case("default", "tea", text="coffee"),
    )
    assert "1 of 3 cases failed: misses" in ran.stderr and "assistant: heard tea" in ran.stdout
    assert "can only `say` and expect `text`" in run(a=case("sums", "hi", not_tools=["refund"])).stderr
    assert "`nobody`, which the stack does not have" in run(a=case("nobody", "hi")).stderr


def test_a_candidate_that_fails_in_its_stream_is_not_switched_to(project):
    project.configure(SOUND | {"backend": chameleon("broken", "http")})
    refusal = project.refusal("deploy", "--yes")
    assert "out of cheese" in refusal and "nothing was switched" in refusal
    assert project.run("invoke", "tea").stdout == "heard tea\n"


def test_a_candidate_with_the_wrong_protocol_leaves_the_live_one_as_it_was(project):
    project.configure(SOUND | {"backend": chameleon("http", "agui")})
    assert "set `backend.protocol` to `http`" in project.refusal("deploy", "--yes")
    assert project.run("invoke", "tea").stdout == "heard tea\n"


def test_an_agent_that_speaks_another_protocol_is_told_which_key_to_set(tmp_path):
    wrong = config(chameleon("http", "agui"), chat=chameleon("agui", "http"), sums=chameleon("mcp", "agui"))
    project = Project(write(tmp_path, {"chameleon/agent.py": CHAMELEON}), wrong)
    project.deploy("--no-verify")
    said = failures(project)
    assert "set `backend.protocol` to `http`" in said["agent"]
    assert "set `agents.chat.protocol` to `agui`" in said["agent chat"]
    assert "set `agents.sums.protocol` to `mcp`" in said["agent sums"]
    assert "set `backend.protocol` to `http`" in project.refusal("invoke", "tea")
    assert "set `agents.chat.protocol` to `agui`" in project.refusal("invoke", "--agent", "chat", "tea")


def test_a_fast_pattern_implies_http_reloads_in_mid_thread_and_is_named_to_the_page(tmp_path):
    name = "langgraph-single-agent"
    code = "# Reads runtimeSessionId.\n" + CHAMELEON.replace("RUN_STARTED", "")
    files = {f"patterns/{name}/agent.py": code, "site/index.html": "<p>Hi</p>"}
    backend = {"pattern": name, "source": f"../patterns/{name}", "environment": {"SPEAKS": "http"}}
    project = Project(write(tmp_path, files) / "infra", config(backend) | {"frontend": {"source": "../site"}})
    with project.dev() as url:
        again = ("invoke", "tea", "--thread", "t")
        assert project.run(*again).stdout == "heard tea\n"
        write(tmp_path, {f"patterns/{name}/agent.py": code.replace("heard", "noted")})
        eventually(lambda: project.run(*again, check=False).stdout == "noted tea\n")
        settings = HTTP.get(f"{url}/aws-exports.json").json()
        assert (settings["agentPattern"], settings["agentRuntimeArn"]) == (
            name,
            project.outputs()["runtime_arn"],
        )
