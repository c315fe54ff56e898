"""Tools behind the AgentCore gateway. `tools.json` describes each one to the model."""

import re
from collections import Counter
from collections.abc import Callable
from typing import Any

Json = dict[str, Any]

WORD = re.compile(r"\w+(?:['\u2019]\w+)*")
SENTENCE_END = re.compile(r"[.!?](?:\s|$)")
MOST_COMMON = 5


def text_analysis(arguments: Json, context: Any) -> Json:
    text = arguments.get("text")
    if not isinstance(text, str):
        # The gateway hides an exception's text from the model, so a mistake is an ordinary answer.
        return {"error": "`text` must be a string"}
    words = Counter(match[0].casefold() for match in WORD.finditer(text))
    return {
        "characters": len(text),
        "words": words.total(),
        "sentences": sum(1 for part in SENTENCE_END.split(text) if WORD.search(part)),
        "most_common": [{"word": word, "count": count} for word, count in words.most_common(MOST_COMMON)],
    }


def signed_in_user(arguments: Json, context: Any) -> Json:
    """A tool that acts for a user asks who that is. It never takes the model's word in `arguments`."""
    # Here, so that the other tools start without loading its cryptography.
    from user import user_of

    user = user_of(context)
    return {"id": user.id, "groups": user.groups}


TOOLS: dict[str, Callable[[Json, Any], Json]] = {
    "text_analysis": text_analysis,
    "signed_in_user": signed_in_user,
}


def handler(event: Json, context: Any) -> Json:
    """The event is the tool's arguments; its name comes beside them, as `<target>___<tool>`."""
    name = context.client_context.custom["bedrockAgentCoreToolName"].split("___", 1)[-1]
    if name not in TOOLS:
        raise LookupError(f"tools.json lists `{name}`, but TOOLS in handler.py has no such entry")
    return TOOLS[name](event, context)
