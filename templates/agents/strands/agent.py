"""A Strands agent that speaks AG-UI. It is built anew for each request, for the user who sent it."""

from collections.abc import AsyncGenerator, Callable
from dataclasses import replace
from functools import cache
from typing import Any

import mcp
from ag_ui.core import BaseEvent
from ag_ui_strands import PredictStateMapping, StrandsAgent, StrandsAgentConfig, ToolBehavior
from strands import Agent, tool
from strands.hooks import AfterToolCallEvent, BeforeModelCallEvent, BeforeToolCallEvent, HookRegistry
from strands.models import BedrockModel
from strands.tools.mcp import MCPClient
from strands.tools.tools import PythonAgentTool
from strands.types.tools import AgentTool, ToolResult, ToolSpec, ToolUse

from shared import aws, features
from shared.caller import Caller
from shared.gateway import GatewayAuth, gateway, gateway_tools
from shared.interpreter import execute_python
from shared.model import supervise
from shared.prompt import system_prompt
from shared.server import create_app, serve, silence
from shared.turn import Turn

TOOLS: list[AgentTool] = [tool(execute_python)]

# The tools that run only once the user has approved the call, such as "orders___refund".
NEEDS_APPROVAL: list[str] = []

BEHAVIORS: dict[str, ToolBehavior] = {}


@cache
def model() -> BedrockModel:
    bedrock = BedrockModel(model_id=aws.setting("MODEL_ID"), region_name=aws.setting("AWS_REGION"))
    supervise(bedrock.client)
    return bedrock


@cache
def feature_tool(function: Callable[..., Any]) -> AgentTool:
    return tool(function)


def state_drafts() -> dict[str, ToolBehavior]:
    """The page draws shared state from a tool's arguments while they still stream."""
    mappings: dict[str, list[PredictStateMapping]] = {}
    for each in features.combined().state:
        if each.tool:
            mapping = PredictStateMapping(state_key=each.key, tool=each.tool, tool_argument=each.key)
            mappings.setdefault(each.tool, []).append(mapping)
    return {name: ToolBehavior(predict_state=its) for name, its in mappings.items()}


def remote_tool(listed: mcp.Tool, caller: Caller) -> AgentTool:
    """Connects to the gateway only when the model calls the tool."""

    def call(tool_use: ToolUse, **_: Any) -> ToolResult:
        with MCPClient(url=gateway.url, auth_provider=GatewayAuth(caller)) as client:
            return client.call_tool_sync(tool_use["toolUseId"], listed.name, tool_use["input"])

    description = listed.description or listed.name
    spec = ToolSpec(name=listed.name, description=description, inputSchema={"json": listed.inputSchema})
    return PythonAgentTool(listed.name, spec, call)


class TurnHooks:
    """Lets the turn decide whether the model is called, and whether a tool runs."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn

    def register_hooks(self, registry: HookRegistry, **_: Any) -> None:
        registry.add_callback(BeforeModelCallEvent, self._before_model)
        registry.add_callback(BeforeToolCallEvent, self._before_tool)
        registry.add_callback(AfterToolCallEvent, self._after_tool)

    def _before_model(self, event: BeforeModelCallEvent) -> None:
        event.cancel = not self._turn.may_call_model()

    def _before_tool(self, event: BeforeToolCallEvent[Any]) -> None:
        if reason := self._turn.reason_not_to_run(event.tool_use["toolUseId"], event.tool_use["name"]):
            event.cancel_tool = reason

    def _after_tool(self, event: AfterToolCallEvent[Any]) -> None:
        if event.result["status"] == "error":
            text = "\n".join(part.get("text", "") for part in event.result["content"])
            self._turn.report_failure(event.tool_use["toolUseId"], text)


async def respond(turn: Turn) -> AsyncGenerator[BaseEvent, None]:
    # The adapter's own approvals need an agent that outlives the run, so the turn takes them over.
    needs_approval = [*NEEDS_APPROVAL, *(name for name, it in BEHAVIORS.items() if it.interrupt_on_call)]
    behaviors = {name: replace(it, interrupt_on_call=False) for name, it in BEHAVIORS.items()}
    own_tools = [*TOOLS, *map(feature_tool, features.combined().tools)]
    async with gateway_tools(turn.caller) as listed:
        agent = Agent(
            model=model(),
            system_prompt=system_prompt(),
            tools=[*own_tools, *(remote_tool(each, turn.caller) for each in listed)],
            context_manager=False,  # `supervise` trims the thread.
            callback_handler=None,  # The default prints every reply to the log.
        )
        config = StrandsAgentConfig(tool_behaviors=state_drafts() | behaviors)
        adapter = StrandsAgent(agent=agent, name="assistant", config=config, hooks=[TurnHooks(turn)])
        async for event in adapter.run(turn.input_for(agent.tool_names, needs_approval)):
            yield event


app = create_app(respond)

if __name__ == "__main__":
    # About an option that is not set here.
    silence("ag_ui_strands.agent", "per-thread agents: sort_tools. ")
    # The adapter ends a run at one of the page's tools by closing Strands' stream from outside.
    silence("opentelemetry.context", "Failed to detach context")
    # A token that goes to this same machine needs no TLS.
    silence("strands.tools.mcp.mcp_client", "url=<http://localhost:")
    # Now, so that no request waits for them and a broken one stops the start.
    for function in features.combined().tools:
        feature_tool(function)
    serve(app)
