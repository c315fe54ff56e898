"""The todo list that the agent and the page both edit, as `state.todos`."""

from typing import Literal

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
