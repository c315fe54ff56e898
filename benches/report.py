"""Runs the named benchmarks, or all of them, and prints a Markdown table for each."""

import importlib
import sys

from measuring import Figure

TOPICS = [
    "plan",
    "deploy",
    "release",
    "agents",
    "build",
    "dev",
    "bridge",
    "page",
    "users",
    "agent",
    "logs",
    "install",
]


def row(figure: Figure) -> str:
    value, unit, target = figure["value"], figure["unit"], figure["target"]
    goal = "" if target is None else f"at most {target:g}" + ("" if value <= target else ": **missed**")
    amount = f"{value:g} {unit}".rstrip()
    return f"| {figure['name']} | {amount} | {figure['against']} | {goal} |"


def main(topics: list[str]) -> None:
    if unknown := set(topics) - set(TOPICS):
        sys.exit(f"unknown benchmark {', '.join(unknown)}: choose from {', '.join(TOPICS)}")
    for topic in topics or TOPICS:
        rows = map(row, importlib.import_module(topic).measure())
        heading = [f"### {topic}", "", "| Work | Measured | Against | Target |", "|---|---|---|---|"]
        print(*heading, *rows, "", sep="\n", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
