"""The todo list that the agent and the page both edit, as `state.todos`."""

from typing import Any, Literal

from typing_extensions import TypedDict  # Pydantic refuses the one in `typing` on Python 3.11.

from shared.turn import current_turn


class Todo(TypedDict):
    id: str
    title: str
    description: str
    emoji: str
    status: Literal["pending", "completed"]


async def manage_todos(todos: list[Todo]) -> str:
    """Replace the user's todo list.

    Args:
        todos: The whole list, unchanged items included.
    """
    current_turn.get().state_changes["todos"] = todos
    return f"The list now has {len(todos)} items."


def todos_in(state: Any) -> list[Any]:
    """The list as the client sent it, manual edits included."""
    todos = state.get("todos") if isinstance(state, dict) else None
    return todos if isinstance(todos, list) else []


def with_todos(state: Any, todos: list[Any]) -> dict[str, Any]:
    """The client's state with a new list. Its other keys are the page's own, and are kept."""
    return {**(state if isinstance(state, dict) else {}), "todos": todos}
