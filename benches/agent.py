"""A starter agent's calls before the model and its use of the cache, and what `local.model` adds."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

from measuring import Figure, figure

from support.artifacts import write
from support.bridge import HTTP, sign_up
from support.dev import SMALL_FILES, small_config
from support.emulator import client_of
from support.model_server import KEY, ModelServer, words
from support.project import Project
from support.thread import Thread, calls_of_the_agent

TURNS = 20
# Text, a gateway's tool, and a tool that changes the state, in turn.
PROMPTS = [
    "Tell me more about the plan for the next quarter, and what each of the teams should do. " * 2,
    "analyze this text: the quick brown fox jumps over the lazy dog",
    "add three tasks",
    "what is on my list",
]


def measure() -> list[Figure]:
    cases = [("strands", False), ("langgraph", False), ("strands", True)]
    figures = [each for pattern, recalls in cases for each in measure_agent(pattern, recalls)]
    return [*figures, measure_local_model()]


def measure_agent(pattern: str, recalls: bool) -> list[Figure]:
    backend = {"pattern": pattern, "use_long_term_memory": recalls}
    config = {"stack_name_base": "bench", "backend": backend, "frontend": {"enabled": False}}
    with tempfile.TemporaryDirectory() as folder:
        project = Project(Path(folder), config)
        with project.dev() as url:
            thread = Thread(sign_up(project, "ada@example.com"))
            for turn in range(TURNS - 1):
                thread.say(PROMPTS[turn % len(PROMPTS)])
            before = len(calls_of_the_agent(url))
            (usage,) = thread.say(PROMPTS[0]).events[-1]["usage"]
            calls = calls_of_the_agent(url)[before:].index("ConverseStream")
    name = f"{pattern} with long-term memory" if recalls else pattern
    missed = 1 - usage["cachedInputTokens"] / usage["inputTokens"]
    return [
        figure(f"{name}: AWS calls before the model", calls, "", "a warm turn", 2 if recalls else 0),
        figure(
            f"{name}: input that is no cache read",
            100 * missed,
            "%",
            f"{usage['inputTokens']:,} tokens at turn {TURNS}",
            15,
        ),
    ]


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
