"""One run of the agent: what it was asked, and what it may still do."""

import math
import time
from collections.abc import Collection
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, Literal

from ag_ui.core import RunAgentInput, TokenUsage

from shared.caller import Caller
from shared.tools import usable_tools

# Ends a model that calls tools in a circle.
MAX_MODEL_CALLS = 25

Notice = Literal["cut", "filtered", "blocked", "empty", "limit"]


@dataclass
class Turn:
    input: RunAgentInput
    """The request, with the whole conversation so far."""

    caller: Caller
    recalled: list[str]
    """What long-term memory knows about the caller."""

    approved: set[str]
    """The ids of the calls that the user has just approved. The conversation ends with them."""

    state_changes: dict[str, Any] = field(default_factory=dict)
    """Keys of the shared state that tools have set. The page gets them with the tool's result."""

    failures: dict[str, str] = field(default_factory=dict)
    """Why a tool call failed, or must not run, by its id."""

    for_the_page: set[str] = field(default_factory=set)
    for_approval: set[str] = field(default_factory=set)
    """The ids of the calls that wait for the page's answer, and for the user's approval."""

    notice: Notice | None = None
    """Why the answer is incomplete."""

    usage: list[TokenUsage] = field(default_factory=list)
    ends_at: float = math.inf
    """When nobody waits for the answer any more, in seconds since 1970."""

    _model_calls: int = 0
    _page_tools: Collection[str] = ()
    _needs_approval: Collection[str] = ()

    @property
    def has_ended(self) -> bool:
        return time.time() >= self.ends_at

    def input_for(self, own_tools: Collection[str], needs_approval: Collection[str]) -> RunAgentInput:
        """The request as a framework's adapter should get it, given the names of the agent's tools."""
        if unknown := set(needs_approval) - set(own_tools):
            # A misspelt name would leave its tool unguarded.
            raise LookupError(f"NEEDS_APPROVAL names no tool of this agent: {', '.join(sorted(unknown))}")
        tools = usable_tools(self.input.tools or [], taken=own_tools)
        self._page_tools = {tool.name for tool in tools}
        self._needs_approval = needs_approval
        # The page's context changes from turn to turn, so `prompt.py` puts it beside the question.
        return self.input.model_copy(update={"tools": tools, "context": []})

    def may_call_model(self) -> bool:
        """Ask before each call of the model, and end the run on a no."""
        if self.has_ended or self.notice or self.for_the_page or self.for_approval:
            return False
        if self._model_calls == MAX_MODEL_CALLS:
            self.notice = "limit"
            return False
        self._model_calls += 1
        return True

    def reason_not_to_run(self, call_id: str, tool_name: str) -> str | None:
        """Ask before each tool call, and skip the tool if there is a reason."""
        if self.has_ended:
            return "The run was stopped."
        if call_id in self.failures:
            return self.failures[call_id]
        if tool_name in self._page_tools:
            self.for_the_page.add(call_id)
            return "The page answers this call."
        if call_id in self.approved:
            self.approved.remove(call_id)
        elif tool_name in self._needs_approval:
            self.for_approval.add(call_id)
            return "This call waits for the user's approval."
        return None

    def report_failure(self, call_id: str, reason: str) -> None:
        if not self.is_waiting(call_id):
            self.failures[call_id] = reason

    def is_waiting(self, call_id: str) -> bool:
        return call_id in self.for_the_page or call_id in self.for_approval


current_turn: ContextVar[Turn] = ContextVar("current_turn")
"""For tools: `current_turn.get().caller` is the user who asked."""
