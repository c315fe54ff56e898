"""The client's side: one AG-UI run for each Parlant turn."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import partial

from ag_ui.core import BaseEvent, RunErrorEvent, RunFinishedEvent, ToolMessage, UserMessage
from bedrock_agentcore.runtime import AGUIApp
from starlette.routing import Route

from adapter.source import Source
from adapter.translator import Translator
from shared.conversation import text_of
from shared.server import create_app
from shared.turn import Turn


def create_adapter(source: Source) -> AGUIApp:
    """Serves AgentCore's contract, and the same runs at `POST /agui`."""
    app = create_app(partial(respond, source))
    (invocations,) = (
        route for route in app.routes if isinstance(route, Route) and route.path == "/invocations"
    )
    app.add_route("/agui", invocations.endpoint, methods=["POST"])
    return app


async def respond(source: Source, turn: Turn) -> AsyncGenerator[BaseEvent, None]:
    request, assistant = turn.input, source.assistant
    *earlier, latest = request.messages
    # A tool message is the user's answer to a picker that another pattern left open.
    question = text_of(latest) if isinstance(latest, UserMessage | ToolMessage) else ""
    if not question.strip():
        raise ValueError("Parlant answers text, and the request does not end with any from the user")

    translator = Translator(request.state)
    yield translator.snapshot()

    session = await source.session(turn.caller.id, request.thread_id, earlier)
    for variable in assistant.state_variables:
        await source.set_variable(session, variable.id, variable.shared.value_in(request.state))
    await source.set_variable(session, assistant.recalled_variable, turn.recalled)
    ids = {"session_id": session.id}

    try:
        async with aclosing(source.turn(session, question)) as events:
            async for event in events:
                ids.setdefault("trace_id", event["trace_id"])
                for translated in translator.translate(event):
                    if isinstance(translated, RunErrorEvent):
                        yield translated.model_copy(update={"metadata": {"parlant": ids}})
                        return
                    yield translated
                if event["kind"] == "tool":
                    for variable in assistant.state_variables:
                        value = await source.read_variable(session, variable.id)
                        for snapshot in translator.set_state(variable.shared, value):
                            yield snapshot
    except BaseException:
        # The client left, or the turn stalled. Parlant would go on calling the model and its tools.
        source.stop(session)
        raise
    yield RunFinishedEvent(thread_id=request.thread_id, run_id=request.run_id, metadata={"parlant": ids})
