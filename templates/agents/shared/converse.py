"""Turns the request that a framework made into one that Bedrock accepts, and that its cache can serve."""

import hashlib
import math
import os
import re
from collections import Counter
from itertools import groupby
from typing import Any, NamedTuple

from shared.conversation import NO_REPLY, clipped

Json = dict[str, Any]

# How much of a thread the model gets: roughly 100,000 tokens.
MAX_THREAD_CHARACTERS = 400_000
# Bedrock's limits for one request.
MAX_FILES = {"document": 5, "image": 20}
# Bedrock's API allows `.` and `:` in an id too, but Claude refuses them.
PLAIN_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
# Other models refuse a request that has cache points or Anthropic's options.
RECENT_CLAUDE = re.compile(r"anthropic\.claude-(?!3|v2|instant)")
# Without it, Claude holds each argument of a tool call back until it is whole.
STREAM_ARGUMENTS = "fine-grained-tool-streaming-2025-05-14"
CACHE_POINT = {"cachePoint": {"type": "default"}}


class Block(NamedTuple):
    role: str
    content: Json


Exchange = list[Block]
"""A question, and all that followed it until the next."""


def exchanges_of(messages: list[Json]) -> list[Exchange]:
    exchanges: list[Exchange] = []
    was_question = False
    for message in messages:
        for content in message["content"]:
            if "cachePoint" in content or not content.get("text", "x").strip():
                continue
            is_question = message["role"] == "user" and "toolResult" not in content
            if not exchanges or (is_question and not was_question):
                exchanges.append([])
            exchanges[-1].append(Block(message["role"], _legal(content)))
            was_question = is_question
    return exchanges


def size_of(*exchanges: Exchange) -> int:
    """In characters. A file that is not text counts for a guess at what the model makes of it."""

    def size(content: Json) -> int:
        if document := content.get("document"):
            is_text = document["format"] in ("txt", "csv", "md", "html")
            return len(document["source"].get("bytes", b"")) // (1 if is_text else 20)
        return 6000 if "image" in content else len(str(content))

    return sum(size(block.content) for exchange in exchanges for block in exchange)


def latest_that_fit(sizes: list[int], room: int) -> list[int]:
    """The positions of the latest items that fit. One that is too large by itself is passed over.

    The oldest go a quarter of the room at a time, so that the start, and with it the cache, seldom changes.
    """
    fitting = [position for position, size in enumerate(sizes) if size <= room]
    step = MAX_THREAD_CHARACTERS // 4 if room > MAX_THREAD_CHARACTERS // 2 else 1
    excess = math.ceil((sum(sizes[position] for position in fitting) - room) / step) * step
    first = 0
    while excess > 0 and first < len(fitting) - 1:
        excess -= sizes[fitting[first]]
        first += 1
    return fitting[first:]


def with_few_files(exchanges: list[Exchange], limits: dict[str, int]) -> list[Exchange]:
    """Keeps the latest files of each kind, up to its limit, and numbers the documents."""
    total = Counter(kind for exchange in exchanges for block in exchange for kind in block.content)
    seen: Counter[str] = Counter()

    def kept(content: Json) -> Json:
        kind = next(iter(content))
        seen[kind] += 1
        if kind in limits and total[kind] - seen[kind] >= limits[kind]:
            return {"text": "[This file is no longer available to you.]"}
        if kind == "document":
            return {kind: {**content[kind], "name": f"document {seen[kind]}"}}
        return content

    return [[Block(role, kept(content)) for role, content in exchange] for exchange in exchanges]


def build(request: Json, exchanges: list[Exchange], app_data: str, max_tokens: int) -> Json:
    """`app_data` changes with each turn, so it goes beside the latest question, after the cached part."""
    request = {**request, "inferenceConfig": {**request.get("inferenceConfig", {}), "maxTokens": max_tokens}}
    exchanges = [list(exchange) for exchange in with_few_files(exchanges, MAX_FILES)]
    if guardrail := os.environ.get("MODEL_GUARDRAIL_ID"):
        version = os.environ["MODEL_GUARDRAIL_VERSION"]
        request["guardrailConfig"] = {"guardrailIdentifier": guardrail, "guardrailVersion": version}
        _guard_new_questions(exchanges)
    exchanges[-1].insert(0, Block("user", {"text": app_data}))
    if RECENT_CLAUDE.search(request["modelId"]):
        _add_cache_points(request, exchanges)
        options = request.get("additionalModelRequestFields") or {}
        betas = [*options.get("anthropic_beta", []), STREAM_ARGUMENTS]
        request["additionalModelRequestFields"] = {**options, "anthropic_beta": betas}
    by_role = groupby((block for exchange in exchanges for block in exchange), key=lambda block: block.role)
    messages = [{"role": role, "content": [block.content for block in blocks]} for role, blocks in by_role]
    return {**request, "messages": messages}


def _add_cache_points(request: Json, exchanges: list[Exchange]) -> None:
    """After the system prompt, what the last turn cached, what this one adds, and its tools' results."""
    if system := [block for block in request.get("system", []) if "cachePoint" not in block]:
        request["system"] = [*system, CACHE_POINT]
    for exchange in exchanges[-3:]:
        last = exchange[-1]
        if "toolResult" in last.content or (last.role == "assistant" and "text" in last.content):
            exchange.append(Block(last.role, CACHE_POINT))


def _guard_new_questions(exchanges: list[Exchange]) -> None:
    """The guardrail reads only what is marked: the latest question, and unanswered ones just before it."""
    for age, exchange in enumerate(reversed(exchanges)):
        if age and exchange[-1].content != {"text": NO_REPLY}:
            return
        for position, (role, content) in enumerate(exchange):
            if role == "user" and "text" in content:
                exchange[position] = Block(role, {"guardContent": {"text": {"text": content["text"]}}})


def _legal(content: Json) -> Json:
    if call := content.get("toolUse"):
        return {"toolUse": {**call, "toolUseId": _plain(call["toolUseId"]), "name": _plain(call["name"])}}
    if result := content.get("toolResult"):
        parts = [part for part in result["content"] if part.get("text", "x").strip()] or [{"text": "(empty)"}]
        texts = [str(part.get("text") or part["json"]) for part in parts if part.keys() & {"text", "json"}]
        whole = "\n".join(texts)
        if clipped(whole) != whole:
            parts = [{"text": clipped(whole)}]
        return {"toolResult": {**result, "toolUseId": _plain(result["toolUseId"]), "content": parts}}
    return content


def _plain(name: str) -> str:
    """Another backend may have begun the thread, with ids like `event:0`."""
    if PLAIN_NAME.fullmatch(name):
        return name
    return (
        f"{re.sub(r'[^a-zA-Z0-9_-]', '_', name)[:50]}-{hashlib.sha256(ascii(name).encode()).hexdigest()[:8]}"
    )
