"""Turns that are valid AG-UI, and as odd as it allows."""

import base64
from uuid import uuid4

PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n").decode()
FILES = [
    ("document", "text/plain", "e30="),
    ("document", "application/json", "e30="),
    ("document", "text/csv; charset=utf-8", "e30="),
    ("document", "application/zip", "e30="),
    ("document", "application/pdf", ""),
    ("image", "image/png", PNG),
    ("image", "image/svg+xml", "e30="),
    ("image", "image/png", "not base64!"),
    ("audio", "audio/wav", "e30="),
    ("video", "video/mp4", "e30="),
]
TEXTS = ["", " ", "\n", "fine", "Zürich 📅"]
SCHEMAS = [{}, {"type": "string"}, {"properties": {"a b": {}}}, {"anyOf": [{}]}, {"properties": {"a": {}}}]


def any_turn(chance):
    """The `messages` and `tools` of one run."""
    call_ids = [f"{uuid4()}{ending}" for ending in ("", ":0", "x" * 70, " é")]

    def part():
        kind, mime_type, value = chance.choice(FILES)
        source = {"type": "data", "value": value, "mimeType": mime_type}
        file = {"type": kind, "source": source, "metadata": {"filename": "my notes..txt"}}
        return chance.choice([file, file, {"type": "text", "text": chance.choice(TEXTS)}])

    def call():
        function = {
            "name": chance.choice(["query_data", "gone", "built-in:odd name"]),
            "arguments": chance.choice(["", "{}", "[1]", '{"cut": "sh']),
        }
        return {"id": chance.choice(call_ids), "type": "function", "function": function}

    def message():
        text = chance.choice(TEXTS)
        return {"id": str(uuid4())} | chance.choice(
            [
                {"role": "user", "content": text},
                {"role": "user", "content": [part() for _ in range(chance.randrange(5))]},
                {"role": "assistant", "content": text},
                {"role": "assistant", "toolCalls": [call() for _ in range(chance.randrange(3))]},
                {"role": "tool", "toolCallId": chance.choice(call_ids), "content": text},
                {"role": chance.choice(["system", "developer", "reasoning"]), "content": text},
            ]
        )

    def tool():
        named = {"name": chance.choice(["pick", "pick", "query_data", "odd name", ""]), "description": ""}
        return named | chance.choice([{}, {"parameters": chance.choice(SCHEMAS)}])

    messages = [message() for _ in range(chance.randrange(6))]
    messages.insert(
        chance.randrange(len(messages) + 1), {"id": str(uuid4()), "role": "user", "content": "hi"}
    )
    return {"messages": messages, "tools": [tool() for _ in range(chance.randrange(4))]}
