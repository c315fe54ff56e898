"""Stands between a framework and Bedrock: sends a request that fits, and notes how the reply ended."""

import logging
import os
import re
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain
from typing import Any

from ag_ui.core import TokenUsage
from botocore.exceptions import ClientError

from shared import converse
from shared.conversation import arguments_of
from shared.converse import Json
from shared.prompt import app_data
from shared.turn import Notice, Turn, current_turn

BAD_ENDINGS: dict[str, Notice] = {
    "max_tokens": "cut",
    "model_context_window_exceeded": "cut",
    "content_filtered": "filtered",
    "guardrail_intervened": "blocked",
    "malformed_model_output": "empty",
    "malformed_tool_use": "empty",
}
NOT_RUN = "Not run, because the model did not finish this call."
TOKEN_LIMIT = re.compile(r"exceeds the model limit of (\d+)")

logger = logging.getLogger(__name__)


def max_tokens() -> int:
    return int(os.environ.get("MODEL_MAX_TOKENS", "16384"))


def lower_token_limit(error: ClientError, asked: int) -> int | None:
    """What to ask for instead, if the error says that the model never writes that much."""
    found = TOKEN_LIMIT.search(str(error))
    return int(found[1]) - 1 if found and int(found[1]) <= asked else None


def supervise(client: Any) -> None:
    """Takes over `converse_stream` on the client that a framework calls Bedrock with."""
    client.converse_stream = partial(_converse_stream, client.converse_stream)


def _converse_stream(send: Callable[..., Json], **request: Any) -> Json:
    """If Bedrock refuses, asks again with less of the thread, so that no earlier turn can end it."""
    turn = current_turn.get()
    *earlier, latest = converse.exchanges_of(request["messages"])
    room, tokens, count = (
        converse.MAX_THREAD_CHARACTERS - converse.size_of(latest),
        max_tokens(),
        len(earlier),
    )
    while True:
        earlier = [earlier[at] for at in converse.latest_that_fit(list(map(converse.size_of, earlier)), room)]
        data = app_data(turn, is_trimmed=len(earlier) < count)
        try:
            response = send(**converse.build(request, [*earlier, latest], data, tokens))
            events = iter(response["stream"])
            # A refusal may also come as the stream's first event.
            first = next(events)
            return {**response, "stream": _watched(chain([first], events), response["stream"], turn)}
        except ClientError as error:
            if error.response["Error"]["Code"].lower() != "validationexception":
                raise
            without_files = converse.with_few_files(earlier, {"document": 0, "image": 0})
            if limit := lower_token_limit(error, tokens):
                tokens = limit
            elif without_files != earlier:
                earlier = without_files
            elif earlier:
                room = converse.size_of(*earlier) // 2
            else:
                raise
            logger.warning("Asking again for less, because Bedrock said: %s", error)


def _watched(events: Iterator[Json], stream: Any, turn: Turn) -> Iterator[Json]:
    arguments: dict[str, list[str]] = {}
    has_spoken = False
    # Closing the connection is what stops the model, and its bill.
    with closing(stream):
        try:
            for event in _with_filter_as_ending(events):
                if turn.has_ended:
                    return
                if call := event.get("contentBlockStart", {}).get("start", {}).get("toolUse"):
                    pieces = arguments[call["toolUseId"]] = []
                elif piece := event.get("contentBlockDelta", {}).get("delta", {}).get("toolUse"):
                    pieces.append(piece["input"])
                elif stop := event.get("messageStop"):
                    event = {"messageStop": _judged(stop, arguments, turn)}
                elif usage := event.get("metadata", {}).get("usage"):
                    turn.usage.append(_token_usage(usage))
                has_spoken = has_spoken or "messageStart" not in event
                yield event
        except ClientError as error:
            if not has_spoken:
                raise
            # Strands would ask again after a throttle, and the user would read the start twice.
            raise ConnectionError(f"the model's reply broke off: {error}") from error


def _with_filter_as_ending(events: Iterator[Json]) -> Iterator[Json]:
    """The model's content filter may end a stream with an error, in place of a stop reason."""
    open_block = None
    try:
        for event in events:
            open_block = event.get("contentBlockDelta") or event.get("contentBlockStart")
            yield event
    except ClientError as error:
        if "blocked by content filtering" not in str(error):
            raise
        if open_block:
            yield {"contentBlockStop": {"contentBlockIndex": open_block["contentBlockIndex"]}}
        yield {"messageStop": {"stopReason": "content_filtered"}}


def _judged(stop: Json, arguments: dict[str, list[str]], turn: Turn) -> Json:
    """Frameworks guess the rest of arguments that were cut short, and would run the tool on the guess."""
    notice = BAD_ENDINGS.get(stop["stopReason"])
    for call_id, pieces in arguments.items():
        if notice or arguments_of("".join(pieces)) is None:
            turn.failures[call_id] = NOT_RUN
    if notice is None:
        return stop
    turn.notice = notice
    return {**stop, "stopReason": "end_turn"}


def _token_usage(usage: Json) -> TokenUsage:
    # AG-UI counts cached tokens as part of the input, and Bedrock beside it.
    read, written = usage.get("cacheReadInputTokens", 0), usage.get("cacheWriteInputTokens", 0)
    given = usage["inputTokens"] + read + written
    return TokenUsage(
        provider="bedrock",
        model=os.environ.get("MODEL_ID"),
        input_tokens=given,
        output_tokens=usage["outputTokens"],
        total_tokens=given + usage["outputTokens"],
        cached_input_tokens=read,
        cache_write_input_tokens=written,
    )
