"""Asks the user before a tool runs, through AG-UI's interrupts.

Nothing is kept between the question and the answer. An interrupt's id is a digest of the call, and the
call is found again in the thread, so an approval outlasts a restart and fits no other arguments.
"""

import hashlib
import json
from dataclasses import dataclass, field

from ag_ui.core import AssistantMessage, Interrupt, Message, ResumeEntry, ToolCall, ToolMessage, UserMessage

from shared.conversation import arguments_of

PREFIX = "approval-"
DENIED = "Not run, because the user did not approve it."
ANSWER = {"type": "object", "properties": {"approved": {"type": "boolean"}}, "required": ["approved"]}


def interrupt_for(call: ToolCall) -> Interrupt:
    name, arguments = call.function.name, arguments_of(call.function.arguments)
    digest = hashlib.sha256(json.dumps([call.id, name, arguments], sort_keys=True).encode()).hexdigest()
    return Interrupt(
        id=PREFIX + digest,
        reason="tool_call",
        message=f"Run {name}?",
        tool_call_id=call.id,
        response_schema=ANSWER,
        metadata={"toolName": name, "arguments": arguments},
    )


@dataclass
class Answers:
    approved: list[ToolCall] = field(default_factory=list)
    denied: list[ToolMessage] = field(default_factory=list)
    others: list[ResumeEntry] = field(default_factory=list)
    """Answers to interrupts of the framework's own."""


def read_answers(resume: list[ResumeEntry], messages: list[Message]) -> Answers:
    waiting = {interrupt_for(call).id: call for call in _waiting_calls(messages)}
    answers = Answers()
    for entry in resume:
        is_yes = isinstance(entry.payload, dict) and entry.payload.get("approved") is True
        is_approved = is_yes and entry.status == "resolved"
        call = waiting.pop(entry.interrupt_id, None)
        if not entry.interrupt_id.startswith(PREFIX):
            answers.others.append(entry)
        elif call and is_approved:
            answers.approved.append(call)
        elif call:
            answers.denied.append(ToolMessage(id=f"{call.id}-result", tool_call_id=call.id, content=DENIED))
        elif is_approved:
            raise LookupError("the call that was approved is no longer waiting, so it was not run")
    return answers


def ending_with(calls: list[ToolCall], messages: list[Message]) -> list[Message]:
    """Moves the calls to the end, with no results. The agent then runs them before it asks the model."""
    ids = {call.id for call in calls}
    moved: list[ToolCall] = []
    rest: list[Message] = []
    for message in messages:
        if isinstance(message, AssistantMessage):
            moved += [call for call in message.tool_calls or [] if call.id in ids]
            staying = [call for call in message.tool_calls or [] if call.id not in ids]
            if staying or message.content:
                rest.append(message.model_copy(update={"tool_calls": staying}))
        elif not (isinstance(message, ToolMessage) and message.tool_call_id in ids):
            rest.append(message)
    return [*rest, AssistantMessage(id="approved", tool_calls=moved)] if moved else messages


def _waiting_calls(messages: list[Message]) -> list[ToolCall]:
    """The calls since the user last spoke that have no result."""
    answered = {message.tool_call_id for message in messages if isinstance(message, ToolMessage)}
    calls: list[ToolCall] = []
    for message in messages:
        if isinstance(message, UserMessage):
            calls = []
        elif isinstance(message, AssistantMessage):
            calls += [call for call in message.tool_calls or [] if call.id not in answered]
    return calls
