"""The adapter over HTTP, in front of a stand-in that plays Parlant's API."""

import json

import httpx
import pytest

from adapter.server import create_adapter
from adapter.source import Assistant, Source, StateVariable
from shared.features import SharedState
from shared.tests.fakes import MEMORY_ID, FakeAws, leave_at, of_type, run, text, user


def status(name, **data):
    return {"kind": "status", "data": {"status": name, "data": data}}


def block(words):
    return {"kind": "message", "data": {"message": words}}


def streamed(*snapshots, unsent=None):
    """A message whose chunks are each of these lists in turn, and `unsent` once its feed has closed."""
    stored = {"chunks": unsent or snapshots[-1]}
    return {"kind": "message", "data": {"chunks": snapshots[0]}, "later": snapshots, "stored": stored}


def tool(*calls):
    return {"kind": "tool", "data": {"tool_calls": list(calls)}}


ACKNOWLEDGED, READY, COMPLETED = status("acknowledged"), status("ready"), status("ready", stage="completed")
WEATHER = {
    "tool_id": "built-in:get_weather",
    "arguments": {"location": "Oslo"},
    "result": {"data": {"temperature": 4}, "metadata": {"widget": {"type": "weather"}}},
}
ADDED = {"tool_id": "built-in:add_todos", "arguments": {}, "result": {"data": "ok", "metadata": {}}}


class FakeParlant:
    def __init__(self):
        self.turn = [ACKNOWLEDGED, block("Hello."), READY, COMPLETED]
        self.sessions = {}
        self.variables = {}
        self.todos_after_tools = None
        client = httpx.AsyncClient(transport=httpx.MockTransport(self.handle), base_url="http://localhost")
        state = [StateVariable(SharedState("todos", empty=[]), "todos")]
        self.app = create_adapter(Source(client, Assistant("agent", state, "recalled")))

    def said(self, session):
        events = self.sessions[session]["events"]
        return [(event["source"], event["message"]) for event in events if "message" in event]

    def handle(self, request):
        body = json.loads(request.content or "null")
        match request.method, request.url.path.split("/")[1:]:
            case "POST", ["customers"]:
                return httpx.Response(201, json=body)
            case "POST", ["sessions"]:
                session = f"s{len(self.sessions)}"
                self.sessions[session] = {**body, "mode": "auto", "events": [], "turns": 0}
                return httpx.Response(201, json={"id": session})
            case "PATCH" | "DELETE", ["sessions", session]:
                self.sessions[session] |= body or {"deleted": True}
                return httpx.Response(204)
            case "POST", ["sessions", session, "events"]:
                return httpx.Response(201, json=self._post(self.sessions[session], body))
            case "GET", ["sessions", session, "events"]:
                # One at a time, so that nothing relies on events arriving together.
                found = self.sessions[session]["events"][int(request.url.params["min_offset"]) :][:1]
                return httpx.Response(200, json=found) if found else httpx.Response(504)
            case "GET", ["sessions", session, "events", event_id]:
                event = self.sessions[session]["events"][int(event_id[1:])]
                if "sse" not in request.url.params:
                    return httpx.Response(200, json={**event, "data": event["stored"]})
                frames = [{**event, "data": {"chunks": chunks}} for chunks in event["later"]]
                feed = "".join(f"data: {json.dumps(frame, ensure_ascii=False)}\n\n" for frame in frames)
                return httpx.Response(200, text=feed, headers={"Content-Type": "text/event-stream"})
            case "PUT", ["context-variables", variable, customer]:
                self.variables[variable, customer] = body["data"]
                return httpx.Response(200, json=body)
            case "GET", ["context-variables", variable, customer]:
                return httpx.Response(
                    200, json={"data": self.todos_after_tools or self.variables[variable, customer]}
                )

    def _post(self, session, message):
        answered = message["source"] == "customer" and session["mode"] == "auto"
        session["turns"] += answered
        events, first = session["events"], len(session["events"])
        for event in [message, *(self.turn if answered else [])]:
            place = {"id": f"e{len(events)}", "offset": len(events)}
            events.append({"source": "ai_agent", "trace_id": "trace", **place, **event})
        return events[first]


@pytest.fixture(autouse=True)
def aws(monkeypatch):
    return FakeAws(monkeypatch)


@pytest.fixture
def parlant():
    return FakeParlant()


def kinds(events):
    return [event.get("name", event["type"]) for event in events]


@pytest.mark.parametrize("path", ["/invocations", "/agui"])
def test_a_run_echoes_the_clients_ids_and_state(parlant, path):
    events = run(parlant.app, "hi", path=path, state={"theme": "dark"})
    message = ["TEXT_MESSAGE_START", "TEXT_MESSAGE_CONTENT", "TEXT_MESSAGE_END"]
    assert kinds(events) == ["RUN_STARTED", "STATE_SNAPSHOT", *message, "RUN_FINISHED"]
    assert events[1]["snapshot"] == {"theme": "dark"}
    assert {(event["threadId"], event["runId"]) for event in (events[0], events[-1])} == {("t1", "r1")}
    assert events[-1]["metadata"] == {"parlant": {"session_id": "s0", "trace_id": "trace"}}


def test_each_chunk_is_sent_once(parlant):
    grown = ["It ", "is", "", "\u2028cold"]
    parlant.turn = [
        ACKNOWLEDGED,
        streamed(grown[:1], grown[:1], grown, [*grown, None, None]),
        READY,
        COMPLETED,
    ]
    events = run(parlant.app, "hi")
    assert [event["delta"] for event in of_type(events, "TEXT_MESSAGE_CONTENT")] == [
        "It ",
        "is",
        "\u2028cold",
    ]
    assert len(of_type(events, "TEXT_MESSAGE_START")) == len(of_type(events, "TEXT_MESSAGE_END")) == 1


def test_a_message_is_whole_when_its_feed_closes_before_the_last_chunks(parlant):
    parlant.turn = [ACKNOWLEDGED, streamed(["It "], unsent=["It ", "is cold", None]), READY, COMPLETED]
    events = run(parlant.app, "hi")
    assert text(events) == "It is cold"
    assert kinds(events)[-2:] == ["TEXT_MESSAGE_END", "RUN_FINISHED"]


def test_a_preamble_does_not_end_the_run(parlant):
    parlant.turn = [ACKNOWLEDGED, block("One moment. "), READY, block("Done."), READY, COMPLETED]
    assert text(run(parlant.app, "hi")) == "One moment. Done."


def test_the_end_of_an_earlier_turn_is_not_taken_for_this_one(parlant):
    parlant.turn = [block("Old."), status("cancelled"), COMPLETED, *parlant.turn]
    assert text(run(parlant.app, "hi")) == "Hello."


def test_tool_calls_widgets_narration_and_custom_events(parlant):
    custom = {"kind": "custom", "data": {"progress": 1}}
    parlant.turn = [
        ACKNOWLEDGED,
        status("processing", stage="Looking"),
        tool(WEATHER, ADDED),
        custom,
        block("Cold."),
        COMPLETED,
    ]
    events = run(parlant.app, "weather")[2:-4]
    call = ["TOOL_CALL_START", "TOOL_CALL_ARGS", "TOOL_CALL_END", "TOOL_CALL_RESULT"]
    assert kinds(events) == ["parlant.status", *call, "parlant.tool_result_metadata", *call, "parlant.custom"]
    assert [event["toolCallId"] for event in events if "toolCallId" in event] == ["e3:0"] * 4 + ["e3:1"] * 4
    narration, start, arguments, _, result, metadata = events[:6]
    assert narration["value"] == {"status": "processing", "message": "Looking"}
    assert (start["toolCallName"], json.loads(arguments["delta"])) == ("get_weather", {"location": "Oslo"})
    assert json.loads(result["content"]) == {"temperature": 4}
    assert metadata["value"] == {"toolCallId": "e3:0", "metadata": {"widget": {"type": "weather"}}}
    assert events[-1]["value"] == {"progress": 1}


def test_todos_travel_both_ways(parlant):
    parlant.turn = [ACKNOWLEDGED, tool(ADDED), COMPLETED]
    parlant.todos_after_tools = [{"id": "1"}, {"id": "2"}]
    events = run(parlant.app, "add one", state={"todos": [{"id": "1"}], "theme": "dark"})
    assert parlant.variables["todos", parlant.sessions["s0"]["customer_id"]] == [{"id": "1"}]
    assert of_type(events, "STATE_SNAPSHOT")[-1]["snapshot"] == {
        "todos": parlant.todos_after_tools,
        "theme": "dark",
    }


def test_an_error_after_completion_fails_the_run_without_its_traceback(parlant):
    parlant.turn = [ACKNOWLEDGED, streamed(["Half", None]), COMPLETED, status("error", exception="Traceback")]
    events = run(parlant.app, "hi")
    assert (events[-1]["type"], events[-1]["code"]) == ("RUN_ERROR", "PARLANT_ERROR")
    assert "Traceback" not in json.dumps(events)


@pytest.mark.parametrize("turn", [[ACKNOWLEDGED], [ACKNOWLEDGED, streamed(["Half"]), COMPLETED]])
def test_a_turn_that_stalls_is_an_error(parlant, turn):
    parlant.turn = turn
    assert run(parlant.app, "hi")[-1]["type"] == "RUN_ERROR"


HISTORY = [user("I am Ada"), {"id": "a1", "role": "assistant", "content": "Hello."}, user("who am I", "u2")]
RESTORED = [
    ("customer", "I am Ada"),
    ("human_agent_on_behalf_of_ai_agent", "Hello."),
    ("customer", "who am I"),
]


def test_a_thread_keeps_its_session_and_shares_it_with_nobody(parlant):
    run(parlant.app, "I am Ada")
    run(parlant.app, HISTORY)
    run(parlant.app, "hi", sub="bob")
    run(parlant.app, "hi", threadId="t2")
    assert parlant.said("s0") == [("customer", "I am Ada"), ("customer", "who am I")]
    assert len({session["customer_id"] for session in parlant.sessions.values()}) == 3


def test_after_a_restart_the_session_is_rebuilt_without_answering_old_questions(parlant):
    run(parlant.app, HISTORY)
    assert (parlant.said("s0"), parlant.sessions["s0"]["turns"]) == (RESTORED, 1)


def test_after_a_restart_memory_supplies_what_the_client_did_not_send(parlant, monkeypatch):
    monkeypatch.setenv("MEMORY_ID", MEMORY_ID)
    run(FakeParlant().app, "I am Ada")
    run(parlant.app, "who am I")
    assert parlant.said("s0") == RESTORED


def test_an_edited_thread_replaces_its_session(parlant):
    run(parlant.app, "I am Eve")
    run(parlant.app, HISTORY)
    assert parlant.sessions["s0"]["deleted"]
    assert parlant.said("s1") == RESTORED


def test_a_deleted_thread_starts_afresh(parlant):
    run(parlant.app, "I am Ada")
    run(parlant.app, "who am I", forwardedProps={"wholeThread": True})
    assert parlant.said("s1") == [("customer", "who am I")]


def test_a_long_thread_is_trimmed(parlant):
    old = [{"id": f"m{n}", "role": ("user", "assistant")[n % 2], "content": "x" * 9000} for n in range(200)]
    run(parlant.app, [*old, user("hi")])
    assert 300_000 < sum(len(words) for _, words in parlant.said("s0")) < 401_000


def test_a_turn_is_cancelled_when_its_client_leaves(parlant):
    leave_at(parlant.app, "hi", "TEXT_MESSAGE_CONTENT")
    assert parlant.sessions["s0"]["mode"] == "manual"
    assert (parlant.said("s0")[-1], parlant.sessions["s0"]["turns"]) == (("customer", "(stopped)"), 1)


def test_a_turn_with_no_message_says_so(parlant):
    parlant.turn = [ACKNOWLEDGED, COMPLETED]
    assert run(parlant.app, "hi")[-1]["metadata"]["notice"] == "empty"


def test_a_blank_answer_to_a_picker_is_refused(parlant):
    call = {"id": "c1", "type": "function", "function": {"name": "pick", "arguments": "{}"}}
    asked = {"id": "a1", "role": "assistant", "toolCalls": [call]}
    answer = {"id": "m1", "role": "tool", "toolCallId": "c1", "content": " "}
    assert "Parlant answers text" in run(parlant.app, [user("hi"), asked, answer])[-1]["message"]
    assert not parlant.sessions
