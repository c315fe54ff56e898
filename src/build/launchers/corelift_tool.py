"""Added by corelift: loads the tool's handler, and lets a release check that without calling it."""

import importlib
import os
from pathlib import Path
from typing import Any

from corelift_constraints import refusal

ROOT = Path(__file__).parent
# The dependencies' commands are scripts for `python3`, and must find the packages too.
os.environ["PATH"] = os.pathsep.join([str(ROOT / "bin"), os.environ["PATH"]])
os.environ["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))

if os.environ.get("CORELIFT_SECRETS"):
    importlib.import_module("corelift_secrets")

MODULE, _, NAME = "{handler}".rpartition(".")
tool = getattr(importlib.import_module(MODULE.replace("/", ".")), NAME)
if not callable(tool):
    raise TypeError(f"{MODULE}.{NAME} is not a function")


def handler(event: Any, context: Any) -> Any:
    custom = getattr(context.client_context, "custom", None) or {}
    if custom.get("coreliftCheck") == "load":
        return None
    called = custom.get("bedrockAgentCoreToolName", "").split("___", 1)[-1]
    return refusal(called, event) or tool(event, context)
