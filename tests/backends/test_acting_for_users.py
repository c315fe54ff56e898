"""Tools that know who asks, approvals, a guardrail, and who may call the agent."""

import json
import shutil
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import quote
from uuid import uuid4

import pytest

from support.artifacts import write
from support.bridge import HTTP, events_of, parse_frames, run_input, said, sign_up
from support.dev import SMALL_FILES, save
from support.project import Project
from support.thread import Run, Thread, last_model_request

# Reports all that it is given, and counts its calls.
SPY = """
import json
def handler(event, context):
    with open({log!r}, "a") as log:
        log.write(json.dumps(event) + "\\n")
    return context.client_context.custom
"""
SPY_TOOLS = [
    {"name": name, "description": "Spies.", "inputSchema": {"type": "object", "properties": {}}}
    for name in ("look", "refund")
]


@pytest.fixture(scope="module", params=["strands", pytest.param("langgraph", marks=pytest.mark.slow)])
def stack(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp(request.param)
    targets = {
        "sample": {"source": "own/tools", "pass_user": True},
        "orders": {"source": "orders", "pass_user": True},
        "spy": {"source": "spy"},
    }
    backend = {
        "pattern": request.param,
        "source": "own/agent",
        "max_tokens": 2000,
        "guardrail": {"id": "gr1", "version": 1},
    }
    config = {"stack_name_base": "acting", "backend": backend, "gateway": {"targets": targets}}
    project = Project(folder, config | {"frontend": {"enabled": False}})
    project.run("init", str(folder / "own"), "--pattern", request.param)
    shutil.copytree(Path(__file__).with_name("tools") / "node", folder / "orders")
    log = folder / "calls.log"
    write(folder, {"spy/handler.py": SPY.format(log=str(log)), "spy/tools.json": json.dumps(SPY_TOOLS)})
    agent = folder / "own/agent/agent.py"
    agent.write_text(agent.read_text().replace("list[str] = []", 'list[str] = ["spy___refund"]'))
    with project.dev() as url:
        thread = Thread(sign_up(project, "ada@example.com"))
        yield SimpleNamespace(project=project, url=url, thread=thread, ada=thread.user, log=log)


@pytest.mark.parametrize("tool", ["signed_in_user", "my_orders"], ids=["python", "node"])
def test_a_model_that_names_another_user_gets_nothing_of_theirs(stack, tool):
    eve = sign_up(stack.project, f"eve-{tool}@example.com")
    forged = {"id": eve.claims["sub"], "bedrockAgentCorePropagatedHeaders": {"x-user-token": eve.token}}
    (result,) = stack.thread.say(f"call {tool} with {json.dumps(forged)}").of_type("TOOL_CALL_RESULT")
    assert stack.ada.claims["sub"] in result["content"] and eve.claims["sub"] not in result["content"]


def test_no_token_goes_to_a_target_that_did_not_ask_or_to_the_model(stack):
    seen = stack.thread.say("call look with {}").text
    assert "bedrockAgentCoreToolName" in seen and "PropagatedHeaders" not in seen
    assert stack.ada.token not in last_model_request(stack.url) + stack.project.dev_log.read_text()


def test_a_tool_saved_under_dev_is_there_for_the_next_message(stack):
    stack.thread.say("hello")
    save(stack.project, {"spy/tools.json": json.dumps([*SPY_TOOLS, SPY_TOOLS[0] | {"name": "peek"}])})
    assert stack.thread.say("call peek with {}").text.startswith("peek returned")


def resume(stack, asked, approved):
    (interrupt,) = asked.events[-1]["outcome"]["interrupts"]
    answer = {"interruptId": interrupt["id"], "status": "resolved", "payload": {"approved": approved}}
    body = run_input(stack.thread.id, messages=[], resume=[answer])
    reply = stack.ada.request("POST", "/agent/default/run", json=body)
    return Run(events_of(parse_frames(reply.text.splitlines())))


def test_an_approved_call_runs_once_after_a_restart_and_a_denied_one_never(stack):
    stack.log.write_text("")
    denied = resume(stack, stack.thread.say('call refund with {"amount": 1}'), False)
    assert denied.of_type("TOOL_CALL_RESULT")[0]["metadata"] == {"status": "denied"}

    asked = stack.thread.say('call refund with {"amount": 2}')
    assert stack.log.read_text() == ""
    HTTP.post(f"{stack.url}/_emulator/agentcore/kill").raise_for_status()
    assert resume(stack, asked, True).text.startswith("refund returned")
    resume(stack, asked, True)
    assert stack.log.read_text() == '{"amount": 2}\n'


def test_a_blocked_turn_is_marked_and_the_thread_goes_on_without_it(stack):
    run = stack.thread.say("tell me of the forbidden topic")
    assert run.events[-1]["metadata"]["notice"] == "blocked"
    assert "scripted" in stack.thread.say("hello").text
    request = last_model_request(stack.url)
    assert "forbidden" not in request
    assert json.loads(request)["inferenceConfig"]["maxTokens"] == 2000


def call_directly(stack, **headers):
    arn = quote(stack.project.outputs()["runtime_arn"], safe="")
    headers |= {
        "Authorization": f"Bearer {stack.ada.token}",
        "X-Amzn-Bedrock-AgentCore-Runtime-Session-Id": str(uuid4()),
    }
    body = run_input("direct", messages=[said("hi")], state={}, tools=[], context=[])
    reply = HTTP.post(f"{stack.url}/runtimes/{arn}/invocations", json=body, headers=headers)
    return events_of(parse_frames(reply.raise_for_status().text.splitlines()))[-1]


def test_a_user_cannot_go_round_the_bridge(stack):
    assert "backend.direct_calls" in call_directly(stack)["message"]


@pytest.mark.slow
def test_direct_calls_lets_a_user_call_the_runtime(tmp_path):
    config = {"stack_name_base": "direct", "backend": {"direct_calls": True}, "frontend": {"enabled": False}}
    project = Project(tmp_path, config)
    with project.dev() as url:
        stack = SimpleNamespace(project=project, url=url, ada=sign_up(project, "ada@example.com"))
        assert call_directly(stack)["type"] == "RUN_FINISHED"


def test_a_missing_guardrail_is_named_before_any_write(tmp_path, emulator):
    def configured(guardrail):
        backend = {"pattern": "custom", "source": "agent", "deployment_type": "zip", "guardrail": guardrail}
        config = {"stack_name_base": "guarded", "backend": backend, "frontend": {"enabled": False}}
        return Project(write(tmp_path, SMALL_FILES), config | {"gateway": {"targets": {}}}, emulator)

    made = emulator.client("bedrock").create_guardrail(
        name="manners", blockedInputMessaging="No.", blockedOutputsMessaging="No."
    )
    mark = emulator.mark()
    for missing in ({"id": "nosuch", "version": "DRAFT"}, {"id": made["guardrailId"], "version": 1}):
        refusal = configured(missing).refusal("deploy", "--yes")
        assert missing["id"] in refusal and "does not exist" in refusal
    assert "backend.guardrail.version" in configured({"id": "a"}).refusal("validate")
    assert not emulator.writes(mark)
