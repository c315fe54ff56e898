"""A LangGraph agent that speaks AG-UI. It is built anew for each request, for the user who sent it."""

from collections.abc import AsyncGenerator, Awaitable, Callable
from functools import cache
from typing import Any

import mcp
from ag_ui.core import BaseEvent, StateSnapshotEvent
from ag_ui_langgraph import LangGraphAgent
from ag_ui_langgraph.middlewares.state_streaming import StateItem, StateStreamingMiddleware
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import AgentMiddleware, ToolCallRequest, ToolRetryMiddleware, hook_config
from langchain_aws import ChatBedrockConverse
from langchain_aws.utils import parse_model_provider
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, tool
from langchain_mcp_adapters.tools import convert_mcp_tool_to_langchain_tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from shared import aws, features
from shared.caller import Caller
from shared.gateway import GatewayAuth, gateway, gateway_tools
from shared.interpreter import execute_python
from shared.model import supervise
from shared.prompt import system_prompt
from shared.server import create_app, serve
from shared.turn import MAX_MODEL_CALLS, Turn

TOOLS: list[BaseTool] = [
    tool(execute_python, parse_docstring=True),
]

# The tools that run only once the user has approved the call, such as "orders___refund".
NEEDS_APPROVAL: list[str] = []

MIDDLEWARE: list[AgentMiddleware[Any, Any]] = [
    # A tool that fails tells the model why, instead of ending the run.
    ToolRetryMiddleware(max_retries=0, on_failure=lambda error: f"Error: {error}"),
]

ToolOutcome = ToolMessage | Command[Any]


@cache
def model() -> ChatBedrockConverse:
    model_id = aws.setting("MODEL_ID")
    # The library cannot read an ARN, and would look one up with a permission that the agent lacks.
    name = model_id.rpartition("/")[2]
    bedrock = ChatBedrockConverse(
        model=model_id,
        base_model=name,
        provider=parse_model_provider(name),
        region_name=aws.setting("AWS_REGION"),
    )
    # Left alone, the library streams only for the models that it knows.
    bedrock.disable_streaming = False
    supervise(bedrock.client)
    return bedrock


@cache
def feature_tool(function: Callable[..., Any]) -> BaseTool:
    return tool(function, parse_docstring=True)


def state_drafts() -> AgentMiddleware[Any, Any]:
    """The page draws shared state from a tool's arguments while they still stream."""
    shared = features.combined().state
    items = [
        StateItem(state_key=each.key, tool=each.tool, tool_argument=each.key) for each in shared if each.tool
    ]
    return StateStreamingMiddleware(*items)


def remote_tool(listed: mcp.Tool, caller: Caller) -> BaseTool:
    """Connects to the gateway only when the model calls the tool."""
    return convert_mcp_tool_to_langchain_tool(
        None,
        listed,
        connection={"transport": "streamable_http", "url": gateway.url, "auth": GatewayAuth(caller)},
    )


class TurnMiddleware(AgentMiddleware[Any, Any]):
    """Lets the turn decide whether the model is called, and whether a tool runs."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    @hook_config(can_jump_to=["tools", "end"])
    async def abefore_model(self, state: AgentState[Any], runtime: Any) -> dict[str, Any] | None:
        last = state["messages"][-1]
        if isinstance(last, AIMessage) and last.tool_calls:
            # The user has just approved these.
            return {"jump_to": "tools"}
        return None if self._turn.may_call_model() else {"jump_to": "end"}

    async def awrap_tool_call(
        self, request: ToolCallRequest, handler: Callable[[ToolCallRequest], Awaitable[ToolOutcome]]
    ) -> ToolOutcome:
        call_id = request.tool_call["id"] or ""
        if reason := self._turn.reason_not_to_run(call_id, request.tool_call["name"]):
            return ToolMessage(reason, tool_call_id=call_id, status="error")
        outcome = await handler(request)
        if isinstance(outcome, ToolMessage) and outcome.status == "error":
            self._turn.report_failure(call_id, outcome.text)
        return outcome


async def respond(turn: Turn) -> AsyncGenerator[BaseEvent, None]:
    own_tools = [*TOOLS, *map(feature_tool, features.combined().tools)]
    async with gateway_tools(turn.caller) as listed:
        tools = [*own_tools, *(remote_tool(each, turn.caller) for each in listed)]
        request = turn.input_for([each.name for each in tools], NEEDS_APPROVAL)
        page_tools = [each.model_dump(exclude_none=True) for each in request.tools or []]
        graph = create_agent(
            model=model(),
            system_prompt=system_prompt(),
            tools=[*tools, *page_tools],
            middleware=[TurnMiddleware(turn), state_drafts(), *MIDDLEWARE],
            # The adapter needs a checkpointer, but only for this run: the turn holds the whole thread.
            checkpointer=InMemorySaver(),
        )
        # The turn counts the model's calls. LangGraph counts its own steps, several for each.
        steps = 20 * MAX_MODEL_CALLS
        adapter = LangGraphAgent(
            name="assistant",
            graph=graph,
            config={"recursion_limit": steps},
            emit_raw_events=False,
            emit_interrupt_outcome=True,
        )
        yield StateSnapshotEvent(snapshot=request.state or {})
        async for event in adapter.run(request.model_copy(update={"state": {}})):
            # The graph's state is its messages and tools, not what the page shares with the agent.
            if not isinstance(event, StateSnapshotEvent):
                yield event


app = create_app(respond)

if __name__ == "__main__":
    # Now, so that no request waits for them and a broken one stops the start.
    for function in features.combined().tools:
        feature_tool(function)
    serve(app)
