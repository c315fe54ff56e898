"""What is in `features/`. Each is a part of the app that can be added or deleted as a whole."""

import importlib
import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from types import ModuleType
from typing import Any

FOLDER = Path(__file__).parents[1] / "features"


@dataclass(frozen=True)
class SharedState:
    """A key of the state that the page and the agent both edit. The model is shown its value."""

    key: str
    empty: Any
    """Stands in for a value that is missing, or of another type."""

    tool: str | None = None
    """The page shows this tool's argument of the same name as a draft, while it still streams."""

    def value_in(self, state: Any) -> Any:
        value = state.get(self.key) if isinstance(state, dict) else None
        return value if isinstance(value, type(self.empty)) else self.empty


@dataclass(frozen=True)
class Feature:
    instructions: str = ""
    """Follows the system prompt."""

    tools: Sequence[Callable[..., Any]] = ()
    """Plain functions. The model is told their annotations and docstrings."""

    state: Sequence[SharedState] = ()


def packages() -> list[ModuleType]:
    found = pkgutil.iter_modules([str(FOLDER)])
    return [importlib.import_module(f"features.{each.name}") for each in found]


@cache
def combined() -> Feature:
    features: list[Feature] = [package.FEATURE for package in packages()]
    return Feature(
        instructions="\n".join(feature.instructions for feature in features),
        tools=[tool for feature in features for tool in feature.tools],
        state=[shared for feature in features for shared in feature.state],
    )
