"""The todo list that the agent and the page both edit, as `state.todos`."""

import asyncio
import enum
import uuid
from typing import Annotated, Any

import parlant.sdk as p


class Change(enum.Enum):
    COMPLETED = "completed"
    PENDING = "pending"
    REMOVED = "removed"


def todo_tools(variable: p.Variable) -> list[p.ToolEntry]:
    """Tools that edit the variable, which the adapter keeps in step with the page's `state.todos`."""
    # Parlant runs a turn's tool calls at once.
    editing = asyncio.Lock()

    async def read(context: p.ToolContext) -> tuple[p.Customer, Any]:
        server = p.ToolContextAccessor(context).server
        customer = await server.get_customer(id=p.CustomerId(context.customer_id))
        return customer, await variable.get_value_for_customer(customer)

    @p.tool
    async def add_todos(
        context: p.ToolContext,
        titles: Annotated[list[str], p.ToolParameterOptions(source="any")],
    ) -> p.ToolResult:
        """Add new items to the todo list."""
        added: list[Any] = [
            {"id": str(uuid.uuid4()), "title": title, "description": "", "emoji": "📝", "status": "pending"}
            for title in titles
        ]
        async with editing:
            customer, todos = await read(context)
            await variable.set_value_for_customer(customer, [*todos, *added])
        return p.ToolResult(data={"added": titles})

    @p.tool
    async def change_todo(
        context: p.ToolContext,
        todo_id: Annotated[str, p.ToolParameterOptions(source="context")],
        change: Change,
    ) -> p.ToolResult:
        """Complete, reopen or remove one item of the todo list."""
        async with editing:
            customer, todos = await read(context)
            if not any(todo.get("id") == todo_id for todo in todos):
                return p.ToolResult(data={"error": f"No item has the id {todo_id}."})
            todos = [
                {**todo, "status": change.value} if todo.get("id") == todo_id else todo for todo in todos
            ]
            kept = [todo for todo in todos if todo.get("status") != Change.REMOVED.value]
            await variable.set_value_for_customer(customer, kept)
        return p.ToolResult(data={"id": todo_id, "now": change.value})

    return [add_todos, change_todo]
