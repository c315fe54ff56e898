"""Turns the events of one Parlant turn into AG-UI events. It does no I/O."""

import json
from collections.abc import Iterator
from typing import Any

from ag_ui.core import (
    BaseEvent,
    CustomEvent,
    RunErrorEvent,
    StateSnapshotEvent,
    TextMessageContentEvent,
    TextMessageEndEvent,
    TextMessageStartEvent,
    ToolCallArgsEvent,
    ToolCallEndEvent,
    ToolCallResultEvent,
    ToolCallStartEvent,
)

from adapter.source import Event
from shared.features import SharedState

# The status itself holds a traceback, which is for the log and not for the page.
ENDINGS = {
    "error": ("PARLANT_ERROR", "Parlant could not answer. The agent's log has the cause."),
    "cancelled": ("PARLANT_CANCELLED", "A newer message replaced this one."),
}


class Translator:
    def __init__(self, state: Any) -> None:
        self._state = state if state is not None else {}
        self._chunks_sent: dict[str, int] = {}

    def snapshot(self) -> StateSnapshotEvent:
        return StateSnapshotEvent(snapshot=self._state)

    def set_state(self, shared: SharedState, value: Any) -> Iterator[BaseEvent]:
        """A new snapshot, if the value differs from the one that the client has."""
        if value != shared.value_in(self._state):
            self._state = {**(self._state if isinstance(self._state, dict) else {}), shared.key: value}
            yield self.snapshot()

    def translate(self, event: Event) -> Iterator[BaseEvent]:
        data = event["data"]
        match event["kind"]:
            case "message" if event["source"] != "customer":
                yield from self._message(event["id"], data)
            case "tool":
                for index, call in enumerate(data["tool_calls"]):
                    yield from _tool_call(f"{event['id']}:{index}", call)
            case "status":
                yield from _status(data["status"], data.get("data"))
            case "custom":
                yield CustomEvent(name="parlant.custom", value=data)

    def _message(self, message_id: str, data: dict[str, Any]) -> Iterator[BaseEvent]:
        # A streamed message ends with a null chunk. A block is the same with one chunk.
        chunks = data["chunks"] if data.get("chunks") is not None else [data["message"], None]
        if message_id not in self._chunks_sent:
            yield TextMessageStartEvent(message_id=message_id, role="assistant")
        sent = self._chunks_sent.get(message_id, 0)
        if None in chunks:
            chunks = chunks[: chunks.index(None) + 1]
        self._chunks_sent[message_id] = max(sent, len(chunks))
        for chunk in chunks[sent:]:
            if chunk is None:
                yield TextMessageEndEvent(message_id=message_id)
            elif chunk:
                yield TextMessageContentEvent(message_id=message_id, delta=chunk)


def _tool_call(call_id: str, call: dict[str, Any]) -> Iterator[BaseEvent]:
    # Another pattern may carry this thread on, and Bedrock refuses a name like `built-in:find_order`.
    yield ToolCallStartEvent(tool_call_id=call_id, tool_call_name=call["tool_id"].rpartition(":")[2])
    yield ToolCallArgsEvent(tool_call_id=call_id, delta=json.dumps(call["arguments"]))
    yield ToolCallEndEvent(tool_call_id=call_id)
    content = json.dumps(call["result"]["data"])
    yield ToolCallResultEvent(
        message_id=f"{call_id}:result", tool_call_id=call_id, content=content, role="tool"
    )
    if metadata := call["result"].get("metadata"):
        yield CustomEvent(
            name="parlant.tool_result_metadata", value={"toolCallId": call_id, "metadata": metadata}
        )


def _status(status: str, details: Any) -> Iterator[BaseEvent]:
    if status in ENDINGS:
        code, message = ENDINGS[status]
        yield RunErrorEvent(code=code, message=message)
    elif status != "ready" and isinstance(details, dict) and details.get("stage"):
        yield CustomEvent(name="parlant.status", value={"status": status, "message": details["stage"]})
