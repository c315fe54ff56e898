"""Added by corelift: loads the tool's handler, and lets a release check that without calling it."""

import importlib
from typing import Any

MODULE, _, NAME = "{handler}".rpartition(".")
tool = getattr(importlib.import_module(MODULE.replace("/", ".")), NAME)
if not callable(tool):
    raise TypeError(f"{MODULE}.{NAME} is not a function")


def handler(event: Any, context: Any) -> Any:
    custom = getattr(context.client_context, "custom", None) or {}
    if custom.get("coreliftCheck") == "load":
        return None
    return tool(event, context)
