"""AG-UI events to build streams from, and the official client as a judge of streams."""

import json
import subprocess

import pytest

from support import npm

STARTED = {"type": "RUN_STARTED", "threadId": "t", "runId": "r"}
FINISHED = {**STARTED, "type": "RUN_FINISHED"}


def event(kind, **fields):
    return {"type": kind, **fields}


def text(message_id, *deltas):
    return [
        event("TEXT_MESSAGE_START", messageId=message_id, role="assistant"),
        *(event("TEXT_MESSAGE_CONTENT", messageId=message_id, delta=delta) for delta in deltas),
        event("TEXT_MESSAGE_END", messageId=message_id),
    ]


def call(call_id, name="pick", arguments="{}"):
    return [
        event("TOOL_CALL_START", toolCallId=call_id, toolCallName=name),
        event("TOOL_CALL_ARGS", toolCallId=call_id, delta=arguments),
        event("TOOL_CALL_END", toolCallId=call_id),
    ]


def result(call_id, content):
    return event("TOOL_CALL_RESULT", messageId=f"{call_id}-answer", toolCallId=call_id, content=content)


def sse(events):
    return "".join(f"data: {json.dumps(each)}\n\n" for each in events)


class OfficialClient:
    """`@ag-ui/client`, installed into `folder`."""

    def __init__(self, folder):
        self.folder = npm.install("official_client", folder)

    def judge(self, streams):
        """For each list of events: `error`, or None, and the `messages` and `state` that it left."""
        bodies = json.dumps([sse(events) for events in streams])
        done = subprocess.run(
            ["node", "judge.mjs"], cwd=self.folder, input=bodies, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


@pytest.fixture(scope="session")
def official_client(tmp_path_factory):
    return OfficialClient(tmp_path_factory.mktemp("official-client"))
