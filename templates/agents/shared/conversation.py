"""Reads the messages that a client sends, and puts them in a shape that every framework takes.

Only the agent's copy changes. What Bedrock demands beyond this is in `converse.py`.
"""

import json
from collections.abc import Iterator
from typing import Any

from ag_ui.core import AssistantMessage, FunctionCall, Message, TextPart, ToolCall, ToolMessage, UserMessage

from shared.attachments import readable

NO_ANSWER = "This call has no result: the conversation moved on."
NO_REPLY = "(no reply)"
MAX_RESULT_CHARACTERS = 50_000


def text_of(message: UserMessage | AssistantMessage | ToolMessage) -> str:
    if isinstance(message.content, list):
        return "\n".join(part.text for part in message.content if isinstance(part, TextPart))
    return message.content or ""


def latest_question(messages: list[Message]) -> str:
    return next((text_of(message) for message in reversed(messages) if isinstance(message, UserMessage)), "")


def is_lone_question(messages: list[Message]) -> bool:
    """Whether the client sent only the new message, and none of the thread before it."""
    return len(messages) == 1 and isinstance(messages[0], UserMessage)


def clipped(text: str, limit: int = MAX_RESULT_CHARACTERS) -> str:
    ending = f"\n[Cut here: the whole has {len(text):,} characters.]"
    return text if len(text) <= limit else text[: limit - len(ending)] + ending


def arguments_of(text: str) -> dict[str, Any] | None:
    """A tool call's arguments, or `None` if they are not a whole JSON object."""
    try:
        arguments = json.loads(text or "{}")
    except ValueError:
        return None
    return arguments if isinstance(arguments, dict) else None


def mended(messages: list[Message]) -> list[Message]:
    """The user's and the agent's messages, in which each question has a reply and each call one result."""
    tidy: list[Message] = []
    for message in _with_results(_without_refused_turns(messages)):
        if isinstance(message, UserMessage) and tidy and isinstance(tidy[-1], UserMessage):
            # Frameworks would merge the two, and a question that failed would fail the next one too.
            tidy.append(AssistantMessage(id="", content=NO_REPLY))
        if tidy or isinstance(message, UserMessage):
            tidy.append(message)
    if tidy and isinstance(tidy[-1], AssistantMessage):
        tidy.append(UserMessage(id="", content="Go on."))
    # Of two messages with one id, LangGraph keeps only the later.
    return [message.model_copy(update={"id": f"sent-{index}"}) for index, message in enumerate(tidy)]


def _without_refused_turns(messages: list[Message]) -> list[Message]:
    """What a guardrail or the model's filter refused once, it would refuse again in every later turn."""
    kept: list[Message] = []
    for message in messages:
        if (message.metadata or {}).get("notice") in ("blocked", "filtered"):
            while kept and not isinstance(kept[-1], UserMessage):
                kept.pop()
            while kept and isinstance(kept[-1], UserMessage):
                kept.pop()
        elif isinstance(message, UserMessage | ToolMessage) or _says_something(message):
            kept.append(message)
    return kept


def _says_something(message: Message) -> bool:
    return isinstance(message, AssistantMessage) and bool(text_of(message).strip() or message.tool_calls)


def _with_results(messages: list[Message]) -> Iterator[Message]:
    """A picker that the user ignored, or a run that was stopped, leaves a call without a result."""
    results = {message.tool_call_id: message for message in messages if isinstance(message, ToolMessage)}
    seen: set[str] = set()
    for message in messages:
        if isinstance(message, UserMessage):
            yield UserMessage(id="", content=readable(message.content))
        elif isinstance(message, AssistantMessage):
            calls = {call.id: _whole(call) for call in message.tool_calls or [] if call.id not in seen}
            calls.pop("", None)
            seen.update(calls)
            if calls or text_of(message).strip():
                yield AssistantMessage(id="", content=message.content, tool_calls=list(calls.values()))
            yield from (_result(call_id, results.get(call_id)) for call_id in calls)


def _whole(call: ToolCall) -> ToolCall:
    arguments = json.dumps(arguments_of(call.function.arguments) or {})
    return ToolCall(id=call.id, function=FunctionCall(name=call.function.name, arguments=arguments))


def _result(call_id: str, given: ToolMessage | None) -> ToolMessage:
    if given is None:
        return ToolMessage(id="", tool_call_id=call_id, content=NO_ANSWER)
    text = text_of(given) or given.error or ""
    has_failed = given.error or (given.metadata or {}).get("status") == "failed"
    return ToolMessage(id="", tool_call_id=call_id, content=text, error="failed" if has_failed else None)
