"""What a warm turn of a starter agent calls before the model, and how much of its input the cache serves."""

import tempfile
from pathlib import Path

from measuring import Figure, figure

from support.bridge import sign_up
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
    return [each for pattern, recalls in cases for each in measure_agent(pattern, recalls)]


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
