"""Serves an agent on AgentCore's AG-UI contract, and frames each of its runs."""

import logging
import os
from collections.abc import AsyncGenerator, AsyncIterator, Callable
from contextlib import aclosing

from ag_ui.core import BaseEvent, RunAgentInput, RunErrorEvent, RunFinishedEvent, RunStartedEvent
from bedrock_agentcore.runtime import AGUIApp
from bedrock_agentcore.runtime.context import RequestContext
from starlette.datastructures import Headers

from shared.approvals import Answers, ending_with, read_answers
from shared.bridge import require_bridge
from shared.caller import Caller, identify
from shared.conversation import is_lone_question, latest_question, mended, text_of
from shared.memory import Memory, open_memory
from shared.transcript import Transcript, result_of
from shared.turn import Turn, current_turn

logger = logging.getLogger(__name__)

Respond = Callable[[Turn], AsyncGenerator[BaseEvent, None]]


def create_app(respond: Respond) -> AGUIApp:
    """An app on which every run starts at once and ends with `RUN_FINISHED` or `RUN_ERROR`."""

    async def run(request: RunAgentInput, context: RequestContext) -> AsyncIterator[BaseEvent]:
        yield RunStartedEvent(thread_id=request.thread_id, run_id=request.run_id)
        try:
            headers = context.request.headers if context.request else Headers()
            caller = identify(headers)
            await require_bridge(caller, headers)
            async with aclosing(_answer(respond, request, caller)) as events:
                async for event in events:
                    yield event
        except Exception as error:
            logger.exception("Run %s failed", request.run_id)
            yield RunErrorEvent(message=describe(error), code="AGENT_ERROR")

    app = AGUIApp()
    app.entrypoint(run)
    return app


def address() -> tuple[str, int]:
    return os.environ.get("HOST", "0.0.0.0"), int(os.environ.get("PORT", "8080"))


def serve(app: AGUIApp) -> None:
    logging.basicConfig(level=logging.WARNING)
    host, port = address()
    app.run(host=host, port=port, access_log=False)


def silence(logger_name: str, text: str) -> None:
    """Drops a library's log lines that hold `text`, so that a real fault stands out."""
    logging.getLogger(logger_name).addFilter(lambda record: text not in record.getMessage())


def describe(error: BaseException) -> str:
    """The error and its deepest cause, which task groups and wrappers would otherwise hide."""
    cause = error
    while inner := cause.exceptions[0] if isinstance(cause, BaseExceptionGroup) else cause.__cause__:
        cause = inner
    outer, root = (str(each) or type(each).__name__ for each in (error, cause))
    return outer if root in outer else f"{outer}: {root}"


async def _answer(
    respond: Respond, request: RunAgentInput, caller: Caller
) -> AsyncGenerator[BaseEvent, None]:
    memory = open_memory(caller.id, request.thread_id)
    answers = read_answers(request.resume or [], request.messages)
    for denial in answers.denied:
        yield result_of(denial.tool_call_id, text_of(denial), "denied")
    turn = await _prepare(request, caller, memory, answers)
    current_turn.set(turn)
    transcript = Transcript(turn)
    ending: RunFinishedEvent | RunErrorEvent | None = None
    async with aclosing(respond(turn)) as events:
        try:
            async for event in events:
                if isinstance(event, RunFinishedEvent | RunErrorEvent):
                    ending = ending or event
                elif not ending:
                    for shown in transcript.add(event):
                        yield shown
        finally:
            # Also when the client has left: the model's and the tools' threads look at this.
            turn.ends_at = 0
    if ending is None:
        raise RuntimeError("the agent stopped without finishing its run")
    if memory and isinstance(ending, RunFinishedEvent) and turn.notice not in ("blocked", "filtered"):
        # A run that follows a tool's result or an approval has no new question.
        await memory.save_turn(latest_question(request.messages[-1:]), transcript.answer)
    for shown in transcript.end(ending):
        yield shown


async def _prepare(request: RunAgentInput, caller: Caller, memory: Memory | None, answers: Answers) -> Turn:
    messages = [*request.messages, *answers.denied]
    if memory and is_lone_question(messages) and _is_direct(request):
        messages = await memory.history() + messages
    messages = ending_with(answers.approved, mended(messages))
    if not messages:
        raise ValueError("the request has no user message to answer")
    recalled = await memory.recall(latest_question(messages)) if memory else []
    prepared = request.model_copy(update={"messages": messages, "resume": answers.others or None})
    turn = Turn(prepared, caller, recalled, approved={call.id for call in answers.approved})
    # On AWS the agent does not notice that the bridge has timed out, so the bridge says when it will.
    if isinstance(deadline := _forwarded(request, "deadline"), int | float):
        turn.ends_at = deadline / 1000
    return turn


def _is_direct(request: RunAgentInput) -> bool:
    """A bridge sends all that is left of a thread, and Memory may still hold turns that were deleted."""
    return os.environ.get("DIRECT_CALLS") == "true" and not _forwarded(request, "wholeThread")


def _forwarded(request: RunAgentInput, name: str) -> object:
    return request.forwarded_props.get(name) if isinstance(request.forwarded_props, dict) else None
