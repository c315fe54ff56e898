"""A starter agent's calls before the model and its use of the cache, and what `local.model` adds."""

import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median

from measuring import Figure, figure

from support.artifacts import write
from support.bridge import HTTP, sign_up
from support.dev import SMALL_FILES, small_config
from support.emulator import client_of
from support.model_server import KEY, ModelServer, words
from support.project import Project
from support.thread import Run, Thread, calls_of_the_agent

TURNS = 20
QUESTION = "Tell me more about the plan for the next quarter, and what each of the teams should do. " * 2
TOOL = "analyze this text: the quick brown fox jumps over the lazy dog"
TODO = {"id": "1", "title": "Draft the plan", "description": "", "emoji": "📝", "status": "pending"}


def chat(thread: Thread, turn: int) -> Run:
    """Every third turn calls a gateway's tool, and the user edits one of three todos before each."""
    todos = [TODO, TODO | {"id": "2"}, TODO | {"id": "3", "title": f"Edit {turn}"}]
    run: Run = thread.say(TOOL if turn % 3 == 0 else QUESTION, state={"todos": todos})
    return run


def grow_list(thread: Thread, turn: int) -> Run:
    """The worst case: the model has just written out 15 todos, which are also sent as they are now."""
    run: Run = thread.say([QUESTION, "what is on my list", TOOL, "add three tasks"][turn % 4])
    return run


def measure() -> list[Figure]:
    cases = [("strands", False), ("langgraph", False), ("strands", True)]
    figures = [each for pattern, recalls in cases for each in measure_agent(pattern, recalls)]
    return [*figures, measure_local_model()]


def measure_agent(pattern: str, recalls: bool) -> Iterator[Figure]:
    backend = {"pattern": pattern, "use_long_term_memory": recalls}
    config = {"stack_name_base": "bench", "backend": backend, "frontend": {"enabled": False}}
    name = f"{pattern} with recall" if recalls else pattern
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), config)
        with project.dev() as url:
            user = sign_up(project, "ada@example.com")
            for work, play in (("a chat", chat), ("a growing list", grow_list)):
                thread = Thread(user)
                for turn in range(1, TURNS):
                    play(thread, turn)
                before = len(calls_of_the_agent(url))
                (usage,) = play(thread, TURNS).events[-1]["usage"]
                missed = 100 * (1 - usage["cachedInputTokens"] / usage["inputTokens"])
                total = f"{usage['inputTokens']:,} tokens at turn {TURNS}"
                yield figure(f"{name}, {work}: input that is no cache read", round(missed, 1), "%", total, 15)
            calls = calls_of_the_agent(url)[before:].index("ConverseStream")
            yield figure(f"{name}: AWS calls before the model", calls, "", "a warm turn", 2 if recalls else 0)


def measure_local_model() -> Figure:
    """An answer of 100 pieces that takes a second, from the server itself and through the emulator."""
    with tempfile.TemporaryDirectory() as folder, ModelServer() as server:
        server.pause = 0.01
        config = small_config() | {"local": {"model": server.config}}
        with Project(write(Path(folder), SMALL_FILES), config).dev(env={"TINY_KEY": KEY}) as url:
            bedrock = client_of(url, "bedrock-runtime")

            def seconds(ask: Callable[[], object]) -> float:
                server.replies, start = [words("word " * 99)], time.perf_counter()
                ask()
                return time.perf_counter() - start

            def translated() -> object:
                question = [{"role": "user", "content": [{"text": "hi"}]}]
                model = "global.anthropic.claude-sonnet-4-6"
                return list(bedrock.converse_stream(modelId=model, messages=question)["stream"])

            def direct() -> object:
                address, key = f"{server.config['url']}/chat/completions", {"Authorization": f"Bearer {KEY}"}
                return HTTP.post(address, json=server.requests[-1], headers=key).raise_for_status()

            through, alone = (median(seconds(ask) for _ in range(5)) for ask in (translated, direct))
    return figure(
        "An answer through `local.model`", through / alone, "x", f"{alone:.2f} s from the server", 1.05
    )
