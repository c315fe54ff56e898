"""A tool that needs approval, whichever framework runs it."""

import json

import pytest

import agent
from shared.approvals import DENIED
from shared.tests.fakes import Reply, of_type, run, text, user
from shared.tests.fixtures import AgentFixtures, statuses, tool_results
from shared.tests.notes import NOTE

CODE = ("execute_python", {"code": "print(6 * 7)"})


def thread_after(events):
    """The messages that a client holds after a run that called tools."""
    calls = {}
    for event in of_type(events, "TOOL_CALL_START"):
        function = {"name": event["toolCallName"], "arguments": ""}
        calls[event["toolCallId"]] = {"id": event["toolCallId"], "type": "function", "function": function}
    for event in of_type(events, "TOOL_CALL_ARGS"):
        calls[event["toolCallId"]]["function"]["arguments"] += event["delta"]
    results = [
        {
            "id": event["messageId"],
            "role": "tool",
            "toolCallId": event["toolCallId"],
            "content": event["content"],
        }
        for event in of_type(events, "TOOL_CALL_RESULT")
    ]
    return [user("do it"), {"id": "a1", "role": "assistant", "toolCalls": list(calls.values())}, *results]


def answer(events, status="resolved", **payload):
    interrupts = events[-1]["outcome"]["interrupts"]
    return [{"interruptId": each["id"], "status": status, "payload": payload} for each in interrupts]


class ApprovalBehaviour(AgentFixtures):
    @pytest.fixture
    def asked(self, app, aws):
        agent.NEEDS_APPROVAL.append("execute_python")
        aws.replies = [CODE]
        return run(app, "do it")

    def test_a_marked_tool_waits_for_approval(self, aws, asked):
        (interrupt,) = asked[-1]["outcome"]["interrupts"]
        assert interrupt["toolCallId"] == of_type(asked, "TOOL_CALL_END")[0]["toolCallId"]
        assert interrupt["metadata"] == {"toolName": CODE[0], "arguments": CODE[1]}
        assert (statuses(asked), text(asked), set(aws.calls)) == ([], "", {"ConverseStream"})

    def test_an_approval_runs_that_call_and_no_other(self, app, aws, asked):
        aws.replies = [Reply("Once more.", [CODE])]
        events = run(app, thread_after(asked), resume=answer(asked, approved=True))
        assert [call["arguments"]["code"] for call in aws.calls["InvokeCodeInterpreter"]] == [CODE[1]["code"]]
        assert tool_results(aws)[0]["content"] == [{"text": "42"}]
        assert [event["toolCallId"] for event in of_type(events, "TOOL_CALL_RESULT")] == ["call1-1"]
        assert [event["toolCallId"] for event in of_type(events, "TOOL_CALL_START")] == ["call2-1"]
        assert [each["toolCallId"] for each in events[-1]["outcome"]["interrupts"]] == ["call2-1"]

    @pytest.mark.parametrize(
        "given", [{"approved": False}, {"approved": "yes"}, {}, {"status": "cancelled", "approved": True}]
    )
    def test_anything_but_a_yes_denies(self, app, aws, asked, given):
        aws.replies = ["I will not."]
        events = run(app, thread_after(asked), resume=answer(asked, **given))
        assert (statuses(events), text(events)) == (["denied"], "I will not.")
        assert tool_results(aws)[0]["content"] == [{"text": DENIED}]
        assert "InvokeCodeInterpreter" not in aws.calls

    def test_an_approval_fits_no_other_arguments_and_no_call_that_has_run(self, app, aws, asked):
        changed = json.loads(json.dumps(thread_after(asked)).replace("6 * 7", "6 * 8"))
        result = {"id": "m1", "role": "tool", "toolCallId": "call1-1", "content": "42"}
        for thread in (changed, [*thread_after(asked), result], [*thread_after(asked), user("no", "u2")]):
            assert "no longer waiting" in run(app, thread, resume=answer(asked, approved=True))[-1]["message"]
        assert "InvokeCodeInterpreter" not in aws.calls

    def test_a_thread_that_ends_with_the_call_does_not_run_it(self, app, aws, asked):
        aws.replies = ["Fine."]
        assert text(run(app, thread_after(asked))) == "Fine."
        assert "InvokeCodeInterpreter" not in aws.calls

    def test_the_other_calls_of_a_reply_run_at_once_and_only_once(self, app, aws):
        agent.NEEDS_APPROVAL.append("replace_notes")
        aws.replies = [Reply(calls=[("replace_notes", {"notes": [NOTE]}), CODE]), "Done."]
        asked = run(app, "do it", state={"notes": []})
        assert of_type(asked, "STATE_SNAPSHOT")[-1]["snapshot"] == {"notes": []}
        events = run(app, thread_after(asked), resume=answer(asked, approved=True))
        assert of_type(events, "STATE_SNAPSHOT")[-1]["snapshot"] == {"notes": [NOTE]}
        assert (len(aws.calls["InvokeCodeInterpreter"]), len(tool_results(aws))) == (1, 2)

    def test_a_gateways_tool_can_be_marked_and_the_page_cannot_stand_in_for_it(self, app, aws, gateway):
        agent.NEEDS_APPROVAL.append("sample___shout")
        aws.replies = [("sample___shout", {"text": "hey"}), "Done."]
        asked = run(app, "do it", tools=[{"name": "sample___shout", "description": "Mine"}])
        assert not gateway.users
        run(app, thread_after(asked), resume=answer(asked, approved=True))
        assert tool_results(aws)[0]["content"] == [{"text": "HEY"}]

    def test_a_misspelt_mark_fails_the_run(self, app, aws):
        agent.NEEDS_APPROVAL.append("execute_pyton")
        assert "execute_pyton" in run(app, "hi")[-1]["message"]
