"""The Strands and LangGraph templates, deployed. One thread, and so one agent process, serves each stack."""

import json
import random
import re
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from support.any_client import any_turn
from support.bridge import HTTP, events_of, run_input, said, sign_up
from support.emulator import client_of
from support.project import Project
from support.thread import Thread, calls_of_the_agent, failures, last_model_request

SAMPLE_ROWS = {"North America": 500000, "Europe": 340000, "Asia Pacific": 250000, "Latin America": 90000}
EDITED_CSV = "Region;Product;Quarter;Revenue\r\nZürich;A;Q1;1200,50\r\nOslo;A;Q1;30\r\n".encode("utf-16")
EDITED_ROWS = {"Zürich": 1200.5, "Oslo": 30}

QUERY = {"call": "query_data", "with": {"group_by": "region"}}
RULES = [
    {
        "user": "^two at once",
        "steps": [QUERY | {"also": [{"call": "scheduleTime"}]}, {"say": "Got {{results}}"}],
    },
    {"user": "^go round", "steps": [QUERY | {"repeat": True, "pace_ms": 30}]},
    {"user": "^be busy", "steps": [{"say": "Half of it", "throttle": "Too many tokens"}]},
]

STACKS = [
    pytest.param(("strands", True), id="strands-memory"),
    pytest.param(("langgraph", False), id="langgraph-no-memory"),
    pytest.param(("strands", False), id="strands-no-memory", marks=pytest.mark.slow),
    pytest.param(("langgraph", True), id="langgraph-memory", marks=pytest.mark.slow),
]


@pytest.fixture(scope="module", params=STACKS)
def stack(request, tmp_path_factory):
    """With memory it runs the embedded template; without, the sources from `init` with an edited CSV."""
    pattern, memory = request.param
    folder = tmp_path_factory.mktemp(pattern)
    backend = (
        {"pattern": pattern, "use_long_term_memory": True}
        if memory
        else {"pattern": pattern, "source": "own/agent"}
    )
    config = {
        "stack_name_base": "starter",
        "backend": backend,
        "memory": {"enabled": memory},
        "frontend": {"enabled": False},
        "local": {"run_code": True, "model_script": "model.json"},
    }
    project = Project(folder, config)
    (folder / "model.json").write_text(json.dumps({"version": 1, "rules": RULES}))
    if not memory:
        project.run("init", str(folder / "own"), "--pattern", pattern)
        (folder / "own/agent/features/demo/sales.csv").write_bytes(EDITED_CSV)
    with project.dev() as url:
        thread = Thread(sign_up(project, "ada@example.com"))
        yield SimpleNamespace(project=project, url=url, memory=memory, thread=thread)


def test_a_chart_shows_the_rows_of_the_csv(stack):
    logged = len(stack.project.dev_log.read_text())
    run = stack.thread.say("chart revenue by region")
    assert list(run.calls) == ["query_data", "pieChart"]
    rows = {row["label"]: row["value"] for row in run.arguments("pieChart")["data"]}
    assert rows == (SAMPLE_ROWS if stack.memory else EDITED_ROWS)
    assert "revenue by region" in stack.thread.answer(run.calls["pieChart"], "").text
    assert not re.findall("(?i).*(?:warning|traceback).*", stack.project.dev_log.read_text()[logged:])


def test_todos_stream_and_a_manual_edit_reaches_the_model(stack):
    run = stack.thread.say("add three tasks", state={"todos": []})
    assert run.custom("PredictState")
    assert len(run.argument_pieces("manage_todos")) > 3
    assert run.todos == run.arguments("manage_todos")["todos"]
    assert len(run.todos) == 3

    edited = [{**run.todos[0], "title": "Water the cactus"}]
    run = stack.thread.say("what is on my list", state={"todos": edited})
    assert run.text == "On your list: Water the cactus."
    assert run.todos == edited


@pytest.mark.parametrize("choice", ["Tuesday at ten suits me.", "The user declined."])
def test_the_agent_goes_on_with_the_pickers_answer(stack, choice):
    run = stack.thread.say("schedule a meeting")
    assert run.arguments("scheduleTime")["meetingDuration"] == 30
    assert not run.of_type("TOOL_CALL_RESULT")

    assert choice in stack.thread.answer(run.calls["scheduleTime"], choice).text
    block, _cache_point = json.loads(last_model_request(stack.url))["messages"][-1]["content"]
    assert (block["toolResult"]["content"], block["toolResult"]["status"]) == ([{"text": choice}], "success")


def test_a_picker_can_be_ignored(stack):
    stack.thread.say("schedule a meeting")
    assert "scripted" in stack.thread.say("never mind").text


def test_the_gateways_tool_is_called(stack):
    run = stack.thread.say("analyze this text: one two two")
    assert list(run.calls) == ["sample___text_analysis"]
    assert json.loads(run.text[run.text.index("{") :])["words"] == 3


def test_code_runs_in_the_code_interpreter(stack):
    assert "1048576" in stack.thread.say("run code: print(2 ** 20)").text


def test_a_failure_ends_the_run_and_the_thread_goes_on(stack):
    run = stack.thread.say("fail on purpose", ending="RUN_ERROR")
    assert "The script asked for this failure" in run.events[-1]["message"]
    assert "scripted" in stack.thread.say("are you there").text


def test_a_thread_goes_on_after_a_call_whose_id_claude_refuses(stack):
    call = {"id": "event:0", "type": "function", "function": {"name": "get_weather", "arguments": "{}"}}
    parlants_turn = [
        said("is it warm"),
        {"id": "called", "role": "assistant", "toolCalls": [call]},
        {"id": "returned", "role": "tool", "toolCallId": "event:0", "content": "12 degrees"},
    ]
    user, thread = stack.thread.user, stack.thread.id
    events = events_of(user.run(thread, messages=[*parlants_turn, said("thanks")]))
    assert events[-1]["type"] == "RUN_FINISHED", events[-1]
    assert "12 degrees" in last_model_request(stack.url)
    assert "event:0" in [message.get("toolCallId") for message in user.messages(thread)]


def test_one_reply_may_call_the_servers_tool_and_the_pages(stack):
    run = stack.thread.say("two at once")
    assert [event["toolCallId"] for event in run.of_type("TOOL_CALL_RESULT")] == [run.calls["query_data"]]
    assert run.text == ""
    answer = stack.thread.answer(run.calls["scheduleTime"], "At noon").text
    assert "rows" in answer and "At noon" in answer


@pytest.mark.parametrize(
    ("prompt", "kind"),
    [
        ("stop short on purpose", "cut"),
        ("filter on purpose", "filtered"),
        ("say nothing on purpose", "empty"),
    ],
)
def test_a_reply_that_ends_badly_is_marked_in_the_record(stack, prompt, kind):
    stack.thread.say(prompt)
    assert stack.thread.user.messages(stack.thread.id)[-1]["metadata"] == {"notice": kind}
    assert "scripted" in stack.thread.say("are you there").text
    assert (prompt in last_model_request(stack.url)) == (kind != "filtered")


def test_a_throttle_in_mid_reply_does_not_repeat_the_text(stack):
    assert stack.thread.say("be busy", ending="RUN_ERROR").text == "Half of it"


def test_stop_ends_the_agents_calls_of_the_model(stack):
    user, thread = stack.thread.user, stack.thread.id
    with user.stream("run", run_input(thread, messages=[said("go round")])) as frames:
        next(frame for frame in frames if frame.event["type"] == "TOOL_CALL_RESULT")
        assert user.stop(thread)
        assert list(frames)[-1].event["outcome"] == {"type": "cancelled"}
    stack.thread.say("hello")
    HTTP.delete(f"{stack.url}/_emulator/model-requests")
    stack.thread.say("add three tasks")
    assert len(HTTP.get(f"{stack.url}/_emulator/model-requests").json()) == 2


def test_whatever_a_client_sends_is_legal_for_bedrock_at_the_first_try(stack):
    chance = random.Random(14)
    for _ in range(12):
        HTTP.delete(f"{stack.url}/_emulator/model-requests")
        turn = any_turn(chance)
        ending = events_of(stack.thread.user.run(stack.thread.id, **turn))[-1]
        assert ending["type"] == "RUN_FINISHED", (ending, turn)
        assert len(HTTP.get(f"{stack.url}/_emulator/model-requests").json()) == 1, turn


def test_a_warm_turn_calls_nothing_before_the_model_and_reads_the_cache(stack):
    for _ in range(3):
        stack.thread.say("hello " * 1000)
    before = len(calls_of_the_agent(stack.url))
    (usage,) = stack.thread.say("hello", state={"todos": [{"id": "new"}]}).events[-1]["usage"]
    calls = calls_of_the_agent(stack.url)[before:]
    # The list of tools may still be on its way, after the turn before.
    waited_for = [call for call in calls[: calls.index("ConverseStream")] if call != "GetParameter"]
    assert waited_for == (["RetrieveMemoryRecords"] * 2 if stack.memory else [])
    assert usage["cachedInputTokens"] > usage["inputTokens"] / 2


def test_memory_is_used_only_when_the_stack_has_one(stack):
    stack.thread.say("hello")
    used = {"CreateEvent", "RetrieveMemoryRecords"} & set(calls_of_the_agent(stack.url))
    assert len(used) == (2 if stack.memory else 0)


@contextmanager
def role_without(stack, *actions):
    iam = client_of(stack.url, "iam")
    (role,) = (each["RoleName"] for each in iam.list_roles()["Roles"] if each["RoleName"].endswith("agent"))
    (name,) = iam.list_role_policies(RoleName=role)["PolicyNames"]
    policy = {"RoleName": role, "PolicyName": name}
    whole = reduced = json.dumps(iam.get_role_policy(**policy)["PolicyDocument"])
    for action in actions:
        assert f'"{action}"' in whole
        reduced = reduced.replace(f'"{action}"', '"sts:GetCallerIdentity"')
    iam.put_role_policy(**policy, PolicyDocument=reduced)
    try:
        yield
    finally:
        iam.put_role_policy(**policy, PolicyDocument=whole)


@pytest.mark.parametrize(
    "action",
    [
        "bedrock:InvokeModelWithResponseStream",
        # Each needs a process of its own, which has kept nothing of the gateway.
        pytest.param("bedrock-agentcore:GetResourceOauth2Token", marks=pytest.mark.slow),
        pytest.param("secretsmanager:GetSecretValue", marks=pytest.mark.slow),
        pytest.param("ssm:GetParameter", marks=pytest.mark.slow),
    ],
)
def test_a_run_that_lacks_a_permission_names_it(stack, action):
    with role_without(stack, action):
        thread = stack.thread if action.startswith("bedrock:") else Thread(stack.thread.user)
        assert action in thread.say("hello", ending="RUN_ERROR").events[-1]["message"]


@pytest.mark.slow
def test_verify_names_a_lost_permission_whether_or_not_its_run_needs_it(stack):
    needed, spare = "bedrock:InvokeModelWithResponseStream", "bedrock-agentcore:InvokeCodeInterpreter"
    with role_without(stack, needed, spare):
        failed = failures(stack.project)
    assert failed.keys() == {"agent", "permissions"}
    assert needed in failed["agent"]
    assert needed in failed["permissions"] and spare in failed["permissions"]


def test_a_fact_is_recalled_in_a_new_thread_only_with_memory_and_only_for_its_owner(stack):
    stack.thread.say("remember that I keep bees")
    assert ("keep bees" in Thread(stack.thread.user).say("what do you know about me").text) == stack.memory
    if stack.memory:
        stranger = Thread(sign_up(stack.project, "eve@example.com"))
        stranger.id = stack.thread.id
        stranger.say(
            "what do you know about me", forwardedProps={"actor_id": stack.thread.user.claims["sub"]}
        )
        assert "bees" not in last_model_request(stack.url)


def test_the_official_client_accepts_every_kind_of_run(stack, official_client):
    prompts = ["add three tasks", "analyze this text: a b", "chart revenue by region", "schedule a meeting"]
    streams = [stack.thread.say(prompt).events for prompt in prompts]
    streams.append(stack.thread.say("fail on purpose", ending="RUN_ERROR").events)
    assert [verdict["error"] for verdict in official_client.judge(streams)] == [None] * 5


def test_a_thread_past_the_models_context_goes_on_and_stays_whole_in_the_record(stack):
    user, thread = stack.thread.user, stack.thread.id
    old = [said("word " * 1500) | {"role": role} for _ in range(60) for role in ("user", "assistant")]
    assert events_of(user.run(thread, messages=[*old, said("hello")]))[-1]["type"] == "RUN_FINISHED"
    assert "too long" in stack.thread.say("word " * 200_000, ending="RUN_ERROR").events[-1]["message"]
    assert "scripted" in stack.thread.say("hello").text
    assert {message["id"] for message in old} <= {message["id"] for message in user.messages(thread)}
