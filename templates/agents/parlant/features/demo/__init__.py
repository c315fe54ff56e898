"""The demo: the weather and a todo list. Delete this folder to remove it."""

import parlant.sdk as p

from adapter.source import StateVariable
from features.demo.todo_list import todo_tools
from features.demo.weather import get_weather
from shared.features import SharedState


async def add_to(agent: p.Agent) -> list[StateVariable]:
    todos = await agent.create_variable("todos", "The user's todo list, which they also edit by hand")
    await agent.create_observation(condition="The user asks about the weather", tools=[get_weather])
    await agent.create_observation(
        condition="The user wants their todo list changed", tools=todo_tools(todos)
    )
    return [StateVariable(SharedState("todos", empty=[]), todos.id)]
