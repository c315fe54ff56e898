"""Tools that others define: the page's and the gateway's.

One definition that Bedrock refuses would fail every model call, so such a tool is left out.
"""

import logging
import re
from collections.abc import Collection, Iterable
from typing import Any

from ag_ui.core import Tool

TOOL_NAME = re.compile(r"[a-zA-Z0-9_-]{1,64}")
PROPERTY_NAME = re.compile(r"[a-zA-Z0-9_.-]{1,64}")

logger = logging.getLogger(__name__)


def usable_tools(tools: Iterable[Tool], taken: Collection[str]) -> list[Tool]:
    """The page's tools, completed where they are sparse. None can stand in for one that is `taken`."""
    usable: dict[str, Tool] = {}
    for tool in tools:
        given = tool.parameters if isinstance(tool.parameters, dict) else {}
        schema = {"type": "object", "properties": {}} | given
        if tool.name not in taken and tool.name not in usable and model_accepts(tool.name, schema):
            description = tool.description.strip() or tool.name
            usable[tool.name] = Tool(name=tool.name, description=description, parameters=schema)
    return list(usable.values())


def model_accepts(name: str, schema: dict[str, Any]) -> bool:
    if flaw := _flaw(name, schema):
        logger.warning("Leaving out the tool %r: %s", name, flaw)
    return flaw is None


def _flaw(name: str, schema: dict[str, Any]) -> str | None:
    properties = schema.get("properties", {})
    if not TOOL_NAME.fullmatch(name):
        return "a name has up to 64 letters, digits, _ and -"
    if schema.get("type") != "object" or not isinstance(properties, dict):
        return "its input must be an object"
    if schema.keys() & {"oneOf", "allOf", "anyOf"}:
        return "its input must not be a choice between schemas"
    for key in properties:
        if not PROPERTY_NAME.fullmatch(key):
            return f"the name of its argument {key!r} may have only up to 64 letters, digits, _, . and -"
    return None
